"""A study's endpoints and models, open in one process, and a run performed on them."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Protocol

import gbench_lab as lab
from gbench import models
from gbench.agents.loop import converse
from gbench.agents.toolbox import Hiding, Toolbox
from gbench.errors import (
    BrokenRunError,
    GbenchError,
    ProviderStoppedError,
    RunEndedError,
    innermost,
)
from gbench.gateway import endpoints
from gbench.gateway import session as gateway
from gbench.gateway.protocols import Endpoint, Lease, Meter, Session
from gbench.records import Conversation, Ending, Run, RunKey
from gbench.study import secrets
from gbench.study.params import Study
from gbench.study.tasks import Task


class Account(Meter, Protocol):
    """One run's line to the study's books, which may be kept in another process."""

    async def file(self, run: Run) -> None: ...

    async def stop_provider(self, reason: str) -> None: ...


class Bench(AsyncExitStack):
    def __init__(self, study: Study, tasks: dict[str, Task], out_dir: Path) -> None:
        super().__init__()
        self.study, self.tasks, self._out_dir = study, tasks, out_dir
        self.models = models.Roster(study)
        self.push_async_callback(self.models.aclose)
        self.endpoints: dict[str, Endpoint] = {}
        self._contexts: dict[str, str] = {}
        self._world: lab.Backend | None = None

    async def open(self, name: str) -> None:
        """Make a condition ready for runs, until the bench is closed."""
        study, condition = self.study, self.study.conditions[name]
        verifier = None
        if self.shares_table(name) and (spec := condition.verifier or study.verifier):
            from gbench.score.verifier import Verifier

            verifier = Verifier(spec, self._out_dir / "claims", study.folder)
        opened = endpoints.open_endpoint(condition, study.folder, self._lab_world, verifier)
        self.endpoints[name] = await self.enter_async_context(opened)
        if condition.context == "lab":
            self._contexts[name] = lab.context_text(study.reference_date)
        elif condition.context:
            try:
                self._contexts[name] = (study.folder / condition.context).read_text("utf-8-sig")
            except (OSError, UnicodeDecodeError) as error:
                raise GbenchError(
                    f"{condition.context} cannot be read as UTF-8 text: {error}"
                ) from None

    def shares_table(self, name: str) -> bool:
        """Whether a condition's runs write to a table that is not their own."""
        writes = any(self.tasks[task].writes for task in self.study.tasks_of(name))
        return writes and self.study.conditions[name].remote

    def _lab_world(self) -> "lab.Backend":
        if self._world is None:
            self._world = lab.Backend(self.study.data, self.study.reference_date)
            self.callback(self._world.close)
        return self._world

    @asynccontextmanager
    async def session(self, name: str, lease: Lease) -> AsyncIterator[tuple[Session, str]]:
        """A fresh session under a condition, and the instructions that a model is to get."""
        condition = self.study.conditions[name]
        async with AsyncExitStack() as stack:
            session: Session = await stack.enter_async_context(gateway.connect(lease.target))
            if lease.witness:
                session = lease.witness(session)
            if condition.hide_tools:
                session = Hiding(session, condition.hide_tools)
            if condition.find_run:
                from gbench.gateway.layers.find_run.session import find_run

                session = await stack.enter_async_context(find_run(session))
            own = secrets.withhold(session.instructions)
            instructions = _join(own, self._contexts.get(name, ""))
            if missing := [p for p in condition.require_instructions if p not in instructions]:
                raise BrokenRunError(
                    f"its instructions lack {missing[0]!r}: the gateway may be dropping them. "
                    "Mend it, or supply them with `context:`"
                )
            yield session, instructions

    def new_run(self, key: RunKey) -> Run:
        model, condition = (
            self.models.get(key.model, key.effort),
            self.study.conditions[key.condition],
        )
        limits = self.study.limits
        return Run(
            **key._asdict(),
            provider=model.record.provider,
            scripted=model.record.scripted,
            price=model.record.price,
            settings=model.settings,
            limits=limits.model_copy(update={"turns": condition.turns or limits.turns}),
            started=datetime.now(UTC),
        )

    async def perform(self, key: RunKey, account: Account) -> None:
        """Do one run and file it, however it ends."""
        run, task, filed = self.new_run(key), self.tasks[key.task], False
        try:
            async with self.endpoints[key.condition].lease(task) as lease:
                await account.permit()
                run.started, clock = datetime.now(UTC), _stopwatch()
                async with self.session(key.condition, lease) as (session, instructions):
                    run.connect_s, run.instructions_chars = clock(), len(instructions)
                    toolbox = await Toolbox.open(session, run.limits, in_order=bool(task.writes))
                    system = _join(task.system, instructions)
                    run.conversation = Conversation(
                        system=system, prompt=task.prompt, tools=toolbox.tools
                    )
                    ending = await self._converse(run, toolbox, account)
                    if lease.read_back:
                        run.end_state = await lease.read_back()
                    # Filed before anything is closed: a kill from here on costs nothing.
                    run.ending, filed = ending, True
                    await account.file(run)
        except (Exception, asyncio.CancelledError) as raised:
            error = innermost(raised)
            if isinstance(error, ProviderStoppedError):
                await account.stop_provider(_describe(error))
            if not filed:
                run.ending, run.error = _ending(error), _describe(error)
                await account.file(run)
            if isinstance(raised, asyncio.CancelledError):
                raise

    async def _converse(self, run: Run, toolbox: Toolbox, account: Account) -> Ending:
        model, clock = self.models.start(run, account), _stopwatch()
        try:
            return await converse(model, toolbox, run)
        except RunEndedError as ended:
            if not ended.ending.scored:
                raise
            return ended.ending
        finally:
            run.wall_s = clock()


def _join(*texts: str) -> str:
    return "\n\n".join(text for text in texts if text)


def _stopwatch() -> Callable[[], float]:
    started = time.perf_counter()
    return lambda: time.perf_counter() - started


def _ending(error: BaseException) -> Ending:
    if isinstance(error, asyncio.CancelledError):
        return Ending.STOPPED
    return error.ending if isinstance(error, RunEndedError) else Ending.ERROR


def _describe(error: BaseException) -> str:
    if isinstance(error, asyncio.CancelledError):
        return "interrupted"
    kind = "" if isinstance(error, RunEndedError | GbenchError) else f"{type(error).__name__}: "
    return " ".join(secrets.redact(f"{kind}{error}").split())[:500]
