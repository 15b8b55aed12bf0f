"""Each interval and test of the notebook 03_analysis, on many simulated studies.

A check yields a name and, for each study, whether the interval covered its true value or the
test rejected: 1, 0, or NaN where gbench would print nothing.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from unittest.mock import patch

import numpy as np
import pandas as pd
from scipy import special

from benchmarks.simulation.worlds import FAILED_CORRECTNESS, Array, Studies, World
from gbench.cells import definitions
from gbench.stats import intervals
from gbench.stats.gate import p_of_worse

method = definitions("03_analysis", bundled=True)

RESAMPLES = 999
GEE_STUDIES = 1_000  # it is the slowest to fit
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


def any_of_three(ps: list[Array]) -> Array:
    """Whether tokens, cost or calls is called different, after Holm's adjustment."""
    return rejects(np.fmin.reduce(each(method.holm, np.transpose(ps))))


def each(function: Callable[..., object], *arguments: Iterable) -> Array:
    return np.array([function(*given) for given in zip(*arguments, strict=True)]).T


def flat(cells: Array) -> Array:
    """Models and tasks as one axis."""
    return cells.reshape(*cells.shape[:-2], -1)


@cache
def truths_in_general(world: World) -> tuple[Array, float, float]:
    """The median true ratio of the pairs, the success difference and the odds ratio."""
    everyone = Studies(world, 50_000, 1, seed=1)
    paired = everyone.success.any(axis=-1).all(axis=0)
    ratios = np.median(np.divide(*everyone.true_medians.swapaxes(0, 1))[:, paired], axis=-1)
    rates = everyone.chance.reshape(2, -1).mean(axis=-1)
    return ratios, rates[0] - rates[1], np.exp(np.subtract(*special.logit(rates)))


def cells_of(studies: Studies, measure: int) -> list[pd.DataFrame]:
    """For each study, `describe_cells` with a row for every side, model and task, in that order."""
    success, values = studies.success.swapaxes(0, 1), studies.measures[measure].swapaxes(0, 1)
    cell = np.flatnonzero(success) // success.shape[-1]
    successes = pd.DataFrame({"cell": cell, "value": values[success]})
    cells = method.describe_cells(successes, "value", by="cell").drop(columns="positive")
    cells = cells.reindex(range(success[..., 0].size)).astype(float)
    size = len(cells) // len(success)
    return [cells.iloc[start : start + size] for start in range(0, len(cells), size)]


def weights_of(paired: Array, sides: tuple[int, int] = (1, -1)) -> Array:
    """For each study, the weights that average its paired cells."""
    share = flat(paired) / np.maximum(1, flat(paired).sum(axis=-1, keepdims=True))
    return np.concatenate([sign * share for sign in sides], axis=-1)


def reductions(world: World, studies: Studies) -> Outcomes:
    paired = studies.success.any(axis=-1).all(axis=0)
    of_first = paired & (np.arange(paired.shape[1]) == 0)[:, None]
    these, flipped, ranked = [], [], []
    for measure, true_medians in enumerate(studies.true_medians):
        cells = cells_of(studies, measure)
        true_logs = np.concatenate(flat(np.log(true_medians)), axis=-1)
        check = partial(_weighted_sums, cells, true_logs)
        covered, found = check(weights_of(paired))
        yield "interval: reduction, these models", covered
        yield "interval: one model's reduction", check(weights_of(of_first))[0]
        for side in [(1, 0), (0, 1)] if measure == 0 else []:
            yield "interval: one model's tokens", check(weights_of(of_first, side))[0]
        these.append(found)

        if paired.shape[1] >= method.MIN_MODELS:
            low, high, *ps = each(partial(_reduction_in_general, world), cells, weights_of(paired))
            truth = truths_in_general(world)[0][measure]
            yield "interval: reduction, models in general", covers(low, high, truth)
            flipped.append(ps[0])
            ranked.append(ps[1])
    if world.null_for_these:
        yield "test: reductions, these models", any_of_three([found[3] for found in these])
        yield "test: the gate", _gate(studies, these[0][0], these[0][3])
    if flipped:
        yield "test: reductions, sign-flip", any_of_three(flipped)
        yield "test: reductions, Wilcoxon", any_of_three(ranked)


def _weighted_sums(cells: list[pd.DataFrame], logs: Array, weights: Array) -> tuple[Array, Array]:
    """Whether each study's interval covers that sum of the true `logs`, and the findings."""
    _, low, high, _, _ = found = each(method.weighted_log_medians, cells, weights)
    return covers(low, high, (weights * logs).sum(axis=-1)), found


def _reduction_in_general(world: World, cells: pd.DataFrame, weights: Array) -> list[float]:
    """The interval on the ratio and, where there is no effect, both tests' p."""
    rows = np.divide(*cells["median"].to_numpy().reshape(2, -1, world.tasks))
    rows = rows[count(rows) > 0]
    if len(rows) < method.MIN_MODELS:
        return [np.nan] * 4
    bias = method.ratio_bias(cells, weights)
    ps = [
        method.ratio_test(test, mean(np.log(rows)), bias) if world.null_in_general else np.nan
        for test in (method.sign_flip, method.wilcoxon)
    ]
    return [*method.ratio_interval(rows, bias), *ps]


def _counts(studies: Studies) -> tuple[Array, Array, Array]:
    """Successes and runs as (study, side, model, task), and the cells that both sides ran."""
    successes, runs = (
        flag.sum(axis=-1).swapaxes(0, 1) for flag in (studies.success, studies.scored)
    )
    return successes, runs, (runs > 0).all(axis=1)


def _success_for_these(successes: Array, runs: Array, both: Array) -> tuple[float, ...]:
    if not both.any():
        return method.Finding()
    return method.rate_difference(successes[:, both].T, runs[:, both].T)


def _gate(studies: Studies, log_ratio: Array, token_p: Array) -> Array:
    estimate, _, _, p, _ = each(_success_for_these, *_counts(studies))
    # Both criteria are the same one here, as when every success is exact.
    gains, ps = np.stack([-log_ratio, estimate, estimate], -1), np.stack([token_p, p, p], -1)
    return rejects(np.fmin.reduce(each(p_of_worse, gains, ps)))


def gate_power(growth: float, runs: int, studies: int) -> float:
    """How often the gate fails one model on three tasks whose tokens grew by the share `growth`."""
    world = World("grown", runs=runs, effect=np.log1p(growth), odds=(3.0, 3.0))
    drawn = Studies(world, 1, studies)
    weights = weights_of(drawn.success.any(axis=-1).all(axis=0))
    estimate, _, _, p, _ = each(method.weighted_log_medians, cells_of(drawn, 0), weights)
    return float(mean(_gate(drawn, estimate, p)))


def successes(world: World, studies: Studies) -> Outcomes:
    wins, runs, both = _counts(studies)
    true = np.where(both, np.subtract(*studies.chance[..., 0]), np.nan)
    these = each(_success_for_these, wins, runs, both)
    _, low, high, p, _ = these
    yield "interval: success difference, these models", covers(low, high, mean(flat(true)))
    if world.null_for_these:
        yield "test: success, these models", rejects(p)
    if both.shape[1] < method.MIN_MODELS:
        return

    _, difference, odds_ratio = truths_in_general(world)
    whole = both.any(axis=-1).all(axis=-1)
    rates = (wins / np.where(both[:, None], runs, np.nan))[whole]
    findings = map(method.Finding._make, these.T[whole])
    _, low, high, flipped, _ = each(
        method.difference_in_general, rates[:, 0] - rates[:, 1], findings
    )
    yield "interval: success difference, models in general", covers(low, high, difference)
    _, low, high, p, _ = each(method.odds_ratio, mean(rates[:GEE_STUDIES]).swapaxes(1, 2))
    yield "interval: odds ratio, GEE", covers(low, high, odds_ratio)
    if world.null_in_general:
        yield "test: success, sign-flip", rejects(flipped)
        yield "test: success, GEE", rejects(p)


def groups(world: World, studies: Studies) -> Outcomes:
    """What is drawn for a condition, for one of its models, and for one cell."""
    parts = {"condition": np.s_[..., :, :, :], "model": np.s_[..., :1, :, :]}
    for name, part in (parts | {"cell": np.s_[..., :1, :1, :]}).items():
        scored = studies.scored[1][part]

        def runs(values: Array, part: object = part, scored: Array = scored) -> Array:
            return np.where(scored, values[1][part], np.nan).reshape(len(scored), -1)

        chance, won = mean(runs(studies.chance)), runs(studies.success)
        wins, n = np.nansum(won, axis=-1).astype(int), count(won)
        yield (
            f"interval: success rate of a {name}",
            covers(*each(intervals.rate_interval, wins, n), chance),
        )
        correct = chance + (1 - chance) * FAILED_CORRECTNESS / 2
        bounds = each(intervals.share_interval, runs(studies.correctness))
        yield "interval: mean correctness or F1", covers(*bounds, correct)
        bounds = np.log(each(intervals.median_interval, runs(studies.measures[0])))
        below = [mean(runs(studies.share_below(bound[:, None, None, None]))) for bound in bounds]
        yield "interval: median of a group of runs", covers(*below, 0.5)
        if name == "condition":
            bound = each(intervals.upper_bound, (n - wins)[n > 0], n[n > 0])
            yield (
                "interval: upper bound on unsafe runs",
                covers(0 * bound, bound, 1 - chance[n > 0]),
            )


@patch.object(method, "RESAMPLES", RESAMPLES)
def run_checks(world: World, models: int, studies: int) -> dict[str, tuple[float, int]]:
    """By name, the worst share among its measures, and how many studies that share is of."""
    drawn, shares = Studies(world, models, studies), {}
    for check in reductions, successes, groups:
        for name, outcomes in check(world, drawn):
            if count(outcomes) >= studies / 10:
                shares.setdefault(name, []).append((float(mean(outcomes)), int(count(outcomes))))
    return {name: worst(name, found) for name, found in shares.items()}


def worst(name: str, shares: list[tuple[float, int]]) -> tuple[float, int]:
    return max(shares) if name.startswith("test") else min(shares)
