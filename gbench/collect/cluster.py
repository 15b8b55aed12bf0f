"""Performing runs on Dask workers.

The schedule, the budget and the run files stay in this process. Each worker has a `Runner` of its
own, whose calls to a run's `Recorder` come here over one Dask queue and are answered over another.
"""

import asyncio
import logging
import signal
import uuid
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter
from pydantic_core import to_json

from gbench.collect.preflight import Plan
from gbench.collect.private import Private
from gbench.collect.progress import OpenRun
from gbench.collect.runner import Runner
from gbench.collect.schedule import Perform
from gbench.errors import BrokenRunError, GbenchError, RunEndedError
from gbench.gateway.endpoints import Remote
from gbench.records import Ending, Run, RunKey, Usage
from gbench.study import goldens, secrets
from gbench.study.params import Study
from gbench.study.tasks import Task

try:
    import distributed
except ModuleNotFoundError:
    raise GbenchError("`workers` and `scheduler` need Dask: pip install distributed") from None

WORKER_WAIT_S = 60
_USAGE: TypeAdapter[Any] = TypeAdapter(tuple[Usage | None, int])
_ARGUMENTS: dict[str, TypeAdapter[Any]] = {  # of each of a recorder's methods
    "permit": _USAGE,
    "charge": _USAGE,
    "save": TypeAdapter(tuple[Run]),
    "stop_provider": TypeAdapter(tuple[str]),
}


@asynccontextmanager
async def on_cluster(runner: Runner, plan: Plan, out_dir: Path) -> AsyncIterator[Perform]:
    study = runner.study
    async with AsyncExitStack() as stack:
        address = study.scheduler and secrets.expand(study.scheduler)
        if not address:
            cluster = distributed.LocalCluster(
                n_workers=study.workers,
                threads_per_worker=1,
                host="127.0.0.1",
                dashboard_address=None,
                memory_limit=None,
                silence_logs=logging.CRITICAL,
                asynchronous=True,
            )
            address = await stack.enter_async_context(cluster)
        try:
            client = await stack.enter_async_context(distributed.Client(address, asynchronous=True))
            await client.wait_for_workers(study.workers or 1, timeout=WORKER_WAIT_S)
        except (OSError, TimeoutError) as error:
            raise GbenchError(f"the Dask scheduler cannot be used: {error}") from None
        if not study.scheduler:
            await client.run(_ignore_ctrl_c)

        # Runs stay in this process if they sign in through a browser, or share tables.
        local = {
            name
            for name, condition in study.conditions.items()
            if runner.databases.shared.needed
            or (condition.oauth and not condition.oauth.client_secret)
            or (
                isinstance(own := runner.endpoints.get(name), Remote | Private)
                and await own.signed_in()
            )
            or ((verifier := runner.verifier_spec(name)) and verifier.watch)
        }
        remote = sorted({key.condition for key in plan.keys} - local)
        plugin = _WorkerRunner(study, runner.tasks, remote, plan, out_dir)
        stack.push_async_callback(client.unregister_worker_plugin, plugin.name)
        await client.register_plugin(plugin)
        dispatcher = _Dispatcher(client, plugin.name)
        await dispatcher.open(stack)

        shared = {(task.name, name) for name in remote for task in runner.shared_writes(name)}

        async def perform(key: RunKey, recorder: OpenRun) -> None:
            if (key.task, key.condition) in shared or key.condition in local:
                await runner.perform(key, recorder)
            elif failure := await dispatcher.perform(key, recorder):
                run = runner.new_run(key)
                run.error = secrets.redact(failure)
                await recorder.save(run)

        yield perform


class _Dispatcher:
    """Sends runs to the least busy worker, and answers their calls to their recorders."""

    def __init__(self, client: Any, name: str) -> None:
        self._client, self._name = client, name
        self._runs: dict[RunKey, OpenRun] = {}
        self._load: Counter[str] = Counter()
        self._outboxes: dict[str, Any] = {}

    async def open(self, stack: AsyncExitStack) -> None:
        inbox = await distributed.Queue(self._name, client=self._client)
        stack.callback(inbox.close)
        stack.callback(asyncio.create_task(self._answer_all(inbox)).cancel)

    async def perform(self, key: RunKey, recorder: OpenRun) -> str | None:
        """Returns why the run was not saved, or None. Dask repeats a dead worker's runs."""
        self._runs[key] = recorder
        worker = min(await self._client.nthreads(), key=self._load.__getitem__, default="")
        self._load[worker] += 1
        try:
            await self._client.submit(
                _perform_on_worker,
                self._name,
                key,
                workers=[worker] if worker else None,
                allow_other_workers=bool(worker),
                pure=False,
            )
        except Exception as error:
            return None if recorder.saved else f"the worker failed: {error}"
        finally:
            self._load[worker] -= 1
            del self._runs[key]
        return None if recorder.saved else "the worker's run could not be saved"

    async def _answer_all(self, inbox: Any) -> None:
        async with asyncio.TaskGroup() as group:  # one call may wait for another's settlement
            while True:
                outbox, number, key, method, text = await inbox.get()
                if outbox not in self._outboxes:
                    self._outboxes[outbox] = await distributed.Queue(outbox, client=self._client)
                group.create_task(self._answer(outbox, number, RunKey(*key), method, text))

    async def _answer(self, outbox: str, number: int, key: RunKey, method: str, text: str) -> None:
        recorder, refusal = self._runs.get(key), None
        try:
            if recorder and not recorder.saved:
                await getattr(recorder, method)(*_ARGUMENTS[method].validate_json(text))
            elif method == "permit":
                # Its worker died just after saving it: it must not be paid for twice.
                raise BrokenRunError("already saved")
        except RunEndedError as ended:
            refusal = [ended.ending.value, str(ended)]
        except Exception as error:  # or the worker would wait for ever
            refusal = [Ending.ERROR.value, f"{type(error).__name__}: {error}"]
        await self._outboxes[outbox].put([number, refusal])


class _WorkerRunner(distributed.WorkerPlugin):  # type: ignore[misc]
    """The study, opened on each worker from that worker's own files and environment."""

    def __init__(
        self, study: Study, tasks: dict[str, Task], conditions: list[str], plan: Plan, out_dir: Path
    ) -> None:
        self.name = f"gbench-{uuid.uuid4().hex}"
        self._study, self._tasks, self._conditions = study, tasks, conditions
        self._data_hash, self._out_dir = plan.manifest.data_hash, out_dir
        changes = plan.manifest.tasks.items()
        self._goldens = {name: own.golden for name, own in changes if own.task.is_write}
        self._models = sorted({(key.model, key.effort) for key in plan.keys})

    async def setup(self, worker: Any) -> None:
        self._ready = asyncio.get_running_loop().create_future()
        # In a task of its own, since an endpoint must be closed by the task that opened it.
        self._serving = asyncio.create_task(self._serve(worker))
        await self._ready

    async def teardown(self, worker: Any) -> None:
        self._serving.cancel()
        await asyncio.gather(self._serving, return_exceptions=True)

    async def _serve(self, worker: Any) -> None:
        try:
            secrets.load_env(self._study.folder, self._study.project)
            if self._data_hash and goldens.data_hash(self._study.data) != self._data_hash:
                raise GbenchError(f"the worker {worker.address} has other data")
            async with Runner(self._study, self._tasks, self._out_dir) as self.runner:
                self.runner.goldens = self._goldens
                for model, effort in self._models:
                    await self.runner.agents[model].check(effort)
                for name in self._conditions:
                    await self.runner.open(name)
                self.loop = asyncio.get_running_loop()
                self._asked: dict[int, asyncio.Future[Any]] = {}
                self._number = 0
                self._outbox = f"{self.name}-{uuid.uuid4().hex}"
                self._inbox = await distributed.Queue(self.name, client=worker.client)
                answers = await distributed.Queue(self._outbox, client=worker.client)
                self._ready.set_result(None)
                while True:
                    number, answer = await answers.get()
                    self._asked.pop(number).set_result(answer)
        except Exception as error:
            if self._ready.done():
                raise
            self._ready.set_exception(error)

    async def ask(self, key: RunKey, method: str, *arguments: Any) -> None:
        number = self._number = self._number + 1
        answer = self._asked[number] = self.loop.create_future()
        await self._inbox.put([self._outbox, number, key, method, to_json(arguments).decode()])
        if refusal := await answer:
            raise RunEndedError(Ending(refusal[0]), refusal[1])


class _RemoteRecorder:
    def __init__(self, worker: _WorkerRunner, key: RunKey) -> None:
        self._worker, self._key = worker, key

    async def permit(self, worst: Usage | None = None, lane: int = 0) -> None:
        await self._worker.ask(self._key, "permit", worst, lane)

    async def charge(self, usage: Usage | None, lane: int = 0) -> None:
        await self._worker.ask(self._key, "charge", usage, lane)

    async def save(self, run: Run) -> None:
        await self._worker.ask(self._key, "save", run)

    async def stop_provider(self, reason: str) -> None:
        await self._worker.ask(self._key, "stop_provider", reason)


def _ignore_ctrl_c() -> None:
    """The command's own workers get it too, and must see their calls in flight to the end."""
    signal.signal(signal.SIGINT, lambda *_: None)


def _perform_on_worker(name: str, key: RunKey) -> None:
    plugin = distributed.get_worker().plugins[name]
    distributed.secede()  # a run mostly waits, so it gives up the worker's thread
    performing = plugin.runner.perform(key, _RemoteRecorder(plugin, key))
    asyncio.run_coroutine_threadsafe(performing, plugin.loop).result()
