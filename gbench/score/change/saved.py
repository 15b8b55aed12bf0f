"""Reading a change that was made outside a study: a changed database file, or the SQL for it."""

from contextlib import closing
from datetime import datetime, timedelta
from pathlib import Path

from gbench.difference import Difference, keeping
from gbench.errors import GbenchError
from gbench.files import read_text
from gbench.records import Golden
from gbench.score.change.golden import apply
from gbench.score.scorer import MAX_FILE_BYTES
from gbench.study.copies import Copies, engine
from gbench.study.copies.compare import difference
from gbench.study.database import Database, locate
from gbench.study.tasks import Task

SESSION = timedelta(hours=1)  # how long before a file was saved its rows may have been written


def saved_difference(task: Task, golden: Golden, path: Path, source: Database) -> Difference:
    keep = keeping(golden.difference)
    with closing(Copies()) as copies:
        if path.suffix.lower() == ".sql":
            return apply(read_text(path, MAX_FILE_BYTES), path.name, source, copies, keep)[0]
        try:
            changed = locate(str(path.resolve()), Path())
        except GbenchError:
            changed = source
        if changed == source or changed.kind != source.kind:
            copy = f"a changed copy of {source}, or " if source.path else ""
            raise GbenchError(f"{task.name} is graded on the database: give {copy}a .sql file")
        saved = max(each.stat().st_mtime for each in (path, *path.parent.glob(f"{path.name}?wal")))
        ended = datetime.fromtimestamp(saved).astimezone()
        with engine(source.kind).compare(copies.snapshot(source), changed, own=False) as both:
            return difference(both, ended - SESSION, ended, keep)
