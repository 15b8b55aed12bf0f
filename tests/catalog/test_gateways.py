import sys

import pandas as pd
import pytest
from mcp import types
from mcp.server import Server

from gbench.errors import GbenchError
from gbench.gateway.serving import serve_http
from gbench_lab.studies.catalog import sizes, survey_all, tools
from gbench_lab.studies.catalog.params import CatalogParams
from gbench_lab.studies.catalog.requests import Request
from gbench_lab.studies.catalog.servers import open_server
from tests.catalog.studies import modes_of, notebook

pytestmark = pytest.mark.anyio

REQUESTS = [Request(tool.description, [[tool]]) for tool in tools.catalog(4)]


def a_gateway(listed, calls, change=lambda result: result):
    async def list_tools(_, params):
        start = int(params.cursor) if params and params.cursor else 0
        more = str(start + 2) if start + 2 < len(listed) else None
        return types.ListToolsResult(tools=listed[start : start + 2], next_cursor=more)

    async def call_tool(_, params):
        calls.append(params.name)
        name = params.name.removeprefix("lab-").replace("-", "_")
        return change(tools.result_of(name, params.arguments))

    return Server(
        "theirs", instructions="Be brief.", on_list_tools=list_tools, on_call_tool=call_tool
    )


async def survey(**condition):
    [found] = await survey_all(CatalogParams(runs=1, conditions={"mine": condition}), REQUESTS)
    return found


def row_of(found):
    return modes_of(notebook.with_workflow(pd.DataFrame(found.lookups))).loc["mine"]


async def survey_of(server, **condition):
    async with serve_http(server) as url:
        return await survey(url=url, **condition)


async def test_an_endpoint_is_listed_by_tool_and_never_called():
    calls, listed = [], tools.catalog(5)
    found = await survey_of(a_gateway(listed, calls))
    assert calls == []
    [only_listed] = found.lookups
    assert only_listed["catalog_bytes"] == sizes.size(sizes.catalog_json(listed))
    assert found.tools.bytes.tolist() == [len(sizes.tool_json(tool)) for tool in listed]
    assert (found.instructions_tokens, found.timed) == (3, [])


async def test_a_gateway_that_renames_and_drops_tools_and_loses_meta():
    listed = [
        tool.model_copy(update={"name": f"lab-{tool.name}".replace("_", "-")})
        for tool in tools.catalog(3)
    ]
    lossy = a_gateway(listed, [], lambda result: result.model_copy(update={"meta": None}))
    found = await survey_of(lossy, fronts_catalog=True)
    assert row_of(found)[["recall", "fidelity", "changed"]].tolist() == [0.75, 0, "meta"]
    assert [run["intact"] for run in found.timed] == [False, False]


async def test_a_real_tool_that_shares_a_name_with_ours_is_not_called():
    calls = []
    real = [tool.model_copy(update={"description": "Ours."}) for tool in tools.catalog(4)]
    with pytest.raises(GbenchError, match="mine: it offers none of the tools"):
        await survey_of(a_gateway(real, calls), fronts_catalog=True)
    assert calls == []


async def test_a_gateway_with_a_search_of_its_own():
    async with open_server("fastmcp", tools.catalog(12)) as server:
        found = await survey_of(server, fronts_catalog=True, search={})
    assert len(found.tools) == 2
    assert row_of(found)[["recall", "recall_at_5", "fidelity"]].tolist() == [1, 1, 1]


async def test_a_gateway_behind_find_and_run():
    found = await survey_of(
        a_gateway(tools.catalog(6), []), fronts_catalog=True, through="find-run"
    )
    assert found.tools.tool.tolist() == ["find", "run"]
    assert row_of(found)[["recall", "fidelity"]].tolist() == [1, 1]


async def test_a_command_less_its_hidden_tools():
    args = ["-m", "gbench_lab.studies.catalog.servers"]
    found = await survey(command=sys.executable, args=args, hide_tools=["crm_*"])
    assert len(found.tools) == 180


async def test_a_lab_surface():
    assert len((await survey(lab="passthrough")).tools) == 20


async def test_a_condition_that_lacks_a_variable_is_left_out(capsys):
    with pytest.raises(GbenchError, match="no condition is left"):
        await survey(url="${GBENCH_TEST_UNSET}")
    assert "mine is left out: GBENCH_TEST_UNSET" in capsys.readouterr().err
