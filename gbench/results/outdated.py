"""Tables and a report that their runs, prices or goldens have overtaken are moved away."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from gbench.results.manifest import MANIFEST, Manifest
from gbench.results.store import read_manifest

OUTDATED = "outdated"
_FILES = "report.html", "report.pdf", "transcripts.js", "advice.csv", "headline.json", "pairs.csv"
_TABLES = "runs_raw.csv", "matrix.csv"
_EXECUTED = "notebooks/03_analysis.ipynb", "notebooks/04_figures.ipynb"
_REPORTED = {"tasks", "models", "judge_usd"}


def set_aside(folder: Path, manifest: Manifest, adds_runs: bool = False) -> None:
    """Call it before `manifest` is saved, so that no kill leaves an old report by new runs."""
    if not ((names := list(_derived(folder))) and (folder / MANIFEST).exists()):
        return
    before, now = (each.model_dump(include=_REPORTED) for each in (read_manifest(folder), manifest))
    for name in names if adds_runs or before != now else ():
        (folder / OUTDATED / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).replace(folder / OUTDATED / name)


def drop_replaced(folder: Path) -> None:
    """Delete only what a new report would have overwritten, had it stayed in its place."""
    for name in _derived(folder):
        (folder / OUTDATED / name).unlink(missing_ok=True)
    for emptied in (
        folder / OUTDATED / "figures",
        folder / OUTDATED / "notebooks",
        folder / OUTDATED,
    ):
        with suppress(OSError):
            emptied.rmdir()


def is_executed_copy(notebook: Path) -> bool:
    return notebook.is_file() and b'"papermill"' in notebook.read_bytes()


def _derived(folder: Path) -> Iterator[Path]:
    yield from (Path(name) for name in (*_FILES, *_TABLES) if (folder / name).is_file())
    yield from (Path(name) for name in _EXECUTED if is_executed_copy(folder / name))
    for svg in (folder / "figures").glob("*.svg"):
        if (png := svg.with_suffix(".png")).exists():  # a lone picture is the user's own
            yield from (path.relative_to(folder) for path in (svg, png))
