"""From a pilot, the runs and dollars that an interval of a chosen width takes."""

from math import ceil

import numpy as np
import pandas as pd
from scipy import stats

from gbench.errors import GbenchError
from gbench.stats.analysis import bundled_method
from gbench.stats.cells import scored
from gbench.stats.headline import CELL, Criterion, Record

MOST_RUNS = 1_000  # as a study allows


class Plan(Record):
    width: float  # of the interval on the token reduction: 0.1 is ten points from end to end
    pilot_width: float
    runs: int | None  # a cell, for these models; None if 1,000 are too few
    usd: float | None  # for that many runs of both conditions, the pilot's included
    more_usd: float | None  # beyond the pilot, since a study resumes
    models: int | None  # for models in general, at the pilot's runs; None if it had too few
    models_usd: float | None


def plan(
    table: pd.DataFrame,
    condition: str,
    baseline: str,
    width: float,
    criterion: Criterion = "solved",
) -> Plan:
    """The runs and dollars that narrow the interval on the token reduction to `width`.

    It takes the pilot's variance, success rates and reduction to be the true ones.

    >>> pilot = bundled_method().made_up_runs(models=1, runs=3)
    >>> plan(pilot, "new", "old", width=0.1).runs
    40
    """
    if not 0 < width < np.inf:
        raise GbenchError("the width is a share above 0, such as 0.1 for ten points")
    runs = scored(table)
    runs = runs[~runs["scripted"]]
    if runs.empty:
        raise GbenchError("a plan takes runs of a language model: scripted agents do not vary")
    if unknown := {condition, baseline} - set(runs["condition"]):
        raise GbenchError(f"the pilot has no scored run under '{min(unknown)}'")
    method = bundled_method()
    sides = [runs[runs["condition"].eq(name)] for name in (condition, baseline)]
    pairs = method.match(*sides, criterion, "total_tokens")
    these = method.reduction_for_these_models(pairs, scripted=False)
    if np.isnan(these.low):
        raise GbenchError(
            "the pilot shows no run-to-run variance: it needs a pair with three unlike successes"
        )

    counts = method.count_successes(*sides, criterion)
    needed = _runs_for(width, 1 - these.estimate, pairs, counts)
    both_ran = pd.concat(sides).merge(counts.index.to_frame(index=False))
    costs = both_ran.groupby(CELL)["cost_usd"]
    price, done = costs.mean(), costs.size()

    models = models_usd = None
    in_general, _ = method.reduction_in_general(pairs, scripted=False)
    if not np.isnan(in_general.low):
        piloted = both_ran["model"].nunique()
        fewest = method.MIN_MODELS / len(pairs.index.unique("model"))  # not all find a pair
        models = ceil(piloted * max(fewest, ((in_general.high - in_general.low) / width) ** 2))
        models_usd = (price * done).sum(skipna=False) * models / piloted
    return Plan(
        width=width,
        pilot_width=these.high - these.low,
        runs=needed,
        usd=needed and price.sum(skipna=False) * needed,
        more_usd=needed and (price * (needed - done).clip(lower=0)).sum(skipna=False),
        models=models,
        models_usd=models_usd,
    )


def _runs_for(width: float, ratio: float, pairs: pd.DataFrame, counts: pd.DataFrame) -> int | None:
    """From each cell's variance and success rate, the interval at every number of runs."""
    method = bundled_method()
    cells, weights = method.contrast(pairs)
    variances = method.run_variance(cells, weights).to_numpy()
    tried = counts["runs"].loc[cells.index]
    rates = cells["n"].to_numpy() / np.where(weights > 0, tried["condition"], tried["baseline"])

    sizes = np.arange(2, MOST_RUNS + 1)
    successes = np.maximum(1, sizes[:, None] * rates)
    variance = (weights**2 * variances * method.median_variance(successes)).sum(axis=1)
    df = np.maximum(1, (successes - 1).sum(axis=1))
    reach = stats.t.isf(method.TAIL, df) * np.sqrt(variance)
    enough = sizes[ratio * 2 * np.sinh(reach) <= width]
    return int(enough[0]) if len(enough) else None
