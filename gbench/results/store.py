"""The files of a results folder: study.json, and one file a run."""

import json
import re
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from pydantic import ValidationError

from gbench import paths, via
from gbench.errors import GbenchError
from gbench.files import RecordT, digest, write_atomically
from gbench.records import Run, RunKey
from gbench.results.ledger import Budget
from gbench.results.manifest import MANIFEST, Manifest
from gbench.study.masking import withhold_from


def run_path(folder: Path, key: RunKey) -> Path:
    parts = key.task, *key.model.split(via.VIA), *key[2:]
    readable = "__".join(re.sub(r"[^A-Za-z0-9.-]+", "-", str(part))[:40] for part in parts)
    # Two keys may read alike, and some file systems ignore case.
    return folder / "runs" / f"{readable}__{digest(json.dumps(key).encode())}.json"


def run_named(folder: Path, run_file: str) -> Path:
    """The file that a table's row or a claim names. No name leads out of runs/."""
    return folder / "runs" / Path(run_file).name


def run_files(folder: Path) -> list[Path]:
    return sorted((folder / "runs").glob("[!.]*.json"))


def broken_files(folder: Path) -> list[Path]:
    return sorted((folder / "broken").glob("[!.]*.json"))


def read_run(path: Path) -> Run:
    return _read(Run, path)


def read_runs(folder: Path) -> Iterator[tuple[Path, Run]]:
    """Each run once, whatever its file has been renamed or copied to."""
    seen: dict[RunKey, Path] = {}
    renamed = []
    for path in run_files(folder):
        run = read_run(path)
        if path == run_path(folder, run.key):
            seen[run.key] = path
            yield path, run
        else:
            renamed.append((path, run))
    for path, run in renamed:
        first = seen.setdefault(run.key, path)
        if first == path:
            yield path, run
        elif run != (kept := read_run(first)) and (run.ending.scored or run.started > kept.started):
            raise GbenchError(f"{first} and {path.name} differ, but are one run; move one away")


def write_run(folder: Path, run: Run) -> None:
    """An earlier attempt, which broke, is kept in broken/."""
    path = run_path(folder, run.key)
    if path.exists() and read_run(path).started != run.started:
        earlier = path.read_text("utf-8")
        name = f"{path.stem}.{digest(earlier.encode())}.json"
        write_atomically(folder / "broken" / name, earlier)
    # A provider's reply and a table's rows do not come through the layers.
    read_back = run.end_state and withhold_from(run.end_state)
    masked = {"conversation": withhold_from(run.conversation), "end_state": read_back}
    write_atomically(path, run.model_copy(update=masked).model_dump_json())


def rescue(folder: Path, run: Run) -> bool:
    """Keep a run that `folder` cannot take in the user's cache, which may be on another disk."""
    with suppress(OSError):
        write_run(paths.cache_for("rescued", folder), run)
        return True
    return False


def adopt_rescued(folder: Path) -> None:
    """Move into `folder` the runs that were kept in the cache."""
    kept = paths.cache_for("rescued", folder)
    # A folder that was deleted since starts afresh.
    for path in run_files(kept) if (folder / MANIFEST).exists() else []:
        write_run(folder, read_run(path))
        path.unlink()
    shutil.rmtree(kept, ignore_errors=True)


def read_manifest(folder: Path) -> Manifest:
    if not (folder / MANIFEST).is_file():
        raise GbenchError(f"{folder} is not a results folder: it has no {MANIFEST}")
    manifest = _read(Manifest, folder / MANIFEST)
    if manifest.unfinished:  # a command that was killed could not write down its total
        budget = Budget(0, folder)
        prices = {name: model.price for name, model in manifest.models.items()}
        manifest.spent_usd = budget.recount(prices, manifest.spent_usd - manifest.unconfirmed_usd)
        manifest.unconfirmed_usd, manifest.judge_usd = budget.unconfirmed, budget.judge_usd
    return manifest


def write_manifest(folder: Path, manifest: Manifest) -> None:
    write_atomically(folder / MANIFEST, manifest.model_dump_json())


def _read(record: type[RecordT], path: Path) -> RecordT:
    try:
        return record.model_validate_json(path.read_bytes())
    except ValidationError as error:
        first = error.errors()[0]
        if first["loc"] == ("format",):
            raise GbenchError(f"{path} was written by a later gbench; upgrade to read it") from None
        place = ".".join(map(str, first["loc"]))
        raise GbenchError(f"{path} is damaged ({place} {first['msg']}); move it away") from None
