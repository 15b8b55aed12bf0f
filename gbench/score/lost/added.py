"""Rows that a replay's results have gained, where the answer rested on there being no more."""

import re
from collections import defaultdict
from collections.abc import Iterator

from gbench.agents.replay.rows import Listed, is_about_the_call, rows_in, words
from gbench.formats import some
from gbench.gateway.layers import tool_of
from gbench.records import CUT, Call, Golden, Row, Run
from gbench.score.lost.used import Column, Use
from gbench.score.lost.values import Text, Value, is_distinct, readings

# The names of what stands beside a result's rows, and is none of them.
_BESIDE = {"col", "column", "field", "header", "schema", "link", "message", "warning", "hint"}
_BESIDE |= {"error", "notice", "suggestion", "info"}
_OF_ROWS = "rows", "records", "result", "results", "data", "items"
_EMPTY_LIST = re.compile(r"""(?:(\w+)["']?: *)?\[\s*\]""")
_SAYS_EMPTY = re.compile(r"(?i)\[\s*\]|\b(no|0|none|nothing|empty|null)\b|\A[^\n]*[\s|:+=-]*\Z")
_COUNTS_NONE = re.compile(
    rf'(?i)"\w*(count|found|match|matches|{"|".join(_OF_ROWS)})": *(0|null|false)\b'
)


def added_rows(use: Use, golden: Golden, old: Run, new: Run) -> Iterator[str]:
    """Where the answer was that there is none, or gave a whole list, or its count or total."""
    # A denser format gets more rows through a cut.
    calls = {
        place: (was, call)
        for place, (was, call) in enumerate(zip(old.calls, new.calls, strict=True))
        if not (was.is_error or call.is_error or CUT in was.result)
    }
    changed = {place for place, (was, call) in calls.items() if was.result != call.result}
    if not golden.unanswerable and all(0.0 in readings(text) for text in use.right):
        for was, call in (calls[place] for place in sorted(changed)):
            if rows := _found_now(was, call, use.prompt):
                yield _said(was, "where the answer found none", rows)
    lists = [
        {readings(row[name])[0] for row in each.rows if row.get(name)}
        for each in (golden, *golden.alternatives)
        for name in each.columns
    ]
    cells = {id(cell.row): cell for own in use.columns.values() for cell in own}
    for rows, basis in use.groups:
        places = {cells[id(row)].call for row in rows}
        is_totalled = any(rows is each for each in use.totalled)
        rows = [row for row in rows if isinstance(row, Listed)] or rows
        listed = [name for name in _fields(rows) if _values(rows, name) in lists]
        if not (is_totalled or listed) or places.isdisjoint(changed) or places - calls.keys():
            continue
        now = [row for place in sorted(places) for row in _rows(calls[place][1].result)]
        table, fields = _table_for(rows, now)
        table = _chosen(rows, basis, table, fields, use.prompt)
        was = calls[min(places)][0]
        if is_totalled and len(table) > len(rows):
            more = f"{len(table):,} for {len(rows):,}"
            yield f"the results of {tool_of(was)} have more rows than the answer took in: {more}"
        for name in listed if len(table) > 1 and (rows[1:] or isinstance(rows[0], Listed)) else ():
            if extra := _unlisted(_values(rows, name), fields.get(name), table, use.is_ranked):
                yield _said(was, "that the answer's list lacks", extra)


def _said(call: Call, where: str, rows: list[Row]) -> str:
    shown = some((" ".join(row.values())[:40] for row in rows), 3)
    return f"the results of {tool_of(call)} now have rows {where}: {shown}"


def _rows(text: str) -> list[Row]:
    """Without a line of totals."""
    rows = rows_in(text)
    return [row for row in rows if all(readings(text)[0] != "total" for text in row.values())]


def _is_data(name: str) -> bool:
    return _BESIDE.isdisjoint(words(name.replace(".", "_"))) and not is_about_the_call(name)


def _records(text: str) -> list[Row]:
    rows = _rows(text)
    # The Python SDK sends a list as one JSON object for each item, with nothing around them.
    is_unwrapped = text.lstrip().startswith("{") and (
        len(re.findall(r"(?m)^\{", text)) > 1
        or not (
            any(isinstance(row, Listed) or _BESIDE & row.keys() for row in rows)
            or _EMPTY_LIST.search(text)
            or _COUNTS_NONE.search(text)
        )
    )
    return [
        row
        for row in rows
        if (_is_data(row.within) if isinstance(row, Listed) else is_unwrapped)
        if any(_is_data(name) and readings(cell)[0] for name, cell in row.items())
    ]


def _found_now(was: Call, call: Call, prompt: Text) -> list[Row]:
    """The rows of a result that was empty, or the first to hold a value that the question names."""
    then, now, before = _records(was.result), _records(call.result), Text(was.result)
    if then:
        names = _fields(then) if len(now) > len(then) else []
        texts = {row[name] for row in now for name in names if name in row}
        named = {t for t in texts if is_distinct(readings(t)[0]) and t in prompt if t not in before}
        return [row for row in now if named.intersection(row.values())]
    emptied = {*filter(None, _EMPTY_LIST.findall(was.result)), *_OF_ROWS}
    is_still_empty = any(map(_is_data, emptied.intersection(_EMPTY_LIST.findall(call.result))))
    if is_still_empty or not _SAYS_EMPTY.search(was.result):
        return []
    # What the old text held was only in a format that has no rows.
    known = (t for row in now for t in row.values() if is_distinct(readings(t)[0]) and t in before)
    return [] if any(text not in prompt for text in known) else now


def _fields(rows: list[Row]) -> list[str]:
    return list(dict.fromkeys(name for row in rows for name in row))


def _values(rows: list[Row], name: str) -> set[Value]:
    return {readings(row[name])[0] for row in rows if name in row}


def _table_for(rows: list[Row], now: list[Row]) -> tuple[list[Row], dict[str, str]]:
    """The list that holds the old rows now, and the field that has each old field's values."""
    tables, best = defaultdict(list), (list[Row](), dict[str, str]())
    for row in now:
        tables[row.within if isinstance(row, Listed) else None].append(row)
    wanted = {name: _values(rows, name) for name in _fields(rows)}
    for table in tables.values():
        held, fields = {name: _values(table, name) for name in _fields(table)}, {}
        for name, values in wanted.items():
            if fits := [other for other, own in held.items() if values <= own]:
                fields[name] = name if name in fits else fits[0]
        if len(fields) > len(best[1]):
            # A row that has few of these fields is a heading or a footer.
            like = [row for row in table if 2 * len(row.keys() & fields.values()) > len(fields)]
            best = like, fields
    return best


def _chosen(
    rows: list[Row], basis: Column, table: list[Row], fields: dict[str, str], prompt: Text
) -> list[Row]:
    """The rows that are like the old ones in what chose those: `basis`, or what was asked for."""
    for name, text in rows[0].items():
        is_basis = bool(basis) and basis[0].field == name
        if is_basis and name not in fields:
            return []
        is_shared = all(row.get(name) == text for row in rows)
        if is_basis or (is_shared and name in fields and text in prompt):
            table = [row for row in table if _values([row], fields[name]) == {readings(text)[0]}]
    return table


def _unlisted(given: set[Value], field: str | None, table: list[Row], is_ranked: bool) -> list[Row]:
    """Rows that follow the last of a ranking do not change it."""
    rows = [row for row in table if field in row]
    is_new = [readings(row[field or ""])[0] not in given for row in rows]
    while is_ranked and is_new and is_new[-1]:
        is_new.pop()
    return [row for row, new in zip(rows, is_new, strict=False) if new]
