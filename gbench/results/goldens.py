"""A study's goldens as people check them: one table of all, and a file for each."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from gbench import paths
from gbench.errors import GbenchError
from gbench.records import Golden, Row
from gbench.results.csvfile import write_csv
from gbench.study.params import Study

OVERVIEW = "_all.csv"
ROWS_SHOWN = 10


def goldens_table(study: Study, goldens: Mapping[str, Golden]) -> pd.DataFrame:
    """A row for each task: where it stands, what it asks, and its golden in brief.

    >>> goldens_table(study, derive_goldens(study, study.load_tasks()))  # doctest: +SKIP
    """
    rows = [
        (task.name, task.origin or each.file.name, task.prompt, len(golden.rows), brief)
        for each in study.listed()
        if (golden := goldens.get((task := each.task).name))
        for brief in [_brief(golden, task.golden.answer is not None)]
    ]
    return pd.DataFrame(rows, columns=["task", "source", "prompt", "rows", "golden"])


def save_goldens(study: Study, goldens: Mapping[str, Golden], folder: Path) -> Path:
    """Write NAME.csv for each golden, and the table of all, whose path it returns.

    >>> save_goldens(study, goldens, Path("results/pilot/goldens"))  # doctest: +SKIP
    """
    tables = {f"{n}.csv": pd.DataFrame(g.rows, columns=g.columns) for n, g in goldens.items()}
    tables[OVERVIEW] = goldens_table(study, goldens)
    read = {path for each in study.listed(False) for path in (each.file, each.task.golden.csv)}
    folder = folder.resolve()
    if folder == study.data or any(folder / name in read for name in tables):
        raise GbenchError(
            f"the study reads its own files from {paths.shown(folder)}; pass another --out-dir"
        )
    for name, table in tables.items():
        write_csv(table, folder / name)
    return folder / OVERVIEW


def _brief(golden: Golden, is_typed: bool) -> str:
    """With its ties and, if it was typed, its other readings."""
    others = golden.alternatives if is_typed else []
    ties = f"; tied with the last: {_rows(golden.ties)}" if golden.ties else ""
    return " OR ".join(map(_reading, [golden, *others])) + ties


def _rows(rows: list[Row]) -> str:
    cells = ([cell or "(blank)" for cell in row.values()] for row in rows[:ROWS_SHOWN])
    return "; ".join(map(" | ".join, cells)) + "; …" * bool(rows[ROWS_SHOWN:])


def _reading(golden: Golden) -> str:
    if not golden.rows:
        return "cannot be answered" if golden.unanswerable else "none"
    in_order = any(each.ordered and each.rows[1:] for each in (golden, *golden.alternatives))
    return f"{'in order: ' * in_order}{_rows(golden.rows)}"
