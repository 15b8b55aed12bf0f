"""The table of runs as the scoring notebook left it, for the notebooks that follow."""

import json
from collections.abc import Callable
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd

from gbench.errors import GbenchError
from gbench.files import digest, write_atomically
from gbench.formats import plural
from gbench.records import Golden, Run, RunKey
from gbench.results.manifest import Manifest
from gbench.results.rulings import RULINGS, Rulings
from gbench.results.runs import runs_table
from gbench.results.store import run_files
from gbench.score import Score
from gbench.study.tasks import Task

Revise = Callable[[Score, Task, Golden, Run], Score]

SAVED = Path(".derived", "scores.json")
MOST_KEPT_ROWS = 500_000
# The last folder's standard scores, by its fingerprint. A command's notebooks share a process, and
# the report's page shows each score's explanation, which the table of runs does not hold.
explained: dict[str, dict[RunKey, Score]] = {}


def derive(folder: Path, revise: Revise | None, of: str) -> tuple[pd.DataFrame, str | None]:
    """The table of runs, and a sentence for the report if `revise` changed any score in it."""
    changed, rulings = [], Rulings(folder)
    known = explained.get(of, {}) if revise else {}  # an earlier notebook scored these very runs
    explained.clear()
    kept, rows = explained.setdefault(of, {}), 0

    def score(task: Task, golden: Golden, run: Run) -> Score:
        nonlocal rows
        standard = known.get(run.key) or rulings.score_run(task, golden, run)
        before = standard.columns()
        final = revise(standard, task, golden, run) if revise else standard
        if not isinstance(final, Score):
            raise GbenchError(f"`revise` must return a score, and gave {type(final).__name__}")
        changed.append(final.columns() != before)
        rows += len(standard.explanation.golden) + len(standard.explanation.answer)
        if rows <= MOST_KEPT_ROWS and not changed[-1]:
            kept[run.key] = standard
        return final

    table = runs_table(folder, score)
    rule = (
        "These are not gbench's standard scores: an edited scoring notebook changed those of "
        f"{sum(changed):,} of {plural(len(changed), 'run')}."
    )
    return table, rule if any(changed) else None


def fingerprint(folder: Path, manifest: Manifest) -> str:
    """Changes with anything that a score is derived from."""
    paths = [*run_files(folder), *folder.glob(RULINGS)]
    files = [(path.name, (s := path.stat()).st_size, s.st_mtime_ns) for path in paths]
    study = manifest.model_dump_json(include={"tasks", "models", "unfinished"})
    inputs = [version("gbench"), study, files]
    return digest(json.dumps(inputs).encode(), 64)


def save(table: pd.DataFrame, rule: str | None, of: str, out_dir: Path) -> None:
    write_atomically(out_dir / SAVED, json.dumps({"of": of, "rule": rule} | table_as_json(table)))


def read(of: str, out_dir: Path) -> tuple[pd.DataFrame, str | None] | None:
    """The saved table and its rule, unless it is missing or of other runs."""
    with suppress(OSError, ValueError, KeyError):
        saved = json.loads((out_dir / SAVED).read_bytes())
        if saved["of"] == of:
            return table_from_json(saved), saved["rule"]
    return None


def table_as_json(table: pd.DataFrame) -> dict[str, Any]:
    """A CSV cannot serve: it loses the columns' types, and escapes text for spreadsheets."""
    return {"types": table.dtypes.astype(str).to_dict(), "table": table.to_dict("list")}


def table_from_json(saved: dict[str, Any]) -> pd.DataFrame:
    return pd.DataFrame(saved["table"]).astype(saved["types"])
