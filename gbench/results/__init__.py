"""Run files, and the tables derived from them."""

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from gbench.results.loaded import Results


def load(source: str | Path, name: str | None = None) -> "Results":
    """A results folder, whose runs are scored afresh, or the path or URL of a runs_raw.csv."""
    from gbench.results import loaded  # pandas takes a second to import, and few commands need it

    return loaded.load(source, name)
