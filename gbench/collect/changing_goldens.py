"""A run is scored by the golden that held when it was made, whatever the clock or the data do."""

import asyncio
import time
from datetime import date
from functools import partial
from pathlib import Path

from gbench.collect.resume import Earlier
from gbench.concurrency import in_thread
from gbench.errors import GbenchError
from gbench.formats import some
from gbench.records import Golden
from gbench.results.manifest import Manifest
from gbench.score import derive_golden
from gbench.score.change.golden import change_golden
from gbench.score.change.scorer import score_difference
from gbench.study.copies import Copies
from gbench.study.goldens import definition, reads_clock
from gbench.study.params import Study
from gbench.study.tasks import Task


class ClockGoldens:
    """The goldens whose SQL reads the clock, each derived at most once a minute."""

    def __init__(self, study: Study, copies: Copies) -> None:
        self._study, self._copies, self._lock = study, copies, asyncio.Lock()
        self._latest: dict[str, tuple[float, Golden]] = {}

    async def goldens_now(self, task: Task) -> dict[str, Golden]:
        """What a run that starts now is to keep."""
        if task.writes or not reads_clock(task):
            return {}
        async with self._lock:
            minute = time.time() // 60
            if task.name not in self._latest or self._latest[task.name][0] != minute:
                self._latest[task.name] = minute, await in_thread(partial(self._derive, task))
            return {definition(task): self._latest[task.name][1]}

    def _derive(self, task: Task) -> Golden:
        day, database = self._study.reference_date, self._study.database_of(task)
        if task.changes_database:
            return change_golden(task, database, day, self._copies)
        return derive_golden(task, self._study.data, day, database)


def _same(task: Task, old: Golden, new: Golden) -> bool:
    if old.difference and new.difference:  # their clocks and random values differ
        return score_difference(task, old, new.difference).exact
    return old.content() == new.content()


def hold_goldens(now: Manifest, earlier: Earlier, on_database: bool, out_dir: Path) -> None:
    """Keep or refuse each golden that differs from the one that the folder's runs were made by."""
    before, changed = earlier.manifest.tasks if earlier.manifest else {}, []
    for name in sorted(earlier.days.keys() & before.keys() & now.tasks.keys()):
        old, new = before[name], now.tasks[name]
        is_mended = definition(old.task) != definition(new.task)
        if not reads_clock(new.task):
            is_read_there = on_database and new.task.golden.sql
            if is_read_there and not is_mended and not _same(new.task, old.golden, new.golden):
                changed.append(name)
        elif not is_mended:
            new.golden = old.golden  # for the runs that keep none of their own
        elif earlier.days[name] != {date.today()}:
            raise GbenchError(
                f"the mended SQL of task {name} reads the clock, so it cannot score the runs that "
                f"were made on {min(earlier.days[name])}.\nWrite that date into the SQL, delete "
                f"the task's runs from {out_dir}, or pass another --out-dir."
            )
    if changed:
        raise GbenchError(
            f"the database now gives another golden for {some(changed)} than when "
            f"the runs in {out_dir} were made, so new runs would not compare.\n"
            "Restore its contents, or pass another --out-dir."
        )
