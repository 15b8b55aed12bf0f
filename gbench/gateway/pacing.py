"""Runs start their stdio servers and outside agents no faster than this machine can bear."""

import asyncio
import os
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Any

import psutil

from gbench.gateway.protocols import Stdio, members

LOOK_SECONDS = 0.1
AGENT_SECONDS = 10  # for which an outside agent counts as starting, once its run has connected
BUSY_PERCENT = 60  # below this, the servers that are starting wait for something other than CPU
FULL_PERCENT = 90  # of memory


class Pacer:
    """Servers that all start at once time out together, and slow the calls that are being timed."""

    def __init__(self) -> None:
        self._queue = asyncio.Lock()
        self._starting: dict[object, int] = {}  # how many servers each run is starting
        self._running = 0

    @asynccontextmanager
    async def turn(self, target: Any, more: int = 0) -> AsyncIterator[Callable[[], object]]:
        """Waits for room. The block is the whole run, and calls what it is given once connected."""
        if not (count := more + sum(isinstance(each, Stdio) for each in members(target))):
            yield lambda: None
            return
        async with self._queue:
            await self._await_room()
        self._starting[own := object()] = count
        self._running += 1
        try:
            yield lambda: self._starting.pop(own, None)
        finally:
            self._starting.pop(own, None)
            self._running -= 1

    async def _await_room(self) -> None:
        psutil.cpu_percent()  # each reading covers the time since the one before
        while sum(self._starting.values()) >= (os.cpu_count() or 1):
            await asyncio.sleep(LOOK_SECONDS)
            if psutil.cpu_percent() < BUSY_PERCENT:
                break
        while self._running and psutil.virtual_memory().percent > FULL_PERCENT:
            await asyncio.sleep(LOOK_SECONDS)
