"""Each provider's SDK through both meters gives the run file that the loop would."""

import gzip
import json
from functools import partial

import pytest
from aiohttp import web
from mcp import Client

from gbench.records import Ending
from tests.meter import programs
from tests.meter.conftest import REAL_KEY
from tests.models import dialects
from tests.stub.server import PAGE

pytestmark = pytest.mark.anyio

INSTRUCTIONS = "Tons are metric.\nNever guess the name of a mill."


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    ("model", "program"),
    [
        ("openai/local", programs.chat_with_usage),
        ("xai/local", programs.chat_with_usage),
        ("together_ai/local", partial(programs.chat, show=programs.marked)),
        ("openai/local", programs.responses),
        ("anthropic/local", programs.anthropic),
        ("gemini/local", programs.gemini),
    ],
)
async def test_a_run_is_recorded(trial, serve, provider, agent, model, program, stream):
    url = f"{provider.url}/{model.split('/')[0]}"
    models = agent(partial(program, stream=stream), url, model)
    run = await trial.one(serve(instructions=INSTRUCTIONS), models=models)
    assert (run.error, run.ending, run.answer) == (None, Ending.ANSWERED, dialects.ANSWER)
    first, last = run.conversation.turns
    for usage in first.usage, last.usage:
        assert (usage.input, usage.cached_input, usage.output) == (1000, 900, 50)
        assert not usage.estimated
    (call,) = run.calls
    assert (call.name, json.loads(call.arguments)) == ("read_page", {"page": 12})
    assert (call.result, call.executed, call.cut_by_client) == (f"<{PAGE}>", True, False)
    assert (last.text, last.thread) == (dialects.ANSWER, 0)
    assert [tool.name for tool in run.conversation.tools] == ["read_page"]
    assert [tool.name for tool in run.client.tools] == ["take_notes"]
    assert (run.client.prompt, run.client.instructions) == (programs.OWN_PROMPT, "passed")
    assert run.instructions == INSTRUCTIONS
    sent = str(dict(provider.last.headers)) + provider.last.query_string
    assert REAL_KEY in sent
    assert "gbench-" not in sent
    assert REAL_KEY not in trial.stored_text


async def test_a_stream_without_usage_is_estimated(trial, serve, provider, agent):
    models = agent(partial(programs.chat, stream=True), f"{provider.url}/openai")
    first, last = (await trial.one(serve(), models=models)).conversation.turns
    assert "stream_options" not in provider.requests[0]
    assert (first.usage.estimated, last.usage.estimated) == (True, True)
    assert 0 < first.usage.input < last.usage.input - len(PAGE) / 5
    assert last.usage.output > 0


async def test_bytes_pass_unchanged_and_may_be_compressed(trial, serve, provider, agent):
    body = {"model": "local", "messages": [{"role": "user", "content": "Ölmühle \ud83d"}]}
    body["tools"] = [{"type": "function", "function": programs.NOTES}]
    reply = json.dumps(dialects.chat(body, False, "openai"), indent=3).encode()
    headers = {"content-encoding": "gzip", "x-request-id": "r7"}
    provider.refuse = lambda _: web.Response(body=gzip.compress(reply), headers=headers)
    got = []

    async def program(wiring):
        packed = gzip.compress(json.dumps(body).encode())
        given = {"x-api-key": wiring.key, "content-encoding": "gzip", "x-own": "kept"}
        path = "/v1/chat/completions?trace=1"
        got.append(await programs.post(wiring, path, content=packed, headers=given))
        return ""

    run = await trial.one(serve(), models=agent(program, provider.url))
    assert (got[0].content, got[0].headers["x-request-id"]) == (reply, "r7")
    assert (provider.requests, provider.last.headers["x-own"]) == ([body], "kept")
    assert provider.last.path_qs == "/v1/chat/completions?trace=1"
    assert run.conversation.turns[0].usage.total == 1050


async def test_responses_that_are_stored_and_scripts_that_call_tools(trial, serve, provider, agent):
    """As Codex does it: its tools are among the input, and one of them runs a script."""
    script = {"type": "custom_tool_call", "id": "c", "call_id": "call_1", "name": "exec"}
    search = {"type": "tool_search_call", "id": "s", "call_id": "s1", "arguments": {"query": "a"}}
    outputs = [[search], [script | {"input": "read_page(1); read_page(2)"}], []]
    usage = {"input_tokens": 70_000, "output_tokens": 5, "total_tokens": 70_005}
    head = {"id": "r", "object": "response", "created_at": 1, "model": "local", "usage": usage}
    provider.refuse = lambda _: web.json_response(
        head | {"status": "completed", "output": outputs.pop(0)}
    )
    own = [{"type": "custom", "name": "exec"}, {"type": "tool_search", "execution": "client"}]
    tools = {"type": "additional_tools", "role": "developer", "tools": own}

    async def program(wiring):
        async def ask(item, **more):
            body = {"model": "local", "input": [tools, item], "max_output_tokens": 9} | more
            await programs.post(wiring, "/v1/responses", body)

        await ask({"role": "user", "content": "Mills? " * 30_000})
        found = {"type": "tool_search_output", "call_id": "s1", "tools": ["read_page"]}
        await ask(found, previous_response_id="r")
        async with Client(wiring.mcp_url) as mcp:
            for page in 1, 2:
                await mcp.call_tool("read_page", {"page": page})
        printed = {"type": "custom_tool_call_output", "call_id": "call_1", "output": "400 rows"}
        await ask(printed, previous_response_id="r")
        return "400"

    run = await trial.one(serve(), models=agent(program, provider.url))
    turns = run.conversation.turns
    assert [(turn.thread, turn.usage.total) for turn in turns] == [(0, 70_005)] * 3
    assert (turns[0].calls[0].own, turns[0].calls[0].result) == (True, '["read_page"]')
    assert [(call.name, call.result) for call in run.calls] == [("exec", "400 rows")]
    assert [(c.name, c.full_chars) for c in run.server_calls] == [("read_page", len(PAGE))] * 2
    lines = map(json.loads, (trial.out / "spend.jsonl").read_text().splitlines())
    worst = [line["usage"]["uncached_input"] for line in lines if line.get("worst_case")]
    assert min(worst) > 70_005  # though the later requests are short


async def test_claudes_cache_of_an_hour_costs_more(trial, serve, provider, agent):
    def for_an_hour(reply):
        reply["usage"]["cache_creation"] = {"ephemeral_1h_input_tokens": 30}
        return reply

    provider.edit, price = (
        for_an_hour,
        {"input": 4, "cache_write": 5, "cached_input": 1, "output": 20},
    )
    program = partial(programs.anthropic, stream=False)
    run = await trial.one(
        serve(), models=agent(program, provider.url, "anthropic/local", price=price)
    )
    assert run.cost() == pytest.approx(2 * (60 * 4 + 10 * 5 + 30 * 8 + 900 + 50 * 20) / 1e6)


async def test_geminis_stream_as_one_array(trial, serve, provider, agent):
    provider.refuse = lambda body: web.json_response(dialects.gemini(body, False, stream=True))
    body = {"contents": [{"parts": [{"text": "Mills?"}]}]}
    body["tools"] = [{"functionDeclarations": [programs.NOTES]}]

    async def program(wiring):
        return (
            await programs.post(wiring, "/v1beta/models/local:streamGenerateContent", body)
        ).text

    run = await trial.one(serve(), models=agent(program, provider.url, "gemini/local"))
    (turn,) = run.conversation.turns
    assert (turn.usage.total, turn.calls[0].name) == (1050, "take_notes")
