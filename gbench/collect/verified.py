"""Runs on a server that gbench did not start: the verifier reads the tables behind it."""

import time
from collections import Counter
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, nullcontext
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from mcp import types

from gbench.concurrency import in_thread
from gbench.endings import INTERRUPTED
from gbench.errors import GbenchError, RunEndedError
from gbench.gateway.layers.write_guard.calls import sql_writes, unwrapped
from gbench.gateway.protocols import RunSetup, Session
from gbench.gateway.session import flatten
from gbench.records import Call, Ending, EndState, Row, Run, TableChange
from gbench.results import store
from gbench.score.verifier import Verifier
from gbench.score.verifier.database import table_name
from gbench.score.verifier.evidence import Evidence
from gbench.score.verifier.table import ForeignRowsError, ReservedTable
from gbench.score.verifier.watch import Caller, Watch
from gbench.study.masking import withhold_from
from gbench.study.tasks import Task

CLAIMS = "claims"  # the folder in which the verifier notes the rows that a run has written


def keep_rows(out_dir: Path, run_file: str, rows: list[Row]) -> None:
    """Add rows to the copy of a run that was saved before its latest write."""
    path = store.run_named(out_dir, run_file)
    if path.is_file() and not (run := store.read_run(path)).ending.scored and run.end_state:
        states = run.end_state, withhold_from(EndState(rows=rows))
        known, found = (Counter(tuple(row.items()) for row in state.rows) for state in states)
        if new := found - known:
            run.end_state.rows += map(dict, new.elements())
            store.write_run(out_dir, run)


class Verified:
    """One run, seen by a verifier. `stop` is told why the study cannot go on."""

    def __init__(
        self, verifier: Verifier, run: Run, out_dir: Path, stop: Callable[[str], None]
    ) -> None:
        self._verifier, self._watch, self._run, self._stop = verifier, verifier.watch, run, stop
        self._out_dir = out_dir
        self._table: ReservedTable | None = None
        self._caller = Caller()
        self._checks: list[tuple[Call, float]] = []  # the seconds spent reading around each call

    @asynccontextmanager
    async def set_up(self, setup: RunSetup, task: Task) -> AsyncIterator[RunSetup]:
        run_file = store.run_path(self._out_dir, self._run.key).name
        reserving = self._verifier.reserve(task, run_file) if task.writes else nullcontext()
        try:
            async with reserving as self._table:
                yield RunSetup(setup.target, self._read_back, self._observed)
        except ForeignRowsError as error:
            raise self._stopped(str(error)) from None

    def _stopped(self, reason: str) -> RunEndedError:
        self._stop(reason)
        return RunEndedError(Ending.STOPPED, reason)

    def _observed(self, session: Session) -> Session:
        call = partial(self._call, session)
        return SimpleNamespace(
            instructions=session.instructions, list_tools=session.list_tools, call=call
        )

    async def _call(
        self, session: Session, name: str, arguments: dict[str, Any]
    ) -> types.CallToolResult:
        async def send() -> types.CallToolResult:
            with self._watch.calling(self._caller) if self._watch else nullcontext():
                return await session.call(name, arguments)

        writes = [write for inner in unwrapped(name, arguments) for write in sql_writes(*inner)]
        self._caller.aimed_at.update(write.table for write in writes)
        table = self._table
        if not (table and (seen := Evidence(name, arguments, table_name(table.table))).may_write):
            return await send()
        await self._check(partial(self._before, table, seen))
        result = await send()
        await self._check(partial(table.after, seen, flatten(result), result.is_error))
        return result

    def _before(self, table: ReservedTable, call: Evidence) -> None:
        """A copy of the run is saved first, so that no kill can hide what it wrote."""
        table.before(call)
        copy = self._run.model_copy(update={"ending": Ending.STOPPED, "error": INTERRUPTED})
        copy.end_state = EndState(rows=table.own_rows())
        store.write_run(self._out_dir, copy)

    async def _check(self, work: Callable[[], None]) -> None:
        began = time.perf_counter()
        await in_thread(work)
        # A write task's calls go one by one.
        if sent := [call for call in self._run.calls if call.executed]:
            self._checks.append((sent[-1], time.perf_counter() - began))

    async def _read_back(self) -> EndState:
        """The run keeps what could be read, also when that leaves it without a score."""
        run, table, watch = self._run, self._table, self._watch
        for call, seconds in self._checks:  # the verifier's time is not the server's
            call.seconds, run.wall_s = max(call.seconds - seconds, 0), max(run.wall_s - seconds, 0)
        state = run.end_state = EndState(rows=[])
        try:
            if table:
                await in_thread(table.settle)
        except ForeignRowsError as error:
            raise self._stopped(str(error)) from None
        finally:
            state.rows = table.own_rows() if table else []
            if watch:
                state.changes = await self._changes(watch)
        if watch and watch.changes and not (table and state.changes):
            raise self._stopped(watch.complaint())  # what it read may have been wrong
        return state

    async def _changes(self, watch: Watch) -> dict[str, TableChange] | None:
        """None if a table changed, and this run is not shown to be the cause."""
        try:
            own = await watch.changes_by(self._caller)
        except GbenchError as error:  # it may have been dropped
            raise self._stopped(f"a watched table can no longer be checked: {error}") from None
        if watch.changes:
            self._stop(watch.complaint())
        return own if own or not watch.changes else None
