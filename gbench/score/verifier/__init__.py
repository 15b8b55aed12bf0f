"""Empty and read back the table of a write task, directly and not through the server under test."""

from collections.abc import AsyncIterator, Iterable, Mapping
from contextlib import asynccontextmanager
from pathlib import Path

from gbench import worlds
from gbench.concurrency import in_thread
from gbench.files import digest
from gbench.records import Golden
from gbench.score.verifier.database import Database, table_name
from gbench.score.verifier.locks import locked
from gbench.score.verifier.table import Keep, ReservedTable
from gbench.score.verifier.watch import Watch
from gbench.study import secrets
from gbench.study.params import VerifierSpec
from gbench.study.tables import fold
from gbench.study.tasks import Task


def open_database(spec: VerifierSpec, folder: Path | None = None) -> Database:
    """Nothing connects until the first statement. A SQLite path starts at `folder`."""
    url, login = secrets.expand(spec.url), None
    if spec.basic:
        login = secrets.remember_login(*map(secrets.expand, (spec.basic.user, spec.basic.password)))
    for world in worlds.installed():
        database: Database | None = world.open_database(url, login)
        if database:
            return database
    from gbench.score.verifier.sql import SqlDatabase

    return SqlDatabase(url, login, folder or Path.cwd())


class Verifier:
    """Lends the written table to one run at a time, and watches the others."""

    def __init__(
        self,
        spec: VerifierSpec,
        claims: Path,
        folder: Path,
        tasks: Iterable[Task],
        goldens: Mapping[str, Golden],
        keep: Keep,
    ) -> None:
        self._database, self._claims, self._keep = open_database(spec, folder), claims, keep
        self._place = secrets.without_credentials(secrets.expand(spec.url))
        self._goldens, self._exclusive = goldens, spec.exclusive
        self._table = secrets.expand(spec.table or "")
        written = {fold(self._table or task.writes.table) for task in tasks if task.writes}
        watched = [path for path in map(secrets.expand, spec.watch) if fold(path) not in written]
        record = self._file(" ".join(sorted(watched)), "watched")
        self.watch = Watch(self._database, watched, record) if watched else None

    async def check(self, task: Task) -> None:
        """Before any spending: the table is there, holds no one else's rows, and can be emptied."""
        async with self.reserve(task, probe=True):
            pass

    @asynccontextmanager
    async def reserve(
        self, task: Task, run_file: str = "", probe: bool = False
    ) -> AsyncIterator[ReservedTable]:
        """The table, empty and for one run alone."""
        assert task.writes
        path = self._table or task.writes.table
        golden, claim = self._goldens[task.name], self._file(path, "claim")
        table = ReservedTable(
            self._database, path, task, golden, claim, self._keep, self._exclusive
        )
        async with locked(table_name(path)):
            await in_thread(lambda: table.begin(run_file, probe))
            try:
                yield table
            finally:
                await in_thread(table.end)

    def _file(self, tables: str, kind: str) -> Path:
        return self._claims / f"{digest(f'{self._place} {fold(tables)}'.encode(), 12)}.{kind}"
