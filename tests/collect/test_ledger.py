"""Every call that a provider may bill is in the ledger, and no other."""

import asyncio
import json
import socket

import pytest
from aiohttp import web

from gbench.records import Price, Usage
from gbench.results.ledger import Budget
from gbench.results.starts import Starts
from tests.stub.server import ANSWER, calls, refusal
from tests.stub.studies import model

pytestmark = pytest.mark.anyio
WORST = 0.32  # 64,000 tokens of output at $5 a million


class Dropped(web.StreamResponse):
    async def prepare(self, request):
        request.transport.abort()
        raise ConnectionResetError


def lines(trial):
    return list(map(json.loads, (trial.out / "spend.jsonl").read_text().splitlines()))


@pytest.mark.parametrize("fate", [Dropped, lambda: refusal(502), lambda: refusal(504)])
@pytest.mark.parametrize("provider", ["openai", "azure"])  # the second goes through an SDK
async def test_calls_that_get_no_reply_use_up_the_budget(serve, trial, fate, provider):
    stub = serve(chat=lambda _: fate())
    models = [model(stub.url, id=f"{provider}/m", api_key="none", stream=False)]
    summary = await trial(stub, runs=5, budget_usd=1, models=models)
    assert stub.counts["model_calls"] == 4
    assert summary.spent_usd == summary.unconfirmed_usd == pytest.approx(4 * WORST, rel=0.01)
    assert Budget(1, trial.out).unconfirmed == pytest.approx(summary.spent_usd)
    assert "of it is unconfirmed" in summary.unfinished


@pytest.mark.parametrize("status", [400, 429, 500, 503, None])
@pytest.mark.parametrize("provider", ["openai", "azure"])
async def test_a_refusal_or_a_closed_port_costs_nothing(serve, trial, status, provider):
    stub = serve(chat=lambda _: refusal(status, "Request too large"))
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = stub.url if status else f"http://127.0.0.1:{closed.getsockname()[1]}"
        summary = await trial(stub, models=[model(url, id=f"{provider}/m", api_key="none")])
    assert lines(trial)
    assert (summary.scored, summary.spent_usd, Budget(1, trial.out).spent) == (0, 0, 0)


async def test_long_replies_pass_the_budget_by_one_call_at_most(serve, trial):
    async def chat(_):
        await asyncio.sleep(0.2)
        output = 64_000 if stub.counts["model_calls"] > 2 else 10
        return {"content": ANSWER, "usage": {"prompt_tokens": 100, "completion_tokens": output}}

    stub = serve(chat=chat)
    summary = await trial(stub, runs=40, budget_usd=3)
    assert stub.counts["peak"] > 2
    assert 3 - 2 * WORST < summary.spent_usd <= 3 + WORST
    assert sum(line["usd"] for line in lines(trial)) == pytest.approx(summary.spent_usd)


async def test_a_call_waits_for_room_and_is_not_cut(serve, trial):
    stub = serve()
    summary = await trial(stub, "t3-c1-l5", runs=4, budget_usd=0.5)
    assert (summary.scored, stub.counts["peak"]) == (8, 1)
    assert not trial.table.model_retry_backoff_s.any()


async def test_an_interrupt_lets_calls_end_and_runs_none_of_their_tools(serve, trial):
    released = []

    async def chat(_):
        while not released:
            await asyncio.sleep(0.01)
        return calls(("read_page", {}))

    stub = serve(chat=chat)
    collecting = asyncio.create_task(trial(stub, runs=4, budget_usd=100))
    while stub.counts["model_calls"] < 8:
        await asyncio.sleep(0.01)
    assert Budget(0, trial.out).unconfirmed > 8 * WORST  # what a kill would leave
    collecting.cancel()
    await asyncio.sleep(0)
    released.append(True)
    with pytest.raises(asyncio.CancelledError):
        await collecting
    ledger = Budget(0, trial.out)
    assert (ledger.unconfirmed, stub.counts["tools/call"]) == (0, 0)
    assert 0 < ledger.spent < 0.01
    assert [run.error for run in trial.runs] == ["interrupted"] * 8


async def test_an_answer_that_comes_after_an_interrupt_is_scored(serve, trial):
    released = []

    async def chat(_):
        while not released:
            await asyncio.sleep(0.01)
        return {"content": ANSWER}

    stub = serve(chat=chat)
    collecting = asyncio.create_task(trial(stub, budget_usd=100))
    while stub.counts["model_calls"] < 2:
        await asyncio.sleep(0.01)
    collecting.cancel()
    await asyncio.sleep(0)
    released.append(True)
    with pytest.raises(asyncio.CancelledError):
        await collecting
    summary = await trial(stub, budget_usd=100)
    assert (summary.scored, summary.new, stub.counts["model_calls"]) == (2, 0, 2)
    assert not Starts(trial.out).repeated({run.key for run in trial.runs})


@pytest.mark.parametrize(("sent", "output"), [(-500, 20), (100, -1), (2**32 - 1, 20)])
async def test_impossible_usage_is_counted_by_the_tokenizer(serve, trial, sent, output):
    usage = {"prompt_tokens": sent, "completion_tokens": output}
    run = await trial.one(serve(chat=lambda _: {"content": ANSWER, "usage": usage}))
    counted = run.conversation.turns[0].usage
    assert counted.estimated and 10 < counted.input < 1_000 and 5 < counted.output < 30
    assert Budget(0, trial.out).spent == pytest.approx(run.cost())


def test_old_and_new_lines_add_up_and_are_repriced(tmp_path):
    old = [(1.0, 1_000_000), (-3.0, -3_000_000)]
    (tmp_path / "spend.jsonl").write_text(
        "".join(
            json.dumps({"model": "m", "usd": usd, "usage": {"uncached_input": n, "output": 0}})
            + "\n"
            for usd, n in old
        )
    )
    budget, usage = Budget(10, tmp_path), Usage(uncached_input=1_000_000, output=0)
    assert budget.spent == 1
    budget.settle(budget.reserve("m", 9, usage), "m", 7, usage)
    assert budget.spent == budget.recount({}) == 8
    assert budget.recount({"m": Price(input=2, output=0)}) == 4
