"""Performing runs on Dask workers.

The schedule, the budget and the run files stay in this process. A worker performs a run with the
same `Bench`, and its account is a line back to the books over Dask queues.
"""

import asyncio
import logging
import uuid
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from typing import Any

from gbench.collect.books import Account
from gbench.collect.preflight import Plan
from gbench.collect.runner import Bench
from gbench.collect.schedule import Perform
from gbench.errors import GbenchError, RunEndedError
from gbench.records import Ending, Run, RunKey, Usage
from gbench.study import goldens, secrets
from gbench.study.params import Study
from gbench.study.tasks import Task

try:
    import distributed
except ModuleNotFoundError:
    raise GbenchError("`workers` and `scheduler` need Dask: pip install distributed") from None

WORKER_WAIT_S = 60


@asynccontextmanager
async def on_cluster(bench: Bench, plan: Plan, out_dir: Path) -> AsyncIterator[Perform]:
    study = bench.study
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

        # One table for all writers, or a sign-in in a browser, needs the one process.
        local = {
            name
            for name, condition in study.conditions.items()
            if condition.oauth and not condition.oauth.client_secret
        }
        remote = sorted({key.condition for key in plan.keys} - local)
        setup = _WorkerBench(study, bench.tasks, remote, plan, out_dir)
        stack.push_async_callback(client.unregister_worker_plugin, setup.name)
        await client.register_plugin(setup)
        dispatcher = _Dispatcher(client, setup.name)
        await dispatcher.open(stack)

        async def perform(key: RunKey, account: Account) -> None:
            shared = bench.tasks[key.task].writes and study.conditions[key.condition].remote
            if shared or key.condition in local:
                await bench.perform(key, account)
            elif failure := await dispatcher.perform(key, account):
                run = bench.new_run(key)
                run.error = secrets.redact(failure)
                await account.file(run)

        yield perform


class _Dispatcher:
    """Sends runs to the least busy worker, and answers what they ask of their accounts."""

    def __init__(self, client: Any, name: str) -> None:
        self._client, self._name = client, name
        self._accounts: dict[int, Account] = {}
        self._load: Counter[str] = Counter()
        self._lines: dict[str, Any] = {}
        self._tickets = 0

    async def open(self, stack: AsyncExitStack) -> None:
        inbox = await distributed.Queue(self._name, client=self._client)
        stack.callback(inbox.close)
        stack.callback(asyncio.create_task(self._answer_all(inbox)).cancel)

    async def perform(self, key: RunKey, account: Account) -> str | None:
        """Dask repeats a dead worker's runs elsewhere. Returns why the run is unfiled, if it is."""
        ticket = self._tickets = self._tickets + 1
        self._accounts[ticket] = account
        worker = min(await self._client.nthreads(), key=self._load.__getitem__, default="")
        self._load[worker] += 1
        try:
            await self._client.submit(
                _perform_on_worker,
                self._name,
                ticket,
                key,
                workers=[worker] if worker else None,
                allow_other_workers=bool(worker),
                pure=False,
            )
        except Exception as error:
            return None if account.filed else f"the worker failed: {error}"
        finally:
            self._load[worker] -= 1
            del self._accounts[ticket]
        return None if account.filed else "the worker's run could not be filed"

    async def _answer_all(self, inbox: Any) -> None:
        while True:
            line, number, ticket, verb, text = await inbox.get()
            if line not in self._lines:
                self._lines[line] = await distributed.Queue(line, client=self._client)
            try:
                answer = await self._answer(ticket, verb, text)
            except Exception as error:  # or every worker would wait for ever
                answer = [Ending.ERROR.value, f"{type(error).__name__}: {error}"]
            await self._lines[line].put([number, answer])

    async def _answer(self, ticket: int, verb: str, text: str) -> list[str] | None:
        account = self._accounts.get(ticket)
        if account and verb == "charge":
            await account.charge(Usage.model_validate_json(text))
        elif not account or account.filed:
            # Its worker died just after filing it: it must not be paid for twice.
            return [Ending.ERROR.value, "already filed"] if verb == "permit" else None
        elif verb == "file":
            await account.file(Run.model_validate_json(text))
        elif verb == "stop_provider":
            await account.stop_provider(text)
        else:
            try:
                await account.permit()
            except RunEndedError as refusal:
                return [refusal.ending.value, str(refusal)]
        return None


class _WorkerBench(distributed.WorkerPlugin):  # type: ignore[misc]
    """The study, opened on each worker from that worker's own files and environment."""

    def __init__(
        self, study: Study, tasks: dict[str, Task], conditions: list[str], plan: Plan, out_dir: Path
    ) -> None:
        self.name = f"gbench-{uuid.uuid4().hex}"
        self._study, self._tasks, self._conditions = study, tasks, conditions
        self._data_hash, self._out_dir = plan.manifest.data_hash, out_dir
        self._models = sorted({(key.model, key.effort) for key in plan.keys})

    async def setup(self, worker: Any) -> None:
        self._ready = asyncio.get_running_loop().create_future()
        # One task holds the bench, since an endpoint must be closed by the task that opened it.
        self._holder = asyncio.create_task(self._hold(worker))
        await self._ready

    async def teardown(self, worker: Any) -> None:
        self._holder.cancel()
        await asyncio.gather(self._holder, return_exceptions=True)

    async def _hold(self, worker: Any) -> None:
        try:
            secrets.load_env(self._study.folder, self._study.project)
            if goldens.data_hash(self._study.data) != self._data_hash:
                raise GbenchError(f"the worker {worker.address} has other data")
            async with Bench(self._study, self._tasks, self._out_dir) as self.bench:
                for model, effort in self._models:
                    await self.bench.models.check_access(model, effort)
                for name in self._conditions:
                    await self.bench.open(name)
                self.loop = asyncio.get_running_loop()
                self._asked: dict[int, asyncio.Future[Any]] = {}
                self._number = 0
                self._line = f"{self.name}-{uuid.uuid4().hex}"
                self._inbox = await distributed.Queue(self.name, client=worker.client)
                answers = await distributed.Queue(self._line, client=worker.client)
                self._ready.set_result(None)
                while True:
                    number, answer = await answers.get()
                    self._asked.pop(number).set_result(answer)
        except Exception as error:
            if self._ready.done():
                raise
            self._ready.set_exception(error)

    async def ask(self, ticket: int, verb: str, text: str = "") -> Any:
        number = self._number = self._number + 1
        answer = self._asked[number] = self.loop.create_future()
        await self._inbox.put([self._line, number, ticket, verb, text])
        return await answer


class _RemoteAccount:
    def __init__(self, bench: _WorkerBench, ticket: int) -> None:
        self._bench, self._ticket = bench, ticket

    async def permit(self) -> None:
        if refusal := await self._bench.ask(self._ticket, "permit"):
            raise RunEndedError(Ending(refusal[0]), refusal[1])

    async def charge(self, usage: Usage) -> None:
        await self._bench.ask(self._ticket, "charge", usage.model_dump_json())

    async def file(self, run: Run) -> None:
        await self._bench.ask(self._ticket, "file", run.model_dump_json())

    async def stop_provider(self, reason: str) -> None:
        await self._bench.ask(self._ticket, "stop_provider", reason)


def _perform_on_worker(name: str, ticket: int, key: RunKey) -> None:
    held = distributed.get_worker().plugins[name]
    distributed.secede()  # a run mostly waits, so it gives up the worker's thread
    performing = held.bench.perform(key, _RemoteAccount(held, ticket))
    asyncio.run_coroutine_threadsafe(performing, held.loop).result()
