"""Deriving a golden by running its SQL on copies of the database."""

import re
from datetime import date
from typing import Any

from gbench.difference import Difference, Keep, TableDifference
from gbench.errors import GbenchError
from gbench.records import Golden
from gbench.score.change.matching import ID
from gbench.score.change.shown import CHANGE, shown
from gbench.score.change.values import Values
from gbench.sql_writes import supplied_columns, writes_in
from gbench.study.copies import Copies, engine
from gbench.study.copies.compare import difference, now
from gbench.study.copies.engine import Schema
from gbench.study.database import Database
from gbench.study.goldens import dated
from gbench.study.read_only import QueryError
from gbench.study.tasks import Task

MAX_ROWS = 10_000
# PostgreSQL cannot be told to refuse these, as the others are.
_PAST_THE_COPY = re.compile(
    r"(?i)(^|;)\s*(COPY\s|(CREATE|ALTER|DROP)\s+(DATABASE|ROLE|USER|SYSTEM|TABLESPACE)\s)"
)
_NOTHING_MEANT = re.compile(r"(?i)\bWHERE\s+(FALSE|0|1\s*=\s*0|0\s*=\s*1)\s*(;|$)")


def change_golden(task: Task, source: Database | None, day: date, copies: Copies) -> Golden:
    if not source:
        raise GbenchError("the golden's SQL writes, so the study needs a `database:`")
    sql = dated(task.golden.sql or "", source.kind, day)

    def made_by_golden(cascade: bool) -> tuple[Difference, Schema]:
        return apply(sql, "the golden's SQL", source, copies, lambda _: (MAX_ROWS + 1, ()), cascade)

    def derive(cascade: bool) -> tuple[Golden, Schema]:
        made, schema = made_by_golden(cascade)
        _check(made, sql)
        is_repeated = any(table.added or table.updated for table in made.tables.values())
        _free_columns(task, made, made_by_golden(cascade)[0] if is_repeated else made, schema)
        _link(made, schema)
        rows = [shown(name, own, row) for name, own in made.tables.items() for row in own.rows]
        rows += [{CHANGE: f"{name} {verb}"} for name, verb in made.objects.items()]
        columns = list(dict.fromkeys([CHANGE, *(column for row in rows for column in row)]))
        filled = [dict.fromkeys(columns, "") | row for row in rows]
        return Golden(columns=columns, rows=filled, difference=made), schema

    golden, schema = derive(cascade=False)
    # Each SQLite server chooses whether foreign keys act, so the same SQL is right either way.
    if source.kind == "sqlite" and any(table.cascades for table in schema.tables.values()):
        try:
            other = derive(cascade=True)[0]
        except GbenchError:
            return golden
        if len(other.rows) != len(golden.rows):
            return other.model_copy(update={"alternatives": [golden]})
    return golden


def apply(
    sql: str, name: str, source: Database, copies: Copies, keep: Keep, cascade: bool = False
) -> tuple[Difference, Schema]:
    """The difference that SQL makes to a copy, and the tables that it leaves."""
    if _PAST_THE_COPY.search(sql):
        raise GbenchError(f"{name} may change only the tables of its own database")
    copy = copies.make(source)
    try:
        started = now()
        try:
            engine(source.kind).execute(copy, sql, cascade)
        except QueryError as error:
            raise GbenchError(f"{name} failed: {error}") from None
        ended = now()
        with engine(source.kind).compare(copies.snapshot(source), copy, own=True) as both:
            return difference(both, started, ended, keep), both.new
    finally:
        copies.remove(copy)


def _check(made: Difference, sql: str) -> None:
    if not made.total and not _NOTHING_MEANT.search(sql):
        raise GbenchError(
            "the golden's SQL changes nothing in the database. If the right thing is to change "
            "nothing, end it with WHERE false"
        )
    if sum(len(table.rows) for table in made.tables.values()) > MAX_ROWS:
        raise GbenchError(f"the golden's SQL changes over the limit of {MAX_ROWS:,} rows")
    for name, verb in made.objects.items():
        if verb == "altered" or (verb == "created" and not name.startswith(("table", "column"))):
            raise GbenchError(f"the golden's SQL has {name} {verb}, and a definition is not graded")


def _free_columns(task: Task, made: Difference, again: Difference, schema: Schema) -> None:
    """Those that the SQL leaves to a sequence, and those that come out otherwise a second time."""
    values, sql = Values(task, made, again), task.golden.sql or ""

    def befores(change: Difference) -> dict[str, list[str]]:
        return {n: sorted(repr(row.before) for row in t.rows) for n, t in change.tables.items()}

    if befores(made) != befores(again):
        raise GbenchError("the golden's SQL changes other rows each time that it is run")
    for name, table in made.tables.items():
        bare = name.rpartition(".")[2].upper()
        supplied = supplied_columns(sql, bare, table.columns)
        own = schema.tables.get(name)
        generated = set(own.generated) - own.links.keys() - supplied if own else set()
        verbs = {write.verb for write in writes_in(sql, True) if write.table == bare}
        table.replaces = bool(generated & set(table.key)) and {"INSERT", "DELETE"} <= verbs
        for column in table.columns:
            cells = zip(_written(table, column), _written(again.tables[name], column), strict=False)
            is_generated = column in generated and (table.added or table.replaces)
            if is_generated or not all(values.agree(column, *pair) for pair in cells):
                table.free.append(column)


def _written(table: TableDifference, column: str) -> list[Any]:
    cells = (row.after[column] for row in table.rows if row.after and column in row.after)
    return sorted(cells, key=lambda cell: (isinstance(cell, str), cell))


def _link(made: Difference, schema: Schema) -> None:
    """A reference to a new row is right if it is to the same row, whatever key that was given."""
    new_keys = {
        name: {row.after.get(t.key[0]) for row in t.rows if row.after and row.before is None}
        for name, t in made.tables.items()
        if len(t.key) == 1 and t.key[0] in t.free
    }
    for name, table in made.tables.items():
        table.links = dict(schema.tables[name].links) if table.rows else {}
        for column in filter(ID.search, table.columns):  # a foreign key need not be declared
            cells = set(_written(table, column))
            for parent, keys in new_keys.items():
                # Any column may hold the first keys of a table that was empty.
                is_likely = 1 not in keys or parent[:4].lower() in column.lower()
                if is_likely and cells and cells <= keys and [column] != table.key:
                    table.links.setdefault(column, parent)
        table.free = [column for column in table.free if table.links.get(column) not in new_keys]
