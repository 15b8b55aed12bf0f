"""litellm's table of prices: the installed one, or a newer one from `gbench prices --refresh`."""

import json
import re
from datetime import date
from functools import lru_cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from gbench import network, paths
from gbench.errors import GbenchError
from gbench.files import write_atomically
from gbench.models.litellm_call import litellm
from gbench.records import LongContext, Price, Usage

MAX_BYTES = 50_000_000
_COLUMNS = {
    "input": "input_cost_per_token",
    "output": "output_cost_per_token",
    "cached_input": "cache_read_input_token_cost",
    "cache_write": "cache_creation_input_token_cost",
    "reasoning": "output_cost_per_reasoning_token",
}
_RATES = tuple(_COLUMNS.values())

Entry = dict[str, Any]


class Refreshed(BaseModel):
    """A table as it is kept in the cache folder: only the models that have a price."""

    source: str
    day: date
    entries: dict[str, Entry]

    def __str__(self) -> str:
        return f"litellm's table, refreshed on {self.day} from {self.source}"


def find(provider: str, name: str, entries: dict[str, Entry] = litellm.model_cost) -> Entry:
    """By exact name only: litellm's own look-up guesses from a name's size or family."""
    for key in (f"{provider}/{name}", name.removeprefix("responses/")):
        entry = entries.get(key, {})
        if entry and entry.get("litellm_provider", "").startswith(provider):
            return entry
    return {}


def newest(provider: str, name: str) -> Entry:
    newer = refreshed()
    return (newer and find(provider, name, newer.entries)) or find(provider, name)


def look_up(provider: str, name: str) -> tuple[Price | None, str]:
    """A model's price in the newest table that has it, and the name of that table."""
    entry = newest(provider, name)
    installed = not entry or entry is find(provider, name)
    return price_in(entry), "litellm's table" if installed else str(refreshed())


def tier_factor(entry: Entry, tiers: set[str], usage: Usage) -> float:
    """What tiers of service, speed or region do to a call's price: nothing, if it is not known."""
    factor, usual = 1.0, price_in(entry)
    for tier in tiers:
        factor *= (entry.get("provider_specific_entry") or {}).get(tier, 1)
        rates = {k.removesuffix(f"_{tier}"): v for k, v in entry.items() if k.endswith(f"_{tier}")}
        if usual and usage.total and "input_cost_per_token" in rates:
            # A rate that the tier lacks, such as a long context's, moves as its input rate does.
            ratio = rates["input_cost_per_token"] * 1e6 / usual.input
            scaled = {k: v * ratio for k, v in entry.items() if k.startswith(_RATES) and v}
            factor *= (price_in(scaled | rates) or usual).cost(usage) / usual.cost(usage)
    return round(factor, 9)


def price_in(entry: Entry) -> Price | None:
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


def _rates(entry: Entry, suffix: str = "") -> dict[str, Any]:
    found = {name: entry.get(column + suffix) for name, column in _COLUMNS.items()}
    if found["reasoning"] == found["output"]:
        del found["reasoning"]
    return {name: round(float(rate) * 1e6, 9) for name, rate in found.items() if rate}


def cache_file() -> Path:
    """One for each version of litellm, so that an old refresh never hides an upgrade's prices."""
    return paths.cache_folder() / "prices" / f"litellm-{version('litellm')}.json"


def refreshed() -> Refreshed | None:
    path = cache_file()
    return _read(path, path.stat().st_mtime_ns) if path.is_file() else None


@lru_cache(maxsize=1)
def _read(path: Path, modified: int) -> Refreshed:
    try:
        return Refreshed.model_validate_json(path.read_bytes())
    except ValueError:
        raise GbenchError(f"{path} is damaged; run gbench prices --refresh, or --reset") from None


def refresh(source: str | None = None) -> None:
    """Keep the table at a URL or in a file, by default litellm's published one, if it is sound."""
    source = source or litellm.model_cost_map_url
    if "://" in source:
        shown, content = network.without_query(source), network.download(source, MAX_BYTES)
    else:
        path = paths.typed(source)
        if path.stat().st_size > MAX_BYTES:
            raise GbenchError(f"{source} is over the limit of {MAX_BYTES // 10**6} MB")
        shown, content = path.name, path.read_bytes()
    table = Refreshed(source=shown, day=date.today(), entries=_priced_entries(content, shown))
    write_atomically(cache_file(), table.model_dump_json())


def _priced_entries(content: bytes, shown: str) -> dict[str, Entry]:
    try:
        entries = json.loads(content).items()
    except (ValueError, AttributeError, RecursionError):
        raise GbenchError(f"{shown} is not a JSON object, as litellm's price table is") from None
    priced = {}
    for name, entry in entries:
        # The table also holds notes and aliases, which name no provider.
        if isinstance(entry, dict) and isinstance(entry.get("litellm_provider"), str):
            try:
                if price_in(entry):
                    priced[name] = entry
            except (ValueError, TypeError, LookupError, OverflowError):
                raise GbenchError(f"{shown}: the price of {name} cannot be read") from None
    if not priced:
        raise GbenchError(f"{shown} has no model with a litellm_provider and a price per token")
    return priced
