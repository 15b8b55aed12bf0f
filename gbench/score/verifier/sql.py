"""A database by its SQLAlchemy URL."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from sqlalchemy.exc import SQLAlchemyError

from gbench.score.verifier.database import MAX_ROWS, ROWS_ADDED, Contents, DatabaseError, split_path

_TYPES: dict[str, Any] = {
    "VARCHAR": sa.Unicode(1_000).with_variant(sa.Text(), "postgresql"),
    "BIGINT": sa.BigInteger,
    "DOUBLE": sa.Double,
    "DATE": sa.Date,
    "TIMESTAMP": sa.DateTime,
}
_VALUES_A_STATEMENT = 500


class SqlDatabase:
    def __init__(self, url: str, login: tuple[str, str] | None, folder: Path) -> None:
        try:
            # Hosting services hand out postgres://, which SQLAlchemy does not take.
            address = sa.make_url(re.sub("^postgres://", "postgresql://", url))
        except (SQLAlchemyError, ValueError):
            raise DatabaseError(
                "the url is neither a database's, such as postgresql://user@host/name, "
                "nor an https:// query API"
            ) from None
        if login:
            address = address.set(username=login[0], password=login[1])
        self.dialect = address.get_backend_name()
        if self.dialect == "sqlite" and address.database and "uri" not in address.query:
            address = address.set(database=str(folder / address.database))
        if self.dialect == "postgresql":  # a SQL_ASCII database would give bytes for text
            defaults = {"connect_timeout": "20", "client_encoding": "utf8"}
            address = address.set(query={**defaults, **address.query})
        try:
            # No pool: a connection would go stale while a model thinks.
            self._engine = sa.create_engine(address, poolclass=sa.NullPool, hide_parameters=True)
        except (SQLAlchemyError, ImportError) as error:
            hint = "'psycopg[binary]'" if "'psycopg'" in str(error) else "its driver"
            raise DatabaseError(
                f"cannot use {address.drivername}: {error}. Install {hint}"
            ) from None

    def quote(self, path: str) -> str:
        preparer = self._engine.dialect.identifier_preparer
        return ".".join(map(preparer.quote, self._parts(path)))

    def query(self, sql: str) -> Contents:
        with self._transaction() as connection:
            result = connection.exec_driver_sql(sql, execution_options={"no_parameters": True})
            rows = result.fetchmany(MAX_ROWS + 1)
            return Contents(list(result.keys()), [tuple(row) for row in rows])

    def insert(self, path: str, contents: Contents) -> None:
        table = self._table(path, *(sa.Column(name) for name in contents.columns))
        rows = [dict(zip(contents.columns, row, strict=True)) for row in contents.rows]
        if self.dialect == "sqlite":  # it has no type for dates
            rows = [{c: str(v) if hasattr(v, "year") else v for c, v in r.items()} for r in rows]
        with self._transaction() as connection:
            connection.execute(table.insert(), rows)

    def delete(self, path: str, column: str, values: Sequence[Any]) -> None:
        table = self._table(path, key := sa.Column[Any](column))
        known = [value for value in dict.fromkeys(values) if value is not None]
        chosen = [key.is_(None) if None in values else sa.false()] + [
            key.in_(known[start : start + _VALUES_A_STATEMENT])
            for start in range(0, len(known), _VALUES_A_STATEMENT)
        ]
        with self._transaction() as connection:
            deleted = sum(connection.execute(table.delete().where(c)).rowcount for c in chosen)
            if deleted > len(values):  # this rolls the transaction back
                raise DatabaseError(ROWS_ADDED)

    def create(self, path: str, kinds: Mapping[str, str], serial: str = "", now: str = "") -> bool:
        """Make a table unless it is there. The columns `serial` and `now` fill themselves."""

        def column(name: str, kind: str) -> sa.Column[Any]:
            plain = sa.quoted_name(name, quote=False)
            if name == serial:
                return sa.Column(plain, sa.Integer, primary_key=True)
            default = sa.func.current_timestamp() if name == now else None
            return sa.Column(plain, _TYPES[kind], server_default=default)

        table = self._table(path, *(column(name, kind) for name, kind in kinds.items()))
        try:
            self.query(f"SELECT 1 FROM {self.quote(path)} WHERE 1 = 0")
        except DatabaseError:
            with self._transaction() as connection:
                if table.schema and self.dialect == "postgresql":
                    connection.execute(sa.schema.CreateSchema(table.schema, if_not_exists=True))
                table.create(connection)
            return True
        return False

    def _parts(self, path: str) -> list[sa.quoted_name]:
        """A plain name goes unquoted, so that the database folds its case as for any other SQL."""
        reserved = self._engine.dialect.identifier_preparer.reserved_words
        names = []
        for name, quoted in split_path(path):
            plain = not quoted and name.isidentifier()
            if plain and name.lower() in reserved:
                name, plain = name.lower(), False
            names.append(sa.quoted_name(name, quote=not plain))
        return names

    def _table(self, path: str, *columns: sa.Column[Any]) -> sa.Table:
        *above, name = self._parts(path)
        preparer = self._engine.dialect.identifier_preparer
        schema = sa.quoted_name(".".join(map(preparer.quote, above)), False) if above else None
        return sa.Table(name, sa.MetaData(), *columns, schema=schema)

    @contextmanager
    def _transaction(self) -> Iterator[sa.Connection]:
        try:
            with self._engine.begin() as connection:
                yield connection
        except SQLAlchemyError as error:
            cause = str(getattr(error, "orig", None) or error).strip()
            raise DatabaseError(cause.partition("\n")[0]) from None
