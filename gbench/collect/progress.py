"""The state of a collection: what is spent, which runs have ended, and any reason to stop."""

import asyncio
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from tqdm import tqdm

from gbench import disk, retry
from gbench.collect.forecast import Forecast
from gbench.endings import INTERRUPTED, OVER_BUDGET
from gbench.errors import BrokenRunError, RunEndedError
from gbench.records import Ending, Price, Run, RunKey, Usage
from gbench.results import store
from gbench.results.breakdown import results_cut
from gbench.results.ledger import Budget
from gbench.results.manifest import Manifest
from gbench.results.starts import Starts, was_cut
from gbench.score import score_run

_BAR = "{n_fmt}/{total_fmt} runs |{bar:20}| {remaining} left{postfix}{desc}"


@dataclass
class Summary:
    """How far a study is when a command ends."""

    planned: int
    scored: int  # of those planned, by this command or an earlier one
    new: int
    spent_usd: float  # over the whole study
    unfinished: str | None  # why some planned runs have no score, and how to go on
    unconfirmed_usd: float = 0.0  # the part of the spend that is unanswered calls' worst case


def what_broke(errors: Counter[str]) -> str:
    """How many, and the commonest cause.

    >>> what_broke(Counter("a")), what_broke(Counter("aab"))
    ('1 broke with: a', '3 broke, 2 of them with: a')
    """
    error, count = errors.most_common(1)[0]
    return f"{errors.total()} broke{f', {count} of them' * (len(errors) > 1)} with: {error}"


class Progress:
    def __init__(
        self, out_dir: Path, manifest: Manifest, budget: Budget, forecast: Forecast, pending: int
    ) -> None:
        self.out_dir, self.manifest = out_dir, manifest
        self.budget, self.forecast = budget, forecast
        self.starts = Starts(out_dir)
        self.open: dict[RunKey, OpenRun] = {}
        self.stopped: dict[str, str] = {}  # why, by provider
        self.halted: str | None = None  # why the verifier or a full disk stopped the study
        self.disk_fault: OSError | None = None
        self.rescued = self.lost = 0  # finished runs that the results folder could not take
        self.interrupted = False
        self.settled = asyncio.Event()  # set whenever a call in flight has ended
        self.scored: set[RunKey] = set()
        self.correct = 0
        self._said: set[str] = set()
        self.errors: Counter[str] = Counter()
        self.broke_under: dict[str, set[str]] = defaultdict(set)  # the conditions, by error
        self.results_cut: Counter[str] = Counter()  # by condition
        self.cut: list[RunKey] = []  # stopped by the budget
        self.broken: Counter[RunKey] = Counter()  # by key, with every repetition as run 0
        self.bar = tqdm(
            total=pending,
            bar_format=_BAR,
            file=sys.stderr,
            mininterval=1,
            smoothing=0,
            disable=not pending,
        )
        retry.show_waits(self.bar.set_description_str)

    @contextmanager
    def writing(self) -> Iterator[None]:
        """A write that fails stops the study, but not the run that made it."""
        try:
            yield
        except OSError as fault:
            self.disk_fault = fault

    def halt(self, reason: str) -> None:
        self.halted = self.halted or reason

    def save(self, run: Run) -> None:
        try:
            store.write_run(self.out_dir, run)
        except OSError as fault:
            self.disk_fault = fault
            if store.rescue(self.out_dir, run):
                self.rescued += run.ending.scored
            else:
                self.lost += run.ending.scored
        if run.ending is Ending.STOPPED and run.error and run.error.endswith(disk.MAKE_ROOM):
            self.halt(run.error)  # here, since the run may be a worker's
        # An error that comes with Ctrl-C or a full disk falls on the longer runs too.
        if not (was_cut(run) or self.disk_fault or (self.interrupted and not run.ending.scored)):
            with self.writing():
                self.starts.end(run.key)
        for note in {f"{run.key.model} was {how}" for how in run.served_otherwise} - self._said:
            self._said.add(note)
            self.bar.write(note, file=sys.stderr)
        self.forecast.learn(run)
        self.results_cut[run.condition] += 0 if run.agent else results_cut(run)
        if run.ending.scored:
            record = self.manifest.tasks[run.task]
            self.scored.add(run.key)
            self.correct += score_run(record.task, record.golden, run).exact
        elif run.ending is Ending.BUDGET:
            self.cut.append(run.key)
        else:
            if run.ending is Ending.ERROR:
                self.errors[run.error or ""] += 1
                self.broke_under[run.error or ""].add(run.condition)
            self.broken[run.key._replace(run=0)] += 1
        money = f"${self.budget.spent:,.2f} of ${self.budget.limit_usd:,.2f}"
        broken = f", {self.errors.total()} broken" if self.errors else ""
        self.bar.set_postfix_str(f"{money}, {self.correct} correct{broken}", refresh=False)
        self.bar.update()


@dataclass
class OpenRun:
    """A run that has started. As its `Recorder`, it passes what the run reports to `progress`."""

    progress: Progress
    key: RunKey
    provider: str
    before_pilot: bool  # started before its model's first set of this task, the pilot, had ended
    spent: float = 0.0
    saved: bool = False
    calls: dict[int, str] = field(default_factory=dict)  # the ledger's ids of those in flight
    waited_s: float = 0.0  # for room in the budget

    @property
    def _price(self) -> Price:
        return self.progress.manifest.models[self.key.model].price

    async def permit(self, worst: Usage | None = None, lane: int = 0) -> None:
        progress, budget = self.progress, self.progress.budget
        usd = self._price.cost(worst) if worst else 0.0
        if not worst:
            self.write_off()  # a dead worker's run starts again with the same recorder
        while usd and not budget.has_room:
            progress.settled.clear()
            began = time.perf_counter()
            await progress.settled.wait()
            self.waited_s += time.perf_counter() - began
        if progress.interrupted or self.saved:
            raise RunEndedError(Ending.STOPPED, INTERRUPTED)
        if progress.halted:
            raise RunEndedError(Ending.STOPPED, progress.halted)
        if self.provider in progress.stopped:
            raise RunEndedError(Ending.STOPPED, progress.stopped[self.provider])
        if budget.left <= 0 and not progress.forecast.is_free(self.key.model):
            raise RunEndedError(Ending.BUDGET, OVER_BUDGET)
        if worst and not progress.disk_fault:
            with progress.writing():
                self.write_off(lane)  # or the dead one's call, if that waited for room too
                self.calls[lane] = budget.reserve(self.key.model, usd, worst)
        if progress.disk_fault:
            raise BrokenRunError(f"results cannot be written: {progress.disk_fault.strerror}")

    async def charge(self, usage: Usage | None, lane: int = 0) -> None:
        progress = self.progress
        if usage:
            usd = self._price.cost(usage)
            self.spent += usd
            with progress.writing():  # this reply is paid for, and may be the run's last
                progress.budget.settle(self.calls.get(lane, ""), self.key.model, usd, usage)
        self.write_off(lane)
        if progress.interrupted:  # before the reply's tool calls are made
            raise RunEndedError(Ending.STOPPED, INTERRUPTED)

    def write_off(self, lane: int | None = None) -> None:
        """End one call in flight, or all. Unless it has been settled, its worst case stands."""
        for each in self.calls.keys() & (self.calls if lane is None else {lane}):
            self.progress.budget.write_off(self.calls.pop(each))
            self.progress.settled.set()

    async def save(self, run: Run) -> None:
        self.saved = True
        self.write_off()
        run.wall_s = max(run.wall_s - self.waited_s, 0.0)
        self.progress.save(run)

    async def stop_provider(self, reason: str) -> None:
        self.progress.stopped.setdefault(self.provider, reason)
