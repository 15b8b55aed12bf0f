"""The six tables, clean and typed."""

from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gbench import paths
from gbench.files import stamp
from gbench.overhead import lasting_objects
from gbench.study.tables import Sheet, table_files
from gbench_lab import dataset_checks as checks
from gbench_lab.dataset_checks import Columns
from gbench_lab.dataset_files import open_tables
from gbench_lab.dataset_schema import SCHEMA, Kind

if TYPE_CHECKING:
    import pandas as pd

_DTYPES = {"VARCHAR": "str", "DATE": "datetime64[s]", "TIMESTAMP": "datetime64[s]"}


@lasting_objects()
def read_dataset(data: Path | str | None = None) -> "dict[str, pd.DataFrame]":
    """The tables in a folder, by default the bundled ones.

    >>> len(read_dataset()["crm_accounts"])
    1200
    """
    return {name: typed_frame(name, columns) for name, columns in read_columns(data).items()}


@lasting_objects()
def read_columns(data: Path | str | None, names: Iterable[str] = SCHEMA) -> dict[str, Columns]:
    """Some of the tables as lists of values, for callers that cannot wait for pandas."""
    folder, names = Path(data or paths.DATA), list(names)
    read = _read_so_far(*((path.resolve(), stamp(path)) for path in table_files(folder)))
    if missing := [name for name in names if name not in read]:
        keyed_by = ["crm_accounts"] if "crm_contacts" in missing else []
        for name, sheet in open_tables(folder, dict.fromkeys(keyed_by + missing)).items():
            kinds = SCHEMA[name].items()
            read[name] = sheet, {column: typed_values(sheet, column, k) for column, k in kinds}
    tables = {name: {c: list(cells) for c, cells in read[name][1].items()} for name in names}
    checks.check(tables, {name: read[name][0] for name in names})
    return tables


@lru_cache(maxsize=1)
def _read_so_far(*files: object) -> dict[str, tuple[Sheet, Columns]]:
    """The tables of these very files. Each golden and the lab would read them again."""
    return {}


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
