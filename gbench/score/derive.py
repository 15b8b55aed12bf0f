"""Deriving goldens, in the form in which their scorers take them."""

from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import closing
from datetime import date
from functools import partial
from itertools import chain
from pathlib import Path

from gbench.errors import GbenchError
from gbench.formats import plural
from gbench.messages import say
from gbench.records import Golden
from gbench.score.change.golden import change_golden
from gbench.score.scorers import scorer_for
from gbench.study import secrets
from gbench.study.copies import Copies
from gbench.study.copies.reset import recover
from gbench.study.database import Database
from gbench.study.goldens import readers
from gbench.study.params import Study
from gbench.study.tasks import Task

# A public set has a few faulty queries. More than this suggests the wrong database.
MAX_SHARE_LEFT_OUT = 0.05


def derive_golden(
    task: Task, data: Path | None, reference_date: date, database: Database | None = None
) -> Golden:
    """A task's right answer, from its file or from its SQL on `database` or the folder `data`.

    >>> task = Task(name="due", prompt="When?", golden={"sql": "SELECT $reference_date + 7 AS day"})
    >>> derive_golden(task, None, date(2026, 3, 1)).rows
    [{'day': '2026-03-08'}]
    """
    goldens, faults = _derive([task], data, reference_date, lambda _: database)
    if faults:
        raise GbenchError(faults[task.name])
    return goldens[task.name]


def derive_goldens(study: Study, tasks: Mapping[str, Task]) -> dict[str, Golden]:
    """The goldens of a study's tasks. All that fail are listed, and if they are few, left out.

    >>> derive_goldens(study, study.load_tasks())["orders"].rows  # doctest: +SKIP
    [{'orders': '412'}]
    """
    secrets.load_env(study.folder, study.project)
    if study.database:
        recover(study, tasks.values())
    goldens, faults = _derive(tasks.values(), study.data, study.reference_date, study.database_of)
    lines = "\n".join(faults[name] for name in tasks if name in faults)
    count = f"{len(faults):,} of {plural(len(tasks), 'task')}"
    if len(faults) > MAX_SHARE_LEFT_OUT * len(tasks):
        raise GbenchError(lines if len(faults) == 1 else f"{count} have no golden:\n{lines}")
    if faults:
        say(f"{lines}\nLeft out for want of a golden: {count}. Mend and run again to add them.")
    return {name: goldens[name] for name in tasks if name in goldens}


def _derive(
    tasks: Collection[Task],
    data: Path | None,
    day: date,
    database_of: Callable[[Task], Database | None],
) -> tuple[dict[str, Golden], dict[str, str]]:
    goldens, faults, copies = {}, {}, Copies()
    reads = readers([task for task in tasks if not task.changes_database], data, day, database_of)
    changes: Iterator[tuple[Task, Callable[[], Golden]]] = (
        (task, partial(change_golden, task, database_of(task), day, copies))
        for task in tasks
        if task.changes_database
    )
    with closing(copies):
        for task, read in chain(reads, changes):
            try:
                golden = read()
                goldens[task.name] = scorer_for(task, golden).prepare(task, golden)
            except GbenchError as error:
                problem = str(error).removeprefix(f"task {task.name}: ")
                faults[task.name] = f"{task.origin or f'task {task.name}'}: {problem}"
    return goldens, faults
