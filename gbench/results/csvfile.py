"""Tables written so that a spreadsheet shows their text as text."""

import re
from pathlib import Path
from typing import Any

import pandas as pd

from gbench.files import write_atomically

_FORMULA = re.compile(r"[=+@\t\r]|-(?!\d+(\.\d+)?\Z)")


def write_csv(frame: pd.DataFrame, path: Path) -> None:
    """Write a table whole or not at all, with a `'` before text that looks like a formula.

    >>> write_csv(pairs, folder / "mine.csv")  # doctest: +SKIP
    """
    safe = frame.copy()
    for name in frame.select_dtypes(include=["object", "str", "category"]):
        safe[name] = frame[name].astype(object).map(_as_text)
    write_atomically(path, safe.to_csv(index=False, lineterminator="\n"))


def _as_text(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell
