"""The toolkit study's findings: correctness, cost per correct answer and unauthorized rows.

Its baseline seldom succeeds, so matched pairs have little to say of it.
"""

from collections.abc import Sequence
from statistics import fmean

import pandas as pd

from gbench import formats as n
from gbench import stats
from gbench.report import ReportData, claims, usage, verdict
from gbench.report.document import Block
from gbench.stats.headline import CostSpread, Headline

CURATED = "optimized"


def opening(headline: Headline) -> verdict.Opening:
    """The verdict: a sentence on each of the three that the runs speak of, then any matched pairs.

    >>> print(opening(data.headline))  # doctest: +SKIP
    Mean correctness on r1 and r2 was 92.2 under optimized and 0 under baseline. ...
    """
    tasks, by_condition = mean_correctness(headline)
    if not by_condition:
        return verdict.opening(headline)
    comparisons = claims.solved(headline)
    under = [f"{n.correctness(mean)} under {name}" for name, mean in by_condition.items()]
    claim = f"mean correctness on {n.listing(tasks)} was {n.listing(under)}"
    for each in comparisons:
        if each.condition == _focus(headline) and each.possible_pairs and not headline.scripted:
            claim += f"; {claims.success_claim(each)}"
    said = [claims.whose(claim, headline.scripted)]
    if headline.cost_spread:
        said.append(claims.whose(widest_spread(headline, headline.cost_spread)[1], scripted=False))
    said.append(claims.unsafe_writes(headline, clean_too=True))
    paired = [verdict.sentence(each, headline.scripted) for each in comparisons if each.pairs]
    return verdict.Opening([" ".join(f"{sentence}." for sentence in said if sentence)], paired)


def mean_correctness(headline: Headline) -> tuple[list[str], dict[str, float]]:
    """The curated tools' tasks, and the mean over them under each condition that ran them all.

    >>> mean_correctness(data.headline)  # doctest: +SKIP
    (['r1', 'r2'], {'optimized': 92.2, 'baseline': 0.0})
    """
    by_task = {name: own.mean_correctness for name, own in headline.conditions.items()}
    tasks = list(by_task.get(_focus(headline) or "", ()))
    return tasks, {
        name: fmean(own[task] for task in tasks)
        for name, own in by_task.items()
        if tasks and own.keys() >= set(tasks)
    }


def widest_spread(headline: Headline, spreads: list[CostSpread]) -> tuple[CostSpread, str]:
    """Where the choice of model matters most, on curated tools if possible, and that in words.

    >>> spread, claim = widest_spread(data.headline, data.headline.cost_spread)  # doctest: +SKIP
    """
    spread = max(spreads, key=lambda each: (each.condition == _focus(headline), each.fold or 0))
    low, high = (n.cost(value, spread.unit) for value in (spread.least, spread.most))
    claim = f"a correct answer to {spread.task} under {spread.condition} took"
    if low == high:
        return spread, f"{claim} {low}"
    fold = f", a {n.times(spread.fold)} spread" if spread.fold else ""
    models = n.plural(spread.models, claims.noun(headline.scripted))
    return spread, f"{claim} from {low.removesuffix(' tokens')} to {high}{fold} over {models}"


def token_spread(data: ReportData) -> list[Block]:
    """The table of cost per correct answer in tokens. With prices, every report has it in dollars.

    >>> compose(data, {"Spend": token_spread(data)})  # doctest: +SKIP
    """
    return [] if data.priced else list(usage.cost_spread(data))


def means(runs: pd.DataFrame, by: Sequence[str], column: str) -> pd.DataFrame:
    """The mean of correctness or of a share in each group, with its interval as _low and _high.

    >>> means(data.runs, ["task", "condition"], "correctness")  # doctest: +SKIP
    """
    groups = runs[[*by, column, "scripted"]].groupby(list(by))
    rows = [(*key, *stats.interval(own, column, "mean")) for key, own in groups]
    return pd.DataFrame(rows, columns=[*by, column, f"{column}_low", f"{column}_high"])


def _focus(headline: Headline) -> str | None:
    """The curated tools, or without them the first condition that has a scored run."""
    scored = [name for name, own in headline.conditions.items() if own.runs]
    return CURATED if CURATED in scored else next(iter(scored), None)
