"""Reset and read back a table that runs share, never through the surface under test."""

import hashlib
import json
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from gbench.errors import GbenchError
from gbench.gateway.protocols import Session
from gbench.messages import say
from gbench.records import EndState, TableChange
from gbench.score.verifier.claim import Journal, Witness
from gbench.score.verifier.database import Contents, DatabaseError, open_database, read, table_name
from gbench.score.verifier.turns import in_thread, turn_on
from gbench.study import secrets
from gbench.study.goldens import cell_text
from gbench.study.params import VerifierSpec
from gbench.study.tables import fold
from gbench.study.tasks import Task


class Verifier:
    def __init__(self, spec: VerifierSpec, claims: Path, folder: Path | None = None) -> None:
        self.database, self.claims = open_database(spec, folder), claims
        self.place = secrets.without_credentials(secrets.expand(spec.url))
        self.table = secrets.expand(spec.table or "")
        self.watch = [secrets.expand(path) for path in spec.watch]

    async def check(self, task: Task) -> None:
        """Before any spending: the table is there, holds no one else's rows, and can be emptied."""
        claim = Claim(self, task)
        async with turn_on(table_name(claim.table)):
            await in_thread(lambda: claim.reset(probe=True))
            await in_thread(claim.snapshot)

    @asynccontextmanager
    async def turn(self, task: Task) -> AsyncIterator["Claim"]:
        """The table, empty and for one run alone. Awaiting `claim()` reads it back."""
        claim = Claim(self, task)
        async with turn_on(table_name(claim.table)):
            await in_thread(claim.begin)
            try:
                yield claim
            finally:
                await in_thread(claim.end)


class Claim:
    """One run's hold on the written table."""

    def __init__(self, verifier: Verifier, task: Task) -> None:
        assert task.writes
        self.table = verifier.table or task.writes.table
        self._database, self._watch = verifier.database, verifier.watch
        self._columns = task.writes.columns
        self._key = next(
            name for name in [*task.rubric.key, *self._columns] if name in self._columns
        )
        identity = hashlib.sha256(f"{verifier.place} {fold(self.table)}".encode()).hexdigest()[:12]
        self._journal = Journal(verifier.claims / f"{identity}.claim")
        self._removed = verifier.claims / "removed.jsonl"
        self._before: dict[str, Counter[str]] = {}
        self._witnesses: list[Witness] = []

    async def __call__(self) -> EndState:
        return await in_thread(self._read_back)

    def witness(self, session: Session) -> Session:
        self._witnesses.append(Witness(session, self._journal))
        return self._witnesses[-1]

    def begin(self) -> None:
        self.reset()
        self._before = self.snapshot()
        self._journal.open()

    def end(self) -> None:
        """Leave the table empty. If that fails, the claim stands and the next turn says why."""
        try:
            self.reset(keep_claim=any(witness.unanswered for witness in self._witnesses))
        except GbenchError:
            return

    def reset(self, probe: bool = False, keep_claim: bool = False) -> None:
        contents, at = self._read()
        keys = self._own_keys(contents, at)
        if keys or probe:
            self._set_aside(contents)
            column = at[self._key]
            values = list(dict.fromkeys(row[column] for row in contents.rows))
            try:
                self._database.delete(self.table, contents.columns[column], values)
            except DatabaseError as error:
                raise DatabaseError(f"cannot delete from {self.table}: {error}") from None
            if left := len(self._read()[0].rows):
                raise GbenchError(f"{self.table} still holds {left} rows after gbench's DELETE")
        if not keep_claim:
            self._journal.close()

    def snapshot(self) -> dict[str, Counter[str]]:
        return {
            path: Counter(map(repr, read(self._database, path).rows))
            for path in self._watch
            if fold(path) != fold(self.table)
        }

    def _read(self) -> tuple[Contents, dict[str, int]]:
        """The table, and where each of the golden's columns stands in it."""
        contents, at = read(self._database, self.table), {}
        for name, column in self._columns.items():
            if (position := contents.position(column)) is None:
                raise GbenchError(
                    f"{self.table} has no column {column}, only {', '.join(contents.columns)}"
                )
            at[name] = position
        return contents, at

    def _own_keys(self, contents: Contents, at: dict[str, int]) -> list[str]:
        keys = [cell_text(row[at[self._key]]) for row in contents.rows]
        owns = self._journal.owns()
        if others := [key for key in keys if not owns(key)]:
            count = f"{len(others)} rows" if len(others) > 1 else "a row"
            raise GbenchError(
                f"{self.table} holds {count} that this study did not write ({others[0][:60]!r}); "
                "nothing was deleted. Move them away, or name another table in `verifier:`"
            )
        return keys

    def _read_back(self) -> EndState:
        contents, at = self._read()
        rows = [{name: cell_text(row[i]) for name, i in at.items()} for row in contents.rows]
        keys = [row[self._key] for row in rows]
        # With no row accounted for, a tool has worked them out itself. Otherwise a row that the
        # run never spoke of is somebody else's, and would be scored as the run's.
        if any(map(self._journal.owns(), keys)):
            self._own_keys(contents, at)
        self._journal.note(*keys)

        changes = {}
        for path, after in self.snapshot().items():
            added, removed = after - self._before[path], self._before[path] - after
            if added or removed:
                changes[path] = TableChange(added=added.total(), removed=removed.total())
                say(f"A run changed {path}, and gbench does not undo that: later runs see it too.")
        return EndState(rows=rows, changes=changes if self._before else None)

    def _set_aside(self, contents: Contents) -> None:
        """Every deleted row is kept, in case one was wrongly taken for a run's own."""
        if not contents.rows:
            return
        with self._removed.open("a", encoding="utf-8") as file:
            for row in contents.rows:
                cells = dict(zip(contents.columns, row, strict=True))
                line = json.dumps({"table": self.table, "row": cells}, default=str)
                file.write(secrets.redact(line) + "\n")
