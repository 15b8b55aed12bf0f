"""One user of a table at a time, among this machine's runs, commands and workers."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from weakref import WeakKeyDictionary

from filelock import FileLock, Timeout

from gbench import paths
from gbench.messages import say
from gbench.study.tables import fold

POLL_S = 0.05
SAY_AFTER_S = 30
_queues: WeakKeyDictionary[object, defaultdict[str, asyncio.Lock]] = WeakKeyDictionary()


def table_lock(table: str) -> FileLock:
    """By the table's bare name, since many URLs and paths can lead to one table."""
    folder = paths.cache_folder() / "turns"
    folder.mkdir(parents=True, exist_ok=True)
    return FileLock(folder / f"{fold(table)[:60]}.lock", blocking=False)


@asynccontextmanager
async def locked(table: str) -> AsyncIterator[None]:
    # First come, first served within a process, which keeps the conditions interleaved.
    queues = _queues.setdefault(asyncio.get_running_loop(), defaultdict(asyncio.Lock))
    async with queues[fold(table)]:
        lock, polls = table_lock(table), 0
        while not lock.is_locked:
            with suppress(Timeout):
                lock.acquire()
                break
            if (polls := polls + 1) == round(SAY_AFTER_S / POLL_S):
                say(f"Waiting for another gbench process to finish with {table}.")
            await asyncio.sleep(POLL_S)
        try:
            yield
        finally:
            lock.release()
