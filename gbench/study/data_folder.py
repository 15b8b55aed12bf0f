"""SQL over the data folder's files, in DuckDB. Each file is read once for all the queries."""

import csv
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from datetime import date, datetime
from functools import cache, partial
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

from gbench import worlds
from gbench.errors import GbenchError
from gbench.study.read_only import Query, QueryError, Result, sealed
from gbench.study.sql_names import SqlNames
from gbench.study.sql_tokens import literal, quoted
from gbench.study.tables import Sheet, Source, Use, read_sheet, sources, table_files

T = TypeVar("T")
# The first of these that a column holds is its type.
_SQL_TYPES = {str: "VARCHAR", float: "DOUBLE", int: "BIGINT", datetime: "TIMESTAMP", date: "DATE"}
_NEED_TABLES = ("alter", "delete", "drop", "insert", "rowid", "update")
# By the name of a table in the SQL: its file or its world's name for it, and its columns there.
Reads = dict[str, tuple[Any, dict[str, str]]]


def folder_of(data: Path | None) -> Path:
    return data or worlds.default().default_data


class DataFolder:
    """The tables that some queries read: files as they are, or the tables of a world."""

    def __init__(self, data: Path | None, over: str, queries: list[str]) -> None:
        import duckdb

        self._folder, self._names = folder_of(data), cache(SqlNames)
        self._files, self._sources = cache(partial(table_files, self._folder)), _once(sources)
        self._sheet: Callable[[Source], Sheet] = _once(read_sheet)
        self._values = _once(lambda source, column: self._sheet(source).inferred(column))
        self._doubt = cache(lambda s, column: self._sheet(s).doubt(column, self._values(s, column)))
        self._types: Mapping[str, Any] = {}
        self._world = worlds.named(over)
        if self._world:
            self._types = self._world.schema()
            named = [t for t in self._types if any(t in self._names(sql) for sql in queries)]
            self._tables = self._world.read_tables(data, named)
            self._values = lambda table, column: self._tables[table][column]

        wanted: dict[Any, dict[str, list[Any]]] = {}
        for sql in queries:
            with suppress(GbenchError):  # it is raised again for the task whose fault it is
                for source, columns in self._reads(sql).values():
                    values = {column: self._values(source, column) for column in columns.values()}
                    wanted.setdefault(source, {}).update(values)
        self._database = duckdb.connect(config={"threads": 1})
        self._database.execute("ATTACH ':memory:' AS gbench_files")
        self._stored = {source: f"gbench_files.t{n}" for n, source in enumerate(wanted)}
        self._places = {source: list(columns) for source, columns in wanted.items()}
        for source, values in wanted.items():
            self._load(source, values)
        self._query = sealed(self._database)

    def close(self) -> None:
        self._database.close()

    def query_for(self, whole_sql: str, order_by: str | None) -> Query:
        """Runs a task's SQL, or a variant of it, with tables and columns named as it names them."""
        reads, names = self._reads(whole_sql), self._names(whole_sql)
        doubts = list(self._doubts(reads))
        kind = "TABLE" if any(word in names for word in _NEED_TABLES) else "VIEW"
        views = ""
        for name, (source, columns) in reads.items():
            place = self._places[source].index
            shown = ", ".join(f"c{place(own)} AS {quoted(spelt)}" for spelt, own in columns.items())
            views += (
                f"CREATE {kind} {quoted(name)} AS SELECT {shown} FROM {self._stored[source]};\n"
            )

        def query(sql: str) -> Result:
            try:
                result = self._query(views + sql)
            except QueryError as error:
                if (
                    str(error).startswith("Catalog")
                    and not (self._world or reads)
                    and "from" in names
                ):
                    raise GbenchError(self._no_table()) from None
                cause = f". The cause may be {doubts[0][2]}" if doubts else ""
                raise QueryError(f"{error}{cause}") from None
            for name, column, fault, spoils in doubts:
                from gbench.study.sql_uses import uses

                tables = {table: columns for table, (_, columns) in reads.items()}
                if spoils & uses(sql, tables, name, column, order_by):
                    raise GbenchError(f"{fault}. Mend it, or CAST the column in the SQL")
            return result

        return query

    def _no_table(self) -> str:
        files = ", ".join(path.stem for path in self._files()) or "none"
        hint = ". Name your own with --data or --database, or `data:` or `database:`"
        is_bundled = self._folder == folder_of(None)
        return f"the golden's SQL names no table of {self._folder}: {files}{hint * is_bundled}"

    def _reads(self, sql: str) -> Reads:
        names = self._names(sql)
        if self._world:
            named = {name: table for name, table in self._tables.items() if name in names}
            return {n: (n, {c: c for c in names.columns_read(t)}) for n, t in named.items()}
        reads: Reads = {}
        for path in self._files():
            offered = [(path.stem, Source(path))]
            if names.spelling(path.stem) not in names:
                offered = [(source.tab, source) for source in self._sources(path) if source.tab]
            for title, source in offered:
                if (name := names.spelling(title).lower()) in reads:
                    raise GbenchError(f"{reads[name][0]} and {source} both hold {name}: keep one")
                if name in names:
                    own = self._sheet(source).columns
                    spelt = {names.spelling(column): column for column in own}
                    if len(spelt) < len(own):
                        spelt = {column: column for column in own}
                    reads[name] = source, {c: spelt[c] for c in names.columns_read(spelt)}
        return reads

    def _doubts(self, reads: Reads) -> Iterator[tuple[str, str, GbenchError, set[Use]]]:
        for name, (source, columns) in ({} if self._world else reads).items():
            for spelt, own in columns.items():
                if doubt := self._doubt(source, own):
                    yield name, spelt, *doubt

    def _load(self, source: Any, columns: dict[str, list[Any]]) -> None:
        """Load through a CSV file: given parameters or Python objects, DuckDB imports pandas."""

        def sql_type(column: str) -> str:
            held = set(map(type, columns[column]))
            found = next((sql for kind, sql in _SQL_TYPES.items() if kind in held), "VARCHAR")
            return str(self._types.get(source, {}).get(column, found))

        typed = ", ".join(f"c{n}: '{sql_type(column)}'" for n, column in enumerate(columns))
        with TemporaryDirectory() as scratch:
            with (path := Path(scratch) / "table.csv").open("w", encoding="utf-8", newline="") as f:
                csv.writer(f).writerows(chain([columns], zip(*columns.values(), strict=True)))
            self._database.execute(
                f"CREATE TABLE {self._stored[source]} AS FROM read_csv({literal(path)}, "
                f"columns = {{{typed}}}, header = true, auto_detect = false, "
                """quote = '"', escape = '"', new_line = '\\r\\n')"""
            )


def _once(read: Callable[..., T]) -> Callable[..., T]:
    """Like `cache`, but a refusal is kept too: a faulty file is not read again for each task."""

    @cache
    def attempt(*arguments: Any) -> T | GbenchError:
        try:
            return read(*arguments)
        except GbenchError as error:
            return error

    def recall(*arguments: Any) -> T:
        if isinstance(found := attempt(*arguments), GbenchError):
            raise found
        return found

    return recall
