"""`gbench prices`, against a local server and files, and the corrections to the table."""

import json
from datetime import date

import pytest
from typer.testing import CliRunner

from gbench.cli import app
from gbench.errors import GbenchError
from gbench.models import price_table, prices
from gbench.models.litellm_call import litellm
from gbench.records import Price
from gbench.study.params import ModelSpec

FLASH = "gemini/gemini-3.8-flash"


def gbench_prices(*arguments):
    command = ["prices", *map(str, arguments)]
    return CliRunner().invoke(app, command, catch_exceptions=False).output


def entry(provider, input, output):
    rates = {"input_cost_per_token": input / 1e6, "output_cost_per_token": output / 1e6}
    return {"litellm_provider": provider} | rates


def price_of(model):
    return prices.price_of(ModelSpec(id=model), None)


@pytest.fixture
def refresh(tmp_path):
    def refresh(table):
        path = tmp_path / "newer.json"
        path.write_text(table if isinstance(table, str) else json.dumps(table))
        return gbench_prices("--refresh", path)

    return refresh


def test_a_refresh_brings_new_models_and_prices_until_it_is_reset(provider):
    installed, kept = price_of("openai/gpt-4.1"), price_of("anthropic/claude-haiku-4-5")
    table = {"gpt-4.1": entry("openai", 3, 9), "gpt-99": entry("openai", 7, 8), "note": "text"}
    provider.lists["/prices.json"] = table
    said = gbench_prices("--refresh", f"{provider.url}/prices.json?token=made-up")
    source = f"litellm's table, refreshed on {date.today()} from {provider.url}/prices.json"
    assert said == f"New runs use {source}. Models with a price: 2.\n" == gbench_prices()
    assert price_of("openai/gpt-4.1") == (Price(input=3, output=9), source)
    assert price_of("openai/gpt-99") == (Price(input=7, output=8), source)
    assert price_of("anthropic/claude-haiku-4-5") == kept
    assert "as installed" in gbench_prices("--reset")
    assert price_of("openai/gpt-4.1") == installed


def test_the_published_table_is_fetched_only_when_asked_for(provider, monkeypatch):
    monkeypatch.setattr(litellm, "model_cost_map_url", f"{provider.url}/published.json")
    provider.lists["/published.json"] = dict(litellm.model_cost)
    installed, _ = price_of("anthropic/claude-haiku-5-5")
    assert "as installed" in gbench_prices() and not provider.counts["lists"]
    assert "published.json" in gbench_prices("--refresh") and provider.counts["lists"] == 1
    price, source = price_of("anthropic/claude-haiku-5-5")
    assert price == installed and price.long_context and "refreshed" in source


def test_an_upgrade_of_litellm_ends_a_refresh(refresh, monkeypatch):
    refresh({"gpt-4.1": entry("openai", 3, 9)})
    monkeypatch.setattr(price_table, "version", lambda package: "9.0")
    assert price_of("openai/gpt-4.1")[0].input == 2


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("name,price", "not a JSON object"),
        ([1], "not a JSON object"),
        ({"name": "some package"}, "has no model"),
        ({"gpt-4.1": entry("openai", 0, 0)}, "has no model"),
        ({"gpt-4.1": entry("openai", -1, 9)}, "price of gpt-4.1 cannot be read"),
        ({"gpt-4.1": entry("openai", float("nan"), 9)}, "price of gpt-4.1 cannot be read"),
        ({"gpt-4.1": entry("openai", 1, 9) | {"tiered_pricing": 3}}, "cannot be read"),
        (" " * 1_001, "over the limit"),
    ],
)
def test_a_bad_table_is_refused_and_the_last_one_stays(refresh, monkeypatch, table, cause):
    monkeypatch.setattr(price_table, "MAX_BYTES", 1_000)
    refresh({"gpt-4.1": entry("openai", 3, 9)})
    with pytest.raises(GbenchError, match=cause):
        refresh(table)
    assert price_of("openai/gpt-4.1")[0].input == 3


def test_a_damaged_copy_names_the_way_out(refresh):
    refresh({"gpt-4.1": entry("openai", 3, 9)})
    price_table.cache_file().write_text("{")
    with pytest.raises(GbenchError, match=r"damaged.*--reset"):
        price_of("openai/gpt-4.1")
    assert "as installed" in gbench_prices("--reset")


@pytest.mark.parametrize("arguments", [["newer.json"], ["--refresh", "--reset"]])
def test_a_mistaken_command_is_refused(arguments):
    with pytest.raises(GbenchError, match="--refresh"):
        gbench_prices(*arguments)


def test_a_correction_holds_only_while_the_table_is_wrong(refresh):
    refresh({FLASH: entry("gemini", 0.75, 3.75)})
    price, source = price_of(FLASH)
    assert price.input == 1.5 and "corrected: the introductory price ended" in source
    refresh({FLASH: entry("gemini", 1.25, 6)})
    price, source = price_of(FLASH)
    assert price == Price(input=1.25, output=6) and "corrected" not in source


def test_a_correction_fills_a_gap_in_the_table(monkeypatch):
    monkeypatch.delitem(litellm.model_cost, FLASH)
    assert price_of(FLASH)[0] == Price(input=1.5, cached_input=0.15, output=7.5)


def test_each_correction_has_a_source_and_is_still_needed():
    for correction in prices.corrections():
        assert correction.sources
        assert all(correction.why in price_of(model)[1] for model in correction.models)
