"""The user's own database, where runs write to it and the study's `reset` command restores it."""

import re
import shutil
import subprocess
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryFile

from filelock import FileLock, Timeout

from gbench import paths
from gbench.difference import Difference, Keep
from gbench.errors import GbenchError
from gbench.files import LOCK_WAIT_S, digest
from gbench.study import secrets
from gbench.study.copies import engine, remove_leftovers
from gbench.study.copies.compare import difference, now
from gbench.study.database import Database
from gbench.study.params import Study
from gbench.study.tasks import Task

TIME_LIMIT_S = 600


class Restorable:
    """Its snapshot stays on disk until it is known to be restored, and so outlives a kill."""

    def __init__(self, database: Database, command: Sequence[str], folder: Path) -> None:
        self._database, self._command, self._folder = database, command, folder
        self._engine, self._restored = engine(database.kind), False
        place = str(database.path) if database.path else _without_login(database)
        self._home = paths.cache_folder() / "reset" / digest(place.encode(), 16)
        self._lock = FileLock(self._home.with_suffix(".lock"), LOCK_WAIT_S, thread_local=False)

    def begin(self) -> None:
        """Hold the database until `close`, and see that the command gives what is there now."""
        self._home.parent.mkdir(parents=True, exist_ok=True)
        try:
            self._lock.acquire()
        except Timeout:
            raise GbenchError(
                f"another gbench command is writing to {self._database}; wait for it"
            ) from None
        if not self._home.exists():
            draft = self._home.with_suffix(".part")
            shutil.rmtree(draft, ignore_errors=True)
            draft.mkdir(mode=0o700)
            self._engine.snapshot(self._database, draft)
            draft.rename(self._home)
        self.restore()

    def recover(self) -> None:
        """If a command did not live to restore the database, do it now."""
        if self._home.exists():
            try:
                self.begin()
            finally:
                self.close()

    def close(self) -> None:
        if self._restored:
            shutil.rmtree(self._home, ignore_errors=True)
        self._lock.release()

    def lend(self) -> None:
        """Say that a run is about to write."""
        self._restored = False

    def difference(self, started: datetime, keep: Keep) -> Difference:
        snapshot, ended = self._engine.snapshot_in(self._database, self._home), now()
        try:
            with self._engine.compare(snapshot, self._database, own=False) as both:
                return difference(both, started, ended, keep)
        except OSError as error:
            raise GbenchError(f"cannot read {self._database}: {error.strerror}") from None

    def restore(self) -> None:
        self._restored = False
        problem = self._run()
        left = self.difference(now(), lambda _: (1_000, ()))
        self._restored = not left.total
        if left.total:
            raise GbenchError(
                f"{problem or 'reset ran'}, and {self._database} is not as it was "
                f"({left.summary()}). Mend that, or delete {self._home}, which holds how it was, "
                "to take it as it is"
            )
        if problem:
            raise GbenchError(problem)

    def _run(self) -> str | None:
        # A file, since a server that the command starts would hold a pipe open.
        with TemporaryFile() as log:
            try:
                status = subprocess.run(
                    self._command,
                    cwd=self._folder,
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    timeout=TIME_LIMIT_S,
                    start_new_session=True,  # Ctrl-C must not cut it short
                ).returncode
            except OSError as error:
                return f"reset cannot run {self._command[0]}: {error.strerror}"
            except subprocess.TimeoutExpired:
                return f"reset was stopped at the limit of {TIME_LIMIT_S} s"
            log.seek(0)
            last = "".join(log.read().decode(errors="replace").strip().splitlines()[-1:])
        said = f": {secrets.redact(last)[:200]}" if last else ""
        return f"reset ended with status {status}{said}" if status else None


def restorable(study: Study, task: Task) -> Restorable:
    database, words = study.database_of(task), list(map(secrets.expand, study.reset))
    assert database
    # The name comes from a file of questions, and the command may hand it to a shell.
    if "{db}" in " ".join(words) and not re.fullmatch(r"\w[\w.-]*", task.db or ""):
        raise GbenchError(f"reset has {{db}}, which takes a plain name, not {task.db!r}")
    secrets.remember_all(words)
    return Restorable(database, [w.replace("{db}", task.db or "") for w in words], study.folder)


def recover(study: Study, tasks: Iterable[Task]) -> None:
    """Clear away a killed command's copies, and undo the write that it was in the middle of."""
    sources = {}
    for task in {task.db: task for task in tasks}.values():
        with suppress(GbenchError):  # its golden will say so
            sources[study.database_of(task)] = task
    remove_leftovers([source for source in sources if source])
    if study.reset and any((paths.cache_folder() / "reset").glob("*/")):
        for task in sources.values():
            restorable(study, task).recover()


def _without_login(database: Database) -> str:
    from psycopg import Error, conninfo

    with suppress(Error):  # connecting will say what is wrong with it
        given = conninfo.conninfo_to_dict(database.address)
        return repr([*map(given.get, ("host", "port", "dbname"))])
    return str(database)
