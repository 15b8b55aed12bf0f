"""An endpoint whose runs share one state, because the gateway cannot tell them apart."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from typing import TYPE_CHECKING

from gbench.gateway.protocols import Http, RunSetup
from gbench_lab.backend import Store, queue_columns
from gbench_lab.gateways.faults import GatewayFaultCheck

if TYPE_CHECKING:
    from gbench.study.tasks import Task


class SharedEndpoint:
    """Read runs go together. A write run waits for them, and then has the lab to itself."""

    def __init__(self, target: Http, store: Store, findings: list[str]) -> None:
        self.findings = findings
        self._target, self._store = target, store
        self._fault_check = partial(GatewayFaultCheck, store)
        self._entry_lock = asyncio.Lock()  # first come, first served, so neither kind starves
        self._readers = 0
        self._no_readers = asyncio.Event()
        self._no_readers.set()

    @asynccontextmanager
    async def set_up(self, task: "Task") -> AsyncIterator[RunSetup]:
        if task.writes:
            queue_columns(task)
            async with self._entry_lock:
                await self._no_readers.wait()
                await self._store.reset()
                yield RunSetup(
                    self._target, partial(self._store.read_back, task), self._fault_check
                )
            return
        async with self._entry_lock:
            if not self._readers:
                await self._store.reset()
            self._readers += 1
            self._no_readers.clear()
        try:
            yield RunSetup(self._target, watch=self._fault_check)
        finally:
            self._readers -= 1
            if not self._readers:
                self._no_readers.set()
