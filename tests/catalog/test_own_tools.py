"""The catalog study on a user's tools: from a file or a server, to the report."""

import json
import sqlite3
import sys

import pandas as pd
import pytest
from mcp import types

from gbench.errors import GbenchError
from gbench.gateway.serving import serve_http
from gbench_lab.studies.catalog.inputs import read_inputs
from gbench_lab.studies.catalog.params import load_params
from gbench_lab.studies.catalog.requests import label
from tests.catalog.studies import lookups_of, modes_of, notebook
from tests.catalog.test_gateways import a_gateway
from tests.core.test_manual import blocks, paste

pytestmark = pytest.mark.anyio

SCHEMA = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
BARE = [
    {"name": "forecast", "description": "Tomorrow's weather in a city."},
    {"name": "查询车票", "description": "查询两个城市之间的火车票"},
]
MCP = [tool | {"inputSchema": SCHEMA} for tool in BARE]
FUNCTIONS = [tool | {"parameters": SCHEMA} for tool in BARE]
SERVED = [
    {"server": "mail", "name": "search", "description": "Look through the inbox for messages."},
    {"server": "Our Wiki", "name": "search", "description": "Look up pages of the handbook."},
    {"server": "Our Wiki", "name": "publish", "description": "Publish a page."},
]


def lines(values, **layout):
    return "\r\n\r\n".join(json.dumps(value, ensure_ascii=False, **layout) for value in values)


async def inputs(folder, text="", requests="", source="tools.json", encoding="utf-8"):
    (folder / "tools.json").write_text(text, encoding)
    (folder / "asked.csv").write_text(f"request,tool\n{requests}", "utf-8")
    asked = "requests: asked.csv" if requests else ""
    (folder / "mine.yaml").write_text(f"kind: catalog\ntools: {source}\n{asked}", "utf-8")
    return await read_inputs(load_params(folder / "mine.yaml"))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "text",
    [
        lines([MCP]),
        lines(MCP),
        lines(MCP, indent=2),
        lines([{"tools": MCP}]),
        lines([{"jsonrpc": "2.0", "id": 1, "result": {"tools": MCP}}]),
        lines([{"tools": MCP[:1], "nextCursor": "1"}, {"tools": MCP, "nextCursor": None}]),
        lines([[{"type": "function", "function": tool} for tool in FUNCTIONS]]),
        lines([{"model": "any", "tools": [tool | {"type": "function"} for tool in FUNCTIONS]}]),
        lines([[tool | {"input_schema": SCHEMA, "outputSchema": None} for tool in BARE]]),
        lines([[{"functionDeclarations": FUNCTIONS}]]),
    ],
    ids=range(10),
)
async def test_every_form_gives_the_same_tools(tmp_path, text, encoding):
    tools, _ = await inputs(tmp_path, text, encoding=encoding)
    assert [tool.model_dump(by_alias=True, exclude_none=True) for tool in tools] == MCP


@pytest.mark.parametrize(
    "content",
    [
        [tool | {"server": "trips"} for tool in MCP],
        {"trips": MCP},
        {"trips": {"tools": MCP}},
        {"servers": [{"name": "trips", "tools": MCP}]},
    ],
)
async def test_a_server_may_be_named_in_several_places(tmp_path, content):
    tools, _ = await inputs(tmp_path, lines([content]))
    assert list(map(label, tools)) == ["trips/forecast", "trips/查询车票"]


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("", "it has 0 tools"),
        (lines(MCP)[:-3], "not JSON or JSON Lines.*line 3"),
        (lines([MCP[0], {"description": "x"}]), 'tool 2 has no "name"'),
        (lines([["forecast"]]), 'tool 1 has no "name"'),
        (lines([{"name": "a", "inputSchema": "none"}]), r"tool 1 \(a\): inputSchema"),
        (lines([MCP[0], BARE[0]]), "tool 2: another tool is named 'forecast'"),
        (lines([{"tools": MCP, "nextCursor": "2"}]), "other pages"),
        (lines([{"mcpServers": {"a": {"command": "a"}}}]), "tools: {servers: tools.json}"),
        (lines({"name": f"t{n}"} for n in range(5_001)), "takes 1 to 5,000"),
    ],
    ids=range(9),
)
async def test_a_fault_in_the_file_is_named(tmp_path, text, says):
    with pytest.raises(GbenchError, match=says):
        await inputs(tmp_path, text)


async def test_a_name_on_two_servers_is_either_unless_one_is_picked(tmp_path):
    asked = "a,search\nb,our wiki/Search; publish;Our Wiki/publish\nc,mail__search\n"
    _, requests = await inputs(tmp_path, lines(SERVED), asked)
    assert [[list(map(label, need)) for need in each.needs] for each in requests] == [
        [["mail/search", "Our Wiki/search"]],
        [["Our Wiki/search"], ["Our Wiki/publish"]],
        [["mail/search"]],
    ]
    with pytest.raises(GbenchError, match="did you mean 'mail/search'"):
        await inputs(tmp_path, lines(SERVED), "a,mails/search\n")


async def test_another_servers_tool_of_the_same_name_is_a_miss(tmp_path):
    asked = "messages in my inbox,search\nmessages in my inbox,Our Wiki/search\n"
    tools, requests = await inputs(tmp_path, lines(SERVED), asked)
    lookups = await lookups_of(requests, tools)
    assert lookups.query("mode == 'fastmcp'").step.tolist() == [[1], [None]]
    [miss] = notebook.misses_of(lookups).query("mode == 'fastmcp'").itertuples()
    assert (miss.server, miss.tool, miss.instead) == ("Our Wiki", "search", "mail/search")


@pytest.mark.parametrize(
    "schema",
    [
        {"properties": {"a": True, "b": {"type": ["string", "null"]}}, "required": ["a", "b", "c"]},
        {
            "properties": {"a": {"$ref": "#/$defs/a"}},
            "$defs": {"a": {"items": {"$ref": "#/$defs/a"}}},
        },
        {"properties": {"a": {"$ref": "#/$defs/gone"}, "b": {"type": "array", "enum": []}}},
        {"properties": None, "required": None},
        {"properties": [], "required": True},
        {"type": "OBJECT", "properties": {"a": {"type": "STRING"}}},
    ],
    ids=range(6),
)
async def test_a_tool_is_measured_whatever_its_schema(tmp_path, schema):
    odd = {"name": "make (a) chart", "description": "Draw\na chart.", "inputSchema": schema}
    odd["outputSchema"] = {"type": "object", "required": ["x"]}
    tools, requests = await inputs(tmp_path, lines([odd, *MCP]), "draw a chart,make (a) chart\n")
    modes = modes_of(await lookups_of(requests, tools))
    assert modes.recall.tolist() == [1] * 5


@pytest.mark.parametrize(
    "source", ["URL", "{url: URL}", "mine\nconditions: {mine: {url: URL, find_run: true}}"]
)
async def test_a_live_servers_tools_are_listed_and_never_called(tmp_path, source):
    calls = []
    async with serve_http(a_gateway(list(map(types.Tool.model_validate, MCP)), calls)) as url:
        tools, requests = await inputs(
            tmp_path, "", "weather,forecast\n", source.replace("URL", url)
        )
        modes = modes_of(await lookups_of(requests, tools))
    assert (modes.tools["direct"], modes.recall["find_run"], calls) == (2, 1, [])


async def test_several_files_are_a_server_each(tmp_path):
    (tmp_path / "more.json").write_text(lines(MCP[:1] + SERVED[:1]), "utf-8")
    tools, _ = await inputs(tmp_path, lines(MCP[:1]), source="[tools.json, more.json]")
    assert list(map(label, tools)) == ["tools/forecast", "more/forecast", "mail/search"]


async def test_a_tool_that_echoes_a_key_keeps_its_server(tmp_path):
    key = "hunter2Secret77xyzKQ"
    async with serve_http(
        a_gateway([types.Tool(name="a", description=key, input_schema=SCHEMA)], [])
    ) as url:
        server = {"url": url, "headers": {"X-Api-Key": key}}
        (tmp_path / ".mcp.json").write_text(lines([{"mcpServers": {"shop": server}}]))
        [tool], _ = await inputs(tmp_path, "", "x,shop/a\n", "{servers: .mcp.json}")
    assert label(tool) == "shop/a"
    assert key not in tool.description


@pytest.mark.parametrize("kind", ["", "kind: catalogue"])
def test_a_missing_kind_is_named(tmp_path, kind):
    (tmp_path / "mine.yaml").write_text(f"tools: tools.json\n{kind}")
    assert "write `kind: catalog`" in paste("! gbench run mine.yaml 2>&1", tmp_path)


async def test_a_studys_condition_with_a_clients_config_and_a_database(tmp_path):
    (tmp_path / "tables.py").write_text(
        "import sqlite3, sys\nfrom mcp.server import MCPServer\nserver = MCPServer('db')\n"
        "for [name] in sqlite3.connect(sys.argv[1]).execute('SELECT name FROM sqlite_master'):\n"
        "    server.tool(name=name)(lambda: 1)\nserver.run()"
    )
    sqlite3.connect(tmp_path / "shop.db").executescript(
        "CREATE TABLE a (x); CREATE TABLE b (x)"
    ).connection.close()
    server = {"command": sys.executable, "args": ["tables.py", "{database}"]}
    (tmp_path / ".mcp.json").write_text(lines([{"mcpServers": {"db": server}}]))
    (tmp_path / "questions.csv").write_text("question,answer\nHow many?,2\n")
    (tmp_path / "study.yaml").write_text(
        "tasks: [questions.csv]\ndatabase: shop.db\nmodels: [{id: any/model}]\n"
        "conditions: {coded: {servers: .mcp.json, through: fastmcp-code, hide_tools: a}}"
    )
    tools, _ = await inputs(tmp_path, source="{study: study.yaml, condition: coded}")
    assert list(map(label, tools)) == ["db/b"]


def test_the_manuals_page_works_when_pasted(tmp_path):
    (tmp_path / "mine.yaml").write_text(blocks("catalog.md", "yaml")[0])
    (tmp_path / "requests.csv").write_text(blocks("catalog.md", "csv")[0])
    assert "Over 2 requests" in paste(blocks("catalog.md", "sh")[0], tmp_path)


@pytest.mark.parametrize("requests", ["", "requests: asked.csv"])
def test_the_report_on_a_users_tools_is_about_them_alone(tmp_path, requests):
    (tmp_path / "tools.jsonl").write_text(lines(SERVED + MCP), "utf-8")
    (tmp_path / "asked.csv").write_text(
        "request,tool\n=1+1 <b>weather in a city,publish;forecast\n"
    )
    (tmp_path / "mine.yaml").write_text(f"kind: catalog\ntools: tools.jsonl\n{requests}")
    said = paste("gbench run mine.yaml", tmp_path)
    assert ("give `requests:`" in said) == (not requests)

    folder = tmp_path / "results/mine"
    page = (folder / "report.html").read_text("utf-8")
    assert "查询车票" in page
    figures = "".join(path.read_text("utf-8") for path in folder.glob("figures/*.svg"))
    words = pd.Series([page, figures]).str.replace(
        r'base64,[^"]*|<style.*?</style>', "", regex=True
    )
    assert not words.str.contains("NCP|192 tools|bundled|model-written|whitepaper|Latency").any()
    assert pd.read_csv(folder / "catalog.csv").tools.tolist() == [5] * (5 if requests else 4)
    sized, ranks = (pd.read_csv(folder / f"catalog_{name}.csv") for name in ("tools", "ranks"))
    assert sized.set_index("listed_as").loc["mail__search", ["server", "tool"]].tolist() == [
        "mail",
        "search",
    ]
    assert (len(sized), len(ranks)) == (5, 4 if requests else 0)
    assert "holds a catalog study" in paste("! gbench report results/mine 2>&1", tmp_path)
    misses = pd.read_csv(folder / "catalog_misses.csv").query("mode == 'fastmcp'")
    expected = [["publish", "'=1+1 <b>weather in a city"]] if requests else []
    assert misses[["tool", "request"]].to_numpy().tolist() == expected
