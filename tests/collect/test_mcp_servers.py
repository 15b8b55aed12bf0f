"""What a run does with everything that an MCP server can send, or fail to send."""

import asyncio
import sys
from pathlib import Path

import pytest
from aiohttp import web

from gbench.errors import GbenchError
from gbench.gateway import http as transport
from gbench.records import Ending
from gbench.study.params import load_study
from tests.stub.server import ANSWER, READ_PAGE, Stub, calls, text, turn_of

pytestmark = pytest.mark.anyio
STDIO = {
    "command": sys.executable,
    "args": [str(Path(__file__).parents[1] / "stub/stdio_server.py")],
}


def first(reply):
    return lambda request: {"content": ANSWER} if turn_of(request) else reply


async def test_every_page_of_the_tool_list_reaches_the_model(serve, trial):
    stub = serve(pages=[[READ_PAGE | {"name": f"tool_{n}"}] for n in range(3)])
    await trial.one(stub)
    shown = [tool["function"]["name"] for tool in stub.requests[0]["tools"]]
    assert shown == ["tool_0", "tool_1", "tool_2"]


@pytest.mark.parametrize(
    "result",
    [text("no such page", isError=True), {"error": {"code": -32602, "message": "no such page"}}],
)
async def test_the_model_sees_a_tools_error_and_goes_on(serve, trial, result):
    stub = serve(call=lambda *_: result)
    run = await trial.one(stub)
    assert stub.requests[1]["messages"][-1]["content"] == "no such page"
    assert (run.ending, run.calls[0].is_error) == (Ending.ANSWERED, True)


BLOB = "QUJD" * 50


@pytest.mark.parametrize(
    ("result", "shown"),
    [
        (text('{"rows": 3}', structuredContent={"rows": 3}), '{"rows": 3}'),
        ({"content": [], "structuredContent": {"rows": 3}}, '{"rows":3}'),
        (
            {"content": [{"type": "image", "data": BLOB, "mimeType": "image/png"}]},
            "[image, image/png: not shown]",
        ),
        (
            {"content": [{"type": "resource", "resource": {"uri": "x://a", "blob": BLOB}}]},
            "[binary resource, of unknown type: not shown]",
        ),
        ({"content": [{"type": "resource", "resource": {"uri": "x://a", "text": "hi"}}]}, "hi"),
    ],
)
async def test_a_result_is_sent_once_and_never_as_base64(serve, trial, result, shown):
    run = await trial.one(serve(call=lambda *_: result))
    assert run.calls[0].result == shown


async def test_results_and_descriptions_are_cut_at_the_limits(serve, trial, capsys):
    tools = [READ_PAGE | {"description": "d" * 2000}, READ_PAGE | {"name": "kb-search-context"}]
    stub = serve(
        pages=[tools],
        call=lambda *_: text("x" * 20_000),
        chat=first(calls(("read_page", {}), ("kb-search-context", {}))),
    )
    run = await trial.one(stub, limits=load_study().limits.model_dump())
    assert trial.table[["results_cut", "descriptions_cut"]].to_numpy().tolist() == [[1, 1]]
    said = capsys.readouterr().err
    assert "a: limits.description_chars cuts 1 tool description" in said
    assert "a: limits.result_chars cut 1 tool result" in said
    assert run.calls[0].result.startswith("x" * 8000 + "\n[result cut: showing 8000 of 20000 ")
    assert run.calls[1].result == "x" * 20_000
    assert run.conversation.tools[0].description == "d" * 1024


async def test_by_default_only_a_very_long_result_is_cut(serve, trial):
    stub = serve(
        pages=[[READ_PAGE | {"description": "d" * 50_000}]],
        call=lambda _, arguments: text("x" * (100_000 + arguments["page"])),
    )
    run = await trial.one(stub, "t2-c2-l0")
    assert ["[result cut" in call.result for call in run.calls] == [False, True]
    assert stub.requests[0]["tools"][0]["function"]["description"] == "d" * 50_000
    assert trial.table[["results_cut", "descriptions_cut"]].to_numpy().tolist() == [[1, 0]]


def rpc_error(status, message):
    error = {"code": -32000, "message": message}
    return web.json_response({"jsonrpc": "2.0", "id": None, "error": error}, status=status)


def with_sessions(stub, on_delete=lambda: asyncio.sleep(0, web.Response(status=204))):
    @web.middleware
    async def sessions(request, handler):
        if request.method == "DELETE":
            return await on_delete()
        response = await handler(request)
        response.headers["Mcp-Session-Id"] = "one"
        return response

    stub.app.middlewares.append(sessions)
    return stub


@pytest.mark.parametrize(
    ("message", "ending"),
    [
        ("Bad Request: No valid session ID provided", Ending.ERROR),
        ("Invalid or expired session", Ending.ERROR),
        ("Invalid SESSION_COUNT: no such column in sessions", Ending.ANSWERED),
    ],
)
async def test_a_lost_session_is_told_from_an_error_about_sessions(trial, message, ending):
    with with_sessions(Stub(call=lambda *_: rpc_error(400, message))) as stub:
        assert (await trial.one(stub)).ending is ending


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize("compressed", [False, True])
async def test_a_servers_error_reaches_the_model_whatever_its_words(trial, streamed, compressed):
    error = {"code": -32700, "message": "Failed to parse JSON response of the mill's own API"}

    @web.middleware
    async def encode(request, handler):
        response = await handler(request)
        if streamed and response.text:
            event = f"data: {response.text}\n\n"
            response = web.Response(text=event, content_type="text/event-stream")
        if compressed:
            response.enable_compression(web.ContentCoding.gzip)
        return response

    gateway = Stub(call=lambda *_: {"error": error})
    gateway.app.middlewares.append(encode)
    with Stub() as provider, gateway:
        await trial(provider, conditions={"a": {"url": f"{gateway.url}/mcp"}})
    (run,) = trial.runs
    assert (run.ending, run.calls[0].result) == (Ending.ANSWERED, error["message"])


async def test_a_server_that_never_ends_a_session_holds_nothing_up(trial, monkeypatch):
    monkeypatch.setattr(transport, "CLOSE_SECONDS", 0.01)
    with with_sessions(Stub(), on_delete=lambda: asyncio.sleep(600)) as stub:
        run = await asyncio.wait_for(trial.one(stub), 30)
    assert run.ending is Ending.ANSWERED


def drop_connection():
    class Dropped(web.StreamResponse):
        async def prepare(self, request):
            request.transport.abort()
            raise ConnectionResetError

    return Dropped()


@pytest.mark.parametrize(
    "fault",
    [
        drop_connection,
        lambda: web.Response(status=404, text="session not found"),
        lambda: web.Response(status=502, text="<html>Bad gateway</html>"),
        lambda: web.Response(status=401),
        lambda: web.Response(text="<html>Sign in</html>", content_type="text/html"),
        lambda: web.Response(status=302, headers={"Location": "/sign-in"}),
        lambda: web.Response(status=202),
        lambda: web.Response(text='{"jsonrpc": "2.0", "res', content_type="application/json"),
        lambda: web.Response(text='data: {"jsonrpc": \n\n', content_type="text/event-stream"),
        lambda: rpc_error(503, "No healthy upstream"),
    ],
)
async def test_a_lost_call_is_not_sent_again_and_the_run_is_repeated_on_resume(serve, trial, fault):
    stub = serve(call=lambda *_: fault())
    broken = await trial.one(stub)
    assert "read_page failed" in broken.error
    assert stub.counts["tools/call"] == 1
    assert trial.table.correctness.isna().all()

    stub.call = lambda *_: text("fine")
    assert (await trial.one(stub)).error is None
    assert len(list((trial.out / "broken").iterdir())) == 1


async def test_a_gateways_rate_limit_is_waited_out_and_not_counted_as_tool_time(serve, trial):
    replies = iter([web.Response(status=429, headers={"Retry-After": "1"}), text("fine")])
    run = await trial.one(serve(call=lambda *_: next(replies)))
    (call,) = run.calls
    assert (call.result, call.retries) == ("fine", 1)
    assert run.wall_s - call.seconds >= 1


async def test_a_tool_past_its_deadline_is_a_scored_timeout(serve, trial):
    stub = serve(call=lambda *_: asyncio.sleep(30))
    run = await trial.one(stub, "t2-c2-l0", limits={"tool_seconds": 0.05})
    assert run.ending is Ending.TOOL_TIMEOUT
    assert trial.table.outcome.tolist() == ["timeout"]


async def test_the_turn_cap_is_a_scored_timeout(serve, trial):
    run = await trial.one(serve(), "t9-c1-l0", condition={"turns": 3})
    assert (len(run.conversation.turns), run.limits.turns) == (3, 3)
    assert trial.table[["outcome", "hit_turn_cap"]].to_numpy().tolist() == [["timeout", True]]


async def test_dropped_instructions_are_caught_before_any_spending(serve, trial):
    stub = serve(instructions="Welcome")
    with pytest.raises(GbenchError, match="condition a: its instructions lack 'Mill rules'"):
        await trial.one(stub, condition={"require_instructions": "Mill rules"})
    assert not stub.requests


async def test_instructions_are_checked_again_at_each_run(serve, trial):
    def chat(request):
        stub.instructions = ""
        return {"content": ANSWER}

    stub = serve(instructions="Mill rules", chat=chat)
    conditions = {"a": {"url": f"{stub.url}/mcp", "require_instructions": ["Mill rules"]}}
    await trial(stub, conditions=conditions, runs=2, concurrency=1)
    assert trial.table.error.isna().tolist() == [True, False]
    assert stub.requests[0]["messages"][0]["content"].endswith("\n\nMill rules")


async def test_a_condition_can_supply_the_context(serve, trial):
    (trial.folder / "rules.md").write_text("Mill rules")
    stub = serve()
    await trial.one(stub, condition={"context": "rules.md", "require_instructions": "Mill rules"})
    assert stub.requests[0]["messages"][0]["content"].endswith("Mill rules")


async def test_a_hidden_tool_is_neither_shown_nor_run(serve, trial):
    stub = serve(
        pages=[[READ_PAGE, READ_PAGE | {"name": "admin_drop"}]],
        chat=first(calls(("admin_drop", {}))),
    )
    run = await trial.one(stub, condition={"hide_tools": ["admin_*"]})
    assert [tool.name for tool in run.conversation.tools] == ["read_page"]
    assert stub.counts["tools/call"] == 0


async def test_a_stdio_server_gets_its_environment_and_its_death_breaks_the_run(serve, trial):
    stub = serve(
        chat=lambda r: calls(("crash", {})) if turn_of(r) else calls(("read_page", {"page": 7}))
    )
    await trial(stub, conditions={"a": STDIO | {"env": {"GREETING": "hello"}}})
    (run,) = trial.runs
    assert run.conversation.system.endswith("Greeting: hello")
    assert run.calls[0].result.count("7") == 1
    assert "the call to crash failed" in run.error


@pytest.mark.parametrize(
    ("condition", "cause"),
    [
        ({"command": "no-such-server"}, "No such file"),
        ({"command": sys.executable, "args": ["-c", "exit('bad config')"]}, "bad config"),
        ({"url": "example/mcp"}, "must start with http"),
        (STDIO | {"context": "rules.md"}, "condition a: .*rules.md"),
    ],
)
async def test_an_endpoint_that_cannot_start_names_the_cause(serve, trial, condition, cause):
    with pytest.raises(GbenchError, match=f"(?s){cause}"):
        await trial(serve(), conditions={"a": condition})
