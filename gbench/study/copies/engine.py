"""What gbench needs of a kind of database to copy it, change the copy and see what changed."""

import shutil
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from pydantic import BaseModel

from gbench.errors import GbenchError
from gbench.study.database import Database

MAX_BYTES = 8 * 2**30  # of the copies that exist at once, unless two are more


class CannotCopyError(GbenchError):
    def __init__(self, source: Database, harmless: bool) -> None:
        super().__init__(
            f"cannot copy {source}: this role may not create databases there. Give it CREATEDB, "
            "or name a server of your own with the same data"
        )
        self.harmless = harmless  # the role cannot write to the database either


class Table(BaseModel):
    sql: str  # its name in a statement
    columns: dict[str, str] = {}  # each with its definition
    key: list[str] = []
    numbers: list[str] = []  # the columns whose cells are numbers, but come as text
    generated: list[str] = []  # those that a sequence or the like fills
    links: dict[str, str] = {}  # the table that each foreign key refers to
    cascades: bool = False  # in SQLite: a foreign key acts on its rows, if keys are enforced
    fingerprint: str | None = None  # of its rows, where that is quicker than comparing them


class Schema(BaseModel):
    tables: dict[str, Table] = {}
    # By kind and name, such as `index by_day`: the table that it belongs to, and its definition.
    objects: dict[str, tuple[str, str]] = {}


class Comparison(NamedTuple):
    old: Schema
    new: Schema
    # Given a table's name and the columns to read: SQL for its old and its new rows. Rows that
    # both have may be left out.
    sides: Callable[[str, Sequence[str]], tuple[str, str]]
    query: Callable[[str], Iterable[tuple[Any, ...]]]


class Engine(Protocol):
    """Each `folder` is new and empty, and names the copy. The defaults suit a file."""

    def copy(self, source: Database, folder: Path) -> Database:
        """A consistent copy of a database that others may be using."""

    def execute(self, copy: Database, sql: str, cascade: bool) -> None:
        """Run statements and commit. `cascade` is for a database that need not enforce keys."""

    def compare(
        self, snapshot: Path, database: Database, own: bool
    ) -> AbstractContextManager[Comparison]:
        """The database beside its snapshot. One that is not gbench's `own` is only read."""

    def snapshot(self, database: Database, folder: Path) -> Path:
        """The contents as they are now, at the path that `snapshot_in` gives."""
        return Path(self.copy(database, folder).address)

    def snapshot_in(self, database: Database, folder: Path) -> Path:
        return folder / Path(database.address).name

    def clone(self, original: Database, folder: Path) -> Database:
        """A copy of a copy that nobody has open."""
        return Database(original.kind, shutil.copy2(original.address, str(folder)))

    def drop(self, source: Database, folder: Path) -> None:
        """Remove what the copy has outside its folder."""
        return

    def stamp(self, copy: Database) -> object | None:
        """Differs after any write, and is None if that cannot be told."""
        stats = {path.name: path.stat() for path in Path(copy.address).parent.iterdir()}
        # A reader of a SQLite file in WAL mode may leave an empty log and its index.
        written = (name for name, stat in stats.items() if stat.st_size and name[-4:] != "-shm")
        return {name: (stats[name].st_size, stats[name].st_mtime_ns) for name in written}

    def room(self, source: Database, folder: Path) -> int:
        """How many copies may be in use at once."""
        space = min(shutil.disk_usage(folder).free // 2, MAX_BYTES)
        return max(space // Path(source.address).stat().st_size, 2)


def select(
    table: Table | None, columns: Sequence[str], source: str, cell: Callable[[str], str]
) -> str:
    """SQL for these columns as c0, c1 and so on. One that the table lacks is NULL."""
    cells = (cell(name) if table and name in table.columns else "NULL" for name in columns)
    listed = ", ".join(f"{each} AS c{n}" for n, each in enumerate(cells))
    return f"SELECT {listed} FROM {source}" if table else f"SELECT {listed} WHERE 0 = 1"
