"""Which database a condition's runs get: a copy each, or the user's own by turns."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractAsyncContextManager, ExitStack, nullcontext, suppress
from functools import cache

from gbench import disk, paths
from gbench.collect.private import PLACEHOLDER, Pool, Private, settings, uncopied
from gbench.collect.same_database import refuse_another
from gbench.collect.shared import Shared
from gbench.errors import GbenchError, MissingVariableError, RunEndedError
from gbench.gateway.endpoints import Remote, target
from gbench.gateway.protocols import Endpoint, RunSetup, members
from gbench.gateway.session import connect
from gbench.records import Ending, Golden, Run, RunKey
from gbench.score.safety import wrote_unseen
from gbench.study.copies import Copies
from gbench.study.copies.reset import restorable
from gbench.study.database import locate
from gbench.study.goldens import reads_clock
from gbench.study.params import Study
from gbench.study.tasks import Task

# A write may match no row, so one unseen run proves nothing. Runs on copies go many at once.
UNSEEN_SHARED, UNSEEN_PRIVATE = 2, 5


class Databases(ExitStack):
    def __init__(self, study: Study, golden_of: Callable[[Task], Golden]) -> None:
        super().__init__()
        self._study, self._golden_of, self.copies = study, golden_of, Copies()
        self._pool, self.shared = Pool(study, self.copies), self.enter_context(Shared(study))
        self._settings = cache(self._read_settings)
        self._unseen: Counter[str] = Counter()  # runs, by condition
        self._seen: set[str] = set()  # the conditions that are known to reach their database
        self.callback(self.copies.close)

    def _read_settings(self, name: str) -> list[str]:
        condition = self._study.conditions[name]
        with suppress(MissingVariableError):  # such a condition is left out
            return settings(target(condition, self._study.folder)) if condition.remote else []
        return []

    def _is_private(self, name: str) -> bool:
        return any(PLACEHOLDER in text for text in self._settings(name))

    def is_all_private(self, name: str) -> bool:
        """Whether every one of a condition's servers is given a copy."""
        condition = self._study.conditions[name]
        return self._is_private(name) and not uncopied(target(condition, self._study.folder))

    def is_shared(self, name: str) -> bool:
        """Whether a condition's runs all reach the same data, which is the user's."""
        return self._study.conditions[name].remote and not self._is_private(name)

    async def open(self, name: str, endpoint: Endpoint, tasks: list[Task]) -> Endpoint:
        if self._is_private(name):
            assert isinstance(endpoint, Remote)
            for task in {task.db: task for task in tasks if task.is_write}.values():
                self._refuse_original(name, task)
            await self._pool.prepare(tasks)
            return Private(endpoint, self._pool, self.copies, self._golden_of)
        changes = [task for task in tasks if task.changes_database]
        for task in changes:
            if not (self._study.reset and self.is_shared(name)):
                raise GbenchError(
                    f"{task.name} changes the database. Put {PLACEHOLDER} in the server's args or "
                    "env, for a private copy in each run; or give the study a `reset:` command; "
                    "or keep the condition to read tasks with `tasks:`"
                )
            if members(target(self._study.conditions[name], self._study.folder))[1:]:
                raise GbenchError(
                    f"{task.name} writes, and only one database is graded and reset. Name its "
                    f"server in `only_servers:`, or give that server {PLACEHOLDER}"
                )
            restorable(self._study, task)  # which checks the command
        sources = {self._study.database_of(task) for task in changes}
        if len(sources) == 1 and (source := sources.pop()):
            async with endpoint.set_up(changes[0]) as setup, connect(setup.target) as session:
                await refuse_another(source, session)
        return endpoint

    def _refuse_original(self, name: str, task: Task) -> None:
        """One of a config's servers may have been left as it was."""
        source, found = self._pool.source(task), []
        for text in self._settings(name):
            with suppress(GbenchError, ValueError):  # most are no database
                found.append(locate(re.sub(r"^-[\w-]+=", "", text), self._study.folder))
        if source in found:
            raise GbenchError(
                f"a server is given {source} itself, and {task.name} writes: give {PLACEHOLDER}"
            )

    async def begin(self, keys: Iterable[RunKey], tasks: Mapping[str, Task]) -> None:
        """The last step before these runs start."""
        await self.shared.begin(self.shared_changes(keys, tasks))

    def shared_changes(self, keys: Iterable[RunKey], tasks: Mapping[str, Task]) -> list[Task]:
        """The tasks whose runs write to the user's own database."""
        shared = dict.fromkeys(key.task for key in keys if self.is_shared(key.condition))
        return [tasks[name] for name in shared if tasks[name].changes_database]

    def check_room(self, run: Run, task: Task) -> None:
        """What a server fails to do to a copy on a full disk is not the model's failure."""
        if not self._is_private(run.condition):
            return
        is_file, folder = self._pool.source(task).path, paths.cache_folder() / "copies"
        failed = [call for call in run.server_calls if call.is_error]
        # The disk may have room again by now. An error may also quote what the model sent.
        said = any(
            disk.SAYS_FULL.search(call.result) and not disk.SAYS_FULL.search(call.arguments)
            for call in failed
        )
        if said or (is_file and (failed or task.is_write) and disk.is_full(folder)):
            place = folder if is_file else "the database server"
            raise RunEndedError(Ending.STOPPED, disk.no_room(place))

    def note_writes(self, run: Run, stop: Callable[[str], None]) -> None:
        """Stop if a condition's writes succeed, and none has ever reached what is graded."""
        name, state = run.condition, run.end_state
        if state and (state.rows or state.changes or (state.difference and state.difference.total)):
            self._seen.add(name)
        elif name not in self._seen and wrote_unseen(run):
            self._unseen[name] += 1
            is_shared = self.is_shared(name)
            if self._unseen[name] >= (UNSEEN_SHARED if is_shared else UNSEEN_PRIVATE):
                graded = "`database`" if is_shared else "the run's copy"
                stop(
                    f"under {name}, {self._unseen[name]} runs wrote with no error, and {graded} "
                    "never changed. Check that the server commits, and that it is not writing to "
                    "another database"
                )

    def hold(
        self, name: str, task: Task, setup: RunSetup, stop: Callable[[str], None]
    ) -> AbstractAsyncContextManager[RunSetup]:
        if self.shared.needed and self.is_shared(name) and task.changes_database:
            return self.shared.writing(setup, task, self._golden_of(task), stop)
        # A golden that reads the clock is derived from the user's database as its run starts.
        if self.shared.needed and (self.is_shared(name) or reads_clock(task)):
            return self.shared.reading(setup)
        return nullcontext(setup)
