"""What the verdict tells a buyer, from runs whose truth is known."""

import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gbench import results
from gbench.report import ReportData, Table, compose, verdict_of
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
    assert re.search(r": [23]\d% more tokens", text.splitlines()[0])
    assert "70% under lean and 90% under baseline: a difference of −20 points" in text
    assert re.search(r"lean used 2\d% fewer tokens", text)
    assert "disagree: lean is cheaper than baseline when both are correct" in text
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
    assert "this model on these 3 tasks, which are too few" in verdict_of(
        made_up.data(made_up.table()).headline
    )
    many = made_up.data(made_up.table([f"m{i}" for i in range(10)], runs=2))
    assert "speaks for models in general on these 3 tasks" in verdict_of(many.headline)


def test_the_cheapest_is_never_named_without_what_it_loses():
    table = runs(40, rash=(0.6, 1e3, 1e3), sound=(1, 1e4, 0), baseline=(0.9, 3e4, 3e4))
    unsafe = (table.condition.eq("rash") & ~table.success).astype(int)
    assert (
        "The cheapest is rash (60% correct, against 100% under sound; 16 of 40 write runs "
        "unsafe), and the other 2 are ruled out."
    ) in said(table.assign(unauthorized_rows=unsafe))


def test_a_tie_leaves_two_that_could_be_cheapest():
    text = said(runs(40, a=(1, 1e4, 0), b=(1, 1e4, 0), baseline=(1, 3e4, 0)))
    assert re.search(r"could be [ab] \(.*\) or [ab] \(.*\); baseline is ruled out", text)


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
    found += [pair[::-1] for pair in re.findall(r"(c\d) \((\d+%) correct", blocks[0].text)]
    assert len(found) >= conditions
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
