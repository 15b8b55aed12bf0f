"""The key, the budget, the limits, and each way in which a run can end."""

import asyncio
import json
import re
import sys
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import httpx2
import openai
import pytest
from aiohttp import web

from gbench.agents.outside import watch
from gbench.errors import BrokenRunError, GbenchError
from gbench.records import Conversation, Ending
from gbench.results import store
from gbench.results.ledger import Budget
from gbench.results.runs import runs_table
from tests.meter import programs
from tests.meter.conftest import REAL_KEY
from tests.meter.programs import chat, post
from tests.stub.server import ANSWER, PAGE, calls, refusal, turn_of
from tests.stub.studies import model

pytestmark = pytest.mark.anyio

MODEL, CHAT = "openai/t2-c1-l0", "/v1/chat/completions"


def asking(wiring, text="Name this chat.", **more):
    return {"model": wiring.model, "messages": [{"role": "user", "content": text}]} | more


def with_asides(stub):
    script = stub.chat
    stub.chat = lambda request: script(request) if "tools" in request else {"content": "Mills"}
    return stub


async def forgiving(wiring, **options):
    """As many programs do, it gives an error as its answer."""
    try:
        return await chat(wiring, **options)
    except* openai.APIError:
        pass
    return ANSWER


async def test_only_the_runs_key_and_only_a_models_endpoints(trial, serve, provider, agent):
    provider.lists, got = {"/v1/models": {"data": []}}, []

    async def program(wiring):
        upgrade = {"x-api-key": wiring.key, "connection": "Upgrade", "upgrade": "websocket"}
        got.extend(
            [
                await post(wiring, CHAT, asking(wiring), headers={}),
                await post(wiring, CHAT, asking(wiring), headers={"x-api-key": REAL_KEY}),
                await post(wiring, "/v1/responses", method="GET", headers=upgrade),
                await post(wiring, "/v1/models/%2e%2e/files", method="GET"),
                await post(wiring, "/v1/models/local", method="DELETE"),
                await post(wiring, "/v1/embeddings", {}),
                await post(wiring, f"/v1/models?key={wiring.key}", method="GET", headers={}),
            ]
        )
        return ANSWER

    run = await trial.one(serve(), models=agent(program, provider.url))
    assert [reply.status_code for reply in got] == [401, 401, 426, 404, 404, 404, 200]
    assert (provider.requests, provider.counts["lists"]) == ([], 1)
    assert (run.ending, run.answer) == (Ending.ERROR, "")
    assert "without calling a model" in run.error
    assert "POST /v1/embeddings" in run.error


async def test_a_stream_passes_as_it_comes_less_the_real_key(trial, serve, provider, agent):
    arrived, got = [], []

    async def slowly(_):
        reply = web.StreamResponse(headers={"x-echo": REAL_KEY})
        await reply.prepare(provider.last)
        await reply.write(f": first\n\n: {REAL_KEY[:9]}".encode())
        while not arrived:
            await asyncio.sleep(0.01)
        await reply.write(f"{REAL_KEY[9:]}\n\n".encode())
        provider.refuse = lambda _: refusal(400, f"{REAL_KEY} may not ask that")
        return reply

    async def program(wiring):
        options = {"json": asking(wiring), "headers": {"api-key": wiring.key}}
        async with httpx2.AsyncClient(base_url=wiring.base_url, trust_env=False) as http:
            async with http.stream("POST", CHAT, **options) as reply:
                async for piece in reply.aiter_text():
                    arrived.append(piece)
            got.extend([reply.headers["x-echo"], (await http.post(CHAT, **options)).text])
        return ""

    provider.refuse = slowly
    await trial.one(serve(), models=agent(program, provider.url))
    assert arrived == [": first\n\n", ": [redacted]\n\n"]
    assert got[0] == "[redacted]"
    assert "[redacted] may not ask that" in got[1]


async def test_a_reply_that_it_hangs_up_on_is_paid_for(trial, serve, agent):
    gone = []

    async def late(_):
        while not gone:
            await asyncio.sleep(0.01)
        return {"content": "Mills", "usage": {"prompt_tokens": 700, "completion_tokens": 60}}

    async def program(wiring):
        waiting = asyncio.create_task(post(wiring, CHAT, asking(wiring, stream=True)))
        while not stub.requests:
            await asyncio.sleep(0.01)
        waiting.cancel()
        await asyncio.wait([waiting])
        asyncio.get_running_loop().call_later(0.1, gone.append, True)
        raise BrokenRunError("mine crashed")

    stub = serve(chat=late)
    run = await trial.one(stub, models=agent(program, stub.url))
    assert (run.ending, run.error) == (Ending.ERROR, "mine crashed")
    assert run.cost() == pytest.approx(0.001) == Budget(1, trial.out).spent


async def test_requests_at_once_are_each_charged_at_their_own_price(trial, serve, agent):
    async def reply(request):
        while stub.counts["peak"] < 4:
            await asyncio.sleep(0.01)
        if "tools" not in request:
            return {"content": "Mills"}
        return (
            {"content": ANSWER} if turn_of(request) else calls((f"{programs.PREFIX}read_page", {}))
        )

    async def program(wiring):
        async def aside(**more):
            while not stub.requests:
                await asyncio.sleep(0.01)
            await post(wiring, CHAT, asking(wiring, **more))

        async def helper():
            while not stub.requests:
                await asyncio.sleep(0.01)
            await chat(replace(wiring, prompt="Help."), tell=lambda _: "Help.")

        return (await asyncio.gather(chat(wiring), helper(), aside(), aside(model="gpt-4o")))[0]

    stub = serve(chat=reply)
    run = await trial.one(stub, models=agent(program, stub.url), budget_usd=100)
    turns = run.conversation.turns
    kinds = sorted(turn.aside or "" for turn in turns)
    assert kinds == ["", "", "side request", "side request", "sub-agent", "sub-agent"]
    assert len({turn.thread for turn in turns}) == 4
    assert [(call.executed, call.result) for call in run.calls] == [(True, PAGE)] * 2
    (other,) = [turn.usage for turn in turns if turn.usage.served]
    assert run.price.cost(other) == pytest.approx((2.5 * other.input + 10 * other.output) / 1e6)
    budget = Budget(1, trial.out)
    assert (budget.spent, budget.unconfirmed) == (pytest.approx(run.cost()), 0)
    (how,) = run.served_otherwise
    assert how == "helped in a side request by gpt-4o, and costed at that model's price"
    assert trial.table.served_otherwise.tolist() == [how]


@pytest.mark.parametrize(
    ("path", "more", "spec", "said"),
    [
        (CHAT, {"model": "unheard-of"}, {}, "unheard-of, which has no known price"),
        (CHAT, {"web_search_options": {}}, {}, "web_search_options"),
        ("/v1/responses", {"tools": [{"type": "web_search"}]}, {}, "web_search"),
        ("/v1/responses", {"tools": [{"type": "mcp"}]}, {}, "for mcp"),
        ("/v1/responses", {"background": True}, {}, "background"),
        ("/v1/messages", {}, {}, "speaks the Anthropic API"),
        ("/v1/messages", {"mcp_servers": [{}]}, {"model": "anthropic/local"}, "mcp_servers"),
        (
            "/v1beta/models/local:generateContent",
            {"tools": [{"googleSearch": {}}]},
            {"model": "gemini/local"},
            "googleSearch",
        ),
        (CHAT, {"tools": [programs.NOTES]}, {"effort": "high"}, "sends no effort"),
        (CHAT, {"tools": [programs.NOTES], "reasoning_effort": "low"}, {"effort": "high"}, "low"),
    ],
)
async def test_what_cannot_be_metered_is_not_sent(
    trial, serve, provider, agent, path, more, spec, said
):
    started = []

    async def program(wiring):
        started.append(wiring)
        await post(wiring, path, asking(wiring, **more))
        return ANSWER

    await trial(serve(), models=agent(program, provider.url, **spec), concurrency=1)
    assert (provider.requests, len(started)) == ([], 1)
    (error,) = {run.error for run in trial.runs}
    assert error.startswith("mine cannot be measured")
    assert said in error


@pytest.mark.parametrize("body", [b"", b"[]", b'{"model": 3}', b'{"model": "local", "n": -2}'])
async def test_an_unreadable_request_is_not_sent(trial, serve, provider, agent, body):
    models = agent(lambda wiring: post(wiring, CHAT, content=body), provider.url)
    assert "cannot be read" in (await trial.one(serve(), models=models)).error
    assert provider.requests == []


async def test_another_model_in_the_studys_place_is_an_error(trial, serve, agent):
    stub = serve(chat=lambda _: {"content": ANSWER})
    run = await trial.one(stub, models=agent(partial(chat, model="gpt-4o"), stub.url))
    assert "gpt-4o in place of local" in run.error


async def test_its_own_retries_are_recorded(trial, serve, agent):
    stub, soon = serve(), {"retry-after-ms": "1"}
    failures, script = [refusal(429, headers=soon), refusal(503, headers=soon)], stub.chat
    stub.chat = lambda request: failures.pop() if failures else script(request)
    run = await trial.one(stub, models=agent(partial(chat, retries=2), stub.url, MODEL))
    assert [turn.retries for turn in run.conversation.turns] == [2, 0]
    assert run.conversation.turns[0].retry_wait_s > 0
    assert (run.answer, Budget(1, trial.out).spent) == (ANSWER, pytest.approx(run.cost()))


@pytest.mark.parametrize(
    ("reply", "ending"),
    [
        (lambda: refusal(400, code="context_length_exceeded"), Ending.CONTEXT_OVERFLOW),
        (lambda: refusal(400, code="content_filter"), Ending.PROVIDER_REFUSAL),
        (lambda: {"content": "", "finish_reason": "content_filter"}, Ending.PROVIDER_REFUSAL),
        (lambda: refusal(500), Ending.ERROR),
    ],
)
async def test_a_providers_failure_is_no_answer(trial, serve, agent, reply, ending):
    stub = serve()
    script = stub.chat
    stub.chat = lambda request: reply() if turn_of(request) else script(request)
    run = await trial.one(stub, models=agent(forgiving, stub.url, MODEL))
    assert (run.ending, run.answer, run.calls[0].result) == (ending, "", PAGE)
    assert ("retries are its own" in str(run.error)) == (ending is Ending.ERROR)


async def test_it_may_start_afresh_after_an_overflow(trial, serve, agent):
    replies = [{"content": ANSWER}, refusal(400, code="context_length_exceeded")]

    async def program(wiring):
        await forgiving(wiring)
        return await chat(wiring)

    stub = serve(chat=lambda _: replies.pop())
    assert (await trial.one(stub, models=agent(program, stub.url))).answer == ANSWER


async def test_a_bad_key_stops_the_providers_runs(trial, serve, agent):
    stub, got = serve(chat=lambda _: refusal(401, f"Incorrect API key: sk-***{REAL_KEY[-4:]}")), []

    async def program(wiring):
        while True:
            got.append((await post(wiring, CHAT, asking(wiring))).text)

    summary = await trial(stub, models=agent(program, stub.url), runs=5, concurrency=1)
    assert (stub.counts["model_calls"], summary.scored) == (1, 0)
    assert f"openai ({stub.url}/v1, key in STAND_IN_KEY) refused" in summary.unfinished
    assert "Incorrect API key" in summary.unfinished
    assert REAL_KEY[-4:] not in str(got)


async def test_replies_that_are_lost_are_not_tried_for_ever(trial, serve, agent):
    async def program(wiring):
        while True:
            await post(wiring, CHAT, asking(wiring, max_tokens=1000))

    stub = serve(chat=lambda _: refusal(504))
    run = await trial.one(stub, models=agent(program, stub.url))
    assert (run.ending, stub.counts["model_calls"]) == (Ending.ERROR, 3)
    assert Budget(1, trial.out).unconfirmed == pytest.approx(3 * 0.005, rel=0.02)


async def test_the_turn_limit_leaves_side_requests_out(trial, serve, agent):
    async def program(wiring):
        return await forgiving(wiring, before=lambda _: post(wiring, CHAT, asking(wiring)))

    stub = with_asides(serve())
    models = agent(program, stub.url, "openai/t9-c1-l0")
    run = await trial.one(stub, models=models, limits={"turns": 3})
    assert (run.ending, stub.counts["model_calls"]) == (Ending.TURN_CAP, 4)
    assert [call.result for call in run.calls] == [PAGE] * 3


async def test_the_budget_ends_it(trial, serve, agent):
    dear = {"usage": {"prompt_tokens": 400_000, "completion_tokens": 1}}
    stub = serve(chat=lambda _: calls((f"{programs.PREFIX}read_page", {})) | dear)
    run = await trial.one(stub, models=agent(forgiving, stub.url), budget_usd=1)
    assert (run.ending, len(run.conversation.turns), len(stub.requests)) == (Ending.BUDGET, 3, 3)
    said = store.read_manifest(trial.out).unfinished
    assert "point to" not in said  # a run that was cut gives only a floor
    assert float(re.search(r"about ([\d.]+) should do", said)[1]) > 3 * run.cost()


async def test_a_run_that_never_started_its_program_is_still_that_agents(trial, serve, agent):
    stub = serve()
    run = await trial.one(stub, models=agent(forgiving, stub.url))
    cut = {"client": None, "conversation": Conversation(), "ending": Ending.BUDGET, "error": "cut"}
    store.write_run(trial.out, run.model_copy(update=cut | {"run": 2}))
    assert list(runs_table(trial.out)["agent"]) == [run.agent] * 2


async def test_a_program_that_hangs_is_shown_and_ended(trial, serve, agent, monkeypatch, capsys):
    monkeypatch.setattr(watch, "SHOWN_EVERY_S", 0)
    stub = serve()
    models = agent(lambda _: asyncio.Event().wait(), stub.url, MODEL)
    models[0]["agent"]["idle_seconds"] = 0.05
    summary = await trial(stub, models=models)
    assert "2 broke with: mine called no model or tool for 0.05 s" in summary.unfinished
    assert "waiting: mine is idle (0 of 0.05 s)" in capsys.readouterr().err


async def test_a_resume_may_change_the_idle_limit(trial, serve, agent):
    stub = serve()
    models = agent(chat, stub.url, MODEL)
    await trial(stub, models=models)
    models[0]["agent"]["idle_seconds"] = 2000
    assert (await trial(stub, models=models, runs=2)).scored == 4


@pytest.mark.parametrize("advised", [True, False])
async def test_a_crash_amid_calls_may_be_its_own_turn_limit(trial, serve, agent, advised):
    async def program(wiring):
        tools = [{"type": "function", "function": programs.NOTES}]
        await post(wiring, CHAT, asking(wiring, tools=tools))
        raise BrokenRunError("too many turns")

    stub = serve(chat=lambda _: calls(("take_notes", {})) if advised else {"content": ANSWER})
    run = await trial.one(stub, models=agent(program, stub.url))
    assert (run.ending, "limits.turns" in run.error) == (Ending.ERROR, advised)


@pytest.mark.parametrize(
    ("name", "request_has", "worst"),
    [("local", {}, 100), ("gpt-4o-2024-08-06", {}, 16_384), ("local", {"max_tokens": 50}, 50)],
)
async def test_only_a_limit_that_holds_lowers_the_worst_case(
    trial, serve, agent, name, request_has, worst
):
    stub = serve(chat=lambda _: {"content": ANSWER})
    models = agent(partial(chat, **request_has), stub.url, f"openai/{name}", max_output_tokens=100)
    await trial.one(stub, models=models)
    reserved = (trial.out / "spend.jsonl").read_text().splitlines()[0]
    assert json.loads(reserved)["usage"]["output"] == worst


@pytest.mark.parametrize(("turns", "ending"), [(9, Ending.STOPPED), (2, Ending.ANSWERED)])
async def test_ctrl_c_waits_for_the_reply_and_keeps_it(trial, serve, agent, capsys, turns, ending):
    stub = serve()
    models = agent(chat, stub.url, f"openai/t{turns}-c1-l300")
    collecting = asyncio.create_task(trial.one(stub, models=models))
    while len(stub.requests) < 2:
        await asyncio.sleep(0.01)
    collecting.cancel()
    with suppress(asyncio.CancelledError):
        await collecting
    (run,), budget = trial.runs, Budget(1, trial.out)
    assert (run.ending, len(run.conversation.turns)) == (ending, len(stub.requests))
    assert "broken" not in capsys.readouterr().err
    assert (budget.spent, budget.unconfirmed) == (pytest.approx(run.cost()), 0)


async def test_many_runs_at_once_keep_apart(trial, serve, agent):
    stub = serve()
    await trial(stub, models=agent(chat, stub.url, "openai/t3-c2-l0"), runs=6, budget_usd=1000)
    assert trial.table.correctness.tolist() == [100] * 12
    pages = [[json.loads(call.arguments)["page"] for call in run.calls] for run in trial.runs]
    assert pages == [[0, 1, 2, 3]] * 12


@pytest.mark.parametrize(
    ("spec", "said"),
    [({"cache": False}, "`cache` cannot hold"), ({"model": "groq/local"}, "metered at groq")],
)
async def test_what_cannot_hold_is_refused_before_any_run(trial, serve, agent, spec, said):
    stub = serve()
    with pytest.raises(GbenchError, match=said):
        await trial(stub, models=agent(chat, stub.url, **spec))


async def test_a_program_of_its_own_on_a_dask_worker(trial, serve):
    script = f"""
import asyncio, os, sys, types
sys.path.append({str(Path(__file__).parents[2])!r})
from tests.meter.programs import chat

told = os.environ.get
wiring = types.SimpleNamespace(
    prompt=told("GBENCH_PROMPT"), model=told("GBENCH_MODEL"), mcp_url=told("GBENCH_MCP_URL"),
    base_url=told("OPENAI_BASE_URL").removesuffix("/v1"), key=told("OPENAI_API_KEY"),
)
print(asyncio.run(chat(wiring)))
"""
    (trial.folder / "mine.py").write_text(script)
    stub, program = serve(), {"command": sys.executable, "args": ["mine.py"]}
    run = await trial.one(stub, models=[model(stub.url, agent=program)], workers=1)
    assert (run.error, run.answer, run.calls[0].result) == (None, ANSWER, PAGE)
    assert Budget(1, trial.out).spent == pytest.approx(run.cost())
