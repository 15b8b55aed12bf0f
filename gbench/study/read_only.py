"""Connections on which the database itself refuses to write, attach or read other files."""

import shutil
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Timer
from typing import Any, NamedTuple

from gbench.errors import GbenchError
from gbench.study import secrets
from gbench.study.database import Database

MAX_ROWS = 100_000
TIME_LIMIT_S = 120.0
_SQLITE_FACTS = ("info", "_list", "data_version", "page_size")  # the ends of pragmas that only read


class Result(NamedTuple):
    columns: list[str]
    rows: list[tuple[Any, ...]]


class QueryError(GbenchError):
    """The database refused a statement, or took too long."""

    def __init__(self, cause: object) -> None:
        lines = str(cause).split("\n\n")[0].split("\nLINE ")[0].splitlines()
        super().__init__(" ".join(secrets.redact(" ".join(lines[:2])).split())[:400])


# Runs one statement exactly as it is written, and gives its first MAX_ROWS + 1 rows.
Query = Callable[[str], Result]


def connect(database: Database) -> AbstractContextManager[Query]:
    """Leave it before a server starts: DuckDB lets nobody write to a file that is being read."""
    return {"sqlite": _sqlite, "duckdb": _duckdb, "postgresql": _postgresql}[database.kind](
        database
    )


def _fetch(cursor: Any) -> Result:
    columns = [column[0] for column in cursor.description or ()]
    return Result(columns, cursor.fetchmany(MAX_ROWS + 1))


def _too_slow() -> QueryError:
    return QueryError(f"it was stopped at the limit of {TIME_LIMIT_S:g} s")


@contextmanager
def _sqlite(database: Database) -> Iterator[Query]:
    def query(sql: str) -> Result:
        deadline = time.monotonic() + TIME_LIMIT_S
        connection.set_progress_handler(lambda: time.monotonic() > deadline, 100_000)
        try:
            with closing(connection.execute(sql)) as cursor:
                return _fetch(cursor)
        except sqlite3.Error as error:
            if str(error) == "interrupted" and time.monotonic() < deadline:
                raise KeyboardInterrupt from None  # sqlite3 swallows it in the handler
            raise _too_slow() if str(error) == "interrupted" else QueryError(error) from None

    def authorize(action: int, name: str | None, *_: str | None) -> int:
        # Full-text tables and table functions ask for more than SELECT, so only these are denied.
        sets = action == sqlite3.SQLITE_PRAGMA and not (name or "").endswith(_SQLITE_FACTS)
        denied = sets or action in (sqlite3.SQLITE_ATTACH, sqlite3.SQLITE_TRANSACTION)
        return sqlite3.SQLITE_DENY if denied else sqlite3.SQLITE_OK

    uri = f"{Path(database.address).as_uri()}?mode=ro"
    with closing(sqlite3.connect(uri, uri=True, isolation_level=None)) as connection:
        connection.text_factory = partial(str, encoding="utf-8", errors="replace")
        connection.execute("PRAGMA query_only = true")
        connection.set_authorizer(authorize)
        yield query


@contextmanager
def _duckdb(database: Database) -> Iterator[Query]:
    import duckdb

    with ExitStack() as stack:
        try:
            try:
                connection = duckdb.connect(database.address, read_only=True)
            except (duckdb.IOException, duckdb.ConnectionException):
                copy = copy_duckdb(database, Path(stack.enter_context(TemporaryDirectory())))
                connection = duckdb.connect(copy, read_only=True)
        except (duckdb.Error, OSError) as error:
            raise QueryError(f"cannot open {database}: {error}") from None
        yield sealed(stack.enter_context(connection))


def copy_duckdb(database: Database, folder: Path) -> Path:
    """By its files, since a server that has it open lets no other process connect."""
    copy = Path(shutil.copyfile(database.address, folder / Path(database.address).name))
    with suppress(FileNotFoundError):
        shutil.copyfile(f"{database.address}.wal", f"{copy}.wal")
    return copy


@contextmanager
def time_limit(connection: Any) -> Iterator[None]:
    """Interrupts a DuckDB connection that is still at work at the limit."""
    (timer := Timer(TIME_LIMIT_S, connection.interrupt)).start()
    try:
        yield
    finally:
        timer.cancel()


def sealed(connection: Any) -> Query:
    """Queries on a DuckDB connection, which from now on reaches no other file."""
    import duckdb

    # With one thread, sums and unsorted rows are the same each time.
    connection.execute(
        "SET threads = 1; SET enable_external_access = false; SET lock_configuration = true"
    )

    def query(sql: str) -> Result:
        try:
            with time_limit(connection), ExitStack() as stack:
                statements = connection.extract_statements(sql)
                if any(each.type == duckdb.StatementType.TRANSACTION for each in statements):
                    raise QueryError("it may not begin or end a transaction")
                connection.begin()  # so that no temporary table or macro outlasts its golden
                stack.callback(connection.rollback)
                return _fetch(connection.execute(sql))
        except duckdb.InterruptException:
            raise _too_slow() from None
        except duckdb.Error as error:
            raise QueryError(error) from None

    return query


# A superuser may read the server's files even in a read-only transaction, so it steps down. That
# must not change what it sees: the schemas stay, and a row policy is an error and not a filter.
_STEP_DOWN = """
SELECT set_config('search_path', (SELECT coalesce(string_agg(quote_ident(name), ','), '')
                                  FROM unnest(current_schemas(false)) AS name), false),
       set_config('row_security', 'off', false), set_config('role', rolname, false)
FROM pg_roles WHERE rolname = 'pg_read_all_data' AND current_setting('is_superuser')::boolean
"""


@contextmanager
def _postgresql(database: Database) -> Iterator[Query]:
    import psycopg
    from psycopg.types.string import TextLoader

    def query(sql: str) -> Result:
        try:
            # Only a single query can be a cursor: no COPY, no SET, and no COMMIT before a write.
            with connection.transaction(force_rollback=True), connection.cursor("golden") as cursor:
                return _fetch(cursor.execute(sql.encode()))
        except psycopg.errors.QueryCanceled:
            raise _too_slow() from None
        except psycopg.Error as error:
            raise QueryError(error) from None

    with closing(connect_postgresql(database)) as connection:
        connection.read_only = True
        for kind in "date", "interval", "json", "jsonb":  # Python has no months, and no year BC
            connection.adapters.register_loader(kind, TextLoader)
        connection.execute("SET DateStyle = ISO")
        connection.execute(f"SET statement_timeout = {TIME_LIMIT_S * 1000:.0f}")
        connection.execute("SET cursor_tuple_fraction = 1")  # plan it as the plain query
        connection.execute(_STEP_DOWN)
        connection.commit()
        yield query


def connect_postgresql(database: Database) -> Any:
    import psycopg

    try:
        given = psycopg.conninfo.conninfo_to_dict(database.address)
        settings: dict[str, Any] = {"connect_timeout": 20, **given, "client_encoding": "utf8"}
    except psycopg.Error:  # its message quotes the URL
        raise QueryError(
            "database is no URL such as postgresql://user:password@host/name"
        ) from None
    try:
        return psycopg.connect(**settings)
    except psycopg.Error as error:
        raise QueryError(f"cannot connect to {database}: {error}") from None
