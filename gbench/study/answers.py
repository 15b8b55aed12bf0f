"""A golden that is written in place: a value, a list or a table, as the user typed it."""

import calendar
import re
from contextlib import suppress
from typing import Any

from gbench.errors import GbenchError
from gbench.records import Golden
from gbench.study.tables.cells import AmbiguousCellError, CellError
from gbench.study.tables.dates import DATE
from gbench.study.tables.files import plain
from gbench.study.tables.numbers import read_number
from gbench.study.yamlfile import json_as_typed, yaml_as_typed

_NONE = re.compile(r"none\.?", re.IGNORECASE)
_UNANSWERABLE = re.compile(r"((cannot|can['’]t) be answered|unanswerable)\.?", re.IGNORECASE)
_NOT_APPLICABLE = re.compile(r"n/a|not applicable", re.IGNORECASE)
_EITHER = re.compile(r" or (?![^()]*\))")
_JOINED = re.compile(r"(?:[1-9]\d{0,2},)+[1-9]\d{0,2}")  # one number, or a list with no spaces
_DOTTED = re.compile(r"\D*[1-9]\d{0,2}(?:\.\d{3})+\D*")  # its points may part thousands
_ASKS_LIST = re.compile(r"(?i)\bids\b|^list\b|\bwhich (?!is |was |has )(?:\w+ )?(?!was )\w{3,}s\b")
_ASKS_AMOUNT = re.compile(r"(?i)\b(?:how (?:many|much|long)|total|sum|average|number of)\b")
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
_SLASHED_DATE = re.compile(r"\d\d?[/-]\d\d?[/-]\d{4}")
_MEASURES = "n count number total sum min max avg average mean name id value amount first last"


def answer_golden(answer: Any, question: str = "", ordered: bool = False) -> Golden:
    """The golden that an answer stands for. Its other readings, if any, are the alternatives.

    >>> golden = answer_golden("Marsh, Ada")
    >>> golden.rows, golden.alternatives[0].rows
    ([{'answer': 'Marsh, Ada'}], [{'answer': 'Marsh'}, {'answer': 'Ada'}])
    """
    if isinstance(answer, str):
        answer = _decoded(_cell(answer))
    if isinstance(answer, list):
        readings = [answer]
    elif isinstance(answer, dict):
        readings = _of_mapping(answer, question)
    elif _UNANSWERABLE.fullmatch(text := _cell(answer)):
        return Golden(columns=["answer"], rows=[], unanswerable=True)
    else:
        readings = [*_of_text(text, ordered), *_also_meant(text, question)]
    goldens = [_table(rows) for rows in readings]
    goldens += filter(None, map(_with_thousands, goldens[:]))
    if isinstance(answer, str) and _NOT_APPLICABLE.fullmatch(answer):
        goldens += [
            Golden(columns=["answer"], rows=[], unanswerable=lack) for lack in (True, False)
        ]
    first, *others = goldens
    for golden in goldens:
        golden.ordered = ordered and len(golden.rows) > 1
    if not re.search("(?i)dd", question):  # or it asks for that very spelling
        _refuse_unclear_dates(first)
    first.alternatives = others
    return first


def _of_mapping(answer: dict[Any, Any], question: str) -> list[list[Any]]:
    """One row, as in {name: Ada, total: 12}, or a row for each key, as in {Leeds: 12, Lyon: 9}."""
    if _mixed(list(answer.values())):
        return [[answer]]
    # An answer need not repeat the names of a row's columns, so keys that may be data are rows.
    known = {word[:5] for word in re.findall(r"[^\W_]+", f"{question} {_MEASURES}".lower())}
    labels = sum("_" in key or key.lower()[:5] in known for key in map(_cell, answer))
    pairs = [list(pair) for pair in answer.items()]
    return [[answer], pairs] if 2 * labels >= len(answer) else [pairs]


def _of_text(text: str, ordered: bool) -> list[list[Any]]:
    if not text:
        raise GbenchError("the answer is blank; write `none` if that is the answer")
    if _NONE.fullmatch(text):
        return [[]]
    readings: list[list[Any]] = []
    for items in _lists(text):
        if all(matches := [_PAIR.fullmatch(item) for item in items]):
            readings.append([[pair[1], pair[2] or pair[3]] for pair in matches if pair])
        elif _mixed(items):
            readings.append([items])
        readings.append(items)
    if ordered and readings:  # as one name, its words could come in any order
        return readings
    is_name = not re.search(r"[\d;\n]|,.*(,| and )", text)
    return [[text], *readings] if is_name else [*readings, [text]]


def _also_meant(text: str, question: str) -> list[list[Any]]:
    """`3,5` as two numbers, and each side of `Ann Lee or Bo Tern`."""
    if _JOINED.fullmatch(text) and len(_ITEM.findall(text)) == 1:
        if _ASKS_AMOUNT.search(question):
            return []
        if _ASKS_LIST.search(question):
            raise GbenchError(
                f"the answer {text} may be one number or a list: write a list as "
                f"{text.replace(',', ', ')} and a number with no comma"
            )
        return [text.split(",")]
    sides = _EITHER.split(text)
    are_names = all(side[:1].isupper() and not re.search("[,;\n]| and ", side) for side in sides)
    return [[side] for side in sides] if sides[1:] and are_names else []


def _with_thousands(golden: Golden) -> Golden | None:
    """The golden with `1.200` as 1200, in each column where no other cell rules that out."""
    rows = [dict(row) for row in golden.rows]
    for column in golden.columns:
        if all(read_number(row[column], ",") is not None for row in rows if row[column]):
            for row in (row for row in rows if _DOTTED.fullmatch(row[column])):
                row[column] = row[column].replace(".", "")
    return Golden(columns=golden.columns, rows=rows) if rows != golden.rows else None


def _refuse_unclear_dates(golden: Golden) -> None:
    for column in golden.columns:
        cells = [row[column] for row in golden.rows if _SLASHED_DATE.fullmatch(row[column])]
        try:
            DATE.choose(DATE.readings(cells), lambda: None)
        except AmbiguousCellError as error:
            raise GbenchError(f"the answer {error.cell} {error}") from None
        except CellError:
            continue


def _decoded(text: str) -> Any:
    """A list or a mapping, if the text is one: in JSON, as Python prints it, or with no quotes."""
    if not text.startswith(("[", "{")):
        return text
    if re.match(r"\[\s*\(", text):
        raise GbenchError("the answer has rows in ( ); write them in [ ], as JSON does")
    with suppress(ValueError):
        return json_as_typed().decode(text)
    with suppress(GbenchError):
        return yaml_as_typed(text, "answer")
    if re.match(r""".\s*["'\[{\d]""", text) and not re.search(r"[\]}] +\w", text):
        raise GbenchError("the answer starts as JSON, and is not valid JSON")
    return text


def _lists(text: str) -> list[list[str]]:
    """The lists that a text may be. An `and` in the last item may part two, or be in a name."""
    if mark := next((mark for mark in "\n;" if mark in text), None):
        parts = _BULLET.sub("", text).split(mark)
    else:
        parts = _ITEM.findall(text)
    *items, last = [part.strip() for part in parts if part.strip()] or [text]
    last = last.removeprefix("and ")
    parted = re.fullmatch(r"(.+) and (?![^()]*\))(.+)", last)
    lists = [[*items, last], *([[*items, *parted.groups()]] if parted else [])]
    return [each for each in lists if len(each) > 1]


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
    if isinstance(value, bool):
        return str(value).lower()
    return "" if value is None else plain(str(value)).strip()
