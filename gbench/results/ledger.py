"""spend.jsonl: what a study has spent, over all the commands that have worked on it."""

import os
from collections.abc import Mapping
from pathlib import Path

from pydantic import BaseModel

from gbench.files import Log
from gbench.records import Price, Usage

LEDGER = "spend.jsonl"
JUDGE = "the judge"  # stands for the model in its lines, which keep the price of their day


class Entry(BaseModel):
    """A call's worst case, or its settlement, which replaces the line with the same `call`."""

    model: str
    usd: float  # what this line adds to the total, so a settlement's is mostly negative
    usage: Usage
    call: str = ""
    worst_case: bool = False


class Budget:
    """Each model call is written down before it is sent, so that no kill or error forgets it."""

    def __init__(self, limit_usd: float, folder: Path) -> None:
        self.limit_usd = limit_usd
        self.spent = 0.0  # without the calls in flight
        self.unconfirmed = 0.0  # the part of `spent` that is the worst case of unanswered calls
        self.held: dict[str, float] = {}  # the worst case of each call in flight
        self._ledger = Log(folder / LEDGER, Entry)
        self.recount({})

    @property
    def left(self) -> float:
        return round(self.limit_usd - self.spent, 9)

    @property
    def has_room(self) -> bool:
        """Calls in flight hold about half of what is left at most, so a kill leaves the rest."""
        held = sum(self.held.values())
        return not held or held < self.left / 2

    def recount(self, prices: Mapping[str, Price], at_least: float = 0.0) -> float:
        """Add up the ledger again, at today's prices where they are given."""
        unsettled: dict[str, float] = {}
        settled = self.judge_usd = 0.0
        for entry in self._ledger.read():
            self.judge_usd += entry.usd if entry.model == JUDGE else 0.0
            usd = entry.usd + unsettled.pop(entry.call, 0.0)
            if price := prices.get(entry.model):
                usd = price.cost(entry.usage)
            if entry.worst_case:
                unsettled[entry.call] = usd
            else:
                settled += max(usd, 0)
        self.unconfirmed = sum(unsettled.values())
        self.spent = max(settled, at_least) + self.unconfirmed
        return self.spent

    def reserve(self, model: str, usd: float, worst: Usage) -> str:
        """Write down a call that is about to be sent, and return its id."""
        call = os.urandom(6).hex()
        self._ledger.add(Entry(model=model, usd=usd, usage=worst, call=call, worst_case=True))
        self.held[call] = usd
        return call

    def settle(self, call: str, model: str, usd: float, usage: Usage) -> None:
        self.spent += usd
        change = usd - self.held.pop(call, 0.0)
        self._ledger.add(Entry(model=model, usd=change, usage=usage, call=call))

    def write_off(self, call: str) -> None:
        """No reply will come, so the call's worst case stands."""
        usd = self.held.pop(call, 0.0)
        self.spent += usd
        self.unconfirmed += usd
