"""How many requests a provider gets at once: halved by a 429, and regained with each reply."""

import asyncio
import time
from collections import deque
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager

from gbench import retry

REGAINED_BY_A_REPLY = 1 / 8


class Throttle:
    def __init__(self, most: int, provider: str = "the provider") -> None:
        self._provider = provider
        self._most, self.allowed, self._in_flight = most, float(most), 0
        self._slowed_at = 0.0
        self._queue: deque[asyncio.Future[None]] = deque()

    @asynccontextmanager
    async def slot(self) -> AsyncIterator[float]:
        """Room for one request, first come first served. Gives the seconds spent in the queue."""
        started, admitted = time.perf_counter(), asyncio.get_running_loop().create_future()
        self._queue.append(admitted)
        self._admit()
        queued = not admitted.done()
        try:
            if queued:
                await self._wait_for(admitted)
            yield time.perf_counter() - started if queued else 0.0
            regained = max(1 / self.allowed, REGAINED_BY_A_REPLY)
            self.allowed = min(self._most, self.allowed + regained)
        finally:
            self._in_flight -= not admitted.cancelled()
            self._admit()

    async def _wait_for(self, admitted: asyncio.Future[None]) -> None:
        with ExitStack() as stack:
            timer = admitted.get_loop().call_later(
                retry.LONG_WAIT_S, lambda: stack.enter_context(retry.waiting(self._cause()))
            )
            stack.callback(timer.cancel)
            await admitted

    def _cause(self) -> str:
        if self.allowed < self._most:
            return f"fewer requests at once since HTTP 429 from {self._provider}"
        return f"`concurrency` allows {self._most} requests at once to {self._provider}"

    def slow_down(self, sent_at: float) -> None:
        """Call this while the refused request still has its slot."""
        # Requests that were already on their way meet the same limit: that is one signal.
        if sent_at >= self._slowed_at:
            self.allowed = max(1.0, min(self.allowed, self._in_flight) / 2)
            self._slowed_at = time.perf_counter()

    def _admit(self) -> None:
        while self._queue and self._in_flight < int(self.allowed):
            if not (waiting := self._queue.popleft()).cancelled():
                self._in_flight += 1
                waiting.set_result(None)
