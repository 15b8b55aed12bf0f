"""Performing a run. A `Runner` holds a study's endpoints and models open in one process."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from datetime import UTC, datetime
from functools import cached_property, partial
from pathlib import Path
from typing import Protocol

from gbench import disk, via
from gbench.agents import agent_for
from gbench.collect.changing_goldens import ClockGoldens
from gbench.collect.databases import Databases
from gbench.collect.verified import CLAIMS, Verified, keep_rows
from gbench.endings import INTERRUPTED
from gbench.errors import (
    BrokenRunError,
    GbenchError,
    ProviderStoppedError,
    RunEndedError,
    innermost,
)
from gbench.gateway import layers, needs
from gbench.gateway.endpoints import Endpoints
from gbench.gateway.layers.protocol import Layer
from gbench.gateway.pacing import AGENT_SECONDS, Pacer
from gbench.gateway.protocols import Endpoint, RunSetup, Session
from gbench.gateway.session import connect
from gbench.messages import say
from gbench.models import Models
from gbench.models.protocols import Meter
from gbench.records import Ending, Golden, Run, RunKey
from gbench.score import derive_goldens
from gbench.score.verifier import Verifier
from gbench.score.verifier.watch import Watch
from gbench.study import secrets
from gbench.study.params import Study, VerifierSpec
from gbench.study.tasks import Task


class Recorder(Meter, Protocol):
    """Where one run reports its spending and its end. That may be in another process."""

    async def save(self, run: Run) -> None: ...

    async def stop_provider(self, reason: str) -> None: ...


class Runner(AsyncExitStack):
    def __init__(self, study: Study, tasks: dict[str, Task], out_dir: Path) -> None:
        super().__init__()
        self.study, self.tasks, self._out_dir = study, tasks, out_dir
        self.models = Models(study)
        self.agents = {spec.name: agent_for(spec, self.models) for spec in study.models}
        self.endpoints: dict[str, Endpoint] = {}
        self.layers: dict[str, list[Layer]] = {}
        self.verifiers: dict[str, Verifier] = {}
        self.stop_study: Callable[[str], None] = say  # is told why no more runs may be made
        self.databases = self.enter_context(Databases(study, lambda task: self.goldens[task.name]))
        self._clock = ClockGoldens(study, self.databases.copies)
        self._pacer = Pacer()
        self._watches: dict[Path, Watch] = {}
        self._opened = Endpoints(study.folder, study.data, study.reference_date)
        self.push_async_callback(self.models.aclose)
        self.push_async_exit(self._opened)

    @cached_property
    def goldens(self) -> dict[str, Golden]:
        goldens = derive_goldens(self.study, self.tasks)
        self.study._left_out = self.tasks.keys() - goldens.keys()
        return goldens

    async def open(self, name: str) -> None:
        """Make a condition ready for runs, until the runner is closed."""
        study, condition = self.study, self.study.conditions[name]
        endpoint = await self._opened.open(condition)
        tasks = [self.tasks[task] for task in study.tasks_of(name)]
        endpoint = await self.databases.open(name, endpoint, tasks)
        if spec := self.verifier_spec(name):
            await self._open_verifier(name, spec)
        elif writing := self.shared_writes(name):
            raise GbenchError(
                f"{writing[0].name} is graded on what it writes, so this condition needs a "
                "`verifier:` or {database}; or keep it to read tasks with `tasks:`"
            )
        self.endpoints[name] = endpoint
        self.layers[name] = [
            layer(condition, study.folder, study.reference_date) for layer in layers.LAYERS
        ]

    def shared_writes(self, name: str) -> list[Task]:
        """The tasks whose runs under a condition all write to one table, on a remote server."""
        tasks = [self.tasks[task] for task in self.study.tasks_of(name)]
        return [task for task in tasks if task.writes and self.databases.is_shared(name)]

    def verifier_spec(self, name: str) -> VerifierSpec | None:
        """A condition's verifier, if it has a table to read back or to watch."""
        condition = self.study.conditions[name]
        spec = condition.verifier or self.study.verifier
        needed = self.shared_writes(name) or (
            self.databases.is_shared(name) and spec and spec.watch
        )
        return spec if needed else None

    async def _open_verifier(self, name: str, spec: VerifierSpec) -> None:
        keep, tasks = partial(keep_rows, self._out_dir), self.tasks.values()
        verifier = Verifier(
            spec, self._out_dir / CLAIMS, self.study.folder, tasks, self.goldens, keep
        )
        if watch := verifier.watch:
            # Conditions share a watch, so that none is blamed for another's change.
            verifier.watch = self._watches.setdefault(watch.record, watch)
            if verifier.watch is watch:
                await asyncio.to_thread(watch.start)
                self.callback(watch.close)
        self.verifiers[name] = verifier

    @asynccontextmanager
    async def _set_up(self, run: Run, task: Task) -> AsyncIterator[RunSetup]:
        async with AsyncExitStack() as stack:
            setup = await stack.enter_async_context(self.endpoints[run.condition].set_up(task))
            held = self.databases.hold(run.condition, task, setup, self.stop_study)
            setup = await stack.enter_async_context(held)
            verifier = self.verifiers.get(run.condition)
            if verifier and (task.writes or verifier.watch) and not setup.read_back:
                verified = Verified(verifier, run, self._out_dir, self.stop_study)
                setup = await stack.enter_async_context(verified.set_up(setup, task))
            try:
                yield setup
            finally:
                # However it ended, what it wrote is known. A failure here would hide the cause.
                if setup.read_back and run.connect_s and run.end_state is None:
                    with suppress(GbenchError, RunEndedError):
                        run.end_state = await setup.read_back()

    @asynccontextmanager
    async def session(self, name: str, setup: RunSetup, task: Task) -> AsyncIterator[Session]:
        """A fresh session under a condition, as an agent is to see it."""
        async with (
            connect(setup.target, self.study.limits) as direct,
            layers.wrap(setup.watch(direct), self.layers[name], task) as session,
        ):
            yield session

    def new_run(self, key: RunKey) -> Run:
        model, limits = self.models.get(key.model, key.effort), self.study.limits
        turns = self.study.conditions[key.condition].turns or limits.turns
        return Run(
            **key._asdict() | dict(zip(("model", "agent"), via.split(key.model), strict=True)),
            provider=model.record.provider,
            scripted=model.record.scripted,
            price=model.record.price,
            settings=model.settings,
            limits=limits.model_copy(update={"turns": turns}),
            started=datetime.now(UTC),
        )

    async def perform(self, key: RunKey, recorder: Recorder) -> None:
        """Do one run and save it, however it ends."""
        run, task, saved = self.new_run(key), self.tasks[key.task], False
        try:
            proxies = sum(layer.programs for layer in self.layers[key.condition])
            async with (
                self._set_up(run, task) as setup,
                self._pacer.turn(setup.target, proxies + bool(run.agent)) as started,
            ):
                self.databases.check_room(run, task)
                await recorder.permit()
                run.goldens = await self._clock.goldens_now(task)
                run.started, began = datetime.now(UTC), time.perf_counter()
                async with AsyncExitStack() as connected:
                    opening = self.session(key.condition, setup, task)
                    session = await connected.enter_async_context(opening)
                    run.connect_s = time.perf_counter() - began
                    asyncio.get_running_loop().call_later(AGENT_SECONDS * bool(run.agent), started)
                    run.instructions_chars = len(session.instructions)
                    ending = await self._let_agent_work(task, session, run, recorder)
                    if setup.read_back:
                        if setup.disconnect_first:
                            await connected.aclose()
                        run.end_state = await setup.read_back()
                    self.databases.check_room(run, task)
                    if setup.read_back:
                        self.databases.note_writes(run, self.stop_study)
                    # Even if it did without: to score only those runs would flatter the server.
                    if need := needs.sign_in(run.server_calls):
                        raise BrokenRunError(need)
                    # Saved before anything is closed: a kill from here on costs nothing.
                    run.ending, saved = ending, True
                    await recorder.save(run)
        except (Exception, asyncio.CancelledError) as raised:
            error = innermost(raised)
            if isinstance(error, ProviderStoppedError):
                await recorder.stop_provider(_describe(error))
            if isinstance(error, OSError | GbenchError) and (
                full := disk.explain(error, self._out_dir)
            ):
                error = RunEndedError(Ending.STOPPED, full)
            if not saved:
                run.ending, run.error = _ending(error), _describe(error)
                await recorder.save(run)
            if isinstance(raised, asyncio.CancelledError):
                raise

    async def _let_agent_work(self, task: Task, session: Session, run: Run, meter: Meter) -> Ending:
        try:
            return await self.agents[run.key.model].perform(task, session, run, meter)
        except RunEndedError as ended:
            if not ended.ending.scored:
                raise
            return ended.ending


def _ending(error: BaseException) -> Ending:
    if isinstance(error, asyncio.CancelledError):
        return Ending.STOPPED
    return error.ending if isinstance(error, RunEndedError) else Ending.ERROR


def _describe(error: BaseException) -> str:
    if isinstance(error, asyncio.CancelledError):
        return INTERRUPTED
    kind = "" if isinstance(error, RunEndedError | GbenchError) else f"{type(error).__name__}: "
    return " ".join(secrets.redact(f"{kind}{error}").split())[:500]
