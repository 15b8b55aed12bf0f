"""A recording: study.json, runs/ and rulings.jsonl, in a results folder or in an archive of one."""

import shutil
import tarfile
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from lzma import LZMAError
from pathlib import Path
from zipfile import BadZipFile

from gbench import paths
from gbench.errors import GbenchError
from gbench.results.manifest import MANIFEST
from gbench.results.store import read_manifest, run_files

ARCHIVES = (".tar.xz", ".tar.gz", ".tgz", ".tar", ".zip")


@contextmanager
def opened(source: str | Path) -> Iterator[Path]:
    """The recording's folder. That of an archive lasts as long as the block."""
    path = paths.typed(source, "replay")
    with tempfile.TemporaryDirectory() as scratch:
        if path.is_file() and path.name.endswith(ARCHIVES):
            try:
                safely = {} if path.suffix == ".zip" else {"filter": "data"}
                shutil.unpack_archive(path, scratch, **safely)  # type: ignore[arg-type]
            except (OSError, EOFError, tarfile.TarError, LZMAError, BadZipFile) as error:
                raise GbenchError(f"{source} cannot be unpacked: {error}") from None
            found = sorted(Path(scratch).rglob(MANIFEST), key=lambda each: len(each.parts))
            path = found[0].parent if found else path
        if not ((path / MANIFEST).is_file() and run_files(path)):
            state = "is no recording" if path.exists() else "does not exist"
            raise GbenchError(
                f"{source} {state}: give a results folder with its {MANIFEST} and runs/, "
                "or an archive of one"
            )
        yield path


def is_replay(source: str | Path) -> bool:
    path = paths.typed(source, "source")
    return (path / MANIFEST).is_file() and read_manifest(path).replay_of is not None


def replay_folder(name: str, recording: str | Path, out_dir: str | Path | None) -> Path:
    """Where a replay goes. It replaces an earlier replay there, and nothing else."""
    source = paths.typed(recording, "replay")
    folder = paths.typed(out_dir or paths.results_folder(f"{name}-replay"), "out_dir")
    if folder == source and not out_dir:
        folder = folder.with_name(f"{folder.name}-2")
    if folder == source or folder.is_file():
        what = "a file" if folder.is_file() else "the recording"
        raise GbenchError(f"{paths.shown(folder)} is {what}; pass another --out-dir")
    has_results = any((folder / each).exists() for each in (MANIFEST, "runs", "runs_raw.csv"))
    if has_results and not is_replay(folder):
        raise GbenchError(
            f"{paths.shown(folder)} holds real runs, which replays never join; "
            "pass another --out-dir"
        )
    return folder
