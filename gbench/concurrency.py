"""What runs that share a database need of asyncio."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import TypeVar

T = TypeVar("T")


class ReadWriteLock:
    """Reads go together, and a write alone. First come, first served, so that neither starves."""

    def __init__(self) -> None:
        self._queue, self._readers, self._left = asyncio.Lock(), 0, asyncio.Event()

    @asynccontextmanager
    async def reading(self) -> AsyncIterator[bool]:
        """Gives whether no other read is going on."""
        async with self._queue:
            self._readers += 1
        try:
            yield self._readers == 1
        finally:
            self._readers -= 1
            self._left.set()

    @asynccontextmanager
    async def writing(self) -> AsyncIterator[None]:
        async with self._queue:
            while self._readers:
                self._left.clear()
                await self._left.wait()
            yield


async def in_thread(work: Callable[[], T]) -> T:
    """Even when cancelled, wait for the statement: it must not land during the next run."""
    running = asyncio.ensure_future(asyncio.to_thread(work))
    try:
        return await asyncio.shield(running)
    except asyncio.CancelledError:
        await asyncio.gather(running, return_exceptions=True)
        raise
