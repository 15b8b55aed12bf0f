"""The model and the tier that really answered, and a model that is retired."""

import json

import pytest
from aiohttp import web

from gbench.collect import collect
from gbench.errors import GbenchError, MissingVariableError
from gbench.models import prices
from gbench.models.served import same_model
from gbench.report.cautions import served_otherwise
from gbench.results import runs
from gbench.results.ledger import Budget
from gbench.study.params import load_study
from tests.models.test_dialects import both_ways
from tests.stub.server import ANSWER, Stub
from tests.stub.studies import write_study

pytestmark = pytest.mark.anyio

RETIRED = "together_ai/deepseek-ai/DeepSeek-V4-Flash-0731"  # from 2026-10-22
OWN = {"input": 1, "output": 5}


def naming(reply, **fields):
    """The reply with `fields` wherever it names its model or, for Gemini, counts its tokens."""
    if isinstance(reply, list):
        return [naming(event, **fields) for event in reply]
    if not isinstance(reply, dict):
        return reply
    if "candidates" in reply:
        return reply | {"modelVersion": fields["model"]}
    own = fields if "model" in reply else {}
    return {key: naming(value, **fields) for key, value in reply.items()} | own


def cost_as(model_id, usage):
    price, _ = prices.in_table(*model_id.split("/", 1))
    return price.cost(usage.model_copy(update={"served": None}))


@both_ways
@pytest.mark.parametrize(
    ("asked", "answered"),
    [
        ("gemini/gemini-3.1-flash-lite", "gemini-3.8-flash"),
        (RETIRED, "deepseek-ai/DeepSeek-V4.1-Flash"),
        ("anthropic/claude-opus-5-5", "claude-haiku-4-5"),
        ("openai/gpt-6-sol", "gpt-6-astra"),
        ("openai/gpt-4o", "gpt-4o-2024-05-13"),
    ],
)
async def test_a_call_is_priced_by_the_model_that_answered(cast, provider, asked, answered, stream):
    provider.edit = lambda reply: naming(reply, model=answered)
    player = cast(asked, stream=stream, effort="medium" if "gpt-6" in asked else "default")()
    turn = await player.turn()
    assert turn.model == turn.usage.served.model == answered
    right = cost_as(f"{asked.split('/')[0]}/{answered}", turn.usage)
    assert player.run.cost() == right != cost_as(asked, turn.usage)


@pytest.mark.parametrize(
    ("asked", "price", "answered", "differs", "priced_as"),
    [
        ("openai/gpt-4.1", None, "gpt-4.1-2025-04-14", False, None),
        ("openai/gpt-4.1", None, "unheard-of", True, None),
        ("openai/gpt-4.1", None, "claude-haiku-4-5", True, None),
        ("openai/gpt-4.1", None, "claude-opus-5-5", True, "anthropic/claude-opus-5-5"),
        ("openai/gpt-4.1", OWN, "gpt-6-luna", True, None),
        ("openai/gpt-4.1", OWN, "gpt-6-astra", True, "openai/gpt-6-astra"),
        ("openai/local", OWN, "gpt-6-astra", True, None),
    ],
)
async def test_no_price_is_lowered_by_a_guess_and_an_alias_keeps_the_studys(
    cast, provider, asked, price, answered, differs, priced_as
):
    provider.edit = lambda reply: naming(reply, model=answered)
    player = cast(asked, price=price)()
    usage = (await player.turn()).usage
    as_asked = player.run.price.cost(usage.model_copy(update={"served": None}))
    assert player.run.cost() == (cost_as(priced_as, usage) if priced_as else as_asked) > 0
    assert bool(player.run.served_otherwise) is differs


@pytest.mark.parametrize(
    ("asked", "answered", "same"),
    [
        ("gemini-2.0-flash", "models/gemini-2.0-flash-001", True),
        ("claude-haiku-4-5", "claude-haiku-4-5@20251001", True),
        ("responses/gpt-6-sol", "gpt-6-sol-2026-09-01", True),
        ("smollm2", "smollm2:latest", True),
        ("gpt-4.1", "gpt-4.1-mini-2025-04-14", False),
        ("claude-fable-5", "claude-fable-5-1", False),
        ("gpt-4.1", "gpt-5.1", False),
        ("qwen3:8b", "qwen3:32b", False),
    ],
)
def test_which_names_are_one_model(asked, answered, same):
    assert same_model(asked, answered) is same


@both_ways
@pytest.mark.parametrize(
    ("tier", "price", "factor"),
    [("default", None, 1), ("priority", None, 2), ("flex", None, 0.5), ("flex", OWN, 1)],
)
async def test_a_service_tier_scales_the_price(cast, provider, tier, price, factor, stream):
    def edit(reply):
        reply = naming(reply, service_tier=tier)
        return [naming(reply[0], service_tier="priority"), *reply[1:]] if stream else reply

    provider.edit = edit
    player = cast("openai/gpt-6-sol", effort="medium", stream=stream, price=price)()
    usage = (await player.turn()).usage
    usual = player.run.price.cost(usage.model_copy(update={"served": None}))
    assert player.run.cost() == pytest.approx(factor * usual)
    assert bool(usage.served) is (tier != "default")


@both_ways
@pytest.mark.parametrize(("geo", "factor"), [("us", 1.1), ("global", 1), ("not_available", 1)])
async def test_claude_in_one_country_costs_more(cast, provider, geo, factor, stream):
    more = f'"service_tier": "standard", "inference_geo": "{geo}", "input_tokens"'
    provider.edit = lambda reply: json.loads(json.dumps(reply).replace('"input_tokens"', more))
    player = cast("anthropic/claude-opus-5-5", stream=stream)()
    usage = (await player.turn()).usage
    assert player.run.cost() == pytest.approx(factor * cost_as("anthropic/claude-opus-5-5", usage))


async def test_the_ledger_the_table_and_a_resume_agree_and_it_is_said(tmp_path, capsys):
    choice = {"message": {"role": "assistant", "content": ANSWER}, "finish_reason": "stop"}
    usage = {"prompt_tokens": 10_000, "completion_tokens": 1_000, "total_tokens": 11_000}
    reply = {"model": "gpt-4o", "choices": [choice], "usage": usage}
    out = tmp_path / "out"
    with Stub(chat=lambda request: web.json_response(reply)) as stub:
        models = [{"id": "openai/gpt-4o-mini", "api_base": f"{stub.url}/v1"}]
        params = write_study(tmp_path, stub.url, models=models, budget_usd=100)
        first, again = [await collect(load_study(params), out) for _ in range(2)]
    table = runs.runs_table(out)
    assert set(table.cost_usd) == {0.035} and set(table.answered_by) == {"gpt-4o"}
    spent = [first.spent_usd, again.spent_usd, Budget(0, out).spent]
    assert spent == pytest.approx([table.cost_usd.sum()] * 3)
    assert capsys.readouterr().err.count("gpt-4o-mini was answered by gpt-4o,") == 1
    (caution,) = served_otherwise(table)
    assert "2 runs, openai/gpt-4o-mini was answered by gpt-4o," in caution


async def test_a_retired_model_is_refused_unless_the_study_vouches_for_it(cast, today):
    async def check(**spec):
        return " ".join(await cast(RETIRED, **spec).roster.check_access(RETIRED, "default"))

    assert "retired" not in await check()
    today("2026-10-21")
    assert "retired from 2026-10-22" in await check()
    with pytest.raises(MissingVariableError):
        await check(api_base=None)
    today("2026-10-22")
    with pytest.raises(GbenchError, match="retired from 2026-10-22"):
        await check(api_base=None)
    with pytest.raises(MissingVariableError):
        await check(api_base=None, price=OWN)
    assert "retired from 2026-10-22" in await check()
