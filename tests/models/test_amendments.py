"""Requests that litellm alone would get wrong: cache marks, Azure's settings, Gemini's schemas."""

import json

import pytest

from gbench.collect import collect
from gbench.errors import GbenchError
from gbench.models.exchange import Exchange, send
from gbench.study.params import load_study
from tests.models import dialects
from tests.models.test_dialects import both_ways
from tests.stub.server import Stub
from tests.stub.studies import write_study

pytestmark = pytest.mark.anyio

PRICE = {"input": 1, "output": 5}


def marks(request):
    return json.dumps(request).count("cache_control")


@pytest.mark.parametrize("cache", [True, False])
@pytest.mark.parametrize("model", ["litellm_proxy/claude-haiku-4-5", "openai/team-sonnet"])
async def test_claude_behind_a_proxy_is_marked(cast, provider, model, cache):
    player = cast(model, api_base=f"{provider.url}/proxy/v1", price=PRICE, cache=cache)()
    await player.turn(), await player.turn()
    assert list(map(marks, provider.requests)) == [2 * cache, 3 * cache]
    assert player.run.settings["cache"] is cache
    # As LiteLLM's proxy would pass that request on.
    claude = cast("anthropic/claude-haiku-4-5", stream=False)()
    sent = {key: provider.requests[1][key] for key in ("messages", "tools")}
    model = claude.prepared.configured
    exchange = Exchange(lambda r: send(model.connections.http, r), claude.run.conversation)
    await exchange.turn("none", model.settings.request | sent, model.serving)
    assert marks(provider.requests[2]) == 3 * cache


@pytest.mark.parametrize(
    ("old", "new"), [('"local"', '"claude-haiku-4-5"'), ("D681", "toolu_D681")]
)
async def test_claude_under_an_alias_is_marked_once_it_has_answered(cast, provider, old, new):
    provider.edit = lambda reply: json.loads(json.dumps(reply).replace(old, new))
    start = cast(api_base=f"{provider.url}/proxy/v1")
    first, second = start(), start()
    await first.turn(), await second.turn()
    assert list(map(marks, provider.requests)) == [0, 2]
    assert [player.run.settings["cache"] for player in (first, second)] == [False, True]


async def test_marks_that_a_server_refuses_are_dropped_and_recorded(cast, provider):
    player = cast("openai/claude-haiku-4-5", price=PRICE)()
    await player.turn(), await player.turn()
    assert list(map(marks, provider.requests)) == [2, 0, 0]
    assert player.run.settings["cache"] is False
    assert "cache_control" in player.run.settings["not_applied"]["cache"]


@both_ways
async def test_azure_gets_the_settings_of_the_responses_api(cast, provider, stream):
    player = cast("azure/gpt-6-sol", effort="medium", stream=stream, price=PRICE)()
    await player.turn()
    assert (await player.turn()).text == dialects.ANSWER and "/responses" in provider.last.path
    assert provider.requests[0]["store"] is provider.requests[0]["tools"][0]["strict"] is False


async def test_azure_signs_in_from_the_environment(cast, provider, monkeypatch):
    given = {"API_BASE": provider.url, "API_KEY": "made-up-key-4", "API_VERSION": "2025-04-01"}
    for name, value in given.items():
        monkeypatch.setenv(f"AZURE_{name}", value)
    await cast("azure/local", api_base=None)().turn()
    assert provider.last.path_qs.endswith("/local/chat/completions?api-version=2025-04-01")
    assert provider.last.headers["api-key"] == "made-up-key-4"
    await cast("azure/local")().turn()
    assert "made-up-key-4" not in str(dict(provider.last.headers))


@both_ways
async def test_gemini_gets_a_schema_whole(cast, provider, stream):
    properties = {
        "key": {"oneOf": [{"type": "string"}, {"type": "integer", "exclusiveMinimum": 0}]},
        "order": {"enum": ["up", "down", 3]},
        "tree": {"$ref": "#/$defs/tree"},
    }
    tree = {"type": "object", "properties": {"more": {"$ref": "#/$defs/tree"}}}
    schema = {"type": "object", "properties": properties, "$defs": {"tree": tree}}
    player = cast("gemini/gemini-3.8-flash", stream=stream)()
    (tool,) = player.run.conversation.tools
    dialect = {"$schema": "http://json-schema.org/draft-07/schema#"}
    player.run.conversation.tools = [tool.model_copy(update={"parameters": schema | dialect})]
    await player.turn()
    ((declared,),) = provider.requests[0]["tools"][0].values()
    assert declared["parametersJsonSchema"] == schema and "parameters" not in declared


async def test_gemini_goes_on_with_the_tools_that_the_first_release_sent(cast, provider):
    start = cast("gemini/gemini-3.8-flash")
    start.roster.study.models[0]._first_release = True
    await start().turn()
    assert "parametersJsonSchema" not in str(provider.requests[0]["tools"])


@pytest.mark.parametrize(
    "commands", [[["minimal", "low"]], [["default", "none"]], [["low", "high"], ["minimal"]]]
)
async def test_two_efforts_that_are_one_request_are_refused(tmp_path, provider, commands):
    async def run(efforts):
        base = f"{provider.url}/anthropic/v1"
        models = [{"id": "anthropic/claude-haiku-4-5", "api_base": base, "effort": efforts}]
        params = write_study(tmp_path, stub.url, models=models, budget_usd=100)
        await collect(load_study(params), tmp_path / "out")

    with Stub() as stub:
        for efforts in commands[:-1]:
            await run(efforts)
        sent = len(provider.requests)
        with pytest.raises(GbenchError, match="same request at efforts"):
            await run(commands[-1])
    assert len(provider.requests) == sent
