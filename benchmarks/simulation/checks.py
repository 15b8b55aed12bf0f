"""Each interval and test of the notebook 03_analysis, on many simulated studies.

A check yields a name and, for each study, whether the interval covered its true value or the
test rejected: 1, 0, or NaN where gbench would print nothing.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd
from scipy import special

from benchmarks.simulation.worlds import FAILED_CORRECTNESS, Array, Studies, World, calls
from gbench.cells import definitions
from gbench.stats import intervals, planner
from gbench.stats.gate import broken_tasks, p_of_worse

method = definitions("03_analysis", bundled=True)

RESAMPLES = 999
POPULATION = 200_000  # cells, from which a true value over tasks or models is taken
Cells = dict[str, Array]
Outcomes = Iterator[tuple[str, Array]]


def count(values: Array) -> Array:
    return np.sum(~np.isnan(values), axis=-1)


def mean(values: Array) -> Array:
    """Along the last axis, and NaN where there is nothing."""
    return np.nansum(values, axis=-1) / np.where(count(values), count(values), np.nan)


def covers(low: Array, high: Array, truth: Array | float) -> Array:
    inside = (low <= truth + 1e-9) & (truth - 1e-9 <= high)
    return np.where(np.isnan(low), np.nan, inside)


def rejects(p: Array) -> Array:
    return np.where(np.isnan(p), np.nan, p < method.ALPHA)


def each(function: Callable[..., object], *arguments: Iterable) -> Array:
    return np.array([function(*given) for given in zip(*arguments, strict=True)]).T


def cells_of(studies: Studies, values: Array) -> list[Cells]:
    """What `match` gives for each study, from one call of `describe_cells` for them all."""
    shape, scored = studies.scored.shape, studies.scored
    runs = {"cell": np.flatnonzero(scored) // shape[-1], "value": values[scored]}
    runs = pd.DataFrame(runs | {"exact": studies.success[scored]})
    described = method.describe_cells(runs, "exact", "value", by="cell")
    described = described.reindex(range(scored[..., 0].size), fill_value=0)
    described["model"], described["task"] = np.indices(shape[:-1])[2:].reshape(2, -1)
    columns = {
        name: column.to_numpy().reshape(*shape[:2], -1).transpose(1, 2, 0)
        for name, column in described.items()
    }
    columns["weight"] = columns["runs"].min(axis=2, keepdims=True).repeat(shape[0], axis=2)
    whole = (method.take(columns, study) for study in range(shape[1]))
    return [method.take(cells, cells["weight"][:, 0] > 0) for cells in whole]


def findings(step: Callable[..., Any], cells: list[Cells], scope: str) -> Array:
    """Rows of estimates, lows, highs and p."""
    return each(lambda own: step(own, scope)[:4], cells)


def true_values(studies: Studies, as_run: bool) -> dict[str, Array]:
    """For each study's own cells: weighed as its errored runs left them, or all alike."""

    def flat(values: Array) -> Array:
        return values.reshape(*values.shape[:2], -1)

    weight = flat(studies.scored.sum(axis=-1)).min(axis=0)
    weight = weight if as_run else np.ones_like(weight)
    paired = flat(studies.success.any(axis=-1)).all(axis=0)
    chance = flat(studies.chance)
    with np.errstate(invalid="ignore"):
        cost = (weight * flat(studies.mean_spend)).sum(axis=-1) / (weight * chance).sum(axis=-1)
    logs = np.where(paired, np.subtract(*flat(studies.mean_log)), np.nan)
    return {
        "cost per correct answer": 1 - cost[0] / cost[1],
        "success": mean(np.where(weight > 0, np.subtract(*chance), np.nan)),
        "tokens on pairs": 1 - np.exp(mean(logs)),
    }


def comparisons(world: World, studies: Studies, scope: str) -> Outcomes:
    models, tasks = studies.scored.shape[2:4]
    cells, truth = cells_of(studies, studies.tokens), true_values(studies, as_run=True)
    if scope != "these_models":
        size = (models, POPULATION // models) if scope == "tasks" else (POPULATION // tasks, tasks)
        everyone = Studies(world, *size, scope=scope)
        truth = true_values(everyone, as_run=False)
    if scope == "models_in_general":
        paired = everyone.success.any(axis=-1).all(axis=0)
        truth["tokens on pairs"] = 1 - np.exp(
            np.median(np.subtract(*everyone.log_medians())[paired])
        )
        odds = np.exp(np.subtract(*special.logit(everyone.chance.reshape(2, -1).mean(axis=-1))))
        yield from second_opinions(cells, odds, world.is_null(scope))

    steps = method.per_correct_reduction, method.success_difference, method.matched_reduction
    found = [findings(step, cells, scope) for step in steps]
    for (name, true), (_, low, high, p) in zip(truth.items(), found, strict=True):
        yield f"interval: {name}", covers(low, high, true)
        if world.is_null(scope):
            yield f"test: {name}", rejects(p)
    if world.is_null(scope):
        yield "test: the gate", gate_fails(cells, *found[:2])
        if scope != "models_in_general":  # whose test of calls is the sign flip again
            of_calls = findings(steps[2], cells_of(studies, calls(studies.tokens)), scope)
            yield "test: calls on pairs, before Holm", rejects(of_calls[3])


def second_opinions(cells: list[Cells], odds: float, is_null: bool) -> Outcomes:
    rates = (pd.DataFrame(own["rate"]).groupby(own["model"][:, 0]).mean() for own in cells)
    _, low, high, p = each(lambda own: method.odds_ratio(own.to_numpy())[:4], rates)
    yield "interval: odds ratio, GEE", covers(low, high, odds)
    if is_null:
        logs = [method.model_logs(method.with_logs(own)) for own in cells]
        enough = [own for own in logs if len(own) >= method.MIN_MODELS]
        yield "test: success, GEE", rejects(p)
        yield "test: tokens on pairs, Wilcoxon", rejects(each(method.wilcoxon, enough))


def gate_fails(cells: list[Cells], cost: Array, success: Array) -> Array:
    """As `stats.gate` judges one condition, from the findings."""
    ours, theirs = each(lambda own: (own["rate"] * own["runs"]).sum(axis=0), cells)
    collapsed = (ours == 0) & (theirs > each(lambda own: own["runs"][:, 1].sum(), cells) / 2)
    cost = np.where((ours > 0) & (theirs > 0), cost, np.nan)
    gains, ps = (np.stack([cost[row], success[row]], axis=-1) for row in (0, 3))
    if method.supports(cells[0], "tasks"):
        broken = each(lambda own: broken_tasks(own)[1], cells)
        gains, ps = np.c_[gains, -np.ones(len(cells))], np.c_[ps, 2 * broken]
    return np.where(collapsed, 1, rejects(np.fmin.reduce(each(p_of_worse, gains, ps))))


def groups(studies: Studies) -> Outcomes:
    """What is drawn for a condition, for one of its models, and for one cell."""
    for part in np.s_[..., :, :, :], np.s_[..., :1, :, :], np.s_[..., :1, :1, :]:
        scored = studies.scored[1][part]

        def runs(values: Array, part: object = part, scored: Array = scored) -> Array:
            return np.where(scored, values[1][part], np.nan).reshape(len(scored), -1)

        chance, won = mean(runs(studies.chance)), runs(studies.success)
        wins, n = np.nansum(won, axis=-1).astype(int), count(won)
        yield "interval: a success rate", covers(*each(intervals.rate_interval, wins, n), chance)
        correct = chance + (1 - chance) * FAILED_CORRECTNESS / 2
        bounds = each(intervals.share_interval, runs(studies.correctness))
        yield "interval: mean correctness or F1", covers(*bounds, correct)
        bounds = np.log(each(intervals.median_interval, runs(studies.if_right)))
        below = [mean(runs(studies.share_below(bound[:, None, None, None]))) for bound in bounds]
        yield "interval: median of a group of runs", covers(*below, 0.5) + 0 * bounds[0]
        bound = each(intervals.upper_bound, (n - wins)[n > 0], n[n > 0])
        yield "interval: upper bound on unsafe runs", covers(0 * bound, bound, 1 - chance[n > 0])


def winners(world: World, models: int, tasks: int, studies: int, scope: str, seed: int) -> Outcomes:
    """Among five conditions that are alike: whether any is ruled out, and whether all but one."""
    drawn = Studies(world, models, tasks, studies, scope, seed, sides=5)
    out = each(
        lambda cells: sum(map(bool, method.beaten_by(cells, scope))), cells_of(drawn, drawn.tokens)
    )
    yield "test: any of five ruled out", 1.0 * (out > 0)
    yield "test: a winner among five", 1.0 * (out == 4)


@patch.object(method, "RESAMPLES", RESAMPLES)
def run_checks(
    world: World, models: int, tasks: int, studies: int, seed: int = 2
) -> dict[str, tuple[float, int]]:
    """In the default scope: by name, the worst share, and how many studies that share is of."""
    labels = np.indices((models, tasks)).reshape(2, -1, 1)
    scope = method.default_scope({"model": labels[0], "task": labels[1]})
    studies //= 2 if scope == "models_in_general" else 1  # its bootstrap is slow
    drawn, shares = Studies(world, models, tasks, studies, scope, seed), {}
    checks = [comparisons(world, drawn, scope)]
    if scope != "tasks":
        checks.append(groups(drawn))
    if world.is_null(scope):
        checks.append(winners(world, models, tasks, studies, scope, seed))
    for check in checks:
        for name, outcomes in check:
            if count(outcomes) >= studies / 10:
                shares.setdefault(name, []).append((float(mean(outcomes)), int(count(outcomes))))
    return {name: worst(name, found) for name, found in shares.items()}


def worst(name: str, shares: list[tuple[float, int]]) -> tuple[float, int]:
    return max(shares) if name.startswith("test") else min(shares)


def changed(ratio: float, tasks: int, runs: int, studies: int, drop: float = 0) -> Studies:
    """One model that mostly succeeds, with tokens times `ratio` and log odds less `drop`."""
    world = World("changed", runs, effect=np.log(ratio), odds=(3 - drop, 3), effect_spread=(0, 0.1))
    return Studies(world, 1, tasks, studies, seed=1)


def power(drawn: Studies) -> dict[str, float]:
    """How often each saving is shown, and how often the gate fails."""
    cells = cells_of(drawn, drawn.tokens)
    scope = "tasks" if drawn.scored.shape[3] >= method.MIN_TASKS else "these_models"
    steps = method.per_correct_reduction, method.success_difference, method.matched_reduction
    cost, success, pairs = (findings(step, cells, scope) for step in steps)
    return {
        "pairs": np.mean((pairs[0] > 0) & (pairs[3] < method.ALPHA)),
        "per correct": np.mean((cost[0] > 0) & (cost[3] < method.ALPHA)),
        "gate": np.mean(gate_fails(cells, cost, success) == 1),
    }


def planned_power(world: World, tasks: int, runs: int, studies: int) -> tuple[Array, float]:
    """For a saving of 25%: each pilot's forecast for `runs` of its `tasks`, and the true power."""
    world = replace(world, effect=np.log(0.75))
    pilots = Studies(world, 1, tasks, studies // 5, "tasks", seed=2)
    forecasts = [
        design.power
        for cells in cells_of(pilots, pilots.tokens)
        for design in planner.designs(cells, 0.25, 0.8)[1]
        if design.runs == runs
    ]
    done = Studies(replace(world, runs=runs), 1, tasks, studies, "tasks", seed=3)
    return np.array(forecasts), power(done)["per correct"]
