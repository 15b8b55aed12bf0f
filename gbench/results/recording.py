"""A recording: study.json, runs/ and rulings.jsonl, in a results folder or in an archive of one."""

import shutil
import tarfile
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from lzma import LZMAError
from pathlib import Path
from zipfile import BadZipFile

from gbench import paths
from gbench.errors import GbenchError
from gbench.formats import plural, some
from gbench.messages import say
from gbench.results.manifest import MANIFEST
from gbench.results.rulings import RULINGS
from gbench.results.store import read_manifest, read_runs, run_files, write_manifest
from gbench.study.params import Study

ARCHIVES = (".tar.xz", ".tar.gz", ".tgz", ".tar", ".zip")
REPLAY = "replay"  # in the copy of a study's recording: the folder of its replay


@contextmanager
def opened(source: str | Path) -> Iterator[Path]:
    """The recording's folder. That of an archive lasts as long as the block."""
    path = paths.typed(source, "replay")
    with ExitStack() as stack:
        if path.is_file() and path.name.endswith(ARCHIVES):
            scratch = stack.enter_context(tempfile.TemporaryDirectory())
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


def copy_recording(study: Study, out_dir: Path | None = None, runs: int | None = None) -> Path:
    """Copy the runs of a study's `recording:` that are of its tasks and conditions, as they are.

    They replace an earlier copy, and nothing else.
    """
    assert study.recording
    folder = paths.typed(out_dir or paths.results_folder(f"{study.name}-recorded"), "out_dir")
    with opened(study.recording) as source:
        recorded, there = dict(read_runs(source)), run_files(folder)
        is_copy = {path.read_bytes() for path in there} <= {path.read_bytes() for path in recorded}
        if folder == source or not is_copy or (not there and (folder / MANIFEST).exists()):
            raise GbenchError(f"{paths.shown(folder)} holds other results; pass another --out-dir")
        tasks = {name: set(study.tasks_of(name)) for name in study.conditions}
        kept = [
            path
            for path, run in recorded.items()
            if run.task in tasks.get(run.condition, ()) and run.run <= (runs or run.run)
        ]
        if not kept:
            raise GbenchError("the recording has no run of these tasks and conditions; use --model")
        say(f"Using {len(kept):,} of the {plural(len(recorded), 'run')} in {study.recording.name}.")
        for path in there:
            path.unlink()
        (folder / "runs").mkdir(parents=True, exist_ok=True)
        for path in [*kept, *source.glob(RULINGS)]:
            shutil.copyfile(path, folder / path.relative_to(source))
        notebooks = [Path(name).stem for name in study.notebooks]
        own = {"notebooks": notebooks, "budget_usd": 0}  # a copy spends nothing
        write_manifest(folder, read_manifest(source).model_copy(update=own))
    return folder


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


def withheld_notes(tools: list[str]) -> list[str]:
    """What a replay left unchecked, from the tool of each such call."""
    note = (
        f"Not checked: {plural(len(tools), 'call')} ({some(sorted(set(tools)))}) kept the recorded "
        "result. A shared server is sent only what is known to read, and a later call may need "
        "what was not sent. If a tool only reads, mark it readOnlyHint or list it in read_tools."
    )
    return [note] if tools else []
