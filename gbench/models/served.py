"""A reply from another model, or at another tier, than was asked for, and what that costs."""

import re
from collections.abc import Callable

from gbench.models import price_table, prices
from gbench.models.facts import Facts
from gbench.records import Price, Served, Usage

# No tier at all: each provider's word for its usual one.
_USUAL = {"auto", "default", "standard", "global", "not_available", "on_demand", "unspecified"}
_WRAPPING = re.compile(r".*/|^(?:[a-z]+\.)+(?=[a-z])|(?:-v\d+)?:\d+$|[-:]latest$|:[a-z]+$|\.gguf$")
_SNAPSHOT = re.compile(r"[-@](?:\d{4}-\d\d-\d\d|\d\d-\d\d(?:\d\d)?|\d{8}|\d{4}|0\d\d)")


def same_model(asked: str, answered: str) -> bool:
    """Hosts spell a name in their own ways, and a name without a date stands for a dated one.

    >>> same_model("us.anthropic.claude-haiku-4-5-20251001-v1:0", "anthropic/claude-haiku-4.5")
    True
    >>> same_model("DeepSeek-V4-Flash-0731", "DeepSeek-V4-Flash-1017")
    False
    """
    names = (_WRAPPING.sub("", name.lower()).replace(".", "-") for name in (asked, answered))
    short, long = sorted(names, key=len)
    return short == long or (long.startswith(short) and bool(_SNAPSHOT.fullmatch(long, len(short))))


class Serving:
    """Of one model of a study. `listed` looks a name up in the provider's live list."""

    def __init__(
        self,
        provider: str,
        name: str,
        price: Price,
        from_study: bool,
        listed: Callable[[str], Price | None],
    ) -> None:
        self._provider, self._name, self._listed = provider, name, listed
        self._price, self._from_study = price, from_study
        self.dearer: Served | None = None  # the latest that raised a price, for a call's worst case
        self._instead = Served()  # this model, if it is not the study's

    def of(self, name: str) -> "Serving | None":
        """For a model that an outside agent asks for by name. None if it has no known price."""
        if same_model(self._name, name):
            return self
        if not (price := self._listed(name) or self._at_any_host(name)):
            return None
        other = Serving(self._provider, name, price, False, self._listed)
        other.dearer = other._instead = Served(model=name, price=price)
        return other

    def worst(self, sent: int, output: int, tiers: set[str] | None = None) -> Usage:
        """With no cache hit, and at any tiers that are asked for."""
        written = sent if (self._price.cache_write or 0) > self._price.input else 0
        worst = Usage(uncached_input=sent - written, cache_write=written, output=output)
        if tiers:
            self.note(Facts(tiers=tiers), worst.model_copy())
        worst.served = self.dearer
        return worst

    def note(self, facts: Facts, usage: Usage) -> None:
        """Set `usage.served`, if a reply was not served as it was asked for."""
        answered = " ".join("".join(filter(str.isprintable, facts.model[:200])).split())
        served = Served()
        if answered and answered != self._name:
            served.price = self._other_price(answered, usage)
            if served.price or not same_model(self._name, answered):
                served.model = answered
        tiers = {
            tier.lower().removeprefix("on_demand_") for tier in facts.tiers if tier.isprintable()
        } - _USUAL
        if tiers:
            name = answered if served.price else self._name
            entry = price_table.newest(self._provider, name) or price_table.newest("", name)
            factor = price_table.tier_factor(entry, tiers, usage)
            served.tier = " ".join(sorted(tiers))
            # The study's price may be the discounted one already.
            served.factor = max(factor, 1) if self._from_study else factor
        if self._instead.price and not served.price:
            served.model, served.price = self._instead.model, self._instead.price
        price = served.price or self._price
        if facts.hour_writes and (cost := price.cost(usage)):  # at twice the input rate
            more = (2 * price.input - (price.cache_write or price.input)) * facts.hour_writes / 1e6
            served.tier = f"{served.tier} 1-hour cache".strip()
            served.factor *= 1 + more / cost
        if served.model or served.tier:
            usual, usage.served = self._price.cost(usage), served
            self.dearer = served if self._price.cost(usage) > usual else self.dearer

    def _other_price(self, answered: str, usage: Usage) -> Price | None:
        """None leaves the price as it is. A lower one is taken only if it is sure to hold."""
        if self._from_study and not self._at_any_host(self._name):
            return None  # an alias, or a model of one's own: the study prices whatever it is
        own = self._listed(answered) or prices.in_table(self._provider, answered)[0]
        if not (price := own or self._at_any_host(answered)):
            return None
        if same_model(self._name, answered):  # the table's snapshots may lack the lesser rates
            dearer = price.input > self._price.input or price.output > self._price.output
            return price if dearer and not self._from_study else None
        sure = own and not self._from_study
        return price if sure or price.cost(usage) > self._price.cost(usage) else None

    def _at_any_host(self, name: str) -> Price | None:
        return prices.in_table(self._provider, name)[0] or prices.in_table("", name)[0]
