"""A PostgreSQL database's contents as files. No query spans two databases, so DuckDB compares."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from gbench.files import digest
from gbench.study.copies.duck import rows_of, scratch_database
from gbench.study.copies.engine import Comparison, Schema, Table, select
from gbench.study.sql_tokens import literal, quoted

SCHEMA_FILE = "schema.json"
# One view of all tables, in which a value is spelt the same whatever the database's settings.
_BEGIN = """BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY;
SET lock_timeout = '20s'; SET search_path = public; SET timezone = 'UTC'; SET datestyle = 'ISO';
SET intervalstyle = 'postgres'; SET extra_float_digits = 3; SET bytea_output = 'hex'"""
_OWN = """WITH space AS (
    SELECT oid, nspname, CASE nspname WHEN 'public' THEN '' ELSE nspname || '.' END AS prefix
    FROM pg_namespace WHERE nspname !~ '^pg_' AND nspname != 'information_schema'
), own AS (
    SELECT c.oid, relkind, prefix, prefix || relname AS name,
        format('%I.%I', nspname, relname) AS sql
    FROM pg_class c JOIN space ON space.oid = relnamespace
    WHERE NOT relispartition AND has_schema_privilege(space.oid, 'USAGE')
)"""
_COLUMNS = f"""{_OWN}
SELECT name, CASE relkind WHEN 'r' THEN 'ONLY ' ELSE '' END || sql, attname::text,
    concat_ws(' ', format_type(atttypid, atttypmod), attnotnull, pg_get_expr(adbin, adrelid)),
    typcategory = 'N', attidentity != '' OR pg_get_expr(adbin, adrelid) LIKE '%nextval(%',
    EXISTS (SELECT FROM pg_constraint WHERE conrelid = own.oid AND contype = 'p'
            AND attnum = ANY (conkey)),
    (SELECT min(parent.name) FROM pg_constraint JOIN own parent ON parent.oid = confrelid
     WHERE conrelid = own.oid AND attnum = ANY (conkey))
FROM own JOIN pg_attribute ON attrelid = own.oid AND attnum > 0 AND NOT attisdropped
JOIN pg_type ON pg_type.oid = atttypid LEFT JOIN pg_attrdef ON (adrelid, adnum) = (own.oid, attnum)
WHERE relkind IN ('r', 'p') AND has_table_privilege(own.oid, 'SELECT') ORDER BY name, attnum"""
_OBJECTS = f"""{_OWN}
SELECT 'view ' || name, '', pg_get_viewdef(oid) FROM own WHERE relkind IN ('v', 'm')
UNION ALL SELECT 'index ' || indexrelid::regclass, name, pg_get_indexdef(indexrelid)
FROM pg_index JOIN own ON own.oid = indrelid
UNION ALL SELECT 'trigger ' || name || '.' || tgname, name,
    pg_get_triggerdef(t.oid) || tgenabled::text
FROM pg_trigger t JOIN own ON own.oid = tgrelid WHERE NOT tgisinternal
UNION ALL SELECT 'constraint ' || name || '.' || conname, name, pg_get_constraintdef(c.oid)
FROM pg_constraint c JOIN own ON own.oid = conrelid WHERE contype != 'n'
UNION ALL SELECT 'function ' || p.oid::regprocedure, '', prosrc
FROM pg_proc p JOIN space ON space.oid = pronamespace"""


def snapshot(connection: Any, folder: Path) -> None:
    schema = _schema(connection)
    for table in schema.tables.values():
        _save(connection, table, folder)
    (folder / SCHEMA_FILE).write_text(schema.model_dump_json(), "utf-8")


@contextmanager
def compare(saved: Path, connection: Any) -> Iterator[Comparison]:
    def side(table: Table | None, columns: Sequence[str], folder: Path) -> str:
        if not table:
            return select(None, columns, "", str)
        places = {name: f"f{n}" for n, name in enumerate(table.columns, 1)}
        types = dict.fromkeys(["f0", *places.values()], "VARCHAR")
        source = f"""read_csv({literal(_file(table, folder))}, columns = {types}, quote = '"',
            escape = '"', header = false, auto_detect = false, allow_quoted_nulls = false,
            new_line = '\\n')"""
        return select(table, columns, source, places.__getitem__)

    def sides(name: str, columns: Sequence[str]) -> tuple[str, str]:
        if table := new.tables.get(name):
            _save(connection, table, scratch)
        return side(old.tables.get(name), columns, saved), side(table, columns, scratch)

    old, new = Schema.model_validate_json((saved / SCHEMA_FILE).read_bytes()), _schema(connection)
    with scratch_database(saved) as (scratch, files):
        yield Comparison(old, new, sides, partial(rows_of, files))


def _schema(connection: Any) -> Schema:
    connection.execute(_BEGIN)
    schema = Schema(objects={name: (of, sql) for name, of, sql in connection.execute(_OBJECTS)})
    for name, sql, column, definition, *marks, parent in connection.execute(_COLUMNS):
        table = schema.tables.setdefault(name, Table(sql=sql))
        table.columns[column] = definition
        for marked, columns in zip(marks, (table.numbers, table.generated, table.key), strict=True):
            columns += [column] if marked else []
        table.links |= {column: parent} if parent else {}
    for table in schema.tables.values():
        whole = f"SELECT count(*), sum(hashtextextended(ROW(t.*)::text, 0)) FROM {table.sql} t"
        table.fingerprint = repr(connection.execute(whole).fetchone())
    return schema


def _file(table: Table, folder: Path) -> Path:
    return folder / f"{digest(table.sql.encode(), 16)}.csv"


def _save(connection: Any, table: Table, folder: Path) -> None:
    def cell(name: str, definition: str) -> str:
        if definition.startswith("numeric "):  # with no scale of its own, it keeps 1.0 as such
            return f"trim_scale({quoted(name)})::text"
        text = f"{quoted(name)}::text"
        if name in table.numbers:
            return text
        cut = f"left({text}, 900) || '... ' || hashtextextended({text}, 0)"
        return f"CASE WHEN length({text}) > 1000 THEN {cut} ELSE {text} END"

    # The first column keeps a row of one NULL from being a blank line.
    cells = ", ".join(["0", *map(cell, table.columns, table.columns.values())])
    statement = f"COPY (SELECT {cells} FROM {table.sql}) TO STDOUT (FORMAT csv)"
    with _file(table, folder).open("wb") as file, connection.cursor().copy(statement) as rows:
        file.writelines(rows)
