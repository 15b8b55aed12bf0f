"""A server's design is not the model's failure: changing tools, paging, links and refusals."""

import fastmcp
import pytest
from aiohttp import web
from mcp.server.subscriptions import ListenHandler

from gbench.errors import BrokenRunError
from gbench.gateway.protocols import Http
from gbench.gateway.session import connect
from gbench.records import Ending
from gbench.results.breakdown import split_tokens
from tests.stub.mill_server import mill, reach
from tests.stub.server import ANSWER, READ_PAGE, calls, text, turn_of

pytestmark = [pytest.mark.anyio, pytest.mark.filterwarnings("ignore:The roots capability")]
HTTP = ["http", "json http", "older http", "sse"]


def playing(*steps):
    """A model that makes one call a turn, and then answers."""
    return lambda r: calls(steps[turn_of(r)]) if turn_of(r) < len(steps) else {"content": ANSWER}


def offered(request):
    return [tool["function"]["name"] for tool in request["tools"]]


@pytest.fixture
def play(serve, trial):
    async def play(way, *steps, server=None, limits=None, **keys):
        stub = serve(chat=playing(*steps))
        async with reach(server or mill(), way) as condition:
            run = await trial.one(stub, conditions={"a": condition | keys}, limits=limits or {})
        return run, stub.requests

    return play


@pytest.mark.parametrize("way", [*HTTP, "stdio", "older stdio"])
async def test_changed_tools_reach_the_model_on_its_next_turn(play, way):
    steps = ("get_tools", {}), ("get_flour", {}), ("get_tools", {}), ("delete_flour", {})
    run, requests = await play(way, *steps, hide_tools=["*secret"])
    before, after, *later = map(offered, requests)
    assert set(before) ^ set(after) == {"get_tools", "get_flour", "delete_flour"}
    assert later == [after] * 3
    assert [call.is_error for call in run.calls] == [False, False, True, True]  # gone; guarded
    assert run.calls[1].result == "12 sacks"
    assert [[t.name for t in tools] for tools in run.conversation.tool_lists] == [before, after]


async def test_find_and_run_take_up_new_tools(play):
    steps = [("run", {"tool": "get_tools"}), ("find", {"query": "get_flour"})]
    run, _ = await play("http", *steps, ("run", {"tool": "get_flour"}), find_run=True)
    assert run.calls[1].result.startswith("get_flour")
    assert run.calls[2].result == "12 sacks"


async def test_tools_are_listed_after_each_call_if_the_server_will_not_announce(play, monkeypatch):
    monkeypatch.setitem(ListenHandler.__init__.__kwdefaults__, "max_subscriptions", 0)
    run, _ = await play("http", ("get_tools", {}), ("get_flour", {}))
    assert run.calls[1].result == "12 sacks"


@pytest.mark.parametrize("way", HTTP)
async def test_tools_that_never_change_are_listed_once_a_session(play, way):
    server = mill()
    await play(way, *[("get_links", {"uris": []})] * 3, server=server)
    assert server.listed == 3  # the preflight's two sessions, and the run's


async def test_added_definitions_are_not_counted_as_tool_results(serve, trial):
    def call(*_):
        stub.pages[0].append(READ_PAGE | {"name": "long", "description": "word " * 4_000})
        news = '{"jsonrpc":"2.0","method":"notifications/tools/list_changed"}'
        reply = '{"jsonrpc":"2.0","id":0,"result":{"content":[]}}'
        events = f"data: {news}\n\ndata: {reply}\n\n"
        return web.Response(text=events, content_type="text/event-stream")

    stub = serve(call=call)
    parts = split_tokens(await trial.one(stub)).parts
    assert parts["tool_definitions"] > 5_000 > 100 * parts["tool_results"]


def page(names, cursor=None):
    tools = [READ_PAGE | {"name": name} for name in names]
    return {"tools": tools} | ({} if cursor is None else {"nextCursor": cursor})


INVALID = {"error": {"code": -32602, "message": "Invalid cursor"}}


@pytest.mark.parametrize(
    ("pages", "requests"),
    [
        (lambda c: page("a", "") if c is None else page("b"), 2),
        (lambda c: page("ab", ""), 2),
        (lambda c: page("ab", "") if c is None else INVALID, 2),
        (lambda c: page("ab", "more"), 2),
        (lambda c: page("b", "1") if c == "2" else page("a", "2"), 3),
        (lambda c: page("ab", f"{c}+"), 6),
        (lambda c: page("" if c else "ab", f"{c}+"), 101),
        (lambda c: page("b") if c == "+" * 30 else page("" if c else "a", f"{c or ''}+"), 31),
        (lambda c: page("aab"), 1),
    ],
)
async def test_paging_ends_with_each_tool_once(serve, trial, pages, requests):
    stub = serve()
    stub.list_tools = pages
    await trial.one(stub)
    assert (offered(stub.requests[0]), stub.counts["tools/list"]) == (["a", "b"], 3 * requests)


async def test_linked_data_is_read_from_the_server(play):
    uris = ["mill://rye", "mill://rye", "mill://encoded", "other://spelt"]
    run, _ = await play("http", ("get_links", {"uris": uris}))
    result = run.calls[0].result
    assert (result.count("sack\nrye"), result.count("sack\nencoded")) == (1, 1)
    assert "[other://spelt could not be read" in result
    assert not run.calls[0].is_error


async def test_links_past_the_result_limit_are_not_read(play):
    uris = [f"mill://{name * 100}" for name in "ab"]
    run, _ = await play("http", ("get_links", {"uris": uris}), limits={"result_chars": 300})
    assert 300 < run.calls[0].full_chars < 400


async def test_an_errors_data_is_shown(serve, trial):
    error = {"code": -32602, "message": "Invalid params", "data": {"page": "must be under 9"}}
    run = await trial.one(serve(call=lambda *_: {"error": error}))
    assert run.calls[0].result == 'Invalid params\n{"page":"must be under 9"}'


async def test_a_result_may_lack_content(serve, trial):
    run = await trial.one(serve(call=lambda *_: {"structuredContent": {"sacks": 12}}))
    assert run.calls[0].result == '{"sacks":12}'


@pytest.mark.parametrize("way", ["http", "older http", "sse", "older stdio"])
async def test_a_tool_that_needs_a_person_has_no_score(play, way):
    run, _ = await play(way, ("get_folders", {}), ("get_consent", {}))
    assert run.calls[0].result == "the default folder"  # it asked, and did without
    assert run.ending is Ending.ERROR
    assert "get_consent needs a client with elicitation" in run.error


async def test_fastmcps_refusal_to_elicit_breaks_the_run():
    server = fastmcp.FastMCP("mill")

    @server.tool
    async def get_consent(ctx: fastmcp.Context) -> str:
        return (await ctx.elicit("May I?", response_type=bool)).action

    async with connect(server._mcp_server) as session:
        with pytest.raises(BrokenRunError, match="needs a client with elicitation"):
            await session.call("get_consent", {})


def refused(status, code=-32000, data=None, **headers):
    error = {"code": code, "message": "Refused", "data": data}
    body = {"jsonrpc": "2.0", "id": None, "error": error}
    return web.json_response(body, status=status, headers=headers)


SCOPE = {"WWW-Authenticate": 'Bearer error="insufficient_scope", scope="mills:read"'}


@pytest.mark.parametrize(
    ("reply", "need"),
    [
        (lambda: refused(403, **SCOPE), "the scope mills:read"),
        (lambda: refused(403, data={"error": "insufficient_scope"}), "a wider scope"),
        (lambda: text("Log in", isError=True, _meta={"mcp/www_authenticate": []}), "a sign-in"),
        (lambda: refused(200, -32042, {"elicitations": []}), "a step in a browser"),
        (lambda: refused(400, -32021, {"requiredCapabilities": {"roots": {}}}), "with roots"),
        (lambda: text("Client does not support sampling", isError=True), "with sampling"),
        (lambda: refused(403), None),
        (lambda: text("Sampling not supported on views", isError=True), None),
        (lambda: text("errors_today\ninsufficient_scope"), None),
    ],
)
async def test_a_refusal_that_no_model_could_mend_says_what_is_needed(serve, trial, reply, need):
    run = await trial.one(serve(call=lambda *_: reply()))
    assert need in run.error if need else run.ending is Ending.ANSWERED
    assert trial.table.correctness.isna().all() == bool(need)


@pytest.mark.parametrize(
    ("error", "answer", "scored"),
    [
        ("Error executing tool: 401 Unauthorized: please sign in", "I cannot", False),
        ('{"ok": false, "error": "missing_scope"}', "I cannot", False),
        ("Error: Unauthorized", "I cannot", False),
        ("401 Unauthorized", ANSWER, False),
        ("permission denied for table mills", "I cannot", True),
        ("no mill 401; no such column: unauthorized", "I cannot", True),
        ('invalid input for type integer: "401 Unauthorized"', "I cannot", True),
        ("syntax error near token expired", "I cannot", True),  # the model's own words
    ],
)
async def test_a_failure_for_want_of_a_sign_in_has_no_score(serve, trial, error, answer, scored):
    def chat(request):
        asked = calls(("read_page", {"like": "token expired"}))
        return {"content": answer} if turn_of(request) else asked

    run = await trial.one(serve(chat=chat, call=lambda *_: text(error, isError=True)))
    assert run.ending is Ending.ANSWERED if scored else "needs a sign-in" in run.error
    assert trial.table.correctness.notna().all() == scored


async def test_loose_schemas_and_a_numeric_cursor_are_taken(serve, trial):
    stub = serve()
    loose = [{"name": "b", "inputSchema": {}, "outputSchema": {}}, {"name": "c"}]
    stub.list_tools = lambda cursor: {"tools": loose} if cursor else page("a", 1)
    await trial.one(stub)
    assert offered(stub.requests[0]) == ["a", "b", "c"]


async def test_a_tool_that_cannot_be_read_is_named(serve):
    stub = serve(pages=[[READ_PAGE, {"name": "odd", "inputSchema": "none"}]])
    async with connect(Http(f"{stub.url}/mcp")) as session:
        with pytest.raises(BrokenRunError, match=r"inputSchema: .*, in the tool 'odd'"):
            await session.list_tools()
