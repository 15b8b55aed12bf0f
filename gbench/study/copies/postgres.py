"""Copies of a PostgreSQL database: other databases on its server."""

import os
import re
import shutil
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import quote

import psycopg
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from gbench.errors import GbenchError
from gbench.files import digest
from gbench.study.copies import postgres_rows
from gbench.study.copies.engine import MAX_BYTES, CannotCopyError, Comparison, Engine
from gbench.study.database import Database
from gbench.study.read_only import TIME_LIMIT_S, QueryError, connect_postgresql
from gbench.study.sql_tokens import literal, quoted

CONNECTIONS_A_RUN = 4  # a server's pool, and gbench's own
_ROLE = "FROM pg_roles WHERE rolname = current_user"
_MAY_CREATE = f"SELECT (rolcreatedb OR rolsuper) AND NOT pg_is_in_recovery() {_ROLE}"
# A function that runs as its owner may write too, and so may any role that this one can become.
_MAY_WRITE = """SELECT NOT pg_is_in_recovery() AND bool_or(rolsuper OR rolcreaterole
    OR has_database_privilege(r.oid, current_database(), 'CREATE')
    OR EXISTS (SELECT FROM pg_namespace n WHERE has_schema_privilege(r.oid, n.oid, 'CREATE')
               AND nspname !~ '^pg_')
    OR EXISTS (SELECT FROM pg_proc p WHERE prosecdef AND provolatile = 'v'
               AND has_function_privilege(r.oid, p.oid, 'EXECUTE'))
    OR EXISTS (SELECT FROM pg_class c WHERE relnamespace != 'pg_catalog'::regnamespace
               AND relkind IN ('r', 'p', 'v', 'f')
               AND (relowner = r.oid OR has_table_privilege(r.oid, c.oid, 'DELETE, TRUNCATE')
                    OR has_any_column_privilege(r.oid, c.oid, 'INSERT, UPDATE'))))
FROM pg_roles r WHERE pg_has_role(r.oid, 'MEMBER')"""
_SOURCE = """SELECT datname::text, pg_encoding_to_char(encoding)::text, to_jsonb(d),
    (datistemplate OR pg_has_role(datdba, 'USAGE')) AND NOT EXISTS (
        SELECT FROM pg_stat_activity WHERE datid = d.oid AND pid != pg_backend_pid())
FROM pg_database d WHERE datname = current_database()"""
_SETTINGS = """SELECT name, setting FROM pg_settings WHERE source IN ('database', 'database user')
AND name != 'default_transaction_read_only' AND context = 'user'"""
_ROOM = f"""SELECT pg_database_size(current_database()), least(
    current_setting('max_connections')::int - current_setting('superuser_reserved_connections')::int
    - (SELECT count(*) FROM pg_stat_activity WHERE datid IS NOT NULL), nullif(rolconnlimit, -1)
) {_ROLE}"""
# From version 15 a session's counts are in by the time that it has gone.
_WRITES = """SELECT tup_inserted + tup_updated + tup_deleted, numbackends FROM pg_stat_database
WHERE datname = %s AND current_setting('track_counts')::boolean
AND current_setting('server_version_num')::int >= 150000"""


class Postgres(Engine):
    def __init__(self) -> None:
        self._settings: dict[Database, list[tuple[str, str]]] = {}  # which no copy inherits

    def copy(self, source: Database, folder: Path) -> Database:
        with _connect(source) as connection:
            if not connection.execute(_MAY_CREATE).fetchone()[0]:
                raise CannotCopyError(source, not connection.execute(_MAY_WRITE).fetchone()[0])
            name, encoding, facts, is_free = connection.execute(_SOURCE).fetchone()
            settings = connection.execute(_SETTINGS).fetchall()
        self._settings[_copy_in(source, folder)] = settings
        _note(source, folder.parent).touch()
        can_dump = shutil.which("pg_dump") and shutil.which("pg_restore")
        # Waiting for others to leave a template would keep everyone else from connecting.
        if is_free or not can_dump:
            try:
                return self._create(source, folder, f"TEMPLATE {quoted(name)}")
            except QueryError as error:
                if not can_dump:
                    hint = "With pg_dump and pg_restore on the PATH, gbench needs no template"
                    raise GbenchError(f"cannot copy {source}: {error} {hint}") from None
        options = {"ENCODING": encoding, "LC_COLLATE": facts["datcollate"]}
        options["LC_CTYPE"] = facts["datctype"]
        if facts.get("datlocprovider") == "i":
            locale = facts.get("datlocale") or facts["daticulocale"]
            options |= {"LOCALE_PROVIDER": "icu", "ICU_LOCALE": locale}
        how = " ".join(f"{key} {literal(value)}" for key, value in options.items())
        copy = self._create(source, folder, f"TEMPLATE template0 {how}")
        dump, left_out = str(folder / "dump"), ["--no-publications", "--no-subscriptions"]
        _run(["pg_dump", "-Fc", "-Z0", "--lock-wait-timeout=60000", *left_out, "-f", dump], source)
        _run(["pg_restore", "--no-owner", "--no-privileges", "--single-transaction", dump], copy)
        Path(dump).unlink()
        with _connect(copy) as connection:
            connection.execute("ANALYZE")  # a dump has no statistics, and plans would be poor
        return copy

    def clone(self, original: Database, folder: Path) -> Database:
        copy = self._create(original, folder, f"TEMPLATE {_name(original)}")
        with _connect(copy) as connection:
            for name, value in self._settings[original]:
                connection.execute("SELECT set_config(%s, %s, false)", [name, value])
                connection.execute(f"ALTER DATABASE {_name(copy)} SET {quoted(name)} FROM CURRENT")
        return copy

    def _create(self, source: Database, folder: Path, how: str) -> Database:
        with _server(source) as server:
            server.execute(f"CREATE DATABASE {folder.name} {how}")
            server.execute(f"REVOKE ALL ON DATABASE {folder.name} FROM PUBLIC")
        return _copy_in(source, folder)

    def drop(self, source: Database, folder: Path) -> None:
        """Given the folder of all that one command made, drop them all."""
        if not any(_note(source, each).exists() for each in (folder, folder.parent)):
            return
        with _server(source) as server:
            owned = "SELECT datname::text FROM pg_database WHERE pg_has_role(datdba, 'USAGE')"
            for (name,) in server.execute(owned).fetchall():
                if re.fullmatch(rf"{folder.name}(_\d+)?", name):
                    server.execute(f"DROP DATABASE IF EXISTS {name} WITH (FORCE)")
        _note(source, folder).unlink(missing_ok=True)

    def stamp(self, copy: Database) -> object | None:
        with _server(copy) as server:
            for _ in range(20):  # the sessions of a server that has just ended take a moment
                writes, sessions = server.execute(_WRITES, [_name(copy)]).fetchone() or (None, 0)
                if not sessions:
                    return writes
                time.sleep(0.01)
        return None

    def room(self, source: Database, folder: Path) -> int:
        with _connect(source) as connection:
            size, connections = connection.execute(_ROOM).fetchone()
        return int(min(MAX_BYTES // size, connections // CONNECTIONS_A_RUN))

    def execute(self, copy: Database, sql: str, cascade: bool) -> None:
        with _connect(copy) as connection:
            connection.execute(f"SET statement_timeout = {TIME_LIMIT_S * 1000:.0f}")
            connection.execute(sql.encode())
            connection.commit()

    def snapshot(self, database: Database, folder: Path) -> Path:
        with _connect(database) as connection:
            postgres_rows.snapshot(connection, folder)
        return folder

    def snapshot_in(self, database: Database, folder: Path) -> Path:
        return folder

    @contextmanager
    def compare(self, snapshot: Path, database: Database, own: bool) -> Iterator[Comparison]:
        with _connect(database) as connection, postgres_rows.compare(snapshot, connection) as both:
            yield both


def _name(database: Database) -> str:
    return str(conninfo_to_dict(database.address)["dbname"])


def _named(source: Database, name: str) -> Database:
    """The same URL with another database, whether its path or its query names that."""
    parts = re.fullmatch(r"(\w+://[^/?]*)[^?]*\??(.*)", source.address, re.DOTALL)
    assert parts
    query = "&".join(each for each in parts[2].split("&") if not each.startswith("dbname="))
    return Database("postgresql", f"{parts[1]}/{quote(name)}{'?' * bool(query)}{query}")


def _copy_in(source: Database, folder: Path) -> Database:
    return _named(source, folder.name)


def _note(source: Database, folder: Path) -> Path:
    """It says that a command has made copies on this server, for the next one after a kill."""
    given = conninfo_to_dict(source.address)
    return folder / f"{digest(repr([*map(given.get, ('host', 'port', 'user'))]).encode())}.server"


@contextmanager
def _connect(database: Database) -> Iterator[Any]:
    try:
        with connect_postgresql(database) as connection:
            connection.autocommit = True
            yield connection
    except psycopg.Error as error:
        raise QueryError(error) from None


@contextmanager
def _server(database: Database) -> Iterator[Any]:
    """A connection for making and dropping databases, in one that is no template of ours."""
    with ExitStack() as stack:
        try:
            server = stack.enter_context(_connect(_named(database, "postgres")))
        except QueryError:
            server = stack.enter_context(_connect(_named(database, "template1")))
        server.execute("SET default_transaction_read_only = off; SET statement_timeout = 0")
        yield server


def _run(command: list[str], database: Database) -> None:
    settings: dict[str, Any] = conninfo_to_dict(database.address)
    password = settings.pop("password", None)  # other users can see a command's arguments
    done = subprocess.run(
        [*command, "--no-password", "--dbname", make_conninfo(**settings)],
        env=os.environ | ({"PGPASSWORD": password} if password else {}),
        capture_output=True,
        text=True,
        errors="replace",
    )
    if done.returncode:
        raise QueryError(f"cannot copy the database: {done.stderr}")
