"""A model's price: the study's, else its provider's live list's, else litellm's table's."""

import difflib
import re
from typing import Any

from gbench.errors import GbenchError
from gbench.models.litellm_call import litellm
from gbench.records import LongContext, Price, Usage
from gbench.study.params import ModelSpec

_SUGGESTED = ("anthropic", "openai", "gemini", "xai", "together_ai", "mistral")
_COLUMNS = {
    "input": "input_cost_per_token",
    "output": "output_cost_per_token",
    "cached_input": "cache_read_input_token_cost",
    "cache_write": "cache_creation_input_token_cost",
    "reasoning": "output_cost_per_reasoning_token",
}
# Google doubled these on 2027-01-01, and litellm 1.115 still has the introductory price.
_DOUBLED = re.compile(r"(gemini|vertex_ai)/gemini-3\.[678]-flash")
_INTRODUCTORY = 0.75


def table_entry(provider: str, name: str) -> dict[str, Any]:
    """By exact name only: litellm's own look-up guesses from a name's size or family."""
    for key in (f"{provider}/{name}", name.removeprefix("responses/")):
        entry: dict[str, Any] = litellm.model_cost.get(key, {})
        if entry.get("litellm_provider", "").startswith(provider):
            return entry
    return {}


def _near(model_id: str) -> str:
    known = [
        f"{entry['litellm_provider']}/{name.removeprefix(entry['litellm_provider'] + '/')}"
        for name, entry in litellm.model_cost.items()
        if entry.get("mode") == "chat" and entry.get("litellm_provider") in _SUGGESTED
    ]
    names = {name if "/" in model_id else name.partition("/")[2]: name for name in known}
    near = difflib.get_close_matches(model_id, names.keys() - {model_id}, n=1, cutoff=0.85)
    return f"Did you mean {names[near[0]]}? " if near else ""


def price_of(spec: ModelSpec, entry: dict[str, Any], listed: Price | None) -> tuple[Price, str]:
    """The price, and where it is from."""
    if spec.price:
        if listed and _undercounts(spec.price, listed):
            raise GbenchError(
                f"the study's price for {spec.id} is below its provider's live list, so the budget "
                f"would not hold. Remove it, or write\n  price: {_as_yaml(listed)}"
            )
        return spec.price, "the study"
    table = table_price(entry)
    if listed:
        if table and (table.input, table.output) == (listed.input, listed.output):
            listed = table.model_copy(update={name: rate for name, rate in listed if rate})
        return listed, "the provider's live list"
    if not table:
        raise GbenchError(
            f"no price is known for {spec.id}. {_near(spec.id)}"
            "Add this line to its entry in the study's models:"
            "\n  price: {input: 1.0, cached_input: 0.1, output: 5.0}   # its own, USD per million"
        )
    if _DOUBLED.fullmatch(spec.id) and table.input == _INTRODUCTORY:
        doubled = {name: 2 * rate for name, rate in _rates(entry).items()}
        return Price(**doubled), "litellm's table, doubled as Google did on 2027-01-01"
    return table, "litellm's table"


def table_price(entry: dict[str, Any]) -> Price | None:
    tiers = {0: _rates(entry)}
    for key in entry:
        if above := re.fullmatch(r"input_cost_per_token(_above_(\d+)k_tokens)", key):
            tiers[int(above[2]) * 1_000] = _rates(entry, above[1])
    for tier in entry.get("tiered_pricing", []):
        if "range" in tier:
            tiers[int(tier["range"][0])] = _rates(tier)
    base = tiers.pop(0)
    if not {"input", "output"} <= base.keys():  # a price of 0 in the table means unknown
        return None
    required = {"input": base["input"], "output": base["output"]}
    longer = [LongContext(threshold=start, **required | tiers[start]) for start in sorted(tiers)]
    return Price(**base, long_context=longer)


def _rates(entry: dict[str, Any], suffix: str = "") -> dict[str, Any]:
    found = {name: entry.get(column + suffix) for name, column in _COLUMNS.items()}
    if found["reasoning"] == found["output"]:
        del found["reasoning"]
    return {name: round(float(rate) * 1e6, 9) for name, rate in found.items() if rate}


def _undercounts(ours: Price, listed: Price) -> bool:
    sizes = [1, *(tier.threshold + 1 for tier in listed.long_context)]
    calls = [Usage(uncached_input=size, output=0) for size in sizes]
    calls.append(Usage(uncached_input=0, output=1))
    if listed.cached_input:
        calls.append(Usage(uncached_input=0, cached_input=1, output=0))
    return any(ours.cost(call) < 0.999 * listed.cost(call) for call in calls)


def _as_yaml(price: Price) -> str:
    compact = price.model_dump_json(exclude_defaults=True).replace('"', "")
    return compact.replace(":", ": ").replace(",", ", ")
