"""What both meters tell a run: that its program is busy, or that it must end."""

import asyncio
import time
from collections.abc import Coroutine
from typing import Any, TypeVar

from gbench.errors import BrokenRunError

IDLE_SECONDS = 900  # more than any wait between a client's own retries

T = TypeVar("T")


class Watch:
    def __init__(self) -> None:
        self.ended: asyncio.Future[Exception] = asyncio.Future()  # the first reason holds
        self.working: set[asyncio.Task[Any]] = set()
        self._heard = time.monotonic()

    def end(self, reason: Exception) -> None:
        if not self.ended.done():
            self.ended.set_result(reason)

    def start(self, work: Coroutine[Any, Any, T]) -> "asyncio.Task[T]":
        """In a task of its own, which goes on if the program hangs up. A failure ends the run."""
        self.working.add(task := asyncio.create_task(work))
        task.add_done_callback(self._done)
        return task

    def _done(self, task: "asyncio.Task[Any]") -> None:
        self.working.discard(task)
        self._heard = time.monotonic()
        if not task.cancelled() and isinstance(error := task.exception(), Exception):
            self.end(error)

    async def until(self, program: "asyncio.Task[str]") -> None:
        """Returns when the program has ended, or must."""
        either: list[asyncio.Future[Any]] = [program, self.ended]
        while not (program.done() or self.ended.done()):
            idle = 0 if self.working else time.monotonic() - self._heard
            if idle >= IDLE_SECONDS:
                self.end(BrokenRunError(f"it called no model or tool for {IDLE_SECONDS:g} s"))
            await asyncio.wait(either, timeout=IDLE_SECONDS - idle, return_when="FIRST_COMPLETED")
