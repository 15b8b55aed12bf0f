"""Settings and keys: applied, recorded or refused."""

import asyncio
import gc
import json

import pytest

from gbench.errors import GbenchError, MissingVariableError
from gbench.models import Models, providers
from gbench.study.params import ModelSpec, Study
from tests.models.conftest import Player

pytestmark = pytest.mark.anyio


@pytest.mark.parametrize(
    ("model", "effort", "applied"),
    [
        ("anthropic/claude-haiku-4-5", "default", True),
        ("anthropic/claude-haiku-4-5", "low", False),
        ("anthropic/claude-opus-5-5", "default", False),
        ("openai/gpt-6-sol", "none", True),
        ("openai/gpt-6-sol", "medium", False),
        ("gemini/gemini-3.1-flash-lite", "medium", True),
        ("gemini/gemini-3.8-flash", "medium", False),
        ("together_ai/Qwen/Qwen3.8-Flash", "medium", True),
    ],
)
async def test_the_record_says_what_was_sent(cast, provider, model, effort, applied):
    start = cast(model, effort=effort)
    player = start()
    await player.turn()
    sent, settings = json.dumps(provider.requests[0]), player.run.settings
    notes = " ".join(await start.roster.check_access(model, effort))
    assert ("temperature" in settings) is ("temperature" in sent) is applied
    assert ("temperature is not applied" in notes) is not applied
    assert settings.get("reasoning_effort", "default") == effort
    assert ("reasoning_sent" in settings) is (effort != "default")
    assert all(json.dumps(value) in sent for value in settings.get("reasoning_sent", {}).values())
    assert settings.get("effort_unconfirmed", False) is ("Qwen" in model)


@pytest.mark.parametrize(
    ("model", "effort", "why"),
    [
        ("anthropic/claude-opus-5-5", "minimal", "would send low"),
        ("anthropic/claude-opus-5-5", "none", "cannot disable thinking"),
        ("gemini/gemini-3.1-flash-lite", "none", "would send minimal"),
        ("mistral/mistral-small-2603", "medium", "would send high"),
        ("together_ai/moonshotai/Kimi-K3", "medium", "takes low, high, max"),
        ("openai/gpt-4.1", "low", "reasoning_effort"),
    ],
)
async def test_an_effort_that_would_not_arrive_is_refused(cast, provider, model, effort, why):
    with pytest.raises(GbenchError, match=f"at effort {effort}: .*{why}") as refused:
        cast(model, effort=effort)()
    assert "\n" not in str(refused.value) and not provider.requests


async def test_a_thinking_budget_and_the_models_own_maximum(cast, provider):
    await cast("anthropic/claude-haiku-4-5", thinking_budget=2048)().turn()
    await cast("openai/gpt-4.1")().turn()
    assert provider.requests[0]["thinking"] == {"type": "enabled", "budget_tokens": 2048}
    assert provider.requests[1]["max_tokens"] == 32_768
    budgeted = cast("gemini/gemini-2.5-flash", thinking_budget=512)().prepared.settings
    assert budgeted["reasoning_sent"]["thinkingConfig"]["thinkingBudget"] == 512


@pytest.mark.parametrize("model", ["gemini/gemini-3.8-flash", "openai/gpt-4.1"])
async def test_a_thinking_budget_that_would_not_arrive_is_refused(cast, model):
    with pytest.raises(GbenchError, match="thinking_budget"):
        cast(model, thinking_budget=2048)()


async def test_a_cache_without_a_switch_is_recorded(cast):
    settings = cast("openai/gpt-4.1", cache=False)().prepared.settings
    assert settings["cache"] == "automatic" and "cache" in settings["not_applied"]


@pytest.mark.parametrize(
    ("name", "variable"),
    [(name, key) for name, known in providers.PROVIDERS.items() for key in known.key_names],
)
def test_a_key_is_found_under_each_of_its_names(monkeypatch, name, variable):
    spec = ModelSpec(id=f"{name}/any")
    with pytest.raises(MissingVariableError, match=providers.PROVIDERS[name].key_names[0]):
        providers.api_key(spec, name)
    monkeypatch.setenv(variable, " made-up-key-1\n")
    assert providers.api_key(spec, name) == "made-up-key-1"


@pytest.mark.parametrize(
    "model",
    [
        "anthropic/claude-haiku-4-5",
        "openai/gpt-4.1",
        "gemini/gemini-3.8-flash",
        "xai/grok-4.3",
        "together_ai/moonshotai/Kimi-K3",
        "mistral/mistral-small-2603",
    ],
)
async def test_a_key_goes_to_an_api_base_only_if_the_study_says(cast, provider, monkeypatch, model):
    variable = providers.PROVIDERS[model.split("/")[0]].key_names[0]
    for name in variable, "OPENAI_API_KEY", "ANTHROPIC_AUTH_TOKEN":
        monkeypatch.setenv(name, "made-up-key-2")
    for given in None, f"${{{variable}}}":
        await cast(model, api_key=given)().turn()
        seen = f"{provider.last.url} {dict(provider.last.headers)}"
        assert ("made-up-key-2" in seen) is bool(given)


async def test_an_address_from_the_environment_is_recorded(cast, provider, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", f"{provider.url}/openai/v1")
    monkeypatch.setenv("OPENAI_API_KEY", "made-up-key-3")
    player = cast("openai/gpt-4.1", api_base=None)()
    assert player.prepared.record.endpoint == provider.url


@pytest.mark.parametrize(
    ("spec", "named"),
    [
        ({"model_id": "antropic/claude"}, "names no provider"),
        ({"model_id": "mistral/mistral-large-latest", "api_base": None}, "fixed version"),
        ({"api_base": "localhost:8080/v1"}, "must start with http"),
    ],
)
async def test_a_mistaken_model_is_named(cast, spec, named):
    with pytest.raises(GbenchError, match=named):
        cast(**spec)()


@pytest.mark.parametrize("model", ["openai/gpt-6-sol", "hosted_vllm/local"])
def test_event_loops_can_follow_one_another(provider, recwarn, model):
    gc.collect()
    recwarn.clear()
    price = {"input": 1, "output": 5}
    spec = {"id": model, "effort": "low", "api_base": f"{provider.url}/any/v1", "price": price}
    study = Study(models=[spec], conditions={"a": {"lab": "a"}})

    async def one_turn():
        roster = Models(study)
        turn = await Player(roster, study.models[0]).turn()
        await roster.aclose()
        return turn

    assert all(asyncio.run(one_turn()).calls for _ in range(2))
    gc.collect()
    assert not [str(w) for w in recwarn if w.category in (ResourceWarning, RuntimeWarning)]
