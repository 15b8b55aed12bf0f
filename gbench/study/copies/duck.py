"""Copies of a DuckDB file."""

import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import duckdb

from gbench.study.copies.engine import Comparison, Engine, Schema, Table, select
from gbench.study.database import Database
from gbench.study.read_only import QueryError, copy_duckdb, time_limit
from gbench.study.sql_tokens import literal, quoted

_NUMBER = re.compile(r"U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|FLOAT|DOUBLE|DECIMAL\(.*\)")
_NAME = "if(schema_name = 'main', '', schema_name || '.') || "
_OBJECTS = f"""
SELECT database_name, 'view ' || {_NAME} view_name, '', sql FROM duckdb_views() WHERE NOT internal
UNION ALL SELECT database_name, 'index ' || {_NAME} index_name, {_NAME} table_name, sql
FROM duckdb_indexes()
UNION ALL SELECT database_name, 'trigger ' || {_NAME} trigger_name, {_NAME} table_name, sql
FROM duckdb_triggers()
"""


class Duck(Engine):
    def copy(self, source: Database, folder: Path) -> Database:
        path = copy_duckdb(source, folder)
        if Path(f"{path}.wal").exists():
            with connect(path) as connection:
                connection.execute("CHECKPOINT")
        return Database("duckdb", str(path))

    def execute(self, copy: Database, sql: str, cascade: bool) -> None:
        with connect(copy.address, enable_external_access=False) as connection:
            with time_limit(connection):
                connection.execute(sql)
            with suppress(duckdb.TransactionException):  # there is one only after a BEGIN
                connection.execute("COMMIT")

    @contextmanager
    def compare(self, snapshot: Path, database: Database, own: bool) -> Iterator[Comparison]:
        def sides(name: str, columns: Sequence[str]) -> tuple[str, str]:
            def side(catalog: str, table: Table | None) -> str:
                return select(table, columns, f"{catalog}.{table.sql}" if table else "", _cell)

            return side("was", old.tables.get(name)), side("now", new.tables.get(name))

        with ExitStack() as stack:
            scratch, both = stack.enter_context(scratch_database(snapshot.parent))
            database = database if own else self.copy(database, scratch)
            for catalog, path in ("was", snapshot), ("now", database.address):
                both.execute(f"ATTACH {literal(path)} AS {catalog} (READ_ONLY)")
            old, new = _schema(both, "was"), _schema(both, "now")
            yield Comparison(old, new, sides, partial(rows_of, both))


@contextmanager
def connect(path: str | Path, **config: Any) -> Iterator[Any]:
    try:
        with duckdb.connect(path, config=config) as connection:
            yield connection
    except duckdb.Error as error:
        raise QueryError(error) from None


@contextmanager
def scratch_database(within: Path) -> Iterator[tuple[Path, Any]]:
    """A scratch folder, and an empty database that spills into it."""
    with (
        TemporaryDirectory(dir=within) as scratch,
        connect(":memory:", temp_directory=scratch, memory_limit="1GB", threads=2) as connection,
    ):
        yield Path(scratch), connection


def rows_of(connection: Any, sql: str) -> Iterator[tuple[Any, ...]]:
    connection.execute(sql)
    while rows := connection.fetchmany(10_000):
        yield from rows


def _cell(column: str) -> str:
    return f"decode(encode({quoted(column)}::VARCHAR))"  # a cast alone keeps a collation


def _schema(connection: Any, catalog: str) -> Schema:
    def ask(sql: str) -> list[Any]:
        return [row[1:] for row in connection.execute(sql).fetchall() if row[0] == catalog]

    schema = Schema(objects={name: (owner, sql) for name, owner, sql in ask(_OBJECTS)})
    named = f"SELECT database_name, {_NAME} table_name"
    for name, *path in ask(f"{named}, schema_name, table_name FROM duckdb_tables() ORDER BY 2"):
        sql = ".".join(map(quoted, path))
        whole = f'SELECT count(*), sum(hash("the row"::VARCHAR)) FROM {catalog}.{sql} "the row"'
        schema.tables[name] = Table(sql=sql, fingerprint=repr(connection.execute(whole).fetchone()))
    for name, column, kind, default, nullable in ask(
        f"{named}, column_name, data_type, column_default, is_nullable FROM duckdb_columns() "
        "ORDER BY column_index"
    ):
        if table := schema.tables.get(name):
            table.columns[column] = repr((kind, default, nullable))
            table.numbers += [column] if _NUMBER.fullmatch(kind) else []
            table.generated += [column] if "nextval(" in (default or "") else []
    for name, kind, columns, parent in ask(
        f"{named}, constraint_type, constraint_column_names, {_NAME} referenced_table "
        "FROM duckdb_constraints()"
    ):
        if kind == "PRIMARY KEY":
            schema.tables[name].key = columns
        elif kind == "FOREIGN KEY":
            schema.tables[name].links |= dict.fromkeys(columns, parent)
    return schema
