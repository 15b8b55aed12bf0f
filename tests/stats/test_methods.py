"""The intervals and tests themselves: against the libraries, and by a quick simulation."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats as scipy_stats
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.proportion import proportion_confint

from benchmarks.simulation import checks
from benchmarks.simulation.worlds import WORLDS, Studies, World
from gbench import stats
from gbench.errors import GbenchError
from gbench.stats import intervals
from gbench.stats.analysis import bundled_method
from tests.stats.tables import cell, table, usual

method = bundled_method()
WORLD = {world.name: world for world in WORLDS}


@pytest.mark.parametrize(
    ("world", "models", "tasks", "studies"),
    [
        ("no effect", 1, 3, 400),
        ("one steady side", 3, 3, 400),
        ("as published", 27, 3, 120),
        ("dear failures", 1, 10, 400),
        ("no effect, never fails", 1, 200, 150),
        ("few successes", 10, 20, 150),
    ],
)
def test_intervals_cover_and_tests_keep_their_level(world, models, tasks, studies):
    """benchmarks/coverage.py holds the targets exactly; so few studies need room for chance."""
    found = checks.run_checks(WORLD[world], models, tasks, studies)
    assert "interval: cost per correct answer" in found
    for name, (share, of) in found.items():
        slack = 2 * np.sqrt(0.05 * 0.95 / of)
        assert share <= 0.06 + slack if name.startswith("test") else share >= 0.92 - slack, name


def test_the_simulation_notices_an_interval_that_is_too_narrow(monkeypatch):
    monkeypatch.setattr(method, "TAIL", 0.125)
    found = checks.run_checks(WORLD["dear failures"], 1, 30, 200)
    assert max(share for share, _ in found.values()) < 0.9


@pytest.mark.parametrize(
    ("models", "tasks", "scope"),
    [(2, 3, "these_models"), (10, 3, "models_in_general"), (10, 12, "tasks")],
)
def test_the_headline_prints_what_the_simulation_checks(models, tasks, scope):
    study = Studies(WORLD["no effect"], models, tasks)
    found = stats.analyse(study.table(), "baseline").comparison("new", "exact")
    assert found.per_correct_reduction.scope == found.token_reduction.scope == scope
    (cells,) = checks.cells_of(study, study.tokens)
    for printed, step in (
        (found.per_correct_reduction, method.per_correct_reduction),
        (found.success_difference.leading, method.success_difference),
        (found.token_reduction.leading, method.matched_reduction),
    ):
        figures = printed.estimate, printed.low, printed.high, printed.p
        assert figures == pytest.approx(step(cells, scope)[:4])


def test_the_usual_study_often_shows_a_saving_of_a_quarter():
    assert checks.power(checks.changed(0.75, tasks=3, runs=5, studies=400))["pairs"] > 0.38


def test_for_two_cells_and_over_tasks_the_intervals_are_students():
    before = np.array([800, 950, 1000, 1200, 1600.0])
    found = stats.analyse(table(cell("new", before / 2), cell("old", before)), "old")
    student = scipy_stats.ttest_ind(np.log(before / 2), np.log(before))
    assert found.comparison("new").token_reduction.these_models.p == pytest.approx(student.pvalue)

    ratios = np.linspace(0.6, 1.2, 12)
    runs = table(
        *(cell("new", [100 * ratio], task=str(n)) for n, ratio in enumerate(ratios)),
        *(cell("old", [100], task=str(n)) for n in range(12)),
    )
    over_tasks = stats.analyse(runs, "old").comparison("new").token_reduction.tasks
    assert over_tasks.p == pytest.approx(scipy_stats.ttest_1samp(np.log(ratios), 0).pvalue)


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
        Studies(World("even", errors=0, odds=(0.5, 0), ability_spread=(0.3, 0.3)), 12, 3).table()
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
        return Studies(world, 2, 3, seed=seed).table()

    achieved = []
    for seed in range(7):
        # A study's first runs are its pilot.
        whole = study(300, seed)
        plan = stats.plan(whole[whole.run <= 5], "new", "baseline", width=0.1)
        done = whole[whole.run <= plan.runs]
        these = stats.analyse(done, "baseline").comparison("new").token_reduction.these_models
        achieved.append([(these.high - these.low) / 0.1, done.cost_usd.sum() / plan.usd])
    assert np.median(achieved, axis=0) == pytest.approx([1, 1], rel=0.2)


def test_a_plans_forecast_of_power_is_near_the_true_power_and_errs_low():
    world = World("plan", 2, odds=(3, 3), cost_spread=(0, 0.8), effect_spread=(0, 0.25))
    forecasts, true = checks.planned_power(world, tasks=40, runs=5, studies=300)
    assert 0.4 < true < 0.9 and true - 0.15 < forecasts.mean() < true + 0.05


def test_a_plan_prefers_tasks_to_runs_where_tasks_differ():
    world = World("unlike", 3, errors=0, odds=(30, 30), effect_spread=(0, 0.8))
    pilot = Studies(world, 1, 20).table()
    plan = stats.plan(pilot, "new", "baseline")
    assert max(each.power for each in plan.more_runs) < 0.8
    assert all(each.power >= 0.8 for each in plan.more_tasks)
    cheapest = min(plan.more_tasks, key=lambda each: each.usd)
    assert cheapest.runs == 1
    assert cheapest.usd == pytest.approx(pilot.cost_usd.sum() / 60 * cheapest.tasks)

    once = stats.plan(pilot[pilot.run == 1], "new", "baseline")
    assert once.runs is None and once.tasks > 20
    assert [each.runs for each in once.more_tasks] == [1]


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
