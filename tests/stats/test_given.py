"""Runs that another harness made: a CSV, JSON Lines or a DataFrame with few columns."""

import json

import pandas as pd
import pytest

from gbench import results, stats
from gbench.errors import GbenchError
from gbench.report import gate

LEAST = pd.DataFrame(
    {"task": ["a", "a", "b"], "condition": ["x", "y", "x"], "success": [True, False, True]}
).assign(cost=[0.125, 1.234, 2.0])
READ = ["task", "condition", "outcome", "exact", "cost_usd"]


@pytest.fixture
def load(tmp_path):
    def load(text, name="runs.csv"):
        (tmp_path / name).write_text(text, "utf-8")
        return results.load(tmp_path / name).table

    return load


def test_four_columns_are_enough_and_the_rest_is_blank():
    table = results.load(LEAST).table
    assert list(table.exact) == [True, False, True] and list(table.cost_usd) == list(LEAST.cost)
    assert table[["total_tokens", "tool_calls", "turns", "correctness"]].isna().all(axis=None)


def test_every_form_gives_the_same_runs(load):
    expected = results.load(LEAST).table
    nested = [
        {"task": {"id": t}, "arm": c, "grade": {"passed": s}, "usage": {"total_cost_usd": usd}}
        for t, c, s, usd in LEAST.itertuples(index=False)
    ]
    for table in (
        load(LEAST.to_csv()),
        load("Task ID;Variant;Is correct;Cost ($)\na;x;PASS;0,125\na;y;FAIL;1,234\nb;x;pass;2\n"),
        load("question,gateway,score,USD\na,x,1,$0.125\na,y,0,$1.234\nb,x,1.0,$2\n"),
        load("\ufeff" + "\r\n\r\n".join(map(json.dumps, nested)), "runs.jsonl"),
        load(json.dumps(nested, indent=2), "runs.json"),
        results.load(pd.DataFrame(nested)).table,
        results.load(LEAST.set_index(["task", "condition"])).table,
        load(expected.to_csv(index=False)),
        results.load(expected).table,
    ):
        assert table[READ].equals(expected[READ])


@pytest.mark.parametrize(
    ("usage", "total", "uncached"),
    [
        ({"prompt_tokens": 90, "completion_tokens": 10, "details": {"cached_tokens": 60}}, 100, 30),
        ({"input_tokens": 30, "output_tokens": 10, "cache_read_input_tokens": 60}, 100, 30),
        ({"tokens": {"total": 100, "output": 10}, "cache_read_tokens": 60}, 100, 30),
    ],
)
def test_cached_tokens_are_counted_once(usage, total, uncached):
    run = results.load(LEAST.assign(usage=[usage] * 3)).table.iloc[0]
    assert (run.total_tokens, run.uncached_input, run.cached_input) == (total, uncached, 60)


def test_a_failure_with_a_note_on_its_error_still_counts():
    noted = LEAST.assign(error=[False, "gave up", "crashed"], success=[True, False, None])
    assert list(results.load(noted).table.error.notna()) == [False, False, True]


def test_an_id_and_a_title_that_agree_are_no_ambiguity():
    both = LEAST.rename(columns={"task": "task_name"}).assign(task_id=[1, 1, 2], run=list("pqr"))
    assert list(results.load(both).table.task) == ["a", "a", "b"]


@pytest.mark.parametrize(
    ("frame", "cause"),
    [
        (LEAST.assign(correct=False), "success and correct differ, and each could be the run's"),
        (LEAST.assign(total_cost=9), "cost and total_cost differ"),
        (LEAST.assign(success=[1, 0.5, 0]), "row 2, column success: '0.5' is neither true nor"),
        (LEAST.assign(success=[1, None, 0]), "row 2, column success: the cell is blank"),
        (LEAST.assign(cost=[1, 2, None]), "row 3, column cost: the cell is blank"),
        (LEAST.assign(cost="€2"), "is not in dollars"),
        (LEAST.drop(columns="cost"), "no column for cost or tokens; it has task, condition, succ"),
        (LEAST.assign(input_tokens=9, output_tokens=1, cache_read_tokens=4), "may or may not inc"),
        (LEAST[:0], "has 0 runs"),
    ],
)
def test_what_is_unclear_is_refused_with_its_cause(frame, cause):
    with pytest.raises(GbenchError, match=cause):
        results.load(frame)


def test_a_line_that_is_cut_off_is_named(load):
    with pytest.raises(GbenchError, match="line 3 is not a whole JSON object"):
        load(LEAST.to_json(orient="records", lines=True)[:-9], "runs.jsonl")


def test_the_statistics_and_the_gate_take_such_runs(tmp_path):
    old = pd.DataFrame({"task": range(12), "cost": [1 + task % 5 / 10 for task in range(12)]})
    old = old.assign(condition="x", success=True)
    new = old.assign(cost=old.cost * 2 + old.task / 100)
    both = pd.concat([old, new.assign(condition="y")])
    assert [rank.could_be_best for rank in stats.analyse(both, "x").ranking] == [True, False]
    assert stats.plan(both, "y", "x").more_tasks
    old.to_csv(tmp_path / "old.csv")
    new.to_json(tmp_path / "new.jsonl", orient="records", lines=True)
    assert gate.compare(tmp_path / "new.jsonl", tmp_path / "old.csv").worse
    assert not gate.compare(old, new).worse


def test_the_axi_runs_load_unchanged(published):
    table = results.load(published / "axi" / "github-results.jsonl").table
    assert (len(table), table.exact.sum(), table.task.nunique()) == (425, 373, 17)
    first = table.iloc[0]
    assert (first.total_tokens, first.uncached_input, first.turns) == (32_545, 550, 2)
    assert table.tool_calls.isna().all()
