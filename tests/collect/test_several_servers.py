"""Several real servers, on stdio and HTTP, as one condition."""

import asyncio
import json
import os
import sqlite3
import sys
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest
from aiohttp import web

from gbench.errors import GbenchError
from gbench.gateway import pacing
from gbench.gateway.protocols import Http, Servers, Stdio
from gbench.gateway.session import connect, flatten
from gbench.records import Ending, Limits
from gbench.results.breakdown import split_tokens
from tests.stub import mill_server, stdio_server
from tests.stub.server import ANSWER, READ_PAGE, Stub, calls, text, turn_of

pytestmark = pytest.mark.anyio
KEY = "Hn4vB8xQ2mLc7Zt1Rk9Wd3Fs6Jp0Gy5E"
MILLS = {"command": sys.executable, "args": [stdio_server.__file__]}
DIRECT = {"a": {"servers": ".mcp.json"}}


def config(**servers):
    Path(".mcp.json").write_text(json.dumps({"mcpServers": servers}))


def calling(*wanted):
    return lambda request: {"content": ANSWER} if turn_of(request) else calls(*wanted)


def tool(name, **more):
    return READ_PAGE | {"name": name} | more


async def test_servers_make_one_session_under_all_the_layers(serve, trial):
    marked = tool("tidy", annotations={"readOnlyHint": False})
    wanted = ["mills__read_page", "our_shop__read_page", "tidy", "save_note"]
    stub = serve(
        chat=calling(*[(name, {"page": 7}) for name in wanted]),
        call=lambda name, _: text(f"{name} with {KEY}: true" + "." * 99),
        pages=[[READ_PAGE, marked, tool("save_note"), tool("off"), tool("crash")]],
        instructions="Prices are in cents.",
    )
    shop = {"url": f"{stub.url}/mcp", "headers": {"X-Api-Key": KEY}, "disabledTools": ["off"]}
    config(mills=MILLS | {"env": {"GREETING": "hello"}}, **{"our shop": shop})
    layers = {"hide_tools": ["crash"], "allow_writes": ["save_*"]}
    limits = {"result_chars_by_tool": {"read_page": 40}}
    await trial(stub, conditions={"a": DIRECT["a"] | layers}, limits=limits)
    (run,) = trial.runs
    assert [tool.name for tool in run.conversation.tools] == wanted
    told = "## mills\nGreeting: hello\n\n## our shop\nPrices are in cents."
    assert run.conversation.system.endswith(told)
    own, shops, refused, allowed = run.calls
    assert json.loads(own.result) == {"page": 7}
    assert shops.result.startswith("read_page with [redacted]: true.........\n[result cut")
    assert refused.refused and allowed.executed
    assert list(split_tokens(run).by_tool) == wanted
    assert stub.headers["/mcp"]["X-Api-Key"] == KEY
    assert KEY not in trial.stored_text + str(stub.requests)


async def test_one_server_in_a_file_costs_what_it_costs_by_itself(serve, trial):
    stub = serve(instructions="Prices are in cents.")
    config(shop={"type": "http", "url": f"{stub.url}/mcp"})
    await trial(stub, conditions=DIRECT | {"b": {"url": f"{stub.url}/mcp"}})
    first, second = (request for request in stub.requests if not turn_of(request))
    assert first == second


async def test_a_servers_name_does_not_get_a_write_past_the_guard(serve, trial):
    wanted = ("search__query", {"query": "DELETE FROM mills"}), ("sql__tidy", {})
    tools = [tool("query"), tool("tidy", annotations={"readOnlyHint": False})]
    stub = serve(chat=calling(*wanted), pages=[tools])
    config(**{name: {"url": f"{stub.url}/mcp"} for name in ("search", "sql")})
    await trial(stub, conditions=DIRECT)
    assert [call.refused for call in trial.runs[0].calls] == [True, True]


async def test_a_server_that_lacks_its_key_says_so(trial):
    @web.middleware
    async def refuse(request, handler):
        return web.Response(status=401 if request.path == "/mcp" else 404)

    (stub := Stub()).app.middlewares.append(refuse)
    with stub, pytest.raises(GbenchError, match=r"server shop in .*give its key in `headers`"):
        config(shop={"url": f"{stub.url}/mcp"})
        await trial(stub, conditions=DIRECT)


NOTES = """
import os, sqlite3, sys
from mcp.server import MCPServer

server = MCPServer("notes")

@server.tool()
def execute(sql: str) -> str:
    with sqlite3.connect(os.environ.get("DB") or sys.argv[1]) as database:
        return str(database.execute(sql).fetchall())

server.run()
"""


async def test_all_of_a_files_servers_share_the_runs_copy_of_the_database(serve, trial):
    add = "INSERT INTO notes VALUES ('new')"
    with closing(sqlite3.connect("notes.db")) as database:
        database.execute("CREATE TABLE notes (body text)")
    before = Path("notes.db").read_bytes()
    Path("add.json").write_text(json.dumps([{"question": "Add the note.", "sql": add}]))
    server = {"command": sys.executable, "args": ["-c", NOTES]}
    by_argument = server | {"args": ["-c", NOTES, "{database}"]}
    config(a=by_argument, b=server | {"env": {"DB": "{database}"}})
    wanted = ("a__execute", {"sql": add}), ("b__execute", {"sql": "SELECT * FROM notes"})
    study = {"tasks": ["add.json"], "database": "notes.db", "conditions": DIRECT}
    stub = serve(chat=calling(*wanted))
    await trial(stub, **study)
    await trial(stub, runs=2, **study)  # another copy is no change of the endpoint
    assert [run.calls[1].result for run in trial.runs] == ["[('new',)]"] * 2
    assert list(trial.table.outcome) == ["clean"] * 2
    assert Path("notes.db").read_bytes() == before


async def test_find_and_run_reach_a_renamed_tool(serve, trial):
    stub = serve(chat=calling(("run", {"tool": "b__read_page", "args": {}})))
    other = serve(call=lambda *_: text("from b"))
    servers = {"a": {"url": f"{stub.url}/mcp"}, "b": {"url": f"{other.url}/mcp"}}
    await trial(stub, conditions={"a": {"servers": servers, "find_run": True}})
    assert trial.runs[0].calls[0].result == "from b"


async def test_a_tool_that_appears_later_takes_no_name_from_another(serve):
    stub = serve(pages=[[tool("get_flour")]], call=lambda *_: text("no flour"))
    async with mill_server.reach(mill_server.mill(), "http") as mill:
        targets = {"mill": Http(mill["url"]), "shop": Http(f"{stub.url}/mcp")}
        async with connect(Servers("f", targets), Limits()) as session:
            await session.call("get_tools", {})
            names = [tool.name for tool in await session.list_tools()]
            assert "get_tools" not in names
            assert flatten(await session.call("mill__get_flour", {})) == "12 sacks"
            assert flatten(await session.call("get_flour", {})) == "no flour"


async def test_a_server_without_tools_is_no_fault(serve):
    stub = serve()
    hello = {"protocolVersion": "2025-11-25", "capabilities": {"prompts": {}}}
    script = f"""
import json, sys
for asked in map(json.loads, sys.stdin):
    reply = {{"error": {{"code": -32601, "message": "unknown"}}}}
    if asked["method"] == "initialize":
        reply = {{"result": {hello | {"serverInfo": {"name": "a", "version": "1"}}}}}
    if "id" in asked:
        print(json.dumps({{"jsonrpc": "2.0", "id": asked["id"]}} | reply), flush=True)
"""
    targets = {"a": Stdio(sys.executable, ["-c", script]), "b": Http(f"{stub.url}/mcp")}
    async with connect(Servers("f", targets)) as session:
        assert [tool.name for tool in await session.list_tools()] == ["read_page"]


@pytest.mark.parametrize(
    ("broken", "cause"),
    [
        ({"command": "no-such-server"}, "No such file or directory: 'no-such-server'"),
        (
            {
                "command": "sh",
                "args": ["-c", "printf 'Error: bad %s\\n    at a.js\\nNode.js\\n' $TOKEN >&2"],
                "env": {"TOKEN": KEY},
            },
            r"Error: bad \[redacted\] \| Node.js$",
        ),
    ],
)
async def test_a_dead_server_stops_the_preflight_and_the_others(serve, trial, broken, cause):
    stub, before = serve(), psutil.Process().children(recursive=True)
    config(slow={"command": "sleep", "args": ["600"]}, ok={"url": f"{stub.url}/mcp"}, bad=broken)
    with pytest.raises(GbenchError, match=rf"a: server bad in \.mcp\.json: could not .*{cause}"):
        await trial(stub, conditions=DIRECT)
    assert not stub.requests
    assert set(psutil.Process().children(recursive=True)) <= set(before)


async def test_a_server_that_dies_in_a_call_is_named(serve, trial):
    stub = serve(chat=calling(("crash", {})))
    config(shop={"url": f"{stub.url}/mcp"}, mills=MILLS)
    await trial(stub, conditions=DIRECT)
    (run,) = trial.runs
    assert run.ending is Ending.ERROR
    assert run.error.startswith("server mills in .mcp.json: the call to crash failed")


async def test_a_slow_call_and_a_refused_key_end_a_run_as_with_one_server(serve, trial):
    stub = serve(pages=[[tool("read_on")]], call=lambda *_: web.Response(status=401))
    config(shop={"url": f"{stub.url}/mcp"}, other={"url": f"{serve().url}/mcp"})
    await trial(stub, conditions=DIRECT)
    assert "server shop in .mcp.json: the call to read_on failed" in trial.runs[0].error
    stub.call = lambda *_: asyncio.sleep(600)
    await trial(stub, conditions=DIRECT, limits={"tool_seconds": 0.2})
    assert trial.runs[0].ending is Ending.TOOL_TIMEOUT


async def test_a_resume_names_the_server_that_changed(serve, trial):
    stub = serve()
    shop = {"url": f"{stub.url}/mcp", "headers": {"X-Api-Key": "first-key", "X-Region": "north"}}
    config(shop=shop)
    await trial(stub, conditions=DIRECT)
    shop["headers"]["X-Api-Key"] = "second-key"
    config(shop=shop)
    assert (await trial(stub, conditions=DIRECT, runs=2)).scored == 2
    shop["headers"]["X-Region"] = "south"
    config(shop=shop)
    with pytest.raises(GbenchError, match=r"endpoint \(server shop\) of a has changed"):
        await trial(stub, conditions=DIRECT, runs=3)


@pytest.mark.parametrize(
    ("cpu", "memory", "starting", "running"), [(100, 50, 2, 6), (5, 50, 6, 6), (5, 95, 1, 1)]
)
async def test_runs_start_their_servers_as_there_is_room(
    monkeypatch, cpu, memory, starting, running
):
    monkeypatch.setattr(pacing, "LOOK_SECONDS", 0)
    monkeypatch.setattr(os, "cpu_count", lambda: 2)
    monkeypatch.setattr(psutil, "cpu_percent", lambda: cpu)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(percent=memory))
    pacer, stages, peaks = pacing.Pacer(), {}, [0, 0]

    async def stay(number, stage, steps):
        stages[number] = stage
        for _ in range(steps):
            now = [*stages.values()].count("starting"), len(stages)
            peaks[:] = map(max, peaks, now)
            await asyncio.sleep(0)

    async def run(number):
        async with pacer.turn(Servers("f", {"a": Stdio("a")})) as started:
            await stay(number, "starting", 50)
            started()
            await stay(number, "running", 500)
            del stages[number]

    await asyncio.gather(*map(run, range(6)))
    assert peaks == [starting, running]
