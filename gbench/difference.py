"""The difference that a run, or a golden's SQL, made to a database."""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

from pydantic import AwareDatetime, BaseModel

Cells = dict[str, int | float | str]  # by column; one that is NULL is left out


class RowChange(NamedTuple):
    before: Cells | None  # None for an added row
    after: Cells | None  # None for a removed one


class TableDifference(BaseModel):
    columns: list[str]
    key: list[str] = []  # the primary key, if there is one
    added: int = 0
    removed: int = 0
    updated: int = 0
    rows: list[RowChange] = []  # of very many, some; of a dropped table, none

    # Only a golden has these.
    free: list[str] = []  # columns that the database fills: generated keys and random values
    links: dict[str, str] = {}  # columns that refer to a table's rows, each with that table
    replaces: bool = False  # rows are deleted and added, so a new row may get an old one's key

    @property
    def total(self) -> int:
        return self.added + self.removed + self.updated


class Difference(BaseModel):
    started: AwareDatetime  # the clock's span while it was made, in the local time zone
    ended: AwareDatetime
    tables: dict[str, TableDifference] = {}  # those whose rows changed
    objects: dict[str, Literal["created", "dropped", "altered"]] = {}  # such as `column a.b`

    @property
    def total(self) -> int:
        return len(self.objects) + sum(table.total for table in self.tables.values())

    def summary(self) -> str:
        counts = [
            f"{name}: {count:,} {verb}"
            for name, table in self.tables.items()
            for verb in ("added", "removed", "updated")
            if (count := getattr(table, verb))
        ]
        parts = [*(f"{name} {verb}" for name, verb in self.objects.items()), *counts]
        return "; ".join(parts[:5]) + (f"; and {len(parts) - 5:,} more" if parts[5:] else "")


# Given a table's name: how many of its changed rows to keep, and some to keep beyond that.
Keep = Callable[[str], tuple[int, Sequence[Cells]]]


def keeping(golden: Difference | None, least: int = 0) -> Keep:
    """What a run file holds: enough of the golden's tables to grade, and a sample of the others."""

    def keep(name: str) -> tuple[int, Sequence[Cells]]:
        if not (table := golden and golden.tables.get(name)):
            return max(least, 100), ()
        return 1_000 + len(table.rows), [row.before for row in table.rows if row.before]

    return keep
