"""An endpoint whose runs share one state, because the gateway cannot tell them apart."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

from gbench.concurrency import ReadWriteLock
from gbench.gateway.protocols import Http, RunSetup
from gbench.study.tasks import Task
from gbench_lab.backend import Store, queue_columns
from gbench_lab.gateways.faults import GatewayFaultCheck


class SharedEndpoint:
    """Read runs go together. A write run waits for them, and then has the lab to itself."""

    def __init__(self, target: Http, store: Store, findings: list[str]) -> None:
        self.findings = findings
        self._target, self._store = target, store
        self._fault_check = partial(GatewayFaultCheck, store)
        self._lock = ReadWriteLock()

    @asynccontextmanager
    async def set_up(self, task: Task) -> AsyncIterator[RunSetup]:
        if task.writes:
            queue_columns(task)
            async with self._lock.writing():
                await self._store.reset()
                read_back = partial(self._store.read_back, task)
                yield RunSetup(self._target, read_back, self._fault_check)
            return
        async with self._lock.reading() as is_alone:
            if is_alone:
                await self._store.reset()
            yield RunSetup(self._target, watch=self._fault_check)
