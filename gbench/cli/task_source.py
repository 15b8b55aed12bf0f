"""The tasks that a command's argument names: a study's, or those of a file, a folder or a glob."""

import glob
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from gbench import paths

if TYPE_CHECKING:
    from gbench.study.params import Study

Data = Annotated[Path | None, Option(help="A folder with your own tables.")]
Database = Annotated[str | None, Option(help="A file or a URL: gold SQL runs here.")]
Day = Annotated[
    datetime | None, Option(formats=["%Y-%m-%d"], help="The day that the rules count from.")
]


def holds_questions(path: Path) -> bool:
    """Whether it is a task or a file of questions, as opposed to a study."""
    from gbench.study.question_fields import asks
    from gbench.study.question_files import READERS, read_entries

    if path.suffix.lower() not in (".yaml", ".yml", ".json"):
        return path.suffix.lower() in READERS
    return any(isinstance(fields, dict) and asks(fields) for *_, fields in read_entries(path))


def open_tasks(
    source: str,
    usual: str,
    tasks: list[str] | None,
    data: Path | None,
    database: str | None,
    day: datetime | None,
) -> "Study":
    """A study, or one that has only tasks. A bare name is sought first in the folder `usual`."""
    from gbench.study.database import from_here
    from gbench.study.params import Study, load_study

    path = paths.typed(source)
    if not (path.is_file() or glob.has_magic(source)):
        named = {
            n: p for f in ("params", "tasks", usual) for n, p in paths.by_name(f, ".yaml").items()
        }
        path = named.get(source) or (path if path.is_dir() else paths.find(source, usual, ".yaml"))
    if path.is_file() and not holds_questions(path):
        study = load_study(path, data=data, database=database)
    else:
        study = Study.model_construct(tasks=[str(path)], models=[], conditions={})
        study.data, study.database = data and paths.typed(data), database and from_here(database)
    if tasks:
        study.keep_tasks(tasks)
    if day:
        study.reference_date = day.date()
    return study
