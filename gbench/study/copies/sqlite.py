"""Copies of a SQLite file."""

import re
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path

from gbench.study.copies.engine import Comparison, Engine, Schema, Table, select
from gbench.study.database import Database
from gbench.study.read_only import TIME_LIMIT_S, QueryError
from gbench.study.sql_tokens import quoted

BUSY_S = 20
# The layout of a full-text or spatial index depends on the order of the writes.
_INDEX_PART = re.compile("(.+)_(data|idx|docsize|config|segments|segdir|stat|node|parent|rowid)")


class Sqlite(Engine):
    def copy(self, source: Database, folder: Path) -> Database:
        path = self.snapshot_in(source, folder)
        with _connect(_read_only(source)) as connection, closing(sqlite3.connect(path)) as copy:
            connection.execute("BEGIN")  # a backup alone would wait for a writer for ever
            connection.execute("SELECT count(*) FROM sqlite_master")
            copy.execute("PRAGMA synchronous = OFF")
            connection.backup(copy)
        return Database("sqlite", str(path))

    def execute(self, copy: Database, sql: str, cascade: bool) -> None:
        deadline = time.monotonic() + TIME_LIMIT_S
        with _connect(Path(copy.address).as_uri()) as connection:
            connection.executescript(f"PRAGMA synchronous = OFF; PRAGMA foreign_keys = {cascade}")
            connection.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
            connection.set_progress_handler(lambda: time.monotonic() > deadline, 100_000)
            connection.executescript(sql)
            connection.commit()

    @contextmanager
    def compare(self, snapshot: Path, database: Database, own: bool) -> Iterator[Comparison]:
        def sides(name: str, columns: Sequence[str]) -> tuple[str, str]:
            tables = {"old": old.tables.get(name), "main": new.tables.get(name)}

            def side(this: str, other: str) -> str:
                source = f"{this}.{quoted(name)} AS x"
                if (table := tables[this]) and table == tables[other]:
                    # Looking each row up by its key is far quicker than sorting them all.
                    same = [f"y.{c} IS x.{c}" for c in map(quoted, table.key or ["_rowid_"])]
                    y, x = (", ".join(_cell(c, alias) for c in columns) for alias in "yx")
                    source += f""" WHERE NOT EXISTS (SELECT 1 FROM {other}.{quoted(name)} AS y
                        WHERE {" AND ".join(same)} AND ({y}) IS ({x}))"""
                return select(tables[this], columns, source, _cell)

            return side("old", "main"), side("main", "old")

        # Only a connection that may write can roll back what an ended server left half done.
        with _connect(Path(database.address).as_uri() if own else _read_only(database)) as both:
            both.execute("ATTACH ? AS old", [f"{snapshot.as_uri()}?immutable=1"])
            both.execute("BEGIN")
            old, new = _schema(both, "old"), _schema(both, "main")
            yield Comparison(old, new, sides, both.execute)


def _cell(column: str, alias: str = "x") -> str:
    return f"{alias}.{quoted(column)} COLLATE BINARY"


def _read_only(database: Database) -> str:
    """In WAL mode even a reader makes two files. If they are not there, nobody has it open."""
    path = Path(database.address)
    with path.open("rb") as file:
        is_idle = file.read(19)[18:] == b"\2" and not Path(f"{path}-wal").exists()
    return f"{path.as_uri()}?{'immutable=1' if is_idle else 'mode=ro'}"


@contextmanager
def _connect(uri: str) -> Iterator[sqlite3.Connection]:
    try:
        with closing(sqlite3.connect(uri, BUSY_S, uri=True, isolation_level=None)) as connection:
            connection.text_factory = partial(str, encoding="utf-8", errors="backslashreplace")
            yield connection
    except sqlite3.Error as error:
        raise QueryError(error) from None


def _schema(connection: sqlite3.Connection, side: str) -> Schema:
    listed = connection.execute(
        f"SELECT type, name, tbl_name, sql, rootpage FROM {side}.sqlite_master "
        "WHERE substr(name, 1, 7) != 'sqlite_' ORDER BY name"
    ).fetchall()
    virtual = {name for kind, name, *_, page in listed if kind == "table" and not page}
    spelt, schema = {name.lower(): name for _, name, *_ in listed}, Schema()
    for kind, name, owner, sql, page in listed:
        if kind != "table" or not page:
            schema.objects[f"{kind} {name}"] = spelt.get(owner.lower(), owner), sql
        elif not ((part := _INDEX_PART.fullmatch(name)) and part[1] in virtual):
            columns = connection.execute(f"PRAGMA {side}.table_info({quoted(name)})").fetchall()
            links = connection.execute(f"PRAGMA {side}.foreign_key_list({quoted(name)})").fetchall()
            key = sorted((column for column in columns if column[5]), key=lambda c: c[5])
            schema.tables[name] = Table(
                sql=quoted(name),
                columns={column[1]: repr(column[2:5]) for column in columns},
                key=[column[1] for column in key],
                generated=[c[1] for c in key if len(key) == 1 and c[2].upper() == "INTEGER"],
                links={link[3]: spelt.get(link[2].lower(), link[2]) for link in links},
                cascades=any({*link[5:7]} - {"NO ACTION", "RESTRICT"} for link in links),
            )
    return schema
