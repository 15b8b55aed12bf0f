"""Prices from the study, from live lists and from litellm's table."""

import csv

import pytest

from benchmarks.published_costs import ROUNDING, recompute
from gbench.errors import GbenchError, MissingVariableError
from gbench.models import Models, price_table
from gbench.models.litellm_call import litellm
from gbench.records import Price, Usage
from gbench.study.params import load_study

pytestmark = pytest.mark.anyio

KIMI = "together_ai/moonshotai/Kimi-K3"


def together_lists(provider, **pricing):
    names = "moonshotai/Kimi-K3", "new/model"
    listing = [{"id": name, "pricing": {"hourly": 0} | pricing} for name in names]
    provider.lists["/together_ai/v1/models"] = [*listing, {"id": "unpriced"}]


@pytest.mark.parametrize("model", ["openai/unheard-of", "together_ai/some/model-70B"])
async def test_a_model_with_no_price_is_refused_with_the_line_to_add(cast, model):
    with pytest.raises(GbenchError, match=r"no price is known.*\n.*refresh.*\n  price: \{input"):
        cast(model)()


async def test_a_misspelt_model_gets_the_nearest_name(cast):
    with pytest.raises(GbenchError, match="did you mean 'anthropic/claude-haiku-4-5'"):
        cast("anthropic/claude-haiku-4.5")()


async def test_the_study_overrides_the_table(cast):
    record = cast("openai/gpt-4.1", price={"input": 7, "output": 9})().prepared.record
    assert (record.price, record.price_source) == (Price(input=7, output=9), "the study")


async def test_cache_and_long_context_rates_come_from_the_table(cast):
    price = cast("anthropic/claude-haiku-5-5")().run.price
    short = Usage(uncached_input=10_000, cached_input=70_000, cache_write=20_000, output=1_000)
    assert price.cost(short) == pytest.approx(0.001 + 0.0007 + 0.0025 + 0.0005)
    longer = short.model_copy(update={"uncached_input": 10_001})
    assert price.cost(longer) == pytest.approx(5 * price.cost(short), rel=1e-3)


async def test_an_introductory_price_that_has_ended_is_not_used(cast):
    price = cast("gemini/gemini-3.8-flash")().run.price
    assert (price.input, price.cached_input, price.output) == (1.5, 0.15, 7.5)


def test_several_tiers_and_reasoning_at_its_own_rate():
    tiers = [
        {"range": [start, end], "input_cost_per_token": rate, "output_cost_per_token": 2 * rate}
        for start, end, rate in [(0, 100, 1e-6), (100, 200, 2e-6), (200, 900, 3e-6)]
    ]
    tiers[0]["output_cost_per_reasoning_token"] = 10e-6
    price = price_table.price_in({"tiered_pricing": tiers})
    costs = [price.cost(Usage(uncached_input=n, output=10, reasoning=4)) for n in (100, 200, 201)]
    assert [round(cost * 1e6) for cost in costs] == [100 + 12 + 40, 400 + 40, 603 + 60]


def test_every_chat_entry_of_the_table_gives_a_price_above_zero_or_none():
    entries = [e for e in litellm.model_cost.values() if e.get("mode") in ("chat", "responses")]
    found = [price for price in map(price_table.price_in, entries) if price]
    assert len(found) > 1_000 and all(price.input and price.output for price in found)


async def test_togethers_live_price_replaces_the_tables(cast, provider):
    together_lists(provider, input=4.0, output=16.0)
    for model in KIMI, "together_ai/new/model":
        record = cast(model)().prepared.record
        assert record.price == Price(input=4, output=16) and "live" in record.price_source


async def test_xais_live_list_has_long_context_rates(cast, provider):
    units = {"prompt": 20_000, "cached_prompt": 5_000, "completion": 60_000}
    model = {"id": "grok-4.3-0417", "aliases": ["grok-4.3"], "long_context_threshold": 1_000}
    for name, rate in units.items():
        model[f"{name}_text_token_price"] = rate
        model[f"{name}_text_token_price_long_context"] = 2 * rate
    provider.lists["/xai/v1/language-models"] = {"models": [model]}
    price = cast("xai/grok-4.3")().run.price
    assert (price.input, price.cached_input, price.output) == (2, 0.5, 6)
    assert price.cost(Usage(uncached_input=1_000_000, output=0)) == 4


async def test_a_studys_price_below_the_live_one_is_refused(cast, provider):
    together_lists(provider, input=4.0, output=16.0)
    with pytest.raises(GbenchError, match=r"price: \{input: 4.0, output: 16.0\}"):
        cast(KIMI, price={"input": 4, "output": 15})()
    assert cast(KIMI, price={"input": 5, "output": 16})().run.price.input == 5


@pytest.mark.parametrize("listing", [None, {"odd": 1}, [{"id": "other"}]])
async def test_a_list_that_is_of_no_use_is_a_note(cast, provider, listing):
    provider.lists["/together_ai/v1/models"] = listing
    start = cast(KIMI)
    (note,) = await start.roster.check_access(KIMI, "default")
    assert "price is not checked" in note and start().run.price.input == 3


async def test_every_model_of_the_roster_lacks_only_its_key(today):
    today("2027-01-02")
    study = load_study("roster")
    roster = Models(study)
    assert len(study.models) == 23
    for model in study.models:
        assert roster.get(model.id, model.effort[0]).record.price.input > 0
        with pytest.raises(MissingVariableError, match="_API_KEY"):
            await roster.check_access(model.id, model.effort[0])


def test_the_roster_is_the_published_one(published):
    with (published / "gateway_models.csv").open() as lines:
        theirs = {(m["model"], m["label"], m["tier"], m["effort"]) for m in csv.DictReader(lines)}
    ours = load_study("roster").models
    listed = {(m.id.split("/", 1)[1], m.label, m.tier, *m.effort) for m in ours}
    assert listed <= theirs
    assert all(price_table.find("together_ai", m[0])["deprecation_date"] for m in theirs - listed)


def test_the_published_costs_follow_from_their_tokens_but_for_xais_reasoning(published):
    runs = recompute(published)
    assert len(runs) == 810
    assert (runs.as_published - runs.cost_usd).abs().max() < ROUNDING
    assert set(runs.provider[(runs.recomputed - runs.cost_usd).abs() >= ROUNDING]) == {"xai"}
