"""Writes a query's result as CSV or JSON, for a model to read."""

import csv
import io
from collections.abc import Callable
from typing import Any

from gbench.gateway.layers.find_run.signatures import compact_json
from gbench_lab.sql.messages import Result

Format = Callable[[Result], str]


def as_csv(result: Result) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([result.columns, *result.rows])
    note = f"\n[stopped after {len(result.rows)} rows: filter, aggregate or page]"
    return text.getvalue().removesuffix("\n") + (note if result.truncated else "")


def as_json_records(result: Result) -> str:
    return compact_json(_size(result) | {"rows": result.records})


def as_json_arrays(result: Result) -> str:
    """As a cloud warehouse's own server answers: the names once, then an array a row."""
    return compact_json(_size(result) | {"columns": result.columns, "rows": result.rows})


def _size(result: Result) -> dict[str, Any]:
    """The row count. It is written first, so that a result that is cut still has it."""
    return {"row_count": len(result.rows)} | ({"truncated": True} if result.truncated else {})
