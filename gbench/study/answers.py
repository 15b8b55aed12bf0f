"""A golden that is written in place: a value, a list or a table, as the user typed it."""

import calendar
import re
from contextlib import suppress
from typing import Any

from gbench.errors import GbenchError
from gbench.records import Golden
from gbench.study.yamlfile import json_as_typed, yaml_as_typed

_NONE = re.compile(r"none\.?", re.IGNORECASE)
_UNANSWERABLE = re.compile(r"((cannot|can['’]t) be answered|unanswerable)\.?", re.IGNORECASE)
_BULLET = re.compile(r"^\s*([-*•]|\d+[.)]) +", re.MULTILINE)
_MONTH = f"(?:{'|'.join(calendar.month_abbr[1:])})[a-z]*\\.?"
_WEEKDAY = f"(?:{'|'.join(calendar.day_abbr)})[a-z]*"
# The commas in these part no list.
_WHOLE = rf"""
    (?<!\d,)\b(?:\d{{1,3}}(?:,\d\d)*(?:,\d{{3}})+ | \d+,\d\d?)(?!,?\d)
    | \b(?:{_MONTH}(?:\ \d\d?[a-z]{{0,2}})?),\ ?\d{{4}}\b(?:,(?=\ \d\d?:))?
    | \b{_WEEKDAY},(?=\ (?:\d|{_MONTH}\ \d)) | \([^()]*\) | ,\ (?:Inc|Ltd|LLC|Jr|Sr)\b"""
_ITEM = re.compile(rf"(?:{_WHOLE}|[^,])+", re.VERBOSE | re.IGNORECASE)
_FIGURE = r"[-+−$€£¥]{0,2}\d[\d,.]*%?"
_PAIR = re.compile(rf"(.+?)(?:(?::| =| [-–]) (.+)| \(({_FIGURE})\))")


def answer_golden(answer: Any, ordered: bool = False) -> Golden:
    """The golden that an answer stands for. Its other readings, if any, are the alternatives.

    >>> golden = answer_golden("Leeds, Lyon")
    >>> golden.rows, golden.alternatives[0].rows
    ([{'answer': 'Leeds, Lyon'}], [{'answer': 'Leeds'}, {'answer': 'Lyon'}])
    """
    if isinstance(answer, str) and _UNANSWERABLE.fullmatch(answer.strip()):
        return Golden(columns=["answer"], rows=[], unanswerable=True)
    first, *others = goldens = [_table(rows) for rows in _readings(answer)]
    for golden in goldens:
        golden.ordered = ordered and len(golden.rows) > 1
    first.alternatives = others
    return first


def _readings(answer: Any) -> list[list[Any]]:
    """Each list of rows that it may mean."""
    if isinstance(answer, list):
        return [answer]
    if isinstance(answer, dict):
        # Values of one kind may be a column, as in {Leeds: 12, Lyon: 9}.
        pairs = [list(pair) for pair in answer.items()]
        return [[answer]] if _mixed(list(answer.values())) else [pairs, [answer]]
    if not (text := _cell(answer)):
        raise GbenchError("the answer is blank; write `none` if that is the answer")
    if _NONE.fullmatch(text):
        return [[]]
    if re.match(r"\[\s*\(", text):
        raise GbenchError("the answer has rows in ( ); write them in [ ], as JSON does")
    if text[0] in "[{":
        if isinstance(parsed := _parsed(text), list | dict):
            return _readings(parsed)
        if re.match(r"""[\[{]\s*["'\[{\d]""", text) and not re.search(r"[\]}] +\w", text):
            raise GbenchError("the answer starts as JSON, and is not valid JSON")
    readings: list[list[Any]] = [[text]]
    for items in _lists(text):
        readings.append(items)
        if all(matches := [_PAIR.fullmatch(item) for item in items]):
            readings.append([[pair[1], pair[2] or pair[3]] for pair in matches if pair])
        elif _mixed(items):
            readings.append([items])
    return readings


def _parsed(text: str) -> Any:
    with suppress(ValueError):
        return json_as_typed().decode(text)
    with suppress(GbenchError):  # as Python prints it, or with no quotes
        return yaml_as_typed(text, "answer")
    return None


def _lists(text: str) -> list[list[str]]:
    """The lists that a text may be. An `and` in the last item may part two, or be in a name."""
    if mark := next((mark for mark in "\n;" if mark in text), None):
        parts = _BULLET.sub("", text).split(mark)
    else:
        parts = _ITEM.findall(text)
    *items, last = [part.strip() for part in parts if part.strip()] or [text]
    last = last.removeprefix("and ")
    lists = [[*items, last], [*items, *last.rsplit(" and ", 1)]]
    return [each for each in lists[: 1 + (" and " in last)] if len(each) > 1]


def _mixed(values: list[Any]) -> bool:
    return len({bool(re.fullmatch(_FIGURE, _cell(value))) for value in values}) > 1


def _table(rows: list[Any]) -> Golden:
    if all(isinstance(row, dict) for row in rows):
        named = [{_cell(name): value for name, value in row.items()} for row in rows]
    elif all(isinstance(row, list) for row in rows):
        named = [{f"column {n}": value for n, value in enumerate(row, 1)} for row in rows]
    else:
        named = [{"answer": value} for value in rows]
    columns = list(named[0]) if named else ["answer"]
    for number, row in enumerate(named, 1):
        if row.keys() != set(columns):
            raise GbenchError(f"row {number} of the answer has other columns than the first")
    cells = [{name: _cell(row[name]) for name in columns} for row in named]
    if not all(columns) or (cells and not any(any(row.values()) for row in cells)):
        raise GbenchError("the answer has a column with no name, or only blank cells")
    return Golden(columns=columns, rows=cells)


def _cell(value: Any) -> str:
    if isinstance(value, list | dict):
        raise GbenchError("the answer is nested too deep: give a value, a list or a list of rows")
    return (
        "" if value is None else str(value).lower() if type(value) is bool else str(value).strip()
    )
