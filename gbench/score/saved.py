"""The rows of a written table that someone saved as CSV, a workbook or JSON."""

import json
from collections.abc import Container
from pathlib import Path

from gbench.errors import GbenchError
from gbench.records import Row
from gbench.study.goldens import cell_text
from gbench.study.tables import fold, read_sheet
from gbench.study.tasks import Writes


def sheet_rows(path: Path, writes: Writes, typed: Container[str]) -> list[Row]:
    """The columns in `typed` hold numbers or dates, in the file's own spelling."""
    aliases = {column: name for name, column in writes.columns.items()}
    sheet = read_sheet(path, list(writes.columns), aliases)
    _require_columns(path, sheet.columns, writes)
    columns = [
        sheet.inferred(name) if name in typed else sheet.columns[name] for name in writes.columns
    ]
    return [
        dict(zip(writes.columns, map(cell_text, row), strict=True))
        for row in zip(*columns, strict=True)
    ]


def json_rows(path: Path, text: str, writes: Writes) -> list[Row]:
    try:
        given = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise GbenchError(f"{path.name} is not JSON: {error}") from None
    if not isinstance(given, list) or not all(isinstance(row, dict) for row in given):
        raise GbenchError(f"{path.name} must hold a list with one object for each row")
    names = {fold(spelt): pair[0] for pair in writes.columns.items() for spelt in pair}
    rows = [{names.get(fold(k), k): cell_text(v) for k, v in row.items()} for row in given]
    if rows:
        _require_columns(path, set().union(*rows), writes)
    return rows


def _require_columns(path: Path, found: Container[str], writes: Writes) -> None:
    for name, column in writes.columns.items():
        if name not in found:
            raise GbenchError(
                f"{path.name} has no column {column}: a write task is scored on the rows of "
                f"{writes.table}, not on the model's reply"
            )
