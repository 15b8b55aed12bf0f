"""What both meters tell a run: that its program is busy, or that it must end."""

import asyncio
import time
from collections.abc import Coroutine
from contextlib import ExitStack
from typing import Any, TypeVar

from gbench import retry
from gbench.errors import BrokenRunError

SHOWN_EVERY_S = 10  # of idleness, on the progress line

T = TypeVar("T")


class Watch:
    def __init__(self) -> None:
        self.ended: asyncio.Future[Exception] = asyncio.Future()  # the first reason holds
        self.working: set[asyncio.Task[Any]] = set()
        self._heard, self._shown = time.monotonic(), ExitStack()

    def end(self, reason: Exception) -> None:
        if not self.ended.done():
            self.ended.set_result(reason)

    def start(self, work: Coroutine[Any, Any, T]) -> "asyncio.Task[T]":
        """In a task of its own, which goes on if the program hangs up. A failure ends the run."""
        self._shown.close()
        self.working.add(task := asyncio.create_task(work))
        task.add_done_callback(self._done)
        return task

    def _done(self, task: "asyncio.Task[Any]") -> None:
        self.working.discard(task)
        self._heard = time.monotonic()
        if not task.cancelled() and isinstance(error := task.exception(), Exception):
            self.end(error)

    async def until(self, program: "asyncio.Task[str]", name: str, limit: float) -> None:
        """Returns when the program has ended, or must. It may be idle for `limit` seconds."""
        either: list[asyncio.Future[Any]] = [program, self.ended]
        while not (program.done() or self.ended.done()):
            idle = 0 if self.working else time.monotonic() - self._heard
            if idle >= limit:
                why = f"{name} called no model or tool for {limit:g} s, its `idle_seconds`"
                self.end(BrokenRunError(why))
            with self._shown as shown:
                if idle >= SHOWN_EVERY_S:
                    cause = f"{name} is idle ({idle:.0f} of {limit:g} s)"
                    shown.enter_context(retry.waiting(cause))
                pause = min(limit - idle, SHOWN_EVERY_S)
                await asyncio.wait(either, timeout=pause, return_when="FIRST_COMPLETED")
