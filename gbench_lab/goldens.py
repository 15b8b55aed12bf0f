"""What 01_goldens needs: its date, a check of one derivation against another, and the files."""

from collections.abc import Mapping
from datetime import date
from itertools import zip_longest
from pathlib import Path

import pandas as pd

from gbench import paths
from gbench.errors import GbenchError
from gbench.records import Row
from gbench.results import store
from gbench.results.csvfile import write_csv
from gbench.study.goldens import data_hash


def as_date(given: object) -> date:
    """A notebook's `reference_date` parameter.

    >>> as_date("2026-07-16")
    datetime.date(2026, 7, 16)
    """
    try:
        return date.fromisoformat(str(given))
    except ValueError:
        raise GbenchError(f"the reference date is written like 2026-07-16, not {given}") from None


def require_same(problem: str, rows: list[Row], expected: list[Row]) -> None:
    """Refuse two derivations that differ, and show where they first do.

    >>> require_same("SQL and pandas differ", [{"Name": "Acme"}], [{"Name": "Acme"}])
    """

    def shown(row: Row | None) -> str:
        return "no row" if row is None else ", ".join(row.values()).rstrip(", ")

    for number, (row, wanted) in enumerate(zip_longest(rows, expected), start=1):
        if row != wanted:
            raise GbenchError(f"{problem} at row {number}: [{shown(row)}] for [{shown(wanted)}]")


def write_goldens(
    goldens: Mapping[str, pd.DataFrame], out_dir: str | Path | None, data: Path | None, day: date
) -> list[Path]:
    """Write goldens/<task>.csv, unless the folder's runs are of other data or another day.

    >>> write_goldens({"r1": rows}, "results/pilot", None, date(2026, 7, 16))  # doctest: +SKIP
    """
    folder = paths.typed(out_dir or paths.results_folder("gateway"), "out_dir")
    if any(store.read_run(path).ending.scored for path in store.run_files(folder)):
        manifest = store.read_manifest(folder)
        changes = {
            "the data has changed": manifest.data_hash != data_hash(data),
            f"reference_date has changed from {manifest.reference_date} to {day}": (
                manifest.reference_date != day
            ),
        }
        if change := next((what for what, changed in changes.items() if changed), None):
            raise GbenchError(
                f"{change} since the runs in {paths.shown(folder)} were made, so these are not "
                "their goldens; undo the change, or give another out_dir (--out-dir)"
            )
    files = {folder / "goldens" / f"{name}.csv": rows for name, rows in goldens.items()}
    for path, rows in files.items():
        write_csv(rows, path)
    return list(files)
