"""Telling that a disk is full, and which."""

import re
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

from gbench import paths

LEAST_FREE = 2**20  # bytes. A write that fails gives back what it had taken
# As the system says it, which DuckDB and PostgreSQL pass on, and as SQLite does.
SAYS_FULL = re.compile("No space left on device|Dis[ck] quota exceeded|database or disk is full")
MAKE_ROOM = "is full. Free some space"


def is_full(folder: Path) -> bool:
    with suppress(OSError):
        return shutil.disk_usage(folder).free < LEAST_FREE
    return False


def no_room(place: object) -> str:
    return f"the disk of {place} {MAKE_ROOM}"


def explain(error: object, out_dir: Path) -> str | None:
    """Which disk is full, if an error says that one is. A failed write seldom has its path."""
    if not SAYS_FULL.search(str(error)):
        return None
    folders = [out_dir, paths.cache_folder(), Path(tempfile.tempdir or "/tmp")]
    full = " and ".join(paths.shown(each) for each in folders if is_full(each))
    return no_room(full or " or ".join(map(paths.shown, folders)))
