"""spend.jsonl: what a study has spent, over all the commands that have worked on it."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from pydantic import BaseModel, ValidationError

from gbench.records import Price, Usage

LEDGER = "spend.jsonl"


class _Entry(BaseModel):
    model: str
    usd: float
    usage: Usage


class Budget:
    """Each model call is written down as it returns, so that no kill or error forgets it."""

    def __init__(self, limit_usd: float, folder: Path) -> None:
        self.limit_usd, self.spent = limit_usd, 0.0
        self._ledger = folder / LEDGER
        self._separator = ""
        self.recount({})

    @property
    def left(self) -> float:
        return round(self.limit_usd - self.spent, 9)

    def recount(self, prices: Mapping[str, Price], at_least: float = 0.0) -> float:
        """Add up the ledger again, at today's prices where they are given."""
        self.spent = max(sum(self._costs(prices)), at_least)
        return self.spent

    def _costs(self, prices: Mapping[str, Price]) -> Iterator[float]:
        if not self._ledger.exists():
            return
        with self._ledger.open("rb") as lines:
            for line in lines:
                self._separator = "" if line.endswith(b"\n") else "\n"
                try:
                    entry = _Entry.model_validate_json(line)
                except ValidationError:
                    continue  # cut off by a full disk
                price = prices.get(entry.model)
                yield price.cost(entry.usage) if price else entry.usd

    def charge(self, model: str, price: Price, usage: Usage) -> None:
        entry = _Entry(model=model, usd=price.cost(usage), usage=usage)
        self.spent += entry.usd
        with self._ledger.open("a", encoding="utf-8") as ledger:
            ledger.write(f"{self._separator}{entry.model_dump_json(exclude_defaults=True)}\n")
        self._separator = ""
