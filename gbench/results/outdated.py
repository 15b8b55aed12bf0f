"""A report that its runs, prices or goldens have overtaken is moved away from them."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from gbench.results.manifest import MANIFEST, Manifest
from gbench.results.store import read_manifest

OUTDATED = "outdated"
_FILES = "report.html", "report.pdf", "transcripts.js", "advice.csv", "headline.json", "pairs.csv"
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
    for emptied in folder / OUTDATED / "figures", folder / OUTDATED:
        with suppress(OSError):
            emptied.rmdir()


def _derived(folder: Path) -> Iterator[Path]:
    yield from (Path(name) for name in _FILES if (folder / name).is_file())
    for svg in (folder / "figures").glob("*.svg"):
        if (png := svg.with_suffix(".png")).exists():  # a lone picture is the user's own
            yield from (path.relative_to(folder) for path in (svg, png))
