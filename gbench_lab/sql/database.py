"""A worker's copy of the data, which every statement leaves as it found it.

A run's own rows come with each request. They are put in, the statement runs, and all is rolled
back, so nothing of one run is there when the next one asks.
"""

import json
import math
import re
import tempfile
from datetime import date
from decimal import Decimal
from pathlib import Path
from typing import Any

import duckdb

from gbench.formats import compact_json
from gbench_lab.schema import TABLES
from gbench_lab.sql.check import Checked, check
from gbench_lab.sql.messages import (
    DATA,
    MAX_RESULT_CHARS,
    MAX_ROWS,
    MAX_WRITTEN_ROWS,
    VIEWS,
    Access,
    Record,
    Request,
    Result,
    ToolError,
    Views,
)

_SETTINGS = {
    "threads": "1",  # rows then come in the same order every time
    "temp_directory": "",
    "ieee_floating_point_ops": "false",  # 0 / 0 is an error, not a NaN that outranks every number
    "autoinstall_known_extensions": "false",
    "autoload_known_extensions": "false",
    "python_enable_replacements": "false",
}
_LOCK_DOWN = """
    SET TimeZone = 'UTC';
    SET enable_external_access = false;
    SET disabled_filesystems = 'LocalFileSystem';
    SET lock_configuration = true
"""


class Database:
    def __init__(self, image: bytes, reference_date: date) -> None:
        self._reference_date = reference_date
        self._db = duckdb.connect(config={**_SETTINGS})
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder) / "image.duckdb"
            file.write_bytes(image)
            quoted = str(file).replace("'", "''")
            self._db.execute(
                f"ATTACH '{quoted}' AS image (READ_ONLY);"
                "COPY FROM DATABASE image TO memory; DETACH image"
            )
        self._db.execute(f"CREATE SCHEMA {VIEWS}; {_LOCK_DOWN}")
        self._sizes = {name: self._one(f'SELECT count(*) FROM {DATA}."{name}"') for name in TABLES}
        self._stored: dict[str, Views] = {}  # each stored view, by the definitions that led to it

    def run(self, request: Request) -> Result:
        statement = self._check(request.sql, request.access)
        values = {name.lstrip("@:$").lower(): value for name, value in request.parameters.items()}
        if missing := sorted(statement.parameters - set(values)):
            raise ToolError(f"No value was given for @{missing[0]}.")
        views, tables = self._sources(statement, request.access.views)
        own = {name: rows for name, rows in request.added.items() if name in tables and rows}
        try:
            for name, (view, definitions) in views.items():
                if self._stored.get(name.lower()) != definitions:
                    self._store(name, view)
                    self._stored[name.lower()] = definitions
            self._db.begin()
            try:
                self._insert_own_rows(own, views)
                return self._execute(statement, {k: values[k] for k in statement.parameters})
            finally:
                self._db.rollback()
        except (duckdb.FatalException, ToolError):
            raise
        except Exception as error:  # not only DuckDB's: a value may have no form in Python
            raise ToolError(_explain(error, statement)) from None

    def _check(self, sql: str, access: Access) -> Checked:
        try:
            return check(sql, access, self._reference_date)
        except ToolError:
            raise
        except RecursionError:
            raise ToolError("The statement is nested too deeply.") from None
        except Exception as error:  # sqlglot fails in its own ways on arguments it did not expect
            raise ToolError(f"The statement could not be understood: {error}"[:300]) from None

    def _sources(
        self, statement: Checked, defined: Views
    ) -> tuple[dict[str, tuple[Checked, Views]], set[str]]:
        """The views that a statement rests on, in building order, and all that it reads."""
        names, views = set(statement.names), {}
        for place, (name, sql) in reversed(list(enumerate(defined))):
            if name in names:
                view = self._check(sql, Access(views=defined[:place]))
                views[name] = (view, defined[: place + 1])
                names |= set(view.names)
        return dict(reversed(views.items())), names

    def _store(self, name: str, view: Checked) -> None:
        values = dict.fromkeys(view.parameters & {"reference_date"}, self._reference_date)
        self._db.execute(f'CREATE OR REPLACE TABLE {VIEWS}."{name}" AS {view.sql}', values)

    def _insert_own_rows(
        self, own: dict[str, list[Record]], views: dict[str, tuple[Checked, Views]]
    ) -> None:
        for name, rows in own.items():
            shape = json.dumps([TABLES[name].columns])
            unpacked = f"unnest(from_json($1, '{shape}'), max_depth := 2)"
            self._db.execute(f'INSERT INTO {DATA}."{name}" SELECT {unpacked}', [json.dumps(rows)])
        changed = set(own)
        for name, (view, _) in views.items():
            if changed & set(view.names):
                self._store(name, view)
                changed.add(name)

    def _execute(self, statement: Checked, values: dict[str, Any]) -> Result:
        # DuckDB's own parser must agree with sqlglot on what this is.
        parsed = self._db.extract_statements(statement.sql)
        if [part.type.name for part in parsed] != [statement.verb]:
            raise ToolError(f"This is not a single {statement.verb} statement.")
        if re.search("RANDOM|UUID|SAMPLE", statement.sql, re.IGNORECASE):
            self._db.execute("SELECT setseed(0)").fetchall()
        self._db.execute(parsed[0], values)
        if not statement.written:
            return self._fetch(MAX_ROWS, MAX_RESULT_CHARS, statement.names)
        affected, name = self._db.fetchall()[0][0], statement.written
        self._db.execute(f'FROM {DATA}."{name}" WHERE rowid >= {self._sizes[name]} ORDER BY rowid')
        now = self._fetch(MAX_WRITTEN_ROWS, 10 * MAX_RESULT_CHARS)
        if now.truncated:
            raise ToolError(f"Nothing was written: {name} has no room for that much.")
        return Result(["rows_affected"], [[affected]], added={name: now.records})

    def _fetch(self, max_rows: int, max_chars: int, tables: tuple[str, ...] = ()) -> Result:
        columns = [column[0] for column in self._db.description]
        rows: list[list[Any]] = []
        while batch := self._db.fetchmany(1_000):
            for row in batch:
                cells = [cell if type(cell) in _PLAIN else _plain(cell) for cell in row]
                max_chars -= sum(len(cell) if type(cell) is str else 4 for cell in cells)
                if len(rows) == max_rows or max_chars < 0:
                    return Result(columns, rows, True, tables)
                rows.append(cells)
        return Result(columns, rows, False, tables)

    def _one(self, sql: str) -> Any:
        return self._db.execute(sql).fetchall()[0][0]


_PLAIN = {str, int, bool, type(None)}


def _plain(value: Any) -> Any:
    if isinstance(value, float | Decimal) and math.isfinite(value):
        return int(value) if value == int(value) and abs(float(value)) < 1e18 else float(value)
    if isinstance(value, list | tuple | dict):
        return compact_json(value)
    return str(value)


def _explain(error: Exception, statement: Checked) -> str:
    """DuckDB's message, less its quotation of SQL that the model did not write."""
    message = " ".join(re.split(r"\n\s*(?:LINE \d+:|Candidate functions)", str(error))[0].split())
    message = message[:500]
    if "Division by zero" in message:
        return "Division by zero. Write the divisor as NULLIF(divisor, 0), or multiply instead."
    if re.search("column.* not found|not have a column", message):
        tables = [TABLES[name] for name in statement.names if name in TABLES]
        message += "".join(f"\n{t.name} has {', '.join(t.columns)}." for t in tables)
        message += "\nText goes in 'single quotes'."
    return message
