from contextlib import asynccontextmanager

import pytest
from mcp.server import MCPServer

from gbench.errors import GbenchError
from gbench.gateway import session as gateway
from gbench.gateway.layers import unwrap
from gbench.gateway.layers.find_run import embedding, signatures
from gbench.gateway.layers.find_run.session import find_run
from gbench.gateway.layers.hide_tools import Hiding
from gbench_lab.studies.catalog import sizes, tools
from gbench_lab.studies.catalog.servers import catalog_server

pytestmark = pytest.mark.anyio


@asynccontextmanager
async def hidden(server, hide=()):
    async with gateway.connect(server) as session, find_run(Hiding(session, hide)) as wrapped:
        yield wrapped


async def found(session, query, **more):
    text = gateway.flatten(await session.call("find", {"query": query} | more))
    lines = [] if text == "No more tools." else text.split("\n")
    return [signatures.read(line).name for line in lines]


async def test_any_server_keeps_its_instructions_and_answers_through_run():
    server = MCPServer("kitchen", instructions="Use grams.")

    @server.tool()
    def weigh(item: str, scale: float = 1.0) -> str:
        """Put an ingredient on the scales."""
        return f"{item}: {120 * scale} g"

    @server.tool()
    def preheat(celsius: int) -> str:
        """Warm the oven up."""
        return "warm"

    async with hidden(server) as session:
        assert session.instructions == "Use grams."
        assert [tool.name for tool in await session.list_tools()] == ["find", "run"]
        assert (await found(session, "how heavy is this flour"))[0] == "weigh"
        result = await session.call("run", {"tool": "weigh", "args": {"item": "egg"}})
        assert gateway.flatten(result) == "egg: 120.0 g"


async def test_a_result_comes_through_run_unchanged():
    call = {"tool": "crm_get_account", "args": {"account_id": "é1"}}
    async with hidden(catalog_server()) as session:
        result = await session.call("run", call)
    assert sizes.result_json(result) == sizes.result_json(tools.result_of(*call.values()))


async def test_a_tool_is_first_for_its_own_name():
    async with hidden(catalog_server()) as session:
        for tool in tools.catalog()[::8]:
            assert (await found(session, tool.name))[0] == tool.name


async def test_pages_give_each_tool_once():
    async with hidden(catalog_server(24)) as session:
        names = [n for page in range(1, 9) for n in await found(session, "a client", page=page)]
    assert sorted(names) == sorted(tool.name for tool in tools.catalog(24))


async def test_of_the_copies_of_a_tool_the_named_one_is_offered():
    async with hidden(catalog_server(768)) as session:
        names = await found(session, "Sydney: give the customer their money back")
    assert "sydney_billing_refund_payment" in names
    assert all(name.startswith("sydney_") for name in names)


async def test_a_hidden_tool_cannot_be_found_or_run():
    async with hidden(catalog_server(24), hide=["helpdesk_*"]) as session:
        assert "helpdesk_get_ticket" not in await found(session, "helpdesk_get_ticket")
        call = {"tool": "helpdesk_get_ticket", "args": {"ticket_id": 1}}
        assert (await session.call("run", call)).is_error


async def test_a_server_with_no_tools():
    async with hidden(MCPServer("empty")) as session:
        assert await found(session, "anything") == []


@pytest.mark.parametrize("query", ["the", "?!", "退款", "word " * 50_000, "\ud83d"], ids=range(5))
async def test_any_text_can_be_searched_for(query):
    async with hidden(catalog_server(24)) as session:
        assert await found(session, query)


@pytest.mark.parametrize(
    ("name", "arguments", "says"),
    [
        ("find", {}, "Give query"),
        ("find", {"query": "x", "page": -1}, "from 1"),
        ("run", {"tool": "crm_get_acount"}, "no tool 'crm_get_acount'"),
        ("run", {"tool": "crm_get_account", "arguments": {"account_id": "1"}}, "tool and args"),
        ("run", {"tool": "crm_get_account", "args": {"account_id": 1}}, "must be string"),
        ("crm_get_account", {"account_id": "1"}, "through run"),
    ],
)
async def test_a_wrong_call_gets_an_error_that_a_model_can_act_on(name, arguments, says):
    async with hidden(catalog_server(24)) as session:
        result = await session.call(name, arguments)
    assert result.is_error
    assert says in gateway.flatten(result)


def test_unwrap():
    assert unwrap("run", '{"tool": "insert", "args": {"n": 1}}') == ("insert", '{"n":1}')
    assert unwrap("run", '{"tool": "cut o') == ("run", '{"tool": "cut o')
    assert unwrap("call_tool", '{"name": "insert"}') == ("insert", "{}")
    assert unwrap("query", '{"tool": "x"}') == ("query", '{"tool": "x"}')


def test_without_a_network_or_a_copy_the_message_says_what_to_do(monkeypatch, tmp_path):
    monkeypatch.delenv(embedding.FOLDER_VARIABLE, raising=False)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    with pytest.raises(GbenchError, match="Go online, or set GBENCH_EMBEDDING_MODEL"):
        embedding.folder()
    monkeypatch.setenv(embedding.FOLDER_VARIABLE, str(tmp_path))
    with pytest.raises(GbenchError, match=r"holds no onnx/model_quantized\.onnx"):
        embedding.folder()
