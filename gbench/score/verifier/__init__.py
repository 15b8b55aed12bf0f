"""Empty and read back the table of a write task, directly and not through the server under test."""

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
from gbench.score.verifier.database import Contents, Database, DatabaseError, read, table_name
from gbench.score.verifier.journal import Journal, JournaledSession
from gbench.score.verifier.locks import in_thread, locked
from gbench.study import secrets
from gbench.study.goldens import cell_text
from gbench.study.params import VerifierSpec
from gbench.study.tables import fold
from gbench.study.tasks import Task


def open_database(spec: VerifierSpec, folder: Path | None = None) -> Database:
    """Nothing connects until the first statement. A SQLite path starts at `folder`."""
    url, login = secrets.expand(spec.url), None
    if spec.basic:
        login = secrets.remember_login(*map(secrets.expand, (spec.basic.user, spec.basic.password)))
    if url.startswith(("http://", "https://")):
        from gbench.score.verifier.cdata import QueryApi

        return QueryApi(url, login)
    from gbench.score.verifier.sql import SqlDatabase

    return SqlDatabase(url, login, folder or Path.cwd())


class Verifier:
    """Lends the written table to one run at a time. Journals are kept in `journals`."""

    def __init__(self, spec: VerifierSpec, journals: Path, folder: Path | None = None) -> None:
        self.database, self.journals = open_database(spec, folder), journals
        self.place = secrets.without_credentials(secrets.expand(spec.url))
        self.table = secrets.expand(spec.table or "")
        self.watch = [secrets.expand(path) for path in spec.watch]

    async def check(self, task: Task) -> None:
        """Before any spending: the table is there, holds no one else's rows, and can be emptied."""
        reserved = ReservedTable(self, task)
        async with locked(table_name(reserved.table)):
            await in_thread(lambda: reserved.reset(probe=True))
            await in_thread(reserved.snapshot)

    @asynccontextmanager
    async def reserve(self, task: Task) -> AsyncIterator["ReservedTable"]:
        """The table, empty and for one run alone."""
        reserved = ReservedTable(self, task)
        async with locked(table_name(reserved.table)):
            await in_thread(reserved.begin)
            try:
                yield reserved
            finally:
                await in_thread(reserved.end)


class ReservedTable:
    """The written table while one run has it: emptied before, read back, and emptied after."""

    def __init__(self, verifier: Verifier, task: Task) -> None:
        assert task.writes
        self.table = verifier.table or task.writes.table
        self._database, self._watch = verifier.database, verifier.watch
        self._columns = task.writes.columns
        self._key = next(
            name for name in [*task.rubric.key, *self._columns] if name in self._columns
        )
        identity = hashlib.sha256(f"{verifier.place} {fold(self.table)}".encode()).hexdigest()[:12]
        self._journal = Journal(verifier.journals / f"{identity}.claim")
        self._removed = verifier.journals / "removed.jsonl"
        self._before: dict[str, Counter[str]] = {}
        self._sessions: list[JournaledSession] = []

    async def read_back(self) -> EndState:
        return await in_thread(self._read_back)

    def journaled(self, session: Session) -> Session:
        """The session, with all that passes through it noted in the journal."""
        self._sessions.append(JournaledSession(session, self._journal))
        return self._sessions[-1]

    def begin(self) -> None:
        self.reset()
        self._before = self.snapshot()
        self._journal.open()

    def end(self) -> None:
        """Leave the table empty. If that fails, the journal stays and the next run says why."""
        try:
            self.reset(keep_journal=any(session.unanswered for session in self._sessions))
        except GbenchError:
            return

    def reset(self, probe: bool = False, keep_journal: bool = False) -> None:
        contents, at = self._read()
        keys = self._own_keys(contents, at)
        if keys or probe:
            self._back_up(contents)
            column = at[self._key]
            values = list(dict.fromkeys(row[column] for row in contents.rows))
            try:
                self._database.delete(self.table, contents.columns[column], values)
            except DatabaseError as error:
                raise DatabaseError(f"cannot delete from {self.table}: {error}") from None
            if left := len(self._read()[0].rows):
                raise GbenchError(f"{self.table} still holds {left} rows after gbench's DELETE")
        if not keep_journal:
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
        # If no key is in the journal, a tool worked the rows out itself. If some are, the other
        # rows are somebody else's, and must not be scored as the run's.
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

    def _back_up(self, contents: Contents) -> None:
        """Every deleted row is kept, in case one was wrongly taken for a run's own."""
        if not contents.rows:
            return
        with self._removed.open("a", encoding="utf-8") as file:
            for row in contents.rows:
                cells = dict(zip(contents.columns, row, strict=True))
                line = json.dumps({"table": self.table, "row": cells}, default=str)
                file.write(secrets.redact(line) + "\n")
