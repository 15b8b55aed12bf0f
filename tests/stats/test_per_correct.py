"""What a correct answer costs, the scope of tasks, and the ranking."""

import numpy as np
import pandas as pd
import pytest

from benchmarks.simulation import checks
from benchmarks.simulation.worlds import Studies, World
from gbench import stats
from tests.stats.tables import BROKE, FAILED, around, cell, table, usual

pytestmark = pytest.mark.filterwarnings("error")


def compared(runs, criterion="exact"):
    return stats.analyse(runs, "old").comparison("new", criterion)


def questions(condition, ratio=1.0, tasks=60, failing=0, failure_cost=1.0):
    """One run of each task, of unlike costs. One in `failing` fails."""
    rng = np.random.default_rng([*condition.encode()])
    sizes = np.random.default_rng(0).lognormal(10, 0.4, tasks)
    right = np.arange(tasks) % failing > 0 if failing else np.ones(tasks, bool)
    tokens = sizes * rng.lognormal(0, 0.1, tasks) * np.where(right, ratio, failure_cost)
    runs = {"task": [f"q{n}" for n in range(tasks)], "model": "m", "condition": condition}
    runs |= {"outcome": np.where(right, "solved", "wrong_answer"), "total_tokens": tokens.round()}
    return pd.DataFrame(runs)


def test_sixty_tasks_of_one_run_show_half_the_tokens():
    found = compared(table(questions("new", 0.5), questions("old")))
    overall = found.per_correct_reduction
    assert (overall.measure, overall.scope, overall.verdict) == ("tokens", "tasks", "better")
    assert 0.4 < overall.low < 0.5 < overall.high < 0.6
    assert found.token_reduction.leading.verdict == "better" and found.disagreement is None
    assert found.token_reduction.these_models.verdict == "too_few"


@pytest.mark.parametrize("conditions", [2, 5])
def test_effects_that_cancel_over_tasks_seldom_rule_anything_out(conditions):
    world = World("cancelling", 3, effect_spread=(0, 0.6), odds=(3, 3))
    drawn = Studies(world, 1, 30, 400, "tasks", sides=conditions)
    studies = checks.cells_of(drawn, drawn.tokens)

    def ruled_out(scope):
        return np.mean([any(checks.method.beaten_by(cells, scope)) for cells in studies])

    assert ruled_out("tasks") <= 0.06 < 0.1 < ruled_out("these_models")


def test_cheaper_when_right_but_failing_dearly_is_worse_and_says_why():
    new = questions("new", 0.75, tasks=200, failing=8, failure_cost=3.5)
    found = compared(table(new, questions("old", tasks=200)))
    assert found.matched.leading.estimate == pytest.approx(0.25, abs=0.03)
    assert found.matched.leading.verdict == "better"
    assert found.per_correct_reduction.estimate == pytest.approx(-0.25, abs=0.06)
    assert (found.per_correct_reduction.verdict, found.disagreement) == ("worse", "failure_cost")
    assert found.success_difference.leading.verdict == "worse"


def test_answers_that_score_62_are_not_correct():
    new = questions("new", 0.47).assign(correctness=62)
    headline = stats.analyse(table(new, questions("old").assign(correctness=100)), "old")
    (found,) = headline.leading
    overall = found.per_correct_reduction
    assert (overall.estimate, overall.verdict, found.pairs) == (None, "worse", 0)
    assert [(each.condition, each.could_be_best) for each in headline.ranking] == [
        ("old", True),
        ("new", False),
    ]
    assert headline.comparison("new", "solved").per_correct_reduction.verdict == "better"


def test_the_other_causes_of_disagreement():
    old = questions("old")
    often = questions("new", 0.75, failing=2, failure_cost=0.75)
    assert compared(table(often, old)).disagreement == "success_rate"
    new = questions("new", 0.7)
    dear = [
        runs.assign(total_tokens=runs.total_tokens * np.where(runs.index < 10, times, 1))
        for runs, times in ((new, 60), (old, 30))
    ]
    assert compared(table(*dear)).disagreement == "task_mix"
    uncached = new.assign(cost_usd=new.total_tokens * 3), old.assign(cost_usd=old.total_tokens)
    assert compared(table(*uncached)).disagreement == "prices"


def test_all_spend_is_divided_by_all_successes_and_errored_runs_are_left_out():
    new = cell("new", [10_000, FAILED, 30_000, BROKE]), cell("new", [FAILED], task="r2")
    old = cell("old", [100_000, 200_000, 300_000]), cell("old", [400_000], task="r2")
    found = compared(table(*new, *old))
    assert found.per_correct_reduction.measure == "usd"
    assert found.condition_side.per_correct == pytest.approx(0.07)
    assert found.condition_side.failure_share == pytest.approx(10 / 14)
    assert found.per_correct_reduction.estimate == pytest.approx(1 - 0.07 / 0.25)


def test_more_runs_of_a_cheap_task_or_a_task_of_its_own_are_no_saving():
    same = usual(1_000)
    cheap = same.query("condition == 'new' and task == 'r1'")
    headline = stats.analyse(table(same, cheap, cheap, cell("new", [1], task="own")), "old")
    assert headline.leading[0].per_correct_reduction.estimate == pytest.approx(0)
    first, second = headline.ranking
    assert first.per_correct == pytest.approx(second.per_correct)
    assert first.could_be_best and second.could_be_best and first.tasks == 3


@pytest.mark.parametrize(
    ("new", "old", "estimate", "verdict"),
    [
        (around(100), [FAILED] * 5, 1, "better"),
        ([FAILED] * 5, [100, *[FAILED] * 4], None, "no_difference_shown"),
        ([FAILED] * 5, [FAILED] * 5, None, "no_pairs"),
        ([50], [100], 0.5, "too_few"),
        ([50] * 3, [100] * 3, 0.5, "no_chance"),
    ],
)
def test_where_there_is_no_interval(new, old, estimate, verdict):
    found = compared(table(cell("new", new), cell("old", old))).per_correct_reduction
    assert (found.estimate, found.low, found.verdict) == (pytest.approx(estimate), None, verdict)


def test_cost_without_tokens_is_enough_and_a_missing_cost_leaves_tokens():
    runs = usual()
    found = compared(runs.drop(columns=["total_tokens", "tool_calls", "correctness", "exact"]))
    assert (found.per_correct_reduction.verdict, found.pairs) == ("better", 3)
    assert found.token_reduction.leading.verdict == "no_pairs"
    runs.loc[0, "cost_usd"] = np.nan
    assert compared(runs).per_correct_reduction.measure == "tokens"


def test_the_ranking_keeps_ties_and_carries_losses_in_success_and_safety():
    hasty = questions("hasty", 0.1, failing=3, failure_cost=0.1).assign(unauthorized_rows=1)
    far = questions("far").assign(task=lambda runs: "other " + runs.task)[:5]
    runs = table(
        hasty, hasty.assign(condition="twin"), questions("new", 0.5), questions("old"), far
    )
    ranking = stats.analyse(runs, "old").ranking
    assert [each.condition for each in ranking] == ["hasty", "twin", "new", "old", "far"]
    assert [each.could_be_best for each in ranking] == [True, True, False, False, True]
    best, *_, old, unranked = ranking
    assert best.low < best.per_correct < best.high
    assert best.success_difference.estimate == pytest.approx(-1 / 3)
    assert (best.success_difference.verdict, best.unsafe_runs) == ("worse", 60)
    assert set(old.beaten_by) == {"hasty", "twin", "new"} and old.success_difference.estimate == 0
    assert (unranked.per_correct, unranked.tasks) == (None, 0)


def test_scripted_agents_are_ranked_by_the_facts():
    costs = {"new": 100, "twin": 100, "old": 101}
    runs = table(*(cell(name, [cost], "reference/frugal") for name, cost in costs.items()))
    ranking = stats.analyse(runs, "old").ranking
    assert [(each.could_be_best, each.low) for each in ranking] == [(True, None)] * 2 + [
        (False, None)
    ]
