"""Runs whose servers have `{database}`: each has a copy of the database to itself."""

import asyncio
import os
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import asynccontextmanager
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from gbench.concurrency import in_thread
from gbench.difference import keeping
from gbench.errors import GbenchError
from gbench.formats import listing
from gbench.gateway.endpoints import Remote
from gbench.gateway.protocols import Endpoint, RunSetup, Servers, Stdio, members
from gbench.messages import say
from gbench.records import EndState, Golden
from gbench.score.written_table import end_state
from gbench.study.copies import Copies, engine
from gbench.study.copies.compare import now
from gbench.study.copies.engine import CannotCopyError
from gbench.study.database import Database
from gbench.study.params import Study
from gbench.study.read_only import MAX_ROWS
from gbench.study.tasks import Task

PLACEHOLDER = "{database}"
T = TypeVar("T")


def settings(target: Any) -> list[str]:
    """The arguments and environments of the servers that gbench starts."""
    started = [each for each in members(target) if isinstance(each, Stdio)]
    return [text for each in started for text in (*each.args, *each.env.values())]


def uncopied(target: Any) -> tuple[str, ...]:
    """The servers of a config that are given no copy."""
    servers = target.targets if isinstance(target, Servers) else {}
    return tuple(n for n, each in servers.items() if PLACEHOLDER not in " ".join(settings(each)))


def _filled(target: Any, address: str) -> Any:
    if isinstance(target, Servers):
        return replace(target, targets={n: _filled(t, address) for n, t in target.targets.items()})
    if not isinstance(target, Stdio):
        return target
    args = [arg.replace(PLACEHOLDER, address) for arg in target.args]
    env = {name: value.replace(PLACEHOLDER, address) for name, value in target.env.items()}
    return replace(target, args=args, env=env)


class Pool:
    """No more copies than there is room for. One that a run has left untouched serves the next."""

    def __init__(self, study: Study, copies: Copies) -> None:
        self._study, self._copies = study, copies
        self._size, self._lent, self._freed = (
            study.concurrency * len(study.models),
            0,
            asyncio.Event(),
        )
        self._idle: list[tuple[Database, Database, object]] = []  # source, copy and its stamp
        self._ready: set[Database] = set()
        self._as_they_are: set[Database] = set()
        self._threads = asyncio.Semaphore(min(os.cpu_count() or 1, 4))

    async def work(self, function: Callable[..., T], *arguments: Any) -> T:
        async with self._threads:
            return await in_thread(partial(function, *arguments))

    def source(self, task: Task) -> Database:
        if source := self._study.database_of(task):
            return source
        raise GbenchError(f"it has {PLACEHOLDER}, so the study needs a `database:` to copy")

    async def prepare(self, tasks: Iterable[Task]) -> None:
        for source, is_written in dict.fromkeys((self.source(t), t.is_write) for t in tasks):
            try:
                if source not in self._ready:
                    room = await self.work(self._copies.room, source)
                    self._size = min(self._size, max(room // (self._study.workers or 1), 1))
                    self._ready.add(source)
                if is_written:
                    await self.work(self._copies.snapshot, source)
            except CannotCopyError as error:
                if is_written or not error.harmless:
                    raise
                if source not in self._as_they_are:
                    say(
                        f"Runs read {source} itself: this role can neither copy it nor write to it."
                    )
                self._as_they_are.add(source)

    @asynccontextmanager
    async def lend(self, source: Database, is_used: Callable[[], bool]) -> AsyncIterator[Database]:
        if source in self._as_they_are:
            yield source
            return
        while self._lent >= self._size:
            self._freed.clear()
            await self._freed.wait()
        self._lent += 1
        try:
            stamp = engine(source.kind).stamp
            if kept := next((each for each in self._idle if each[0] == source), None):
                self._idle.remove(kept)
            else:
                if self._idle and self._lent + len(self._idle) > self._size:
                    await self.work(self._copies.remove, self._idle.pop(0)[1])
                copy = await self.work(self._copies.make, source)
                kept = source, copy, await self.work(stamp, copy)
            try:
                yield kept[1]
            except BaseException:
                await self.work(self._copies.remove, kept[1])
                raise
            if not is_used() and kept[2] is not None and kept[2] == await self.work(stamp, kept[1]):
                self._idle.append(kept)
            else:
                await self.work(self._copies.remove, kept[1])
        finally:
            self._lent -= 1
            self._freed.set()


class Private(Endpoint):
    """A condition's servers, each time on a copy."""

    def __init__(
        self, servers: Remote, pool: Pool, copies: Copies, golden_of: Callable[[Task], Golden]
    ) -> None:
        self._servers, self._pool, self._copies, self._golden_of = servers, pool, copies, golden_of
        self.signed_in = servers.signed_in
        self.findings: list[str] = []

    @asynccontextmanager
    async def set_up(self, task: Task) -> AsyncIterator[RunSetup]:
        source, is_used = self._pool.source(task), False

        async def read_back() -> EndState:
            nonlocal is_used
            is_used = True
            keep = keeping(self._golden_of(task).difference, MAX_ROWS if task.writes else 0)
            made = await self._pool.work(self._copies.difference, source, copy, started, keep)
            return end_state(task, made) if task.writes else EndState(rows=[], difference=made)

        async with (
            self._servers.set_up(task) as setup,
            self._pool.lend(source, lambda: is_used) as copy,
        ):
            started, target = now(), _filled(setup.target, copy.address)
            if task.is_write and (others := uncopied(setup.target)):
                target = replace(target, ungraded=others)
                self.findings = [f"write tasks may only read {listing(others)}: no {PLACEHOLDER}"]
            yield RunSetup(target, read_back if task.is_write else None, disconnect_first=True)
