"""What the verdict tells a buyer, from runs whose truth is known."""

import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gbench import results, stats
from gbench.errors import GbenchError
from gbench.report import ReportData, Table, claims, compose, verdict_of
from gbench.results.analysis import analyse
from tests.report import made_up


def runs(tasks, repeats=1, seed=0, **conditions):
    """Each condition is its chance of success, and the tokens of a success and of a failure."""
    rng = np.random.default_rng(seed)
    size = np.repeat(rng.lognormal(0, 0.3, tasks), repeats)
    parts = []
    for name, (chance, right, wrong) in conditions.items():
        success = rng.permutation(len(size)) < chance * len(size)
        tokens = size * np.where(success, right, wrong) * rng.lognormal(0, 0.2, len(size))
        made = {"task": np.repeat(range(tasks), repeats), "success": success}
        parts.append(pd.DataFrame(made).assign(condition=name, tokens=tokens.round()))
    return pd.concat(parts)


def data(table):
    return ReportData(analyse(results.load(table)))


def said(table):
    return verdict_of(data(table).headline)


def test_half_the_tokens_on_sixty_tasks_is_shown_from_one_run_each():
    first, *_ = said(runs(60, lean=(0.9, 5e3, 5e3), baseline=(0.9, 1e4, 1e4))).splitlines()
    assert re.search(r": [45]\d% fewer tokens \(95% interval \d\d% to \d\d% fewer\)", first)
    assert first.endswith("On other questions like these 60, lean should stay the cheaper.")
    assert first.count(". ") == 2


def test_effects_that_cancel_over_tasks_name_no_winner():
    table = runs(30, 3, lean=(1, 1e4, 1e4), baseline=(1, 1e4, 1e4))
    factor = np.where(table.condition == "lean", 2.0 ** (table.task % 3 - 1) / (7 / 6), 1)
    text = said(table.assign(tokens=(table.tokens * factor).round()))
    assert "no difference shown" in text and "either could be the cheaper" in text


def test_a_saving_that_failures_undo_is_a_loss_and_says_why():
    text = said(runs(100, 3, lean=(0.7, 7.5e3, 1.6e4), baseline=(0.9, 1e4, 1e4)))
    assert re.search(r"under baseline and \d+k under lean: [12]\d% fewer tokens", text)
    assert "Under baseline, 90% of runs were correct, against 70% under lean (+20 points" in text
    assert re.search(r"lean used 2\d% fewer tokens", text)
    assert "against baseline, lean does worse per correct answer than on matched pairs" in text
    assert "because it fails more" in text


def test_answers_that_are_partly_wrong_are_no_saving():
    table = runs(12, lean=(1, 4.7e3, 0), baseline=(1, 1e4, 0)).drop(columns="success")
    correctness = table.condition.map({"lean": 62, "baseline": 100})
    first, bar = said(table.assign(outcome="solved", correctness=correctness)).splitlines()
    assert "no answer was correct under lean" in first and "fewer" not in first
    assert bar.startswith("By the published bar, which also passes answers that are partly wrong")


def test_the_published_bar_is_shown_only_where_it_differs():
    same = data(runs(3, 3, lean=(0.8, 5e3, 5e3), baseline=(0.8, 1e4, 1e4)))
    assert "(the published bar)" not in repr(compose(same).blocks)
    assert "By the published bar" not in repr(compose(same).blocks)


def test_few_tasks_are_said_to_be_too_few_for_other_questions():
    assert "this model, but only on these 3 tasks" in verdict_of(
        made_up.data(made_up.table()).headline
    )
    many = made_up.data(made_up.table([f"m{i}" for i in range(10)], runs=2))
    assert "speaks for models in general, but only on these 3 tasks" in verdict_of(many.headline)


def test_the_cheapest_is_never_named_without_what_it_loses():
    table = runs(40, rash=(0.6, 1e3, 1e3), sound=(1, 1e4, 0), baseline=(0.9, 3e4, 3e4))
    unsafe = (table.condition.eq("rash") & ~table.success).astype(int)
    assert (
        "Under rash, 60% of runs were correct and 16 of 40 write runs unsafe, against 100% and "
        "0 of 40 under sound"
    ) in said(table.assign(unauthorized_rows=unsafe))


def test_a_tie_leaves_two_that_could_be_cheapest():
    text = said(runs(40, a=(1, 1e4, 0), b=(1, 1e4, 0), baseline=(1, 3e4, 0)))
    assert re.search(r"baseline should stay dearer, but the lead of [ab] over [ab] could be", text)


@settings(max_examples=12)
@given(st.integers(0, 999), st.integers(2, 4), st.sampled_from([3, 12]))
def test_every_cost_and_rate_of_the_verdict_is_in_the_table_under_it(seed, conditions, tasks):
    """Runs are missing at random, so that a pooled rate would differ from a mean over cells."""
    kinds = {f"c{i}": (0.5 + 0.1 * i, 1e4 * 2**i, 2e4) for i in range(conditions)}
    table = runs(tasks, 4, seed, **kinds).sample(frac=0.7, random_state=seed)
    blocks = compose(data(table.assign(cost=table.tokens / 1e5))).blocks
    under = next(block for block in blocks if isinstance(block, Table))
    cells = {row[0]: (row[1], row[under.columns.index("Correct")]) for row in under.rows}
    found = re.findall(r"(\$[\d.]+|\d+%) under (c\d)", blocks[0].text)
    found += [pair[::-1] for pair in re.findall(r"Under (c\d), (\d+%)", blocks[0].text)]
    assert len(found) >= 2
    assert all(figure in cells[name] for figure, name in found)


@pytest.mark.parametrize("spend", ["cost", "tokens"])
def test_what_a_table_lacks_is_left_out_of_the_report(spend):
    table = runs(12, lean=(0.8, 5e3, 5e3), baseline=(0.8, 1e4, 1e4))
    blocks = compose(data(table.rename(columns={"tokens": spend}))).blocks
    tables = repr([block for block in blocks if isinstance(block, Table)]).lower()
    lacking = ["tokens" if spend == "cost" else "$", "calls", "cache", "unsafe", "unnamed"]
    assert [word for word in lacking if word in tables] == []


def test_a_table_of_any_length_is_cut_and_says_so():
    added = {"Mine": [Table(["Task"], [[str(number)] for number in range(200)])]}
    blocks = compose(made_up.data(made_up.table()), added).blocks
    (table,) = (block for block in blocks if getattr(block, "columns", None) == ["Task"])
    assert (len(table.rows), table.caption) == (60, "The first 60 of 200 rows.")


def first_table(table):
    found = next(block for block in compose(data(table)).blocks if isinstance(block, Table))
    return {row[0]: dict(zip(found.columns, row, strict=True)) for row in found.rows}


def priced(table, **prices):
    return table.assign(cost=table.tokens * table.condition.map(prices) / 1e6)


@pytest.mark.parametrize(("price", "dearer"), [(0.5, "baseline"), (2, "gw")])
def test_a_disagreement_blames_the_side_that_does_worse(price, dearer):
    table = priced(runs(20, 2, gw=(1, 1e4, 0), baseline=(1, 1e4, 0)), gw=price, baseline=1)
    assert f"{dearer} does worse in dollars than in tokens" in said(table)


def test_the_verdict_is_the_same_whichever_is_the_baseline():
    table = results.load(runs(60, cheap=(0.5, 2e3, 2e3), plain=(0.95, 1e4, 1e4))).table
    (text,) = {verdict_of(stats.analyse(table, b)).split("\n")[0] for b in ("cheap", "plain", None)}
    assert "(−45 points" in text and text.endswith("stay the cheaper, and fail more often.")


def test_runs_that_were_retried_until_right_all_count():
    tries = {"baseline": [1] * 27 + [2] * 3, "retry": [1, 2, 6] * 10}
    table = pd.DataFrame(
        {"task": task, "condition": name, "success": run == size - 1, "cost": 0.1}
        for name, sizes in tries.items()
        for task, size in enumerate(sizes)
        for run in range(size)
    )
    text = said(table)
    assert "$0.11 under baseline and $0.30 under retry" in text
    assert "91% of runs were correct, against 33%" in text and "it fails more often" in text


def test_other_unequal_runs_show_the_plain_figures_too():
    table = runs(12, 2, lean=(0.5, 5e3, 5e3), baseline=(1, 1e4, 0))
    more = table[table.condition.eq("lean") & table.success]
    row = first_table(pd.concat([table, more, more]))["lean"]
    assert row["Over all its runs"].endswith(", 75%") and row["Correct"] == "58%"


def test_a_condition_that_barely_ran_is_set_apart():
    table = runs(30, 2, a=(0.8, 1e4, 1e4), b=(0.9, 5e3, 5e3), c=(1, 1e3, 0))
    partial = table[table.condition.ne("c") | table.task.lt(2)]
    first, apart, *_ = said(partial).splitlines()
    assert first == said(table[table.condition.ne("c")]).splitlines()[0]
    assert apart == "Not ranked, for too few of those tasks: c."


@pytest.mark.parametrize("without", [[], ["tokens"]])
@pytest.mark.parametrize("free", ["own", "baseline"])
def test_a_cost_of_zero_is_a_price(without, free):
    table = runs(20, own=(1, 1e4, 0), gw=(1, 1e4, 0), baseline=(1, 1e4, 0))
    table = priced(table, **{"own": 9, "gw": 3, "baseline": 9, free: 0}).drop(columns=without)
    text, rows = said(table), first_table(table)
    assert f"cost $0 under {free}" in text and "–" not in text
    assert (rows[free]["Cheapest?"], rows["gw"]["Cheapest?"]) == ("yes", "ruled out")


def test_one_condition_shares_its_tasks_with_none():
    table = runs(2, gw=(1, 1e4, 0))
    broke = table.task.eq(0)
    table = table.assign(error=np.where(broke, "timeout", ""), tokens=table.tokens.mask(broke))
    assert "on the 1 task with a score" in said(table)


def test_many_broken_runs_are_in_the_verdict_and_in_no_count():
    table = runs(60, 2, gw=(1, 1e4, 0), other=(1, 1e4, 0))
    broke = table.condition.eq("gw") & table.task.lt(30)
    table = table.assign(error=np.where(broke, "timeout", ""), tokens=table.tokens.mask(broke))
    assert "But 60 of 120 runs under gw broke" in said(table).splitlines()[0]
    assert len(data(table).headline.leading[0].tasks) == 30
    assert first_table(table)["other"]["Of them, compared"] == "60"


def test_the_details_are_of_the_cheapest_that_loses_no_success():
    table = runs(60, odd=(0.3, 1e3, 1e3), buy=(0.95, 5e3, 5e3), baseline=(0.95, 1e4, 1e4))
    assert re.search(r"pairs with baseline\), buy used", said(table))


def test_a_figures_two_sides_give_the_change_that_labels_them():
    found = data(runs(20, 4, lean=(0.8, 5e3, 0), baseline=(0.8, 1e4, 0))).headline.leading[0]
    ours, theirs = claims.typical(found.token_reduction)
    assert 1 - ours / theirs == pytest.approx(found.token_reduction.leading.estimate)


def test_an_interval_rises_and_keeps_its_unit():
    assert claims.span(-0.54, 0.02, "less") == "2% less to 54% more"
    assert claims.span(-2.4, -0.86, "less") == "86% to 240% more"
    assert claims.span(-13, -0.9, "less") == "1.9× to 14× as much"


def test_blank_spend_is_counted_and_has_a_remedy():
    table = runs(12, lean=(1, 5e3, 0), baseline=(1, 1e4, 0))
    with pytest.raises(GbenchError, match=r"2 such runs.* fill them in"):
        data(table.assign(tokens=table.tokens.mask(table.task == 3)))


def test_a_plan_prints_in_words_and_says_what_it_cannot_give():
    table = runs(20, 2, lean=(0.9, 5e3, 5e3), baseline=(0.9, 1e4, 1e4))
    text = str(stats.plan(table.rename(columns={"tokens": "cost"}), "lean", "baseline"))
    assert re.search(r"20 tasks × 2 runs: \d+%, for \$", text) and "no token counts" in text


def test_a_few_other_conditions_are_named_and_so_is_each_that_ties():
    table = runs(20, lean=(1, 100, 100), terse=(1, 500, 500), direct=(1, 900, 900))
    said = verdict_of(stats.analyse(table, "direct"))
    assert re.search(r"under lean, \S+ under terse and \S+ under direct\.", said)
    assert "100% of runs were correct, as under terse and direct." in said


def test_the_details_speak_from_the_verdicts_side_whichever_is_the_baseline():
    table = runs(20, lean=(1, 100, 100), fat=(1, 400, 400))
    said = [verdict_of(stats.analyse(table, name)) for name in ("lean", "fat")]
    assert said[0] == said[1] and "pairs), lean used 7" in said[0]


@pytest.mark.parametrize(
    ("low", "high", "said"),
    [
        (0.0481, 0.052, "4.8% to 5.2% fewer"),
        (-1.1191, -1.1188, "111.88% to 111.91% more"),
        (0.05, 0.05, "5% fewer at both ends"),
    ],
)
def test_a_narrow_interval_has_the_digits_that_tell_its_ends_apart(low, high, said):
    assert claims.span(low, high) == said
