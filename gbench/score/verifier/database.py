"""What gbench needs of a database that it connects to directly."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

from gbench.errors import GbenchError
from gbench.study import secrets
from gbench.study.tables import fold

MAX_ROWS = 1_000_000
ROWS_ADDED = "someone has just added rows, so nothing was deleted"
_PART = r"""\[([^\]]+)\]|"([^"]+)"|`([^`]+)`|([\w$ -]+)"""
_PATH = re.compile(rf"(?:{_PART})(?:\.(?:{_PART})){{0,2}}")


class DatabaseError(GbenchError):
    """The system could not be reached, or it refused a statement."""

    def __init__(self, message: str) -> None:
        super().__init__(" ".join(secrets.redact(message).split())[:400])


class Contents(NamedTuple):
    columns: list[str]
    rows: list[tuple[Any, ...]]

    def position(self, *names: str) -> int | None:
        """Where the first of `names` stands that is there, in any letter case."""
        folded = [fold(column) for column in self.columns]
        return next((folded.index(fold(name)) for name in names if fold(name) in folded), None)


class Database(Protocol):
    dialect: str  # SQLAlchemy's name for it, or a world's

    def quote(self, path: str) -> str:
        """A table's path as it is safe to write in a statement."""

    def query(self, sql: str) -> Contents: ...

    def insert(self, path: str, contents: Contents) -> None: ...

    def delete(self, path: str, column: str, values: Sequence[Any]) -> None:
        """Delete one row for each of these values. If more rows have them by now, delete none."""


def read(database: Database, path: str) -> Contents:
    try:
        contents = database.query(f"SELECT * FROM {database.quote(path)}")
    except DatabaseError as error:
        raise DatabaseError(f"cannot read {path}: {error}") from None
    if len(contents.rows) > MAX_ROWS:
        raise GbenchError(f"{path} is over the limit of {MAX_ROWS:,} rows")
    return contents


def split_path(path: str) -> list[tuple[str, bool]]:
    """The parts of `catalog.schema.table`, each with whether it was written in quotes."""
    if not _PATH.fullmatch(path):
        raise GbenchError(f"{path!r} is not a table's path, such as catalog.schema.table")
    return [
        (part[0].strip(), False) if part[4] else (part[0][1:-1], True)
        for part in re.finditer(_PART, path)
    ]


def table_name(path: str) -> str:
    return split_path(path)[-1][0]
