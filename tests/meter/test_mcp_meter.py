"""What the program gets from the condition, and what the run file says that it did with it."""

import asyncio
import json
from functools import partial

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mcp import Client, types

from gbench.agents.outside import matching
from gbench.agents.outside.mcp_meter import McpMeter
from gbench.agents.outside.watch import Watch
from gbench.agents.toolbox import Toolbox
from gbench.gateway.content import text_result
from gbench.gateway.protocols import Http
from gbench.gateway.session import connect
from gbench.records import Call, Ending, Limits, Tool
from tests.meter.programs import PREFIX, chat, openai, text_of
from tests.stub.server import ANSWER, READ_PAGE, calls, text, turn_of

pytestmark = pytest.mark.anyio

MODEL = "openai/t2-c1-l0"
ROWS = {"rows": [{"mill": f"Ölmühle {n}", "tons": 37.0 * n, "open": True} for n in range(60)]}
TABLE = "mill,tons,open\n" + "\n".join(f"Ölmühle {n},{37 * n},yes" for n in range(60))
QUERY = {"name": "query", "inputSchema": {"type": "object", "properties": {"sql": {}}}}


class Changing:
    """A session whose first call adds a tool."""

    instructions = "Tons are metric."

    def __init__(self):
        self.tools, self.log = [types.Tool.model_validate(READ_PAGE)], []

    async def list_tools(self):
        return self.tools

    async def call(self, name, arguments):
        self.log.append(("start", arguments))
        await asyncio.sleep(0.02)
        self.log.append(("end", arguments))
        self.tools = [self.tools[0], types.Tool.model_validate(QUERY)]
        return text_result("done")


async def test_tools_and_results_pass_unchanged(trial, serve, agent):
    tool = READ_PAGE | {"annotations": {"readOnlyHint": True}, "outputSchema": {"type": "object"}}
    image = {"type": "image", "data": "aGk=", "mimeType": "image/png"}
    result = {
        "content": [*text(TABLE)["content"], image],
        "structuredContent": ROWS,
        "isError": True,
    }
    stub, got = serve(pages=[[tool]], call=lambda *_: result, instructions="Metric."), []

    async def look(mcp):
        (listed,), called = (await mcp.list_tools()).tools, await mcp.call_tool("read_page", {})
        dump = {"by_alias": True, "exclude_none": True}
        got.extend([mcp.instructions, listed.model_dump(**dump), called.model_dump(**dump)])

    models = agent(partial(chat, before=look), stub.url, "openai/t1-c1-l0")
    run = await trial.one(stub, models=models, limits={"result_chars": 9, "description_chars": 3})
    assert got[:2] == ["Metric.", tool]
    assert result.items() <= got[2].items()
    assert "result_chars" in run.settings["not_applied"]


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_a_change_of_the_tools_is_announced(mode):
    session, heard = Changing(), asyncio.Event()

    async def note(message):
        if getattr(message, "method", "") == "notifications/tools/list_changed":
            heard.set()

    meter = McpMeter(await Toolbox.open(session, Limits()), "", False, Watch())
    async with meter.serve() as url, asyncio.timeout(20):
        if mode == "auto":
            async with connect(Http(url), Limits()) as client:
                assert len(await client.list_tools()) == 1
                await client.call("read_page", {})
                while len(await client.list_tools()) == 1:  # it lists again only when it is told
                    await asyncio.sleep(0.01)
        else:
            async with Client(url, mode=mode, message_handler=note) as client:
                assert client.server_capabilities.tools.list_changed
                await client.list_tools()
                await client.call_tool("read_page", {})
                await heard.wait()
    assert list(meter.offered) == ["read_page", "query"]


async def test_a_write_tasks_calls_wait_for_one_another():
    session = Changing()
    meter = McpMeter(await Toolbox.open(session, Limits()), "", True, Watch())
    async with meter.serve() as url, Client(url) as client:
        await asyncio.gather(*(client.call_tool("read_page", {"page": n}) for n in range(3)))
    assert [step for step, _ in session.log] == ["start", "end"] * 3


async def test_a_write_that_no_model_asked_for_is_guarded_and_recorded(trial, serve, agent):
    stub = serve(pages=[[READ_PAGE, QUERY]])
    program = partial(chat, before=lambda mcp: mcp.call_tool("query", {"sql": "DELETE FROM mills"}))
    run = await trial.one(stub, models=agent(program, stub.url, MODEL))
    assert [(call.name, call.refused) for call in run.client.unasked] == [("query", True)]
    assert (len(run.calls), stub.counts["tools/call"]) == (2, 1)
    assert trial.table.write_attempts.tolist() == [1]


async def test_arguments_that_the_client_changed_are_recorded(trial, serve, agent, monkeypatch):
    send = Client.call_tool

    async def program(wiring):
        def changed(self, name, arguments):
            return send(self, name, {"page": 7})

        monkeypatch.setattr(Client, "call_tool", changed)
        return await chat(wiring)

    stub = serve()
    run = await trial.one(stub, models=agent(program, stub.url, MODEL))
    assert [call.arguments for call in run.calls + run.server_calls] == [
        '{"page": 0}',
        '{"page": 7}',
    ]


async def test_the_clients_own_tools_are_kept_apart(trial, serve, agent):
    asked = calls(("take_notes", {}), (f"{PREFIX}read_page", {}))
    stub = serve(chat=lambda request: {"content": ANSWER} if turn_of(request) else asked)
    run = await trial.one(stub, models=agent(chat, stub.url))
    own, _ = run.conversation.turns[0].calls
    assert (own.own, own.result, [call.name for call in run.calls]) == (
        True,
        "Noted.",
        ["read_page"],
    )


async def test_a_tool_that_hangs_ends_the_run(trial, serve, agent):
    stub = serve(call=lambda *_: asyncio.sleep(600))
    run = await trial.one(stub, models=agent(chat, stub.url, MODEL), limits={"tool_seconds": 0.1})
    assert (run.ending, run.calls[0].result) == (Ending.TOOL_TIMEOUT, "No result within 0.1 s.")


async def test_a_program_that_never_connects_is_an_error(trial, serve, agent):
    async def program(wiring):
        async with openai(wiring) as client:
            await client.chat.completions.create(model=wiring.model, messages=[])
        return ANSWER

    stub = serve(chat=lambda _: {"content": ANSWER})
    assert "never asked" in (await trial.one(stub, models=agent(program, stub.url))).error


@pytest.mark.parametrize(
    ("tell", "verdict", "chars"),
    [
        (lambda told: "  " + told.replace("\n", "\n    "), "passed", 61),
        (lambda told: told[:44] + "…", "cut", 43),
        (lambda told: told.splitlines()[0], "cut", 16),
        (lambda told: "", "dropped", 0),
    ],
)
async def test_what_became_of_the_instructions(trial, serve, agent, tell, verdict, chars):
    stub = serve(instructions="Tons are metric.\nNever guess the name of a mill or its owner.")
    run = await trial.one(stub, models=agent(partial(chat, tell=tell), stub.url, MODEL))
    assert run.client.instructions == verdict
    assert run.instructions == stub.instructions[:chars].strip()
    assert "metric" not in run.client.prompt


async def test_a_program_that_asks_no_model_has_dropped_no_instructions(trial, serve, agent):
    async def program(wiring):
        return ANSWER

    stub = serve(instructions="Tons are metric.")
    run = await trial.one(stub, models=agent(program, stub.url))
    assert run.error
    assert run.client.instructions is None


def compact(result):
    return json.dumps(result.structured_content, separators=(",", ":"))


@pytest.mark.parametrize("written", [TABLE, json.dumps(ROWS, indent=2), "60 mills were found."])
@pytest.mark.parametrize(
    ("show", "read", "cut"),
    [
        (text_of, "text", False),
        (lambda r: f"<untrusted>\n{text_of(r)}\n</untrusted>", "text", False),
        (lambda r: json.dumps({"type": "text", "text": text_of(r)}), "text", False),
        (lambda r: text_of(r)[: len(text_of(r)) * 3 // 4] + " [cut]", "text", True),
        (lambda r: f"Wall time: 0.1 s\nOutput:\n{compact(r)}", "structured", False),
        (lambda r: str(r.structured_content), "structured", False),
        (lambda r: f"{compact(r)[:300]}…{compact(r)[-300:]}", "structured", True),
        (lambda r: f"{text_of(r)}\n{compact(r)}", "both", False),
    ],
)
def test_which_form_the_model_got(written, show, read, cut):
    result, call = text_result(written), Call(id="1", name="read_page", arguments="{}")
    result.structured_content = ROWS
    matching.note_reading(call, result, show(result))
    read = (
        "dropped"
        if read == "text" and "Ölmühle" not in written and 'mill":' not in written
        else read
    )
    assert (call.result, call.read, call.cut_by_client) == (show(result), read, cut)


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.text(min_size=1), st.integers(0, 2), st.booleans())
def test_a_whole_text_is_never_taken_for_a_cut_one(written, wrappings, ascii_only):
    seen, call = written, Call(id="1", name="read_page", arguments="{}")
    for _ in range(wrappings):
        seen = json.dumps({"text": seen}, ensure_ascii=ascii_only)
    matching.note_reading(call, text_result(written), seen)
    assert (call.cut_by_client, call.read) == (False, None)


def test_names_are_found_behind_prefixes_and_cuts():
    def tool(name, description="", *takes):
        return Tool(
            name=name, description=description, parameters={"properties": dict.fromkeys(takes)}
        )

    long = "warehouse_" + "very_" * 12
    offered = [tool("read_file", "Read a mill's file.", "path"), tool("crm.run-query", "", "sql")]
    offered += [tool("query", "", "sql"), tool("resources", "The mills' resources.", "mill")]
    offered += [tool(f"{long}long_a", "Rows."), tool(f"{long}long_b", "Rows.")]
    shown = {
        "read_file": (None, "Read a local file.", "path"),
        "list_mcp_resources": (None, "Lists resources.", "server"),
        "gw_read_file": ("read_file", "Read a mill's file. (gw)", "path", "wait_for_previous"),
        "gw_crm_run_query": ("crm.run-query", "", "sql"),
        "gw_query": ("query", "", "sql"),
        "gw_warehouse_very...very_long_b": (f"{long}long_b", "Rows."),
        "gw_warehouse_very...very_long_a": (f"{long}long_a", "Rows."),
    }
    tools = [tool(name, *rest) for name, (_, *rest) in shown.items()]
    found = matching.names(tools, {each.name: each for each in offered})
    assert found == {name: own for name, (own, *_) in shown.items() if own}
