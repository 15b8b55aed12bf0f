"""A few SQL worker processes, shared by all runs. If one dies, only its statement fails."""

import asyncio
import os
import pickle
import queue
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import date

from gbench_lab.sql.messages import (
    OUT_OF_MEMORY,
    OUT_OF_TIME,
    Access,
    Request,
    Result,
    SqlLimits,
    ToolError,
)

MAX_WORKERS = 4
IDLE_WAIT_S = 0.5  # statements take milliseconds, so a longer wait means that one has run away
_WARM_UP = Request("SELECT TOP 1 [Name] FROM Account WHERE Name > @a", Access(), {"a": ""}, {})


class WorkerLostError(Exception):
    """A worker ended for a reason other than a limit."""


class Worker:
    def __init__(self) -> None:
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", "gbench_lab.sql.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
            start_new_session=True,  # Ctrl-C is for gbench to handle
        )

    def ask(self, *messages: object) -> Result | ToolError | None:
        """The reply to the last message; None if the worker ended instead."""
        assert self.process.stdin and self.process.stdout
        try:
            for message in messages:
                pickle.dump(message, self.process.stdin)
            self.process.stdin.flush()
            reply: Result | ToolError = pickle.load(self.process.stdout)
        except (EOFError, OSError, ValueError, pickle.UnpicklingError):
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(5)  # for its exit code
            return None
        return reply

    def stop(self) -> None:
        self.process.kill()
        with suppress(OSError):
            self.process.__exit__(None, None, None)


class Pool:
    def __init__(self, reference_date: date, limits: SqlLimits) -> None:
        self._reference_date, self._limits = reference_date, limits
        self._threads = ThreadPoolExecutor(MAX_WORKERS, "lab-sql")
        self._idle: queue.LifoQueue[Worker] = queue.LifoQueue()
        self._workers = [Worker()]  # it imports its libraries while the caller reads the data
        self._image, self._closed = b"", False

    def load(self, image: bytes) -> None:
        """Takes the data, as the bytes of a DuckDB file, and waits until a worker is ready."""
        self._image = image
        self._offer(self._workers[0])

    async def run(self, request: Request) -> Result:
        has_room = 0 < len(self._workers) < min(os.cpu_count() or 1, MAX_WORKERS)
        if has_room and self._idle.empty() and not self._closed:  # no statement waits for it
            self._workers.append(spare := Worker())
            self._threads.submit(self._offer, spare)
        return await asyncio.get_running_loop().run_in_executor(self._threads, self._run, request)

    def close(self) -> None:
        self._closed = True
        self._threads.shutdown(wait=False, cancel_futures=True)
        for worker in list(self._workers):
            worker.stop()

    def _offer(self, worker: Worker) -> None:
        self._idle.put(self._prepare(worker))

    def _prepare(self, worker: Worker) -> Worker:
        if not worker.ask((self._image, self._reference_date, self._limits), _WARM_UP):
            self._discard(worker)
            raise WorkerLostError(f"a SQL worker did not start (exit {worker.process.returncode})")
        return worker

    def _discard(self, worker: Worker) -> None:
        worker.stop()
        self._workers.remove(worker)

    def _take(self) -> Worker:
        with suppress(queue.Empty):
            while True:
                worker = self._idle.get(timeout=IDLE_WAIT_S if self._workers else 0)
                if worker.process.poll() is None:
                    return worker
                self._discard(worker)
        if self._closed:
            raise WorkerLostError("the lab is closed")
        self._workers.append(worker := Worker())
        return self._prepare(worker)

    def _run(self, request: Request) -> Result:
        worker = self._take()
        reply = worker.ask(request)
        if reply is None:
            self._discard(worker)
            raise self._error_for(worker.process.returncode)
        self._idle.put(worker)
        if isinstance(reply, ToolError):
            raise reply
        return reply

    def _error_for(self, exit_code: int) -> Exception:
        passed = {
            OUT_OF_TIME: f"{self._limits.cpu_seconds:g} s",
            OUT_OF_MEMORY: f"{self._limits.memory_mb:,} MB of memory",
        }
        if exit_code not in passed:
            return WorkerLostError(f"a SQL worker ended with exit code {exit_code}")
        return ToolError(
            f"The statement was stopped at the limit of {passed[exit_code]}, and changed nothing. "
            "Look for a join without a condition, and aggregate before you join."
        )
