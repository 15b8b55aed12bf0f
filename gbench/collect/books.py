"""The study's books while it runs: money, finished runs, and reasons to stop."""

import sys
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from tqdm import tqdm

from gbench.collect.forecast import Forecast
from gbench.errors import BrokenRunError, RunEndedError
from gbench.records import Ending, Run, RunKey, Usage
from gbench.results import store
from gbench.results.ledger import Budget
from gbench.results.manifest import Manifest
from gbench.score import score_run

_BAR = "{n_fmt}/{total_fmt} runs |{bar:20}| {remaining} left{postfix}"


class Books:
    def __init__(
        self, out_dir: Path, manifest: Manifest, budget: Budget, forecast: Forecast, pending: int
    ) -> None:
        self.out_dir, self.manifest = out_dir, manifest
        self.budget, self.forecast = budget, forecast
        self.open: dict[RunKey, Account] = {}
        self.stopped: dict[str, str] = {}  # why, by provider
        self.disk_fault: OSError | None = None
        self.scored = self.successes = 0
        self.errors: Counter[str] = Counter()
        self.cut: list[RunKey] = []
        self.broken: Counter[RunKey] = Counter()  # by cell, as its run 0
        self.bar = tqdm(
            total=pending,
            bar_format=_BAR,
            file=sys.stderr,
            mininterval=1,
            smoothing=0,
            disable=not pending,
        )

    def file(self, run: Run) -> None:
        try:
            store.write_run(self.out_dir, run)
        except OSError as fault:
            self.disk_fault = fault
            store.rescue(self.out_dir, run)
        self.forecast.learn(run)
        if run.ending.scored:
            record = self.manifest.tasks[run.task]
            self.scored += 1
            self.successes += score_run(record.task, record.golden, run).success
        elif run.ending is Ending.BUDGET:
            self.cut.append(run.key)
        else:
            self.errors[run.error or ""] += 1
            self.broken[run.key._replace(run=0)] += 1
        money = f"${self.budget.spent:,.2f} of ${self.budget.limit_usd:,.2f}"
        broken = f", {self.errors.total()} broken" if self.errors else ""
        self.bar.set_postfix_str(f"{money}, {self.successes} succeeded{broken}", refresh=False)
        self.bar.update()


@dataclass
class Account:
    """One run's page in the books."""

    books: Books
    key: RunKey
    provider: str
    before_pilot: bool  # started while its model's pilot was still running
    spent: float = 0.0
    filed: bool = False

    async def permit(self) -> None:
        books = self.books
        if books.disk_fault:
            raise BrokenRunError(f"results cannot be written: {books.disk_fault.strerror}")
        if self.provider in books.stopped:
            raise RunEndedError(Ending.STOPPED, books.stopped[self.provider])
        if books.budget.left <= 0 and not books.forecast.is_free(self.key.model):
            raise RunEndedError(Ending.BUDGET, "cut short by the budget")

    async def charge(self, usage: Usage) -> None:
        model = self.key.model
        price = self.books.manifest.models[model].price
        self.spent += price.cost(usage)
        try:
            self.books.budget.charge(model, price, usage)
        except OSError as fault:
            self.books.disk_fault = fault  # this reply is paid for, and may be the run's last

    async def file(self, run: Run) -> None:
        self.filed = True
        self.books.file(run)

    async def stop_provider(self, reason: str) -> None:
        self.books.stopped.setdefault(self.provider, reason)
