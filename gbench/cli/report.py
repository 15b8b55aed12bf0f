"""gbench report: analyse runs and write their report, or hold them against older ones."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from gbench.cli import pipeline
from gbench.errors import GbenchError

WORSE = 3  # 1 is a mistake in the input, and 2 in the command line


def command(
    source: Annotated[
        str, Argument(help="A results folder, or the path or URL of a CSV or JSON Lines file.")
    ],
    out_dir: Annotated[
        Path | None, Option(help="By default the results folder, or results/<the file's name>.")
    ] = None,
    baseline: Annotated[
        str | None, Option(help="The condition that the others are compared with.")
    ] = None,
    against: Annotated[
        str | None,
        Option(help="Older results. Writes nothing, and exits with 3 if SOURCE is shown worse."),
    ] = None,
    tolerance: Annotated[
        float | None, Option(help="With --against: the percentage by which cost may grow.")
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
    from gbench.cli import notebooks
    from gbench.results import sources

    with sources.located(source) as path:
        out_dir = (out_dir or sources.default_out_dir(source, path)).resolve()
        sources.check_out_dir(path, out_dir)
        # The notebooks get the download, so a key in the URL is saved in none of them.
        name = sources.label(source, path) if sources.is_url(source) else None
        given = {"source": path, "baseline": baseline, "name": name}
        pipeline.execute_all(notebooks.for_results(path, baseline), out_dir, given)
    pipeline.conclude(out_dir)


def _gate(new: str, old: str, tolerance: float) -> None:
    if not 0 <= tolerance <= 1_000:
        raise GbenchError("--tolerance is a percentage from 0 to 1000, such as 5")
    from gbench.report import gate as regression

    found = regression.compare(new, old, tolerance / 100)
    print(regression.describe(found))
    if found.worse:
        raise Exit(WORSE)
