"""The difference between a database and its snapshot, with a bound on the rows that are kept."""

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from itertools import chain, groupby, islice, repeat, zip_longest
from typing import Any

from gbench.difference import Cells, Difference, Keep, RowChange, TableDifference
from gbench.files import digest
from gbench.study.copies.engine import Comparison, Schema, Table

MAX_CHARS = 1_000  # of a cell; a longer one is known by its start and a digest
_AT_ONCE = 50_000  # of the rows that share a key
Raw = tuple[Any, ...]


def now() -> datetime:
    return datetime.now().astimezone()


def difference(both: Comparison, started: datetime, ended: datetime, keep: Keep) -> Difference:
    found = Difference(started=started, ended=ended)
    shared = both.old.tables.keys() & both.new.tables.keys()
    alone = (both.old.tables.keys() | both.new.tables.keys()) - shared
    was, is_now = (_objects(schema, alone) for schema in (both.old, both.new))
    for name in sorted(was | is_now):
        if was.get(name) != is_now.get(name):
            is_new, is_gone = name not in was, name not in is_now
            found.objects[name] = "created" if is_new else "dropped" if is_gone else "altered"
    for name in sorted(shared | alone):
        old, new = both.old.tables.get(name), both.new.tables.get(name)
        is_same = old and old == new and old.fingerprint
        if not is_same and (table := _table(both, name, old, new, *keep(name))).total:
            found.tables[name] = table
    return found


def _objects(schema: Schema, alone: set[str]) -> dict[str, object]:
    """What belongs to a table that was created or dropped goes without saying."""
    objects: dict[str, object] = {
        n: sql for n, (of, sql) in schema.objects.items() if of not in alone
    }
    for name, table in schema.tables.items():
        objects[f"table {name}"] = table.key, table.links
        if name not in alone:
            objects |= {f"column {name}.{column}": sql for column, sql in table.columns.items()}
    return objects


def _table(
    both: Comparison,
    name: str,
    old: Table | None,
    new: Table | None,
    most: int,
    named: Sequence[Cells],
) -> TableDifference:
    tables = [table for table in (old, new) if table]
    shown = list(dict.fromkeys(column for table in tables for column in table.columns))
    found = TableDifference(columns=shown, key=tables[-1].key)
    # Without a key, the first column is the best guess at which old row a new one was.
    key = found.key or shown[:1]
    columns = list(dict.fromkeys([*key, *shown]))
    before, after = both.sides(name, columns)
    if not new:
        ((found.removed,),) = both.query(f"SELECT count(*) FROM ({before}) AS gone")
        return found
    numbers = {column for table in tables for column in table.numbers}

    def cells(row: Raw | None) -> Cells | None:
        pairs = zip(columns, row or (), strict=False)
        return {c: _cell(v, c in numbers) for c, v in pairs if v is not None} if row else None

    listed = ", ".join(f"c{n}" for n in range(len(columns)))
    signed = f"SELECT *, -1 AS n FROM ({before}) AS a UNION ALL SELECT *, 1 FROM ({after}) AS b"
    netted = f"SELECT {listed}, sum(n) FROM ({signed}) AS c GROUP BY {listed} HAVING sum(n) != 0"
    wanted = {tuple(str(row.get(column)) for column in key) for row in named}
    for was, is_now in _paired(both.query(f"{netted} ORDER BY {listed}"), len(key)):
        is_wanted = was and tuple(map(str, was[: len(key)])) in wanted
        if len(found.rows) < most + len(named) * bool(is_wanted):
            change = RowChange(cells(was), cells(is_now))
            if change.before == change.after:  # but for the last bit of a float
                continue
            found.rows.append(change)
        found.added += not was
        found.removed += not is_now
        found.updated += bool(was and is_now)
    return found


def _paired(rows: Iterable[Raw], width: int) -> Iterator[tuple[Raw | None, Raw | None]]:
    """Each row ends in how many more of it there are. An old and a new one of a key are a pair."""
    for _, same in groupby(rows, lambda row: row[:width]):
        while group := list(islice(same, _AT_ONCE)):
            olds, news = ([repeat(row, sign * row[-1]) for row in group] for sign in (-1, 1))
            yield from zip_longest(chain(*olds), chain(*news))


def _cell(value: Any, is_number: bool) -> int | float | str:
    if is_number:
        with suppress(ValueError):  # an amount of money has its currency
            value = int(value) if value.lstrip("-").isdigit() else float(value)
    if isinstance(value, float) and math.isfinite(value):
        value = float(f"{value:.15g}")
        return int(value) if value.is_integer() and abs(value) < 1e15 else value
    if isinstance(value, int):
        return value
    text = f"x'{value.hex()}'" if isinstance(value, bytes) else str(value)
    return text if len(text) <= MAX_CHARS else f"{text[:200]}... {digest(text.encode(), 16)}"
