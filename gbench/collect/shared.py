"""Runs that share the user's database with a write: it is alone, and `reset` runs around it."""

from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import ExitStack, asynccontextmanager
from dataclasses import replace
from functools import partial

from gbench.concurrency import ReadWriteLock, in_thread
from gbench.difference import keeping
from gbench.errors import GbenchError, RunEndedError
from gbench.gateway.protocols import RunSetup
from gbench.records import Ending, EndState, Golden
from gbench.study.copies.compare import now
from gbench.study.copies.reset import Restorable, restorable
from gbench.study.params import Study
from gbench.study.tasks import Task


class Shared(ExitStack):
    def __init__(self, study: Study) -> None:
        super().__init__()
        self._study = study
        self._shared: dict[str | None, Restorable] = {}  # by the tasks' `db`
        self._lock, self._fault = ReadWriteLock(), ""

    @property
    def needed(self) -> bool:
        return bool(self._shared)

    async def begin(self, tasks: Iterable[Task]) -> None:
        """Before any spending: the command runs, and gives the database that the goldens saw."""
        for task in tasks:
            if self._name(task) not in self._shared:
                self._shared[self._name(task)] = shared = restorable(self._study, task)
                self.callback(shared.close)
                await in_thread(shared.begin)

    def _name(self, task: Task) -> str | None:
        return task.db if "{db}" in (self._study.database or "") else None

    @asynccontextmanager
    async def reading(self, setup: RunSetup) -> AsyncIterator[RunSetup]:
        async with self._lock.reading():
            self._refuse()
            yield setup

    @asynccontextmanager
    async def writing(
        self, setup: RunSetup, task: Task, golden: Golden, stop: Callable[[str], None]
    ) -> AsyncIterator[RunSetup]:
        """`stop` is told why the study cannot go on."""
        shared = self._shared[self._name(task)]

        async def restore() -> None:
            try:
                await in_thread(shared.restore)
            except GbenchError as error:
                self._fault = str(error)
                stop(self._fault)

        async def read_back() -> EndState:
            made = await in_thread(partial(shared.difference, started, keeping(golden.difference)))
            return EndState(rows=[], difference=made)

        async with self._lock.writing():
            self._refuse()
            await restore()
            self._refuse()
            started = now()
            shared.lend()
            try:
                yield replace(setup, read_back=read_back, disconnect_first=True)
            finally:
                await restore()

    def _refuse(self) -> None:
        if self._fault:
            raise RunEndedError(Ending.STOPPED, self._fault)
