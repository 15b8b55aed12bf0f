"""Finding what a report is made from: the runs, and the analysis of those very runs."""

import math
from contextlib import suppress
from pathlib import Path

from pydantic import ValidationError

from gbench import results, stats
from gbench.report.figures.evidence import Evidence
from gbench.report.verdict import read_headline
from gbench.results import sources
from gbench.results.loaded import Results
from gbench.stats.headline import Headline


def gather(
    source: str | Path, out_dir: str | Path | None = None, baseline: str | None = None
) -> tuple[Evidence, Path]:
    """The evidence, and the folder for its report.

    The folder's headline.json is used if it is of these runs. If not, the analysis is written anew.
    """
    found = results.load(source)
    origin = found.folder or found.file
    assert origin
    folder = Path(out_dir or sources.default_out_dir(source, origin))
    sources.check_out_dir(origin, folder)
    with suppress(FileNotFoundError, ValidationError):
        headline = read_headline(folder)
        if baseline in (None, headline.baseline) and _describes(headline, found):
            return Evidence(found, headline), folder
    headline = found.headline(baseline)
    found.write(folder, headline)
    return Evidence(found, headline), folder


def _describes(headline: Headline, found: Results) -> bool:
    """Whether each condition's counts, tokens and spend are those of the runs."""
    analyses = [headline, *filter(None, [headline.scripted_agents])]
    stated = {(a.scripted, name): own for a in analyses for name, own in a.conditions.items()}
    groups = dict(list(stats.marked(found.table).groupby(["scripted", "condition"])))
    if stated.keys() != groups.keys():
        return False
    for key, own in stated.items():
        runs = groups[key]
        said = own.runs, own.errored_runs, own.successes, own.exact.successes
        counted = (~runs["errored"], runs["errored"], runs["solved"], runs["exact"])
        tokens = runs["total_tokens"][~runs["errored"]].dropna()
        if (
            said != tuple(flags.sum() for flags in counted)
            or own.median_tokens != (tokens.median() if len(tokens) else None)
            or not math.isclose(own.spend_usd or 0, runs["cost_usd"].sum(), abs_tol=1e-6)
        ):
            return False
    return True
