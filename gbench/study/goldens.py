"""The rows of a task's golden, from its CSV file or from its SQL over the data."""

import csv
import hashlib
import re
from collections.abc import Iterator, Mapping
from datetime import date, datetime, time
from decimal import Decimal
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from gbench import worlds
from gbench.errors import GbenchError
from gbench.records import Row
from gbench.study.sql_names import SqlNames
from gbench.study.tables import Sheet, Source, Use, fold, read_sheet, sources, table_files
from gbench.study.tasks import Task

MAX_ROWS = 100_000
Columns = dict[str, list[Any]]
Rows = list[tuple[Any, ...]]
# The first of these that a column holds is its type.
_SQL_TYPES = {str: "VARCHAR", float: "DOUBLE", int: "BIGINT", datetime: "TIMESTAMP", date: "DATE"}


def read_rows(task: Task, data: Path | None, reference_date: date) -> tuple[list[str], list[Row]]:
    """The columns, and every row that answers the task, with its cells as text."""
    if task.golden.csv:
        columns, rows = _from_file(task, task.golden.csv)
    else:
        columns, rows = _from_sql(task, data, reference_date)
        # DuckDB spells a column as the file's header does, which the task's author may not.
        spelt = {fold(name): name for name in _named_columns(task) if name not in columns}
        columns = [spelt.get(fold(column), column) for column in columns]
    if len(rows) > MAX_ROWS:
        raise GbenchError(f"{task.name}: the golden is over the limit of {MAX_ROWS:,} rows")
    return columns, [dict(zip(columns, map(cell_text, row), strict=True)) for row in rows]


def data_hash(data: Path | None) -> str:
    """Changes when a table in the data folder does, and not when the folder moves."""
    digest = hashlib.sha256()
    for path in table_files(_folder(data)):
        with path.open("rb") as file:
            digest.update(path.name.encode() + hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:16]


def cell_text(value: Any) -> str:
    """A value from a database, as a golden's CSV shows it."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float | Decimal):
        # Fifteen digits drop the noise that a sum of floats leaves in the last place.
        digits = f"{value:.15g}" if isinstance(value, float) else value
        return f"{Decimal(digits).normalize() + 0:f}"
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    return "" if value is None else str(value)


def _folder(data: Path | None) -> Path:
    return data or worlds.default().default_data


def _named_columns(task: Task) -> list[str]:
    return [*task.rubric.named_columns(), *(task.writes.columns if task.writes else ())]


def _from_file(task: Task, path: Path) -> tuple[list[str], Rows]:
    sheet = read_sheet(path, _named_columns(task))

    def values(column: str) -> list[Any]:
        rule = task.rubric.columns.get(column)
        if rule and rule.type == "number":
            return sheet.numbers(column)
        if rule and rule.type == "date":
            return sheet.timestamps(column)
        if rule and (rule.type or rule.labels):
            return sheet.columns[column]
        inferred = sheet.inferred(column)
        if doubt := sheet.doubt(column, inferred):
            error, spoils = doubt
            is_key = column in (task.rubric.key or list(sheet.columns)[:1])
            use = Use.SHOWN if is_key else Use.SCORED
            if (Use.RANKED if column == task.rubric.order_by else use) in spoils:
                raise GbenchError(f"{error}. Mend it, or give the column a `type` in the rubric")
        return inferred

    return list(sheet.columns), list(zip(*map(values, sheet.columns), strict=True))


def _from_sql(task: Task, data: Path | None, reference_date: date) -> tuple[list[str], Rows]:
    import duckdb

    # A view cannot take a parameter, so the date goes in as a literal.
    sql = re.sub(r"\$reference_date\b", f"DATE '{reference_date:%Y-%m-%d}'", task.golden.sql or "")
    names, folder = SqlNames(sql), _folder(data)
    types: Mapping[str, Any] = {}
    sheets: dict[str, Sheet] = {}
    if world := worlds.named(task.golden.over):
        types = world.schema()
        whole = world.read_tables(data, [name for name in types if name in names])
        tables = {name: {c: t[c] for c in names.columns_read(t)} for name, t in whole.items()}
    else:
        sheets = _open_files(names, folder)
        tables = {
            name: {column: sheet.inferred(column) for column in names.columns_read(sheet.columns)}
            for name, sheet in sheets.items()
        }

    try:
        result = _query(sql, tables, types)
    except duckdb.Error as error:
        if isinstance(error, duckdb.CatalogException) and not (world or sheets) and "from" in names:
            files = ", ".join(path.stem for path in table_files(folder)) or "none"
            hint = (
                "\nName your own folder with --data, or `data:`." if folder == _folder(None) else ""
            )
            problem = f"names no table of {folder}: {files}{hint}"
        else:
            problem = "failed: " + " ".join(str(error).split("\n\n")[0].splitlines()[:2])
            if doubt := next(_doubts(sheets, tables), None):
                problem += f". The cause may be {doubt[2]}"
        raise GbenchError(f"{task.name}: the golden's SQL {problem}") from None
    for name, column, fault, spoils in _doubts(sheets, tables):
        from gbench.study.sql_uses import uses

        if spoils & uses(sql, tables, name, column, task.rubric.order_by):
            raise GbenchError(f"{task.name}: {fault}. Mend it, or CAST the column in the SQL")
    return result


def _doubts(
    sheets: dict[str, Sheet], tables: dict[str, Columns]
) -> Iterator[tuple[str, str, GbenchError, set[Use]]]:
    for name, sheet in sheets.items():
        for column, values in tables[name].items():
            if doubt := sheet.doubt(column, values):
                yield name, column, *doubt


def _query(
    sql: str, tables: dict[str, Columns], types: Mapping[str, Any]
) -> tuple[list[str], Rows]:
    import duckdb

    with duckdb.connect(config={"threads": 1}) as database, TemporaryDirectory() as scratch:
        for name, columns in tables.items():
            _load(database, Path(scratch) / "table.csv", name, columns, types.get(name, {}))
        database.execute("SET enable_external_access = false")
        result = database.execute(sql)
        return [column[0] for column in result.description], result.fetchmany(MAX_ROWS + 1)


def _open_files(names: SqlNames, folder: Path) -> dict[str, Sheet]:
    """The files and workbook tabs that the SQL reads, named as it spells them."""
    found: dict[str, Source] = {}
    for path in table_files(folder):
        offered = [(path.stem, Source(path))]
        if names.spelling(path.stem) not in names:
            offered = [(source.tab, source) for source in sources(path) if source.tab]
        for title, source in offered:
            if (name := names.spelling(title).lower()) in found:
                raise GbenchError(f"{found[name]} and {source} both hold {name}: keep one")
            if name in names:
                found[name] = source

    sheets = {name: read_sheet(source) for name, source in found.items()}
    for sheet in sheets.values():
        respelt = {names.spelling(column): cells for column, cells in sheet.columns.items()}
        if len(respelt) == len(sheet.columns):
            sheet.columns = respelt
    return sheets


def _load(database: Any, scratch: Path, name: str, columns: Columns, types: dict[str, str]) -> None:
    """Load through a CSV file: given parameters or Python objects, DuckDB imports pandas."""
    with scratch.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([columns, *zip(*columns.values(), strict=True)])

    def sql_type(column: str) -> str:
        held = set(map(type, columns[column]))
        return next((sql for kind, sql in _SQL_TYPES.items() if kind in held), "VARCHAR")

    def quoted(text: object, mark: str = "'") -> str:
        return mark + str(text).replace(mark, mark * 2) + mark

    typed = ", ".join(f"{quoted(c)}: '{types.get(c) or sql_type(c)}'" for c in columns)
    table = quoted(name, '"')
    database.execute(
        f"CREATE TABLE {table} AS FROM read_csv({quoted(scratch)}, columns = {{{typed}}}, "
        """header = true, auto_detect = false, quote = '"', escape = '"', new_line = '\\r\\n')"""
    )
