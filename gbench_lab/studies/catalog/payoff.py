"""From the price of conversations, the size and length at which find/run is the cheaper."""

import math
from collections.abc import Callable
from itertools import product
from typing import Literal, get_args

import numpy as np
from pydantic import BaseModel

from gbench.records import Price
from gbench_lab.studies.catalog.measure import Row
from gbench_lab.studies.catalog.params import CatalogParams

Caching = Literal["none", "own", "shared"]
Finds = Literal["once", "every call"]
CALLS = range(1, 41)

# What a conversation costs, given a mode's row, its tool calls, how many need a find, and caching.
Dollars = Callable[[Row, int, int, Caching], float]


class BreakEven(BaseModel):
    caching: Caching
    finds: Finds
    calls: int
    tools: int | None  # find/run is cheaper from this size on; None if at no size measured
    cheaper_at: list[int]  # the measured sizes at which it is


class Payoff(BaseModel):
    prompt_tokens: int
    result_tokens: int
    price: Price
    sizes: list[int]
    points: list[BreakEven]

    def size_from(self, caching: Caching, finds: Finds, calls: int) -> str:
        """The break-even size, as text."""
        [tools] = [point.tools for point in self._curve(caching, finds) if point.calls == calls]
        if tools is None:
            return f"> {self.sizes[-1]:,}"
        return f"{'≤ ' if tools == self.sizes[0] else ''}{tools:,}"

    def calls_from(self, caching: Caching, finds: Finds, size: int) -> str:
        """The conversations, by their tool calls, in which find/run is cheaper at `size`."""
        calls = [point.calls for point in self._curve(caching, finds) if size in point.cheaper_at]
        if len(calls) in (0, len(CALLS)):
            return "all" if calls else "none"
        first, last = calls[0], calls[-1]
        if first == last:
            return f"{first} only"
        return f"{first} or more" if last == CALLS[-1] else f"{first} to {last}"

    def _curve(self, caching: Caching, finds: Finds) -> list[BreakEven]:
        return [point for point in self.points if (point.caching, point.finds) == (caching, finds)]


SCENARIOS: list[tuple[Caching, Finds]] = list(product(get_args(Caching), get_args(Finds)))


def break_even(rows: list[Row], dollars: Dollars, params: CatalogParams) -> Payoff:
    direct = {row.tools: row for row in rows if row.mode == "direct"}
    hidden = {row.tools: row for row in rows if row.mode == "find_run"}
    sizes, points = sorted(direct), []
    for (caching, finds), calls in product(SCENARIOS, CALLS):
        shape = calls, 1 if finds == "once" else calls, caching
        saved = [dollars(direct[size], *shape) - dollars(hidden[size], *shape) for size in sizes]
        cheaper_at = [size for size, saving in zip(sizes, saved, strict=True) if saving > 0]
        tools = _crossing(sizes, saved)
        points.append(
            BreakEven(caching=caching, finds=finds, calls=calls, tools=tools, cheaper_at=cheaper_at)
        )
    assumed = params.model_dump(include={"prompt_tokens", "result_tokens", "price"})
    return Payoff(**assumed, sizes=sizes, points=points)


def _crossing(sizes: list[int], saved: list[float]) -> int | None:
    """Where the saving turns positive for good. It is close to linear between measured sizes."""
    last_loss = max((i for i, saving in enumerate(saved) if saving <= 0), default=None)
    if last_loss is None:
        return sizes[0]
    if last_loss == len(sizes) - 1:
        return None
    between = slice(last_loss, last_loss + 2)
    return math.floor(np.interp(0, saved[between], sizes[between])) + 1
