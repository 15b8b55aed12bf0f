"""The prices that Together and xAI list with their models."""

from typing import Any

import httpx2

from gbench import network
from gbench.models.providers import host_provider
from gbench.records import LongContext, Price

LIST_SECONDS = 10
_XAI_COLUMNS = {
    "input": "prompt_text_token_price",
    "cached_input": "cached_prompt_text_token_price",
    "output": "completion_text_token_price",
}
_XAI_UNITS_A_DOLLAR = 10_000  # it lists cents per 100 million tokens


def _together(listing: Any) -> dict[str, Price]:
    found = {}
    for model in listing:
        given = model.get("pricing") or {}
        rates = {n: round(given[n], 6) for n in ("input", "cached_input", "output") if given.get(n)}
        if {"input", "output"} <= rates.keys():  # one that is billed by the hour has zeros
            found[model["id"]] = Price(**rates)
    return found


def _xai(listing: Any) -> dict[str, Price]:
    found: dict[str, Price] = {}
    for model in listing["models"]:
        rates, long = _xai_rates(model, ""), _xai_rates(model, "_long_context")
        if {"input", "output"} <= rates.keys():
            threshold = model.get("long_context_threshold")
            tiers = [LongContext(threshold=threshold, **rates | long)] if threshold else []
            names = [model["id"], *model.get("aliases", [])]
            found |= dict.fromkeys(names, Price(**rates, long_context=tiers))
    return found


def _xai_rates(model: dict[str, Any], suffix: str) -> dict[str, Any]:
    given = {name: model.get(column + suffix) for name, column in _XAI_COLUMNS.items()}
    return {name: units / _XAI_UNITS_A_DOLLAR for name, units in given.items() if units}


_LISTS = {"together_ai": ("models", _together), "xai": ("language-models", _xai)}


class PriceLists:
    """Each list is fetched once."""

    def __init__(self) -> None:
        self._lists: dict[str, dict[str, Price] | str] = {}

    def find(
        self, provider: str, name: str, chat_url: str, key: str | None
    ) -> tuple[Price | None, str | None]:
        """A model's listed price, or a note on why its price could not be checked."""
        owner = host_provider(chat_url) or provider
        if owner not in _LISTS or not chat_url.endswith("/chat/completions"):
            return None, None
        url = chat_url.removesuffix("chat/completions") + _LISTS[owner][0]
        if url not in self._lists:
            self._lists[url] = _fetch(owner, url, key)
        prices = self._lists[url]
        if isinstance(prices, str):
            return None, f"its price is not checked: the provider's live list {prices}"
        if name not in prices:
            return None, "its price is not checked: the provider's live list does not have it"
        return prices[name], None


def _fetch(owner: str, url: str, key: str | None) -> dict[str, Price] | str:
    headers = {"authorization": f"Bearer {key}"}
    try:
        with network.client(timeout=LIST_SECONDS) as http:
            response = http.get(url, headers=headers)
        if response.status_code != 200:
            return f"answered HTTP {response.status_code}"
        return _LISTS[owner][1](response.json())
    except httpx2.HTTPError:
        return "could not be reached"
    except (ValueError, LookupError, TypeError, AttributeError):
        return "could not be read"
