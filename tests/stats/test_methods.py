"""The intervals and tests themselves: against the libraries, and by a quick simulation."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats as scipy_stats
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.proportion import proportion_confint

from benchmarks.simulation.worlds import Studies, World
from gbench import stats
from gbench.errors import GbenchError
from gbench.stats import intervals
from gbench.stats.analysis import bundled_method
from tests.stats.tables import cell, table, usual

method = bundled_method()


def test_the_tests_agree_with_counting_and_with_fisher():
    ratios = np.array([0.2, 0.3, 0.35, 0.4, 0.5, 0.55, 0.7, 0.9])
    assert method.sign_flip(np.log(ratios)) == 2 / 2**8
    five_against_one = method.rate_test(np.array([[5, 1]]), np.array([[5, 5]]))
    assert five_against_one == pytest.approx(scipy_stats.fisher_exact([[5, 0], [1, 4]]).pvalue)


def test_repeating_a_models_pairs_does_not_narrow_the_interval():
    ratios = pd.Series(np.linspace(0.2, 0.9, 8))
    once, thrice = (method.bootstrap(ratios.repeat(k)) for k in (1, 3))
    assert once == pytest.approx(thrice)


def test_a_rate_interval_covers_every_true_rate_where_plain_wilson_does_not():
    rates, seen = np.linspace(0.001, 0.999, 999)[:, None], np.arange(6)

    def least(low, high):
        chances = scipy_stats.binom.pmf(seen, 5, rates)
        return (chances * ((low <= rates) & (rates <= high))).sum(axis=1).min()

    assert least(*np.transpose([intervals.rate_interval(k, 5) for k in range(6)])) > 0.95
    assert round(least(*proportion_confint(seen, 5, method="wilson")), 2) == 0.83


def test_holm_is_statsmodels_and_skips_missing_tests():
    ps = np.array([0.04, np.nan, 0.01, 0.03, 0.9])
    made = ~np.isnan(ps)
    assert method.holm(ps)[made] == pytest.approx(multipletests(ps[made], method="holm")[1])
    assert np.isnan(method.holm(ps)[1])


def test_the_gee_on_rates_is_the_gee_on_runs():
    from statsmodels.genmod.families import Binomial
    from statsmodels.genmod.generalized_estimating_equations import GEE

    runs = stats.scored(
        Studies(World("even", errors=0, odds=(0.5, 0), ability_spread=0.3), 12, 1).table()
    )
    design = np.column_stack([np.ones(len(runs)), runs.condition == "new"])
    fit = GEE(runs.solved * 1.0, design, runs.model, family=Binomial()).fit(cov_type="bias_reduced")
    reach = scipy_stats.t.isf(0.025, 11) * fit.bse.iloc[1] * np.array([0, -1, 1])
    gee = stats.analyse(runs, "baseline").comparison("new").gee
    assert [gee.estimate, gee.low, gee.high] == pytest.approx(np.exp(fit.params.iloc[1] + reach))


def test_models_that_never_fail_leave_doubt_and_no_odds_ratio():
    found = stats.analyse(table(*(usual(model=str(n)) for n in range(10))), "old").comparison("new")
    success = found.success_difference
    assert success.low < 0 < success.high and success.verdict == "no_difference_shown"
    assert found.gee.estimate is None


def test_a_median_takes_six_runs_and_a_mean_must_be_of_a_share():
    runs = stats.scored(cell("old", [1, 2, 3, 4, 5, 6]))
    assert stats.interval(runs, "total_tokens") == (3.5, 1, 6)
    assert np.isnan(stats.interval(runs[:5], "total_tokens")[1])
    assert stats.interval(runs, "correctness", "mean") == pytest.approx((100, 51.68, 100), abs=0.01)
    with pytest.raises(ValueError, match="not a share"):
        stats.interval(runs, "total_tokens", "mean")


def test_a_study_of_the_planned_size_has_about_the_planned_width():
    def study(runs, seed):
        world = World("steady", runs=runs, effect=-0.7, clumped=0, errors=0)
        return Studies(world, 2, 1, seed).table()

    achieved = []
    for seed in range(7):
        # A study's first runs are its pilot.
        whole = study(300, seed)
        plan = stats.plan(whole[whole.run <= 5], "new", "baseline", width=0.1)
        done = whole[whole.run <= plan.runs]
        these = stats.analyse(done, "baseline").comparison("new").token_reduction.these_models
        achieved.append([(these.high - these.low) / 0.1, done.cost_usd.sum() / plan.usd])
    assert np.median(achieved, axis=0) == pytest.approx([1, 1], rel=0.2)


def test_a_plan_prices_the_runs_that_are_left():
    pilot = usual()
    plan = stats.plan(pilot, "new", "old", 0.05)
    assert plan.runs > 5 and plan.models is None
    assert plan.usd == pytest.approx(pilot.cost_usd.sum() * plan.runs / 5)
    assert plan.more_usd == pytest.approx(plan.usd - pilot.cost_usd.sum())
    assert stats.plan(pilot, "new", "old", 1e-4).runs is None


@pytest.mark.parametrize(
    ("pilot", "width", "cause"),
    [
        (usual(scripted=True), 0.1, "scripted agents do not vary"),
        (pd.concat([cell("new", [1]), cell("old", [2])]), 0.1, "no run-to-run variance"),
        (cell("new", [1]), 0.1, "no scored run under 'old'"),
        (usual(), 0, "a share above 0"),
    ],
)
def test_a_plan_is_refused_with_its_cause(pilot, width, cause):
    with pytest.raises(GbenchError, match=cause):
        stats.plan(pilot, "new", "old", width)
