"""A task's golden, from its CSV file, or from its SQL on the database or over the data folder."""

import hashlib
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

from gbench.errors import GbenchError
from gbench.files import digest
from gbench.formats import plural
from gbench.records import Golden, Row, Run
from gbench.study.answers import answer_golden
from gbench.study.data_folder import DataFolder, folder_of
from gbench.study.database import Database
from gbench.study.read_only import MAX_ROWS, Query, QueryError, Result, connect
from gbench.study.sql_order import rank
from gbench.study.sql_variants import is_refusal, variants
from gbench.study.tables import Use, fold, read_sheet, table_files
from gbench.study.tasks import Task

_CLOCK = re.compile(
    r"(?i)\b(current_(date|time|timestamp)|localtime(stamp)?(?!'))\b"
    r"|\b(now|today|(clock|statement|transaction)_timestamp|get_current_\w+)\s*\("
    r"""|['"](now|today|yesterday|tomorrow)['"]|\bage\s*\([^,()]*\)"""
    r"|\b(date|datetime|julianday|unixepoch)\s*\(\s*\)"
)


def readers(
    tasks: Iterable[Task],
    data: Path | None,
    reference_date: date,
    database_of: Callable[[Task], Database | None],
) -> Iterator[tuple[Task, Callable[[], Golden]]]:
    """Each task, with a function that reads its golden and holds until the next is taken.

    Each source is opened once. A fault of one task comes from its function, and a database that
    cannot be opened from here.
    """
    by_source: dict[Database | str, list[Task]] = {}
    for task in tasks:
        if not task.golden.sql:
            yield task, partial(_as_given, task)
        elif is_refusal(task.golden.sql):
            yield task, partial(Golden, columns=["answer"], rows=[], unanswerable=True)
        else:
            database = database_of(task) if task.golden.over == "files" else None
            by_source.setdefault(database or task.golden.over, []).append(task)

    def over_files(task: Task, sql: str) -> Golden:
        return _from_sql(task, sql, "duckdb", folder.query_for(sql, task.rubric.order_by))

    for source, group in by_source.items():
        kind = source.kind if isinstance(source, Database) else "duckdb"
        queries = [dated(task.golden.sql or "", kind, reference_date) for task in group]
        if isinstance(source, Database):
            with connect(source) as query:
                for task, sql in zip(group, queries, strict=True):
                    yield task, partial(_from_sql, task, sql, source.kind, query)
        else:
            with closing(DataFolder(data, source, queries)) as folder:
                for task, sql in zip(group, queries, strict=True):
                    yield task, partial(over_files, task, sql)


def dated(sql: str, kind: str, day: date) -> str:
    """A view cannot take a parameter, so the date goes in as a literal."""
    return re.sub(r"\$reference_date\b", f"{'DATE ' * (kind != 'sqlite')}'{day:%Y-%m-%d}'", sql)


def reads_clock(task: Task) -> bool:
    return bool(_CLOCK.search(task.golden.sql or ""))


def definition(task: Task) -> str:
    """A digest of what the task says about its golden. It changes when someone mends that."""
    cut = task.rubric.order_by, task.rubric.descending, task.rubric.limit
    return digest(repr((task.golden.sql, task.db, task.ordered, cut)).encode())


def golden_for(run: Run, task: Task, stored: Golden) -> Golden:
    """The one that the run kept, where the task's SQL reads the clock and has not been mended."""
    return run.goldens.get(definition(task), stored) if run.goldens else stored


def _as_given(task: Task) -> Golden:
    if not task.golden.csv:
        return answer_golden(task.golden.answer, task.prompt, task.in_order)
    return _golden(task, _from_file(task, task.golden.csv))


def _from_sql(task: Task, sql: str, kind: str, query: Query) -> Golden:
    def one(variant: str) -> Golden:
        golden = _golden(task, result := query(variant))
        golden.places, ties, golden.ordered = rank(task, variant, kind, result, query)
        golden.ties = _as_text(golden.columns, ties)
        return golden

    try:
        if task.writes or not task.rubric.is_plain:  # the rubric says what counts
            return _golden(task, query(sql))
        first, *others = map(one, variants(sql, kind))
    except QueryError as error:
        raise GbenchError(f"the golden's SQL failed: {error}") from None
    first.alternatives = others + [whole for each in (first, *others) for whole in _uncut(each)]
    return first


def _uncut(golden: Golden) -> Iterator[Golden]:
    """To name all who tie for the last place is right too, if they are few enough to list."""
    if 0 < len(golden.ties) <= 100 and (golden.ordered or len(golden.rows) == 1):
        places = golden.places + golden.places[-1:] * len(golden.ties)
        rows = golden.rows + golden.ties
        yield Golden(columns=golden.columns, rows=rows, places=places, ordered=golden.ordered)


def _golden(task: Task, result: Result) -> Golden:
    if not result.columns:
        raise GbenchError("the golden's SQL holds no query")
    if len(result.rows) > MAX_ROWS:
        raise GbenchError(f"the golden is over the limit of {MAX_ROWS:,} rows")
    # A database spells a column as its table does, which the task's author may not.
    spelt = {fold(name): name for name in _named_columns(task) if name not in result.columns}
    columns: dict[str, str] = {}
    for number, given in enumerate(result.columns, 1):
        is_unnamed = given.strip() in ("", "?column?")
        name = f"column {number}" if is_unnamed else spelt.get(fold(given), given)
        numbered = (f"{name} {n}" if n > 1 else name for n in count(1))
        name = next(each for each in numbered if each.lower() not in columns)
        columns[name.lower()] = name
    names = list(columns.values())
    ordered = task.in_order if task.golden.csv else bool(task.ordered)
    return Golden(columns=names, rows=_as_text(names, result.rows), ordered=ordered)


def _as_text(columns: list[str], rows: list[tuple[Any, ...]]) -> list[Row]:
    return [{c: cell_text(v).strip() for c, v in zip(columns, row, strict=True)} for row in rows]


def data_hash(data: Path | None) -> str:
    """Changes when a table in the data folder does, and not when the folder moves."""
    digest = hashlib.sha256()
    for path in table_files(folder_of(data)):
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
    if isinstance(value, timedelta) and not value % timedelta(days=1):
        return plural(value.days, "day")
    if isinstance(value, list):
        return ", ".join(map(cell_text, value))
    if isinstance(value, bytes):
        return value.hex()
    return "" if value is None else str(value)


def _named_columns(task: Task) -> list[str]:
    return [*task.rubric.named_columns(), *(task.writes.columns if task.writes else ())]


def _from_file(task: Task, path: Path) -> Result:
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

    return Result(list(sheet.columns), list(zip(*map(values, sheet.columns), strict=True)))
