"""The six tables, clean and typed."""

import gc
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gbench import paths
from gbench.study.tables import Sheet
from gbench_lab import dataset_checks as checks
from gbench_lab.dataset_checks import Columns
from gbench_lab.dataset_files import open_tables
from gbench_lab.dataset_schema import SCHEMA, Kind

if TYPE_CHECKING:
    import pandas as pd

_DTYPES = {"VARCHAR": "str", "DATE": "datetime64[s]", "TIMESTAMP": "datetime64[s]"}


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Rows hold no cycles, and searching them for some took a third of the time to read them."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


@_collector_paused()
def read_dataset(data: Path | str | None = None) -> "dict[str, pd.DataFrame]":
    """The tables in a folder, by default the bundled ones.

    >>> len(read_dataset()["crm_accounts"])
    1200
    """
    return {name: typed_frame(name, columns) for name, columns in read_columns(data).items()}


@_collector_paused()
def read_columns(data: Path | str | None, names: Iterable[str] = SCHEMA) -> dict[str, Columns]:
    """Some of the tables as lists of values, for callers that cannot wait for pandas."""
    sheets = open_tables(Path(data or paths.DATA), names)
    tables = {
        name: {column: typed_values(sheet, column, kind) for column, kind in SCHEMA[name].items()}
        for name, sheet in sheets.items()
    }
    checks.check(tables, sheets)
    return tables


def typed_frame(name: str, columns: "Columns | pd.DataFrame") -> "pd.DataFrame":
    import pandas as pd

    def dtype(column: str, kind: Kind) -> str:
        fractional = kind == "DOUBLE" and float in map(type, columns[column])
        return _DTYPES.get(kind, "Float64" if fractional else "Int64")

    kinds = SCHEMA[name].items()
    return pd.DataFrame({c: pd.Series(columns[c], dtype=dtype(c, kind)) for c, kind in kinds})


def typed_values(sheet: Sheet, column: str, kind: Kind) -> list[Any]:
    if column not in sheet.columns:
        return [None] * len(sheet.lines)
    if column in checks.LABELS:
        return checks.labels(sheet, column)
    if column in checks.IDS:
        sheet.ids(column)
    match kind:
        case "VARCHAR":
            return [cell or None for cell in sheet.columns[column]]
        case "DATE":
            return sheet.dates(column)
        case "TIMESTAMP":
            return sheet.timestamps(column)
        case _:
            return sheet.numbers(column, whole=kind == "BIGINT")
