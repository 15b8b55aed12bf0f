"""Private copies of the user's database, which is itself only read, and once.

A command's copies are named after a folder of its own in the cache, which it keeps locked. So the
next command can tell what a killed one left, and nothing else is ever removed.
"""

import re
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from functools import cache
from itertools import count
from pathlib import Path
from threading import RLock

from filelock import FileLock, Timeout

from gbench import paths
from gbench.difference import Difference, Keep
from gbench.errors import GbenchError
from gbench.messages import say
from gbench.study.copies.compare import difference, now
from gbench.study.copies.engine import Engine
from gbench.study.database import Database

NAME = re.compile(r"gbench_[0-9a-f]{16}(_\d+)?")


@cache
def engine(kind: str) -> Engine:
    if kind == "postgresql":
        from gbench.study.copies.postgres import Postgres

        return Postgres()
    if kind == "duckdb":
        from gbench.study.copies.duck import Duck

        return Duck()
    from gbench.study.copies.sqlite import Sqlite

    return Sqlite()


class Copies:
    """Makes nothing until it is asked. Several threads may use it at once."""

    def __init__(self) -> None:
        self._home = paths.cache_folder() / "copies" / f"gbench_{secrets.token_hex(8)}"
        self._held, self._making, self._numbers = _lock(self._home), RLock(), count(1)
        self._originals: dict[Database, Database] = {}  # what each source was when first copied
        self._snapshots: dict[Database, Path] = {}
        self._folders: dict[Database, Path] = {}
        self._sources: set[Database] = set()

    def close(self) -> None:
        if self._held.is_locked:
            _remove(self._home, self._sources)
            self._held.release()

    def original(self, source: Database) -> Database:
        with self._making:
            if source not in self._originals:
                self._sources.add(source)
                with self._new_folder(source) as folder:
                    self._originals[source] = engine(source.kind).copy(source, folder)
            return self._originals[source]

    def room(self, source: Database) -> int:
        self.original(source)
        return engine(source.kind).room(source, self._home)

    def make(self, source: Database) -> Database:
        original = self.original(source)
        with self._new_folder(source) as folder:
            copy = engine(source.kind).clone(original, folder)
        self._folders[copy] = folder
        return copy

    def remove(self, copy: Database) -> None:
        folder = self._folders.pop(copy)
        with suppress(GbenchError):  # `close` tries again
            engine(copy.kind).drop(copy, folder)
        shutil.rmtree(folder, ignore_errors=True)

    def snapshot(self, source: Database) -> Path:
        """What a copy is compared with. It is best taken before any run starts."""
        with self._making:
            if source not in self._snapshots:
                original = self.original(source)
                with self._new_folder(source) as folder:
                    saved = original.path or engine(source.kind).snapshot(original, folder)
                self._snapshots[source] = saved
            return self._snapshots[source]

    def difference(
        self, source: Database, copy: Database, started: datetime, keep: Keep
    ) -> Difference:
        ended = now()
        with engine(copy.kind).compare(self.snapshot(source), copy, own=True) as both:
            return difference(both, started, ended, keep)

    @contextmanager
    def _new_folder(self, source: Database) -> Iterator[Path]:
        folder = self._home / f"{self._home.name}_{next(self._numbers)}"
        try:
            if not self._held.is_locked:
                self._home.parent.mkdir(parents=True, exist_ok=True)
                self._held.acquire()
                self._home.mkdir(mode=0o700)
            folder.mkdir()
            yield folder
        except OSError as error:
            raise GbenchError(
                f"cannot copy {source} to {self._home.parent}: {error.strerror}. "
                "XDG_CACHE_HOME chooses another place"
            ) from None


def remove_leftovers(sources: Iterable[Database]) -> None:
    """Remove what killed commands left here, and on the servers of `sources`."""
    for home in (paths.cache_folder() / "copies").glob("gbench_*/"):
        if NAME.fullmatch(home.name):
            with suppress(Timeout), _lock(home):
                _remove(home, sources)


def _lock(home: Path) -> FileLock:
    return FileLock(home.with_suffix(".lock"), blocking=False, thread_local=False)


def _remove(home: Path, sources: Iterable[Database]) -> None:
    for source in sources:
        try:
            engine(source.kind).drop(source, home)
        except GbenchError as error:
            say(f"The next command will try again to drop the databases {home.name}_*: {error}")
    for folder in home.glob("*/"):
        shutil.rmtree(folder, ignore_errors=True)
    with suppress(OSError):  # it stays while it has a note of a server with copies
        home.rmdir()
    home.with_suffix(".lock").unlink(missing_ok=True)
