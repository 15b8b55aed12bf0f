from contextlib import AsyncExitStack

import pytest
from mcp import types

from gbench.gateway import session as gateway
from gbench.gateway.joined import Joined
from gbench.gateway.layers.find_run import embedding, signatures, text
from gbench.gateway.layers.find_run.search import index_of
from gbench.gateway.layers.find_run.session import as_record, find_run
from gbench.records import Tool
from gbench_lab.servers import mcp_server
from gbench_lab.studies.catalog.tools import catalog

ABOUT = {
    "brew": "Make a pot of tea.",
    "trains": "查询火车票余票信息",
    "recipes": "根据食材推荐菜谱",
    "forecast": "Tomorrow's weather in a city.\n\nArgs:\n    city: its name\n" + "More. " * 5_000,
    "export_pdf": "",
    "→": "\ud83d",
}
TOOLS = [Tool.model_construct(name=n, description=d, parameters={}) for n, d in ABOUT.items()]


@pytest.fixture(autouse=True)
def _own_cache(monkeypatch, tmp_path):
    monkeypatch.setenv(embedding.FOLDER_VARIABLE, str(embedding.folder()))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))


@pytest.mark.parametrize(
    ("query", "best"),
    [
        ("will it rain in Oslo", {"forecast"}),
        ("明天还有去上海的火车票吗", {"trains"}),
        ("what can I cook tonight", {"recipes"}),
        ("put it in ~/tea/brew/pot.pdf", {"export_pdf"}),
        (r"put it in C:\tea\brew\pot.pdf", {"export_pdf"}),
        ("Check the weather in Rome, then boil some oolong", {"forecast", "brew"}),
    ],
)
def test_what_comes_first(query, best):
    ranked = index_of(TOOLS).ranked(query)
    assert sorted(ranked) == list(range(len(TOOLS)))
    assert {TOOLS[at].name for at in ranked[: len(best)]} == best


def test_the_pages_are_the_ranking():
    tools = list(map(as_record, catalog()))
    index, query = index_of(tools), "refund the order and tell the customer"
    paged = [line for page in range(1, 50) for line in index.find(query, page)]
    assert paged == [signatures.write(tools[at]) for at in index.ranked(query)]


@pytest.mark.anyio
async def test_a_live_session_knows_each_tools_server_and_sends_it_to_nobody():
    async with AsyncExitStack() as stack:
        sessions, sent = {}, []
        for server, name in {"wikipedia": "lookup", "spotify": "query", "jira": "seek"}.items():
            tool = types.Tool(name=name, description="Search.", input_schema={"type": "object"})
            opened = gateway.connect(mcp_server(server, "", [tool], None))
            sessions[server] = await stack.enter_async_context(opened)
            sent += await sessions[server].list_tools()
        joined = Joined(sessions, "test")
        assert [t.model_dump() for t in await joined.list_tools()] == [t.model_dump() for t in sent]
        hidden = await stack.enter_async_context(find_run(joined))
        for query, name in {"a song": "query", "open issues in Jira": "seek"}.items():
            assert gateway.flatten(await hidden.call("find", {"query": query})).startswith(name)


def test_only_new_texts_are_embedded(monkeypatch):
    first, embed, asked = embedding.embed_all(["tea", "a train"], 4), embedding.embed, []
    monkeypatch.setattr(embedding, "embed", lambda t, n: asked.append(t) or embed(t, n))
    assert (embedding.embed_all(["a train", "rain", "tea"], 4)[[2, 0]] == first).all()
    assert asked == ["rain"]


def test_a_cache_that_cannot_be_used_changes_no_vector(monkeypatch, tmp_path):
    first = embedding.embed_all(["tea"], 4)
    (file,) = tmp_path.rglob("*.sqlite")
    file.write_text("damaged")
    assert (embedding.embed_all(["tea"], 4) == first).all()
    monkeypatch.setenv("XDG_CACHE_HOME", str(file))
    assert (embedding.embed_all(["tea"], 4) == first).all()


@pytest.mark.parametrize("request_", ["rent and/or buy", "due 3/4/2026", "salt and pepper"])
def test_a_slash_or_an_and_alone_changes_no_request(request_):
    assert text.needs(request_) == [request_]


def test_a_clear_match_in_another_script_gets_a_short_page():
    index = index_of([*TOOLS, Tool(name="rates", description="Курс валюты", parameters={})])
    assert index.find("курс валюты") == ["rates() Курс валюты"]
    assert len(index.find("курс валюты", 2)) == 4
    assert len(index.find("погода")) == len(TOOLS) + 1  # nothing tells them apart
