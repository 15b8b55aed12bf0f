"""A model call's tokens, and what they cost."""

from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, NonNegativeFloat, PositiveInt

from gbench.validation import Strict


class Rates(Strict):
    """USD per million tokens. A cache rate that is left out is the input rate."""

    input: NonNegativeFloat
    output: NonNegativeFloat
    cached_input: NonNegativeFloat | None = None
    cache_write: NonNegativeFloat | None = None
    reasoning: NonNegativeFloat | None = None  # if it is not billed as other output is


class LongContext(Rates):
    """The rates of a whole call whose input is over `threshold` tokens."""

    threshold: PositiveInt


def _one_or_many(given: Any) -> Any:
    return given if isinstance(given, list) else [given] if given else []


class Price(Rates):
    long_context: Annotated[list[LongContext], BeforeValidator(_one_or_many)] = []

    def cost(self, usage: "Usage") -> float:
        """The dollars of one model call: each token once, at its own rate."""
        if served := usage.served:
            return served.factor * (served.price or self)._at_own_rates(usage)
        return self._at_own_rates(usage)

    def _at_own_rates(self, usage: "Usage") -> float:
        passed = [tier for tier in self.long_context if usage.input > tier.threshold]
        rates = max(passed, key=lambda tier: tier.threshold) if passed else self
        reasoning = 0 if rates.reasoning is None else usage.reasoning or 0
        usd = (
            usage.uncached_input * rates.input
            + usage.cached_input * self._cache_rate(rates, "cached_input")
            + usage.cache_write * self._cache_rate(rates, "cache_write")
            + (usage.output - reasoning) * rates.output
            + reasoning * (rates.reasoning or 0)
        ) / 1e6
        return max(usd, 0.0)  # gbench 0.1.0 stored negative counts as a provider sent them

    def _cache_rate(self, rates: Rates, name: str) -> float:
        given: float | None = getattr(rates, name)
        base: float | None = getattr(self, name)
        if given is not None:
            return given
        # A long-context rate that is left out keeps its proportion to the input rate.
        return rates.input * (base / self.input if base is not None and self.input else 1)


class Served(BaseModel):
    """How a call was served, where that is not as it was asked for."""

    model: str = ""  # another one
    price: Price | None = None  # that model's on the day; None if the asked model's holds
    tier: str = ""  # of service, speed or region
    factor: float = 1.0  # what the tier does to the price

    def describe(self, aside: str | None = None) -> str:
        did = f"helped in a {aside}" if aside else "answered"
        whose = "that model's price" if self.price else "the price of the model asked for"
        change = "the usual price" if self.factor == 1 else "that tier's price"
        model = self.model and f"{did} by {self.model}, and costed at {whose}"
        tier = self.tier and f"served at the tier {self.tier}, and costed at {change}"
        return "; ".join(filter(None, [model, tier]))


class Usage(BaseModel):
    """One model call's tokens. The first four do not overlap."""

    uncached_input: int
    cached_input: int = 0
    cache_write: int = 0
    output: int
    reasoning: int | None = None  # the part of `output` that was reasoning; None if not reported
    estimated: bool = False  # counted by a tokenizer, because the provider reported nothing
    served: Served | None = None

    @property
    def input(self) -> int:
        return self.uncached_input + self.cached_input + self.cache_write

    @property
    def total(self) -> int:
        return self.input + self.output

    def without_cache(self) -> "Usage":
        plain = {"uncached_input": self.input, "cached_input": 0, "cache_write": 0}
        return self.model_copy(update=plain)
