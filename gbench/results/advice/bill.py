"""What each piece of a run's input was charged, by its place before or after the cache's end."""

from collections import defaultdict
from functools import cached_property
from typing import NamedTuple

from gbench.records import Price, Run, Usage
from gbench.results.breakdown import Piece, inputs


class TokenRates(NamedTuple):
    """Of one token in one turn."""

    cached: float
    fresh: float  # not read from the cache, whether or not it was written there


class Bill:
    """In dollars, or without a price in tokens. The cache is the one that the run recorded."""

    def __init__(self, run: Run, price: Price | None) -> None:
        self.run, self._price = run, price
        self.turns = run.conversation.turns
        self.sizes = list(inputs(run))
        self.rates = [self._rates(turn.usage) for turn in self.turns]
        self.charges: list[dict[Piece, float]] = []  # for each turn
        for turn, sizes, rates in zip(self.turns, self.sizes, self.rates, strict=True):
            left, charges = float(turn.usage.cached_input), {}
            for piece, size in sizes.items():
                read = min(size, left)
                charges[piece] = read * rates.cached + (size - read) * rates.fresh
                left -= read
            self.charges.append(charges)

    @cached_property
    def pieces(self) -> dict[Piece, float]:
        """Over all the turns that sent them."""
        found = defaultdict[Piece, float](float)
        for charges in self.charges:
            for piece, charge in charges.items():
                found[piece] += charge
        return found

    def reply(self, place: int) -> float:
        """What a turn's output cost to write, and to send back."""
        written = self._cost(self.turns[place].usage) - sum(self.charges[place].values())
        return written + self.pieces["own_output", place]

    def extra_turn(self, place: int) -> float:
        """Without this turn, what it was sent would have been sent once less."""
        following = self.charges[min(place + 1, len(self.charges) - 1)]
        return sum(following[piece] for piece in self.charges[place])

    def missed(self, place: int, tokens: float) -> float:
        """What it cost that a turn did not read its first `tokens` from the cache."""
        if self.run.scripted or self.run.settings.get("cache") is False:
            return 0
        usage, rates = self.turns[place].usage, self.rates[place]
        return max(min(tokens, usage.input) - usage.cached_input, 0) * (rates.fresh - rates.cached)

    def _cost(self, usage: Usage) -> float:
        return self._price.cost(usage) if self._price else usage.total

    def _rates(self, usage: Usage) -> TokenRates:
        """Each is taken from an input of the same length, on which a price may depend."""
        size = usage.input or 1
        cached = Usage(uncached_input=0, cached_input=size, output=0, served=usage.served)
        rate = self._cost(cached) / size
        paid = self._cost(usage.model_copy(update={"output": 0, "reasoning": None}))
        fresh = usage.input - usage.cached_input
        return TokenRates(rate, (paid - rate * usage.cached_input) / fresh if fresh else rate)
