"""From a pilot: the runs, tasks and dollars that a narrower interval, or a verdict, takes."""

from math import ceil
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from gbench import formats as n
from gbench.errors import GbenchError
from gbench.stats.analysis import bundled_method
from gbench.stats.cells import agent_of, measure_of, refuse_replays, scored
from gbench.stats.given import as_runs
from gbench.stats.headline import Criterion, Record

MOST_RUNS = 1_000  # as a study allows
MOST_TASKS = 5_000
RUNS_TRIED = (1, 2, 3, 5, 10)
QUANTILES = np.arange(0.5, 10)[:, None] / 10


class Design(Record):
    """A study of both conditions, with the pilot's models."""

    tasks: int
    runs: int  # a cell
    power: float  # its chance to show the saving in cost per correct answer, over tasks
    usd: float | None


class Plan(Record):
    width: float  # of the interval on the token reduction: 0.1 is ten points from end to end
    pilot_width: float | None  # for these models
    runs: int | None  # a cell, for these models; None if 1,000 are too few, or none was repeated
    usd: float | None  # for that many runs of both conditions, the pilot's included
    more_usd: float | None  # beyond the pilot, since a study resumes
    models: int | None  # for models in general, at the pilot's runs; None if it had too few
    models_usd: float | None
    tasks: int | None  # the same for the scope of tasks
    tasks_usd: float | None
    more_tasks: list[Design]  # at each number of runs, the fewest tasks that reach the power
    more_runs: list[Design]  # the pilot's tasks, at each number of runs
    saving: float  # in cost per correct answer, which those designs are to show

    def __repr__(self) -> str:
        def line(what: str, usd: float | None) -> str:
            return f"  {what}" + (f", for {n.dollars(usd)}" if usd else "")

        def lines(designs: list[Design]) -> list[str]:
            return [
                line(f"{d.tasks:,} tasks × {n.plural(d.runs, 'run')}: {n.percent(d.power)}", d.usd)
                for d in designs
            ] or ["  unknown: the pilot has too few tasks, or the saving is too small to show"]

        sizes = [
            (self.runs, "runs a cell, for these models and tasks", self.usd),
            (self.models, "models, for models in general", self.models_usd),
            (self.tasks, "tasks, for other questions like these", self.tasks_usd),
        ]
        narrower = [line(f"{size:,} {what}", usd) for size, what, usd in sizes if size]
        said = [
            f"The chance to show a {n.percent(self.saving)} saving per correct answer, with enough "
            "tasks:",
            *lines(self.more_tasks),
            "The same on the pilot's own tasks:",
            *lines(self.more_runs),
            f"To narrow the interval on tokens, on matched pairs, to {100 * self.width:g} points:",
            *(narrower or ["  unknown: the pilot has no token counts, or too few to tell"]),
        ]
        return "\n".join(said)

    __str__ = __repr__


def plan(
    table: pd.DataFrame,
    condition: str,
    baseline: str,
    width: float = 0.1,
    criterion: Criterion = "exact",
    saving: float = 0.25,
    power: float = 0.8,
) -> Plan:
    """What narrows the token reduction's interval to `width`, or shows a `saving` with `power`.

    For the width, it takes the pilot's variance and success rates to be the true ones.

    >>> pilot = bundled_method().made_up_runs(models=1, runs=2, tasks=20)
    >>> [(each.runs, each.tasks) for each in plan(pilot, "new", "old").more_tasks[:3]]
    [(1, 79), (2, 41), (3, 28)]
    """
    if not (0 < width < np.inf and 0 < saving < 1 and 0 < power < 1):
        raise GbenchError("width, saving and power are each a share above 0, such as 0.1 for 10%")
    runs = scored(as_runs(table))
    refuse_replays(runs)
    runs = runs[~runs["scripted"]]
    if runs.empty:
        raise GbenchError("a plan takes runs of a language model: scripted agents do not vary")
    if agent_of(runs).nunique() > 1:
        raise GbenchError("a plan takes one agent's runs; filter the table by its column `agent`")
    if unknown := {condition, baseline} - set(runs["condition"]):
        raise GbenchError(f"the pilot has no scored run under '{min(unknown)}'")
    method = bundled_method()
    sides = [runs[runs["condition"].eq(name)] for name in (condition, baseline)]
    cells = {unit: method.match(sides, criterion, name) for unit, name in method.SPEND.items()}
    tokens, price = cells["tokens"], cells["usd"]["spend"]
    these = method.matched_reduction(tokens, "these_models")
    spend = method.with_spend(cells[measure_of(runs)])
    more_tasks, more_runs = designs(spend, saving, power, price.sum())
    if np.isnan(these.low) and not more_runs:
        raise GbenchError(
            "the pilot shows no run-to-run variance: it needs a pair with three unlike successes, "
            f"or {method.MIN_TASKS} tasks"
        )

    wider: dict[str, Any] = {}
    for scope, fewest in ("models_in_general", method.MIN_MODELS), ("tasks", method.MIN_TASKS):
        found, label = method.matched_reduction(tokens, scope), method.SAMPLED[scope]
        wider[f"{label}s"] = wider[f"{label}s_usd"] = None
        if not np.isnan(found.low):
            piloted, paired = (method.count(c, label) for c in (tokens, method.with_logs(tokens)))
            enough = ceil(piloted * max(fewest / paired, ((found.high - found.low) / width) ** 2))
            wider[f"{label}s"] = enough
            wider[f"{label}s_usd"] = (price * tokens["runs"]).sum() * enough / piloted
    needed = None if np.isnan(these.low) else _runs_for(width, these, method.with_logs(tokens))
    return Plan(
        width=width,
        pilot_width=these.high - these.low,
        runs=needed,
        usd=needed and price.sum() * needed,
        more_usd=needed and (price * (needed - tokens["runs"]).clip(min=0)).sum(),
        more_tasks=more_tasks,
        more_runs=more_runs,
        saving=saving,
        **wider,
    )


def _runs_for(width: float, found: Any, pairs: dict[str, Any]) -> int | None:
    """The variance falls as each cell's successes grow."""
    sizes = np.arange(2, MOST_RUNS + 1)
    successes = np.maximum(1, sizes[:, None] * pairs["rate"].ravel())
    error = found.error * np.sqrt((1 / successes).sum(axis=1) / (1 / pairs["n"]).sum())
    reach = stats.t.isf(bundled_method().TAIL, np.maximum(1, (successes - 1).sum(axis=1))) * error
    enough = sizes[(1 - found.estimate) * 2 * np.sinh(reach) <= width]
    return int(enough[0]) if len(enough) else None


def designs(
    cells: dict[str, Any], saving: float, power: float, usd: float = np.nan
) -> tuple[list[Design], list[Design]]:
    """`Plan.more_tasks` and `Plan.more_runs`. `usd` buys one run of each of the pilot's cells.

    A task's variance is part its own, which only more tasks shrink, and part its runs'.
    """
    method = bundled_method()
    if not method.supports(cells, "tasks"):
        return [], []
    whole, of_runs = (method.per_correct_reduction(cells, s) for s in ("tasks", "these_models"))
    if np.isnan(whole.error):
        return [], []
    piloted, done = method.count(cells, "task"), stats.hmean(cells["runs"], axis=None)
    # A pilot that repeats nothing cannot tell the two parts apart.
    tried = [round(done)] if np.isnan(of_runs.error) else sorted({*RUNS_TRIED, round(done)})
    # A pilot often misses the dear tasks, so power is averaged over what its variance may truly be.
    variances = whole.error**2 * whole.df / stats.chi2.ppf(QUANTILES, whole.df)
    from_runs = np.minimum(variances, np.nan_to_num(of_runs.error**2))
    tasks = np.arange(method.MIN_TASKS, max(piloted, MOST_TASKS) + 1)
    reach = stats.t.isf(method.TAIL, whole.df * tasks / piloted)
    more_tasks: list[Design] = []
    more_runs: list[Design] = []
    for runs in tried:
        error = np.sqrt((variances + from_runs * (done / runs - 1)) * piloted / tasks)
        chance = stats.norm.cdf(-np.log1p(-saving) / error - reach).mean(axis=0)
        for size, found in (tasks[chance >= power][:1], more_tasks), ([piloted], more_runs):
            found += [
                Design(tasks=t, runs=runs, power=chance[t - tasks[0]], usd=usd * runs * t / piloted)
                for t in size
            ]
    return more_tasks, more_runs
