"""The budget buys whole matched sets, and is never passed by more than one call."""

import asyncio
import re
from collections import Counter

import pytest

from gbench.collect.dryrun import dry_run
from gbench.results.runs import HELD_BACK, tool_costs
from gbench.study.params import load_study
from tests.stub.server import ANSWER, calls, refusal, turn_of
from tests.stub.studies import model, write_study

pytestmark = pytest.mark.anyio
TEN_CENTS = {"usage": {"prompt_tokens": 99_995, "completion_tokens": 1}}


def charging(turns):
    """A model at ten cents a call, which answers at the turn that `turns` gives for a request."""

    async def chat(request):
        await asyncio.sleep(0.005)
        done = turn_of(request) + 1 >= turns(request)
        return ({"content": ANSWER} if done else calls(("read_page", {}))) | TEN_CENTS

    return chat


async def test_the_budget_buys_whole_sets_and_says_how_to_go_on(serve, trial):
    stub = serve(chat=charging(lambda _: 3))
    summary = await trial(stub, runs=10, budget_usd=2.0)
    assert (summary.scored, summary.spent_usd) == (6, pytest.approx(1.8))
    assert trial.table.error.isna().all()
    assert Counter(trial.table.condition) == {"a": 3, "b": 3}
    assert "$1.80 of $2.00" in summary.unfinished
    assert "--budget" in summary.unfinished

    assert (await trial(stub, runs=10, budget_usd=2.0)).new == 0
    summary = await trial(stub, runs=10, budget_usd=6.0)
    assert (summary.scored, summary.unfinished, stub.counts["model_calls"]) == (20, None, 60)


async def test_many_models_on_a_small_budget_leave_no_fragments(serve, trial):
    stub = serve(chat=charging(lambda _: 10))
    summary = await trial(stub, runs=5, models=[model(stub.url, f"m{n}") for n in range(12)])
    assert (summary.scored, summary.spent_usd) == (10, pytest.approx(10))
    assert trial.table.error.isna().all()


async def test_an_ample_budget_does_not_wait_for_the_pilot(serve, trial):
    everyone = asyncio.Barrier(8)

    async def chat(request):
        await asyncio.wait_for(everyone.wait(), 20)
        return {"content": ANSWER}

    stub = serve(chat=chat)
    assert (await trial(stub, runs=4, budget_usd=1000)).scored == stub.counts["peak"] == 8


async def test_a_cut_run_is_no_failure_and_its_cheap_sibling_is_held_back(serve, trial):
    stub = serve(chat=charging(lambda r: 30 if "Long" in r["messages"][0]["content"] else 2))
    (trial.folder / "long.md").write_text("Long")
    conditions = {
        "a": {"url": f"{stub.url}/mcp"},
        "b": {"url": f"{stub.url}/mcp", "context": "long.md"},
    }
    summary = await trial(stub, conditions=conditions, budget_usd=0.95)
    assert summary.spent_usd == pytest.approx(1.0)
    assert trial.table.error.tolist() == [HELD_BACK, "cut short by the budget"]
    assert trial.table.outcome.isna().all()
    assert tool_costs(trial.out).empty

    summary = await trial(stub, conditions=conditions, budget_usd=10)
    assert (summary.new, summary.spent_usd) == (1, pytest.approx(4.0))
    assert trial.table.outcome.tolist() == ["solved", "solved"]


async def test_no_budget_no_call(serve, trial):
    stub = serve()
    assert (await trial(stub, budget_usd=0)).scored == 0
    assert not stub.requests


async def test_concurrency_is_per_provider(serve, trial):
    one, two = serve(), serve()
    models = [model(one.url, "t2-c1-l100"), model(two.url, "t1-c0-l100")]
    await trial(one, runs=4, concurrency=3, budget_usd=1000, models=models)
    assert max(one.counts["peak"], two.counts["peak"]) <= 3
    first_wave = sorted(trial.runs, key=lambda run: run.started)[:6]
    assert set(Counter(run.model for run in first_wave).values()) == {3}


async def test_a_dry_run_shows_plan_and_cost_and_leaves_nothing(serve, trial, capsys):
    stub = serve()
    await dry_run(load_study(write_study(trial.folder, stub.url, runs=5)), trial.out)
    assert re.search(r"10 of 10 runs to do, for \$0.00 to \$0.6\d", capsys.readouterr().out)
    assert not stub.requests
    assert not trial.out.exists()


async def test_a_dry_run_goes_by_the_studys_own_tools_and_then_by_its_runs(serve, trial, capsys):
    async def quoted(stub):
        await dry_run(load_study(write_study(trial.folder, stub.url, runs=5)), trial.out)
        found = re.search(r"for \$([\d.]+) to \$([\d.]+)\. ", capsys.readouterr().out)
        return float(found[1]), float(found[2])

    wordy = serve(instructions="Mills are listed by their harbour. " * 5_000)
    low, high = await quoted(wordy)
    first = (await trial(wordy)).spent_usd
    assert 0.8 < low < 5 * first < high < 5 * low
    assert await quoted(wordy) == pytest.approx((4 * first / 1.5, 4 * first * 1.5), abs=0.01)


async def test_a_cheap_first_task_does_not_let_every_costly_run_start(serve, trial):
    stub = serve(chat=charging(lambda request: 10 if "Hard" in str(request["messages"]) else 1))
    for name in "hard", "harder":
        (trial.folder / f"{name}.yaml").write_text("prompt: Hard\ngolden: golden.csv\n")
    summary = await trial(stub, runs=5, tasks=["mills.yaml", "hard.yaml", "harder.yaml"])
    assert summary.spent_usd <= 10
    assert trial.table.error.isna().all()
    assert Counter(trial.table.task) == {"mills": 6, "hard": 4, "harder": 4}


async def test_a_condition_that_breaks_keeps_its_share_of_the_budget(serve, trial):
    stub, down = serve(chat=charging(lambda _: 2)), serve(call=lambda *_: refusal(502))
    conditions = {"a": {"url": f"{stub.url}/mcp"}, "b": {"url": f"{down.url}/mcp"}}
    study = {"runs": 20, "budget_usd": 2.0, "conditions": conditions}
    summary = await trial(stub, **study)
    assert "4 broke" in summary.unfinished

    down.call = stub.call
    await trial(stub, **study)
    assert trial.table.error.isna().all()
    assert Counter(trial.table.condition) == {"a": 4, "b": 4}


async def test_a_cut_run_is_not_starved_a_second_time(serve, trial):
    async def chat(request):
        await asyncio.sleep(0.002)
        long = "Long" in request["messages"][0]["content"]
        done = turn_of(request) >= (24 if long else 0)
        usage = {"usage": {"prompt_tokens": 999_995 if long else 9_995, "completion_tokens": 1}}
        return ({"content": ANSWER} if done else calls(("read_page", {}))) | usage

    stub = serve(chat=chat)
    (trial.folder / "long.md").write_text("Long")
    url = f"{stub.url}/mcp"
    study = {"runs": 3, "conditions": {"a": {"url": url}, "b": {"url": url, "context": "long.md"}}}
    await trial(stub, budget_usd=20, **study | {"runs": 1})
    summary = await trial(stub, budget_usd=50, **study)
    assert (summary.scored, summary.spent_usd) == (2, pytest.approx(45.01))


async def test_the_end_of_the_providers_credit_holds_back_the_cheap_side_too(serve, trial):
    def chat(request):
        if "Long" not in request["messages"][0]["content"]:
            return {"content": ANSWER}
        if turn_of(request) < 5:
            return calls(("read_page", {}))
        return refusal(429, "You exceeded your current quota", code="insufficient_quota")

    stub = serve(chat=chat)
    (trial.folder / "long.md").write_text("Long")
    url = {"url": f"{stub.url}/mcp"}
    await trial(stub, conditions={"a": url, "b": url | {"context": "long.md"}})
    assert trial.table.error[0] == HELD_BACK
    assert "quota" in trial.table.error[1]
