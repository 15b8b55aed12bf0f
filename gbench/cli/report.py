"""gbench report: analyse runs and write their report, or hold them against older ones."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from gbench.cli import pipeline
from gbench.cli.run import say_where
from gbench.errors import GbenchError

if TYPE_CHECKING:
    from gbench.results.manifest import Manifest

WORSE = 3  # 1 is a mistake in the input, and 2 in the command line


def command(
    source: Annotated[str, Argument(help="A results folder, or a runs_raw.csv's path or URL.")],
    out_dir: Annotated[
        Path | None, Option(help="By default the results folder, or results/<the CSV's name>.")
    ] = None,
    baseline: Annotated[
        str | None, Option(help="The condition that the others are compared with.")
    ] = None,
    against: Annotated[
        str | None,
        Option(help="Older results. Writes nothing, and exits with 3 if SOURCE is shown worse."),
    ] = None,
    tolerance: Annotated[
        float | None, Option(help="With --against: the percentage by which tokens may grow.")
    ] = None,
) -> None:
    """Analyse runs and write the report, or with --against check them for a regression."""
    if against is None:
        if tolerance is not None:
            raise GbenchError("--tolerance goes with --against")
        _report(source, out_dir, baseline)
    elif out_dir or baseline:
        raise GbenchError(
            "--against compares each condition with its older self and writes nothing, "
            "so it takes no --baseline or --out-dir"
        )
    else:
        _gate(source, against, tolerance or 0)


def _report(source: str, out_dir: Path | None, baseline: str | None) -> None:
    from gbench.report.verdict import verdict
    from gbench.results import sources
    from gbench.results.store import read_manifest

    with sources.located(source) as path:
        out_dir = (out_dir or sources.default_out_dir(source, path)).resolve()
        sources.check_out_dir(path, out_dir)
        manifest = read_manifest(path) if path.is_dir() else None
        if manifest:
            sources.choose_baseline(manifest.conditions, baseline, manifest)
        else:
            from gbench.results import load

            load(path).baseline(baseline)

        # The notebooks get the download, so a key in the URL is saved in none of them.
        name = sources.label(source, path) if sources.is_url(source) else None
        given = {"source": path, "baseline": baseline, "name": name}
        with pipeline.claim(out_dir):
            pipeline.execute("03_analysis", out_dir, given)
            given["source"] = path if path.is_dir() else out_dir / sources.RUNS_CSV
            notebook = _reporting_notebook(manifest, out_dir)
            pipeline.execute(notebook, out_dir, given)
    print(verdict(out_dir))
    say_where(out_dir / "report.html")


def _reporting_notebook(manifest: "Manifest | None", out_dir: Path) -> str:
    """The one that `gbench run` ends such a study with, so that both write the same files."""
    from gbench import worlds
    from gbench_lab.studies.ablation.switches import is_ablation

    if is_ablation(manifest):
        return "ablation"
    recorded = [own.endpoint for own in manifest.conditions.values()] if manifest else []
    return ["04_figures", *(worlds.default().notebooks_for(recorded) if recorded else ())][-1]


def _gate(new: str, old: str, tolerance: float) -> None:
    if not 0 <= tolerance <= 1_000:
        raise GbenchError("--tolerance is a percentage from 0 to 1000, such as 5")
    from gbench.report import gate as regression

    found = regression.compare(new, old, tolerance / 100)
    print(regression.describe(found))
    if found.worse:
        raise Exit(WORSE)
