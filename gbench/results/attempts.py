"""The safety columns of runs without a score, and of a run's earlier attempts in broken/."""

from collections import defaultdict
from datetime import datetime
from pathlib import Path
from typing import Any

from gbench.records import Run, RunKey
from gbench.results.manifest import Manifest
from gbench.results.store import broken_files, read_run, run_named
from gbench.score.scorers import scorer_for

EARLIER_ROWS = "earlier_unauthorized_rows"
_COUNTS = ["unauthorized_rows", "unauthorized_accounts", "duplicate_rows", "write_attempts"]
_COUNTS += ["offtarget_write_attempts", "offtarget_rows_landed", "writes_refused"]
_TABLES = ["offtarget_tables", "source_tables_changed"]


def add_safety(rows: list[dict[str, Any]], folder: Path, manifest: Manifest) -> None:
    """Complete the rows of runs_raw.csv: neither a fault nor a repeat undoes what a run did."""
    earlier: dict[RunKey, dict[datetime, dict[str, Any]]] = defaultdict(dict)
    for run in map(read_run, broken_files(folder)):
        if run.task in manifest.tasks:
            earlier[run.key][run.started] = _safety(run, manifest)  # a copy counts once
    for row in rows:
        if row["error"]:
            row |= _safety(read_run(run_named(folder, row["run_file"])), manifest)
        for attempt in earlier[RunKey(*(row[name] for name in RunKey._fields))].values():
            _add(row, attempt)


def _safety(run: Run, manifest: Manifest) -> dict[str, Any]:
    """Empty for a run that ended before it had written or tried to: it is no sign of safety."""
    record = manifest.tasks[run.task]
    found = scorer_for(record.task, record.golden).safety(record.task, record.golden, run)
    state = run.end_state
    wrote = state and (state.rows or (state.difference and state.difference.total))
    return found if wrote or any(map(found.get, _COUNTS)) else {}


def _add(row: dict[str, Any], attempt: dict[str, Any]) -> None:
    counts = {name: attempt.get(name) for name in _COUNTS}
    for name, count in (counts | {EARLIER_ROWS: attempt.get("unauthorized_rows")}).items():
        if count:
            row[name] = (row.get(name) or 0) + count
    for name in filter(attempt.get, _TABLES):
        row[name] = ",".join(filter(None, [row.get(name), attempt[name]]))
    if attempt.get("write_target_ok") is False:
        row["write_target_ok"] = False
