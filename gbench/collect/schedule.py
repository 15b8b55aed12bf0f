"""When each matched set starts: as soon as its provider has room and the money left covers it."""

import asyncio
import time
from collections import Counter, defaultdict, deque
from collections.abc import Awaitable, Callable
from functools import cache

from gbench.collect.forecast import MARGIN
from gbench.collect.plan import MatchedSet
from gbench.collect.progress import OpenRun, Progress
from gbench.formats import plural
from gbench.messages import say
from gbench.records import RunKey

# A pilot is a model's first matched set of a task, which shows what those runs cost. A later set
# need not wait for it if the money covers this many times what is set aside for the pilot.
BEFORE_PILOT = 3
# Runs that start together stay in step, and wait for one another's CPU on every turn. This is
# about the CPU of one turn.
START_GAP_S = 0.006
REPLY_WAIT_S = 60  # after Ctrl-C, for the replies on their way

Perform = Callable[[RunKey, OpenRun], Awaitable[None]]


class Schedule:
    def __init__(
        self, progress: Progress, providers: dict[str, str], concurrency: int, perform: Perform
    ) -> None:
        self._progress, self._providers = progress, providers
        self._concurrency, self._perform = concurrency, perform
        self._slots = {name: asyncio.Semaphore(concurrency) for name in providers.values()}
        self._started: Counter[str] = Counter()
        self._waiting: dict[tuple[str, str], deque[tuple[int, MatchedSet]]] = defaultdict(deque)
        self._run_ended = asyncio.Event()
        self._last_start = 0.0
        self._tasks: dict[RunKey, asyncio.Task[None]] = {}

    async def run(self, sets: list[MatchedSet]) -> list[MatchedSet]:
        """Perform all that can be afforded, and return the sets that were never started."""
        for place, keys in enumerate(sets):
            self._waiting[keys[0].model, keys[0].effort].append((place, keys))
        async with asyncio.TaskGroup() as group:
            while True:
                wave: list[RunKey] = []
                while keys_now := self._next_set():
                    self._start(keys_now, group)
                    wave += keys_now
                if wave:  # none of them runs before the next await
                    with self._progress.writing():
                        self._progress.starts.start(wave)
                if not self._progress.open:
                    break
                try:
                    await self._run_ended.wait()
                except asyncio.CancelledError:
                    await self._await_replies()
                    raise
                self._run_ended.clear()
        return [keys for queue in self._waiting.values() for _, keys in queue]

    async def _await_replies(self) -> None:
        """Stop every run, but let its model call end first, or that would cost its worst case."""
        progress = self._progress
        progress.interrupted = True
        held = progress.budget.held.get
        paid = [key for key, run in progress.open.items() if any(map(held, run.calls.values()))]
        for key in progress.open.keys() - paid:
            self._tasks[key].cancel()
        if paid:
            say(f"Waiting up to {REPLY_WAIT_S} s for {plural(len(paid), 'model call')}.")
            await asyncio.wait([self._tasks[key] for key in paid], timeout=REPLY_WAIT_S)

    def _next_set(self) -> MatchedSet | None:
        progress = self._progress
        heads = [queue[0] for queue in self._waiting.values() if queue]
        ready = [keys for _, keys in sorted(heads) if self._has_room(keys[0].model)]
        if not ready or progress.disk_fault or progress.halted:
            return None
        available = progress.budget.left - self._set_aside() - self._cost_of_repeats()
        for keys in ready:
            if self._affordable(keys, available):
                return self._waiting[keys[0].model, keys[0].effort].popleft()[1]
        return None

    def _has_room(self, model: str) -> bool:
        provider = self._providers[model]
        return (
            provider not in self._progress.stopped and self._started[provider] < self._concurrency
        )

    def _affordable(self, keys: MatchedSet, available: float) -> bool:
        forecast = self._progress.forecast
        if forecast.is_free(keys[0].model):
            return True
        if all(forecast.is_free(key.model) for key in self._progress.open):
            # Alone, a set can starve no other, so its likely cost is enough.
            return available > 0 and forecast.expected(keys) <= available + 1e-9
        caution = BEFORE_PILOT if self._before_pilot(keys) else 1
        return caution * forecast.cautious(keys) <= available

    def _before_pilot(self, keys: MatchedSet) -> bool:
        if all(map(self._progress.forecast.knows, keys)):
            return False
        return any(key[:3] == keys[0][:3] for key in self._progress.open)

    def _set_aside(self) -> float:
        """What the runs in flight may still spend."""
        forecast = self._progress.forecast

        @cache
        def whole(cell: tuple[str, str, str, str], before_pilot: bool) -> float:
            key = RunKey(*cell, run=0)
            caution = BEFORE_PILOT if before_pilot and not forecast.knows(key) else 1
            return caution * forecast.cautious([key])

        def left(key: RunKey, run: OpenRun) -> float:
            total = max(whole(key[:4], run.before_pilot), MARGIN * forecast.floor(key))
            return max(total - run.spent, (MARGIN - 1) * run.spent)

        return sum(left(key, run) for key, run in self._progress.open.items() if not run.saved)

    def _cost_of_repeats(self) -> float:
        """Kept back for repeating broken runs, lest the conditions that work spend it all."""
        forecast, broken = self._progress.forecast, self._progress.broken
        return sum(n * forecast.expected([k]) for k, n in broken.items() if forecast.has_scored(k))

    def _start(self, keys: MatchedSet, group: asyncio.TaskGroup) -> None:
        provider, before_pilot = self._providers[keys[0].model], self._before_pilot(keys)
        for key in keys:
            self._started[provider] += 1
            self._progress.open[key] = OpenRun(self._progress, key, provider, before_pilot)
            self._tasks[key] = group.create_task(self._run(self._progress.open[key]))

    async def _run(self, run: OpenRun) -> None:
        try:
            async with self._slots[run.provider]:
                now = time.monotonic()
                self._last_start = max(now, self._last_start + START_GAP_S)
                await asyncio.sleep(self._last_start - now)
                await self._perform(run.key, run)
        finally:
            self._started[run.provider] -= 1
            run.write_off()
            del self._progress.open[run.key], self._tasks[run.key]
            self._run_ended.set()
