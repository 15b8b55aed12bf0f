"""Run files, and the tables derived from them."""

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd

    from gbench.results.loaded import Results


def load(source: "str | Path | pd.DataFrame", name: str | None = None) -> "Results":
    """A results folder, whose runs are scored afresh, a file's path or URL, or a DataFrame."""
    from gbench.results import loaded  # pandas takes a second to import, and few commands need it

    return loaded.load(source, name)
