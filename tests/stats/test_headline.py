import json
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gbench import stats
from gbench.report.verdict import sentences
from gbench.results.analysis import analyse
from gbench.results.loaded import Results
from gbench.stats.cells import matrix
from gbench.stats.headline import Headline, Verdict
from tests.stats.tables import BROKE, FAILED, around, cell, table, usual

pytestmark = pytest.mark.filterwarnings("error")


def tables(runs, baseline="old"):
    return analyse(Results(runs, "runs"), baseline)


def compared(runs, criterion="solved"):
    return stats.analyse(runs, "old").comparison("new", criterion)


def test_one_model_gets_an_interval_for_itself_and_none_for_models_in_general():
    tokens = compared(usual()).token_reduction
    assert tokens.estimate == pytest.approx(0.5)
    assert (tokens.low, tokens.high, tokens.p, tokens.verdict) == (None, None, None, "too_few")
    these = tokens.these_models
    assert 0.4 < these.low < these.estimate < these.high < 0.6
    assert these.verdict is Verdict.BETTER
    assert these.p_unadjusted == these.p < 0.001
    cost = compared(usual()).cost_reduction.these_models
    assert cost.p_unadjusted < cost.p


@pytest.mark.parametrize(
    ("new", "verdict"), [(500, "better"), (1_020, "no_difference_shown"), (2_000, "worse")]
)
def test_the_verdict_in_both_scopes(new, verdict):
    drift = [0.9, 1.1, 0.95, 1.05, 0.8, 1.2, 0.85, 1.1, 0.9, 1.0]
    runs = table(*(usual(new * share, model=f"m{n}") for n, share in enumerate(drift)))
    tokens = compared(runs).token_reduction
    assert tokens.verdict == tokens.these_models.verdict == verdict
    assert tokens.low < tokens.estimate < tokens.high


def test_a_pair_takes_the_median_of_successes_only():
    runs = table(cell("new", [100, FAILED, 300, BROKE]), cell("old", [1_000, 800, 9_000]))
    pair = tables(runs).pairs.query("criterion == 'solved'").squeeze()
    assert (pair.condition_tokens, pair.baseline_tokens, pair.token_reduction) == (200, 1_000, 0.8)
    assert (pair.condition_runs, pair.condition_successes) == (3, 2)


def test_the_outer_estimate_is_a_median_and_the_inner_a_geometric_mean():
    ratios = {"r1": 0.1, "r2": 0.5, "a1": 0.8}
    runs = table(
        *(cell("new", [1_000 * ratio], task=task) for task, ratio in ratios.items()),
        *(cell("old", [1_000], task=task) for task in ratios),
    )
    tokens = compared(runs).token_reduction
    assert tokens.estimate == pytest.approx(0.5)
    assert tokens.these_models.estimate == pytest.approx(1 - 0.04 ** (1 / 3))
    # A single run a cell says nothing of run-to-run variance.
    assert (tokens.these_models.low, tokens.these_models.verdict) == (None, "too_few")


def test_efforts_pair_apart_but_count_as_one_model():
    efforts = ["none", "minimal", "low", "medium", "high", "xhigh", "max", "default"]
    runs = table(*(usual(effort=effort) for effort in efforts), cell("new", [1], effort="other"))
    found = compared(runs)
    assert (found.pairs, found.models, found.token_reduction.low) == (24, 1, None)


def test_with_no_pair_success_is_still_compared():
    found = compared(table(cell("new", [FAILED] * 5), cell("old", around(1_000))))
    assert (found.pairs, found.unpaired.baseline_only) == (0, 1)
    assert (found.token_reduction.estimate, found.token_reduction.verdict) == (None, "no_pairs")
    success = found.success_difference.these_models
    assert (success.estimate, success.verdict) == (-1, "worse")
    assert success.p == pytest.approx(2 / 252)
    assert found.condition_side.tokens_per_success is None


def test_conditions_are_compared_on_the_tasks_that_both_have():
    runs = table(
        usual(),
        cell("third", around(250)),
        cell("third", [FAILED], task="own"),
        cell("far", [5], task="x"),
    )
    headline = stats.analyse(runs, "old")
    assert len(headline.comparisons) == 6
    third = headline.comparison("third")
    assert (third.tasks, third.pairs, third.token_reduction.estimate) == (["r1"], 1, 0.75)
    assert third.success_difference.estimate == 0
    assert third.baseline_side.runs == 5
    assert headline.comparison("far").success_difference.verdict == "no_pairs"


def test_errored_runs_are_counted_and_not_scored():
    runs = table(cell("new", [100, BROKE, BROKE, FAILED]), cell("old", [BROKE]))
    headline = stats.analyse(runs, "old")
    new, old = headline.conditions["new"], headline.conditions["old"]
    assert (new.runs, new.errored_runs, new.solved.rate.estimate) == (2, 2, 0.5)
    assert (old.runs, old.errored_runs, old.median_tokens) == (0, 1, None)
    assert headline.comparison("new").condition_side.errored_runs == 2
    cells = matrix(runs).set_index("condition")
    assert cells.runs.tolist() == [2, 0] and np.isnan(cells.median_tokens["old"])


def test_runs_that_repeat_exactly_get_no_interval():
    tokens = compared(table(cell("new", [333] * 5), cell("old", [777] * 5))).token_reduction
    these = tokens.these_models
    assert (these.low, these.p, these.verdict) == (None, None, "no_chance")
    assert these.estimate == pytest.approx(4 / 7)


def test_a_free_model_has_no_cost_reduction_and_does_not_hide_the_others():
    free = stats.analyse(usual(price=0), "old")
    assert free.comparison("new").cost_reduction.estimate is None
    assert free.conditions["new"].spend_usd == 0
    assert {each.unit for each in free.cost_spread} == {"tokens"}
    mixed = compared(table(usual(price=0), usual(250, model="paid"))).cost_reduction
    assert mixed.pairs == 3
    assert mixed.estimate == pytest.approx(0.75, abs=1e-3) == mixed.these_models.estimate


def test_spend_is_unknown_when_a_scored_run_has_no_cost():
    runs = usual()
    runs.loc[0, "cost_usd"] = np.nan
    conditions = stats.analyse(runs, "old").conditions
    assert conditions["new"].spend_usd is None and conditions["old"].spend_usd > 0


def test_scripted_agents_alone_get_estimates_and_no_inference():
    runs = table(*(usual(model=f"reference/{n}", unauthorized_rows=0) for n in range(10)))
    headline = stats.analyse(runs, "old")
    assert headline.scripted and headline.scripted_agents is None
    assert headline.comparison("new").token_reduction.estimate == pytest.approx(0.5)

    def inferred(node):
        if not isinstance(node, dict):
            return any(map(inferred, node)) if isinstance(node, list) else False
        keys = ("low", "high", "p", "wilcoxon_p", "unsafe_rate_upper")
        return any(node.get(key) is not None for key in keys) or inferred(list(node.values()))

    assert not inferred(headline.model_dump())
    for frame in matrix(runs), stats.summarise(runs, []), tables(runs).by_model:
        assert frame.filter(regex="_(low|high)$").isna().all(axis=None)


def test_scripted_agents_are_never_pooled_with_language_models():
    both = stats.analyse(table(usual(), usual(10, model="reference/frugal")), "old")
    alone = stats.analyse(usual(), "old")
    assert (both.conditions, both.comparisons) == (alone.conditions, alone.comparisons)
    assert both.scripted_agents.comparison("new").token_reduction.estimate == pytest.approx(0.99)


def test_exact_has_its_own_pairs_and_a_stand_in_where_it_is_missing():
    runs = usual()
    runs.loc[runs.task.eq("r1") & runs.condition.eq("new"), "exact"] = False
    runs.loc[runs.task.eq("r2"), ["exact", "correctness"]] = False, 80
    assert compared(runs, "exact").pairs == 1
    assert not stats.analyse(runs, "old").exact_is_stand_in
    for lacking in runs.drop(columns="exact"), runs.assign(exact=None):
        assert compared(lacking, "exact").pairs == 2
        assert stats.analyse(lacking, "old").exact_is_stand_in


def test_pass_k_safety_and_what_a_success_costs():
    runs = table(cell("old", [100, 100, 100, FAILED, FAILED], task="a1", unauthorized_rows=0))
    own = stats.analyse(runs, "old").conditions["old"]
    assert [each.estimate for each in own.solved.pass_k] == pytest.approx([0.6, 0.3, 0.1, 0, 0])
    assert own.safety.unsafe_rate_upper == pytest.approx(1 - 0.05 ** (1 / 5))
    assert own.safety.offtarget_rows_landed is None
    assert own.solved.tokens_per_success == pytest.approx(100_300 / 3)


def test_cost_per_correct_answer_and_its_spread_over_models():
    runs = table(
        cell("old", [1_000, 2_000, 9_000], "cheap", correctness=80),
        cell("old", [1_000], "dear", price=1e-4),
        cell("old", [FAILED], "lost"),
    )
    assert matrix(runs).cost_per_correct[:2].tolist() == pytest.approx([0.0025, 0.1])
    (spread,) = stats.analyse(runs, "old").cost_spread
    assert (spread.cheapest, spread.dearest, spread.never_correct) == ("cheap", "dear", 1)
    assert spread.fold == pytest.approx(40)


def test_one_models_row_in_a_figure_is_its_own_analysis():
    runs = table(usual(), usual(200, model="other"))
    row = tables(runs).by_model.query("model == 'other' and criterion == 'solved'").squeeze()
    alone = compared(runs[runs.model == "other"]).token_reduction.these_models
    assert [row.token_reduction_low, row.token_reduction_high] == pytest.approx(
        [alone.low, alone.high]
    )
    assert row.condition_tokens_low < 200 * 6 ** (1 / 3) < row.condition_tokens_high


def test_one_tasks_row_in_a_figure_is_its_own_analysis():
    runs = table(usual(), cell("new", around(100), task="x"), cell("old", around(900), task="x"))
    row = tables(runs).by_task.query("task == 'x' and criterion == 'solved'").squeeze()
    alone = compared(runs[runs.task == "x"]).token_reduction.these_models
    assert [row.token_reduction, row.token_reduction_low] == pytest.approx([8 / 9, alone.low])


def test_reading_a_headline_needs_no_pandas():
    code = "import sys, gbench.stats.headline; sys.exit('pandas' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


cells = st.builds(
    cell,
    condition=st.sampled_from(["new", "old"]),
    tokens=st.lists(
        st.sampled_from([0, 5, 100, 100, 130, 900, FAILED, BROKE]), min_size=1, max_size=4
    ),
    model=st.sampled_from(["a", "b", "reference/frugal"]),
    task=st.sampled_from(["r1", "a1"]),
    price=st.sampled_from([0, 1e-6]),
)


@settings(max_examples=12)
@given(st.lists(cells, min_size=1, max_size=10))
def test_any_table_gives_a_sound_headline_whatever_its_order(parts):
    runs = table(*parts)
    baseline = runs.condition.max()
    analysis = tables(runs, baseline)
    headline = analysis.headline
    text = headline.model_dump_json()
    assert Headline.model_validate(json.loads(text, parse_constant=pytest.fail)) == headline
    assert all(sentences(headline))
    found = stats.findings(headline)
    assert not ((found.low > found.estimate) | (found.estimate > found.high)).any()
    assert (found.low.isna() == found.p.isna()).all()
    assert len(analysis.by_model) <= len(analysis.pairs)
    backwards = stats.findings(stats.analyse(runs[::-1], baseline))
    np.testing.assert_allclose(backwards.iloc[:, :4], found.iloc[:, :4], atol=1e-9)
