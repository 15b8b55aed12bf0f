"""Tables that must not change during a study, and which run changed one."""

import asyncio
import json
import math
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from gbench.concurrency import in_thread
from gbench.errors import GbenchError
from gbench.files import digest, write_atomically
from gbench.records import TableChange
from gbench.score.verifier.database import Database, read, table_name


@dataclass(eq=False)
class Caller:
    """A run, as far as the watch knows it."""

    open_calls: int = 0
    last_call: float = -math.inf  # when it ended
    aimed_at: set[str | None] = field(default_factory=set)  # the tables that its SQL writes

    def called_since(self, moment: float) -> bool:
        return bool(self.open_calls) or self.last_call >= moment


class Watch:
    """Runs do not wait for one another, and those that end together share one reading."""

    def __init__(self, database: Database, paths: list[str], record: Path) -> None:
        self._database, self._paths = database, paths
        self.record = record  # how the tables were: there until they are known to be so still
        self._before: dict[str, Counter[str]] = {}
        self._digests: dict[str, str] = {}
        self._suspects: set[Caller] = set()  # all that have called since the tables were intact
        self._read_at, self._reading = 0.0, asyncio.Lock()
        self.changes: dict[str, TableChange] = {}

    def start(self) -> None:
        self._before = self._snapshot()
        self._digests = {
            path: digest(repr(sorted(rows.items())).encode(), 32)
            for path, rows in self._before.items()
        }
        with suppress(FileNotFoundError, ValueError):
            earlier = json.loads(self.record.read_bytes())
            if changed := [p for p, now in self._digests.items() if earlier.get(p, now) != now]:
                raise GbenchError(self.complaint(changed))

    def close(self) -> None:
        if not self._suspects and not self.changes:
            self.record.unlink(missing_ok=True)

    def complaint(self, changed: Iterable[str] = ()) -> str:
        return (
            f"{', '.join(changed or self.changes)} changed during the study, so the goldens may no "
            f"longer hold. Restore the rows, or delete {self.record} to go on with them as they are"
        )

    @contextmanager
    def calling(self, caller: Caller) -> Iterator[None]:
        if not self._read_at and not self._suspects:
            write_atomically(self.record, json.dumps(self._digests))
        self._suspects.add(caller)
        caller.open_calls += 1
        try:
            yield
        finally:
            caller.open_calls -= 1
            caller.last_call = time.perf_counter()

    async def changes_by(self, caller: Caller) -> dict[str, TableChange]:
        """Bring `changes` up to date. A change is a run's if its SQL names it, or it was alone."""
        async with self._reading:
            if caller.called_since(self._read_at):
                began = time.perf_counter()
                self.changes, self._read_at = await in_thread(self._compare), began
                if not self.changes:
                    self._suspects = {own for own in self._suspects if own.called_since(began)}
        return {
            path: change
            for path, change in self.changes.items()
            if self._suspects == {caller} or table_name(path).upper() in caller.aimed_at
        }

    def _snapshot(self) -> dict[str, Counter[str]]:
        return {path: Counter(map(repr, read(self._database, path).rows)) for path in self._paths}

    def _compare(self) -> dict[str, TableChange]:
        changes = {}
        for path, after in self._snapshot().items():
            added, removed = after - self._before[path], self._before[path] - after
            if added or removed:
                changes[path] = TableChange(added=added.total(), removed=removed.total())
        return changes
