"""What an answer states: its closing answer, or else its table, its list or its prose."""

import re
from dataclasses import dataclass, field, replace

from gbench.score.plain.enumerations import read_enumeration
from gbench.score.plain.expected import Cell, Expected, Shown
from gbench.score.plain.no_rows import Lack, lack_in, lack_in_closing, tools_failed
from gbench.score.plain.parts import Parts, closing_answer, divide
from gbench.score.plain.prose import read_row
from gbench.score.plain.rows import from_lists, from_tables, hits
from gbench.score.plain.sentences import plain_line

_CORRECTION = re.compile(
    r"(?<!\bno )\bcorrection\b\W|\b(?:disregard|scratch that|my (?:mistake|apologies)|oops"
    r"|i (?:missed|forgot|misread|miscounted|was wrong)|on (?:a )?(?:re-?check\w*|closer|second))\b"
    r"|(?:^|[.…—!?,] *)(?:(?:oh|but|no),? )?(?:wait|actually|hold on)[,—:.!]|(?:\.\."
    r"|[…—]) *actually\b"
    r"|\b(?:at first|i (?:initially|first (?:got|thought|found))|(?:my|the) first (?:query"
    r"|attempt|pass|search|try))\b.*?(?:[.;] "
    r"|\bbut\b)",
    re.IGNORECASE | re.MULTILINE,
)


@dataclass(frozen=True)
class Reading:
    """With neither rows nor a lack, the answer is unread."""

    rows: list[Shown] = field(default_factory=list)
    lack: Lack | None = None
    source: str = "table"
    is_sure: bool = True  # if not, a reading that is not right is unread, and not wrong


def read(text: str, expected: Expected) -> Reading:
    text = _CORRECTION.split(text)[-1]  # what stands before a correction is withdrawn
    if closing := closing_answer(text):
        found = _read_closing(closing, expected)
        if found.lack and tools_failed(divide(text, expected).sentences, expected.question):
            return Reading(lack=Lack.FAILED)
        if found.rows or found.lack:
            return replace(found, source="closing answer")
    return _read(divide(text, expected), expected)


def _read_closing(closing: str, expected: Expected) -> Reading:
    line, key = plain_line(closing.strip())[0], expected.key
    is_one_value = len(expected.columns) == len(expected.golden.rows) == 1
    is_bare = key.kind == "text" or len(line.split()) == 1
    if is_one_value and is_bare and not expected.is_empty and (rows := key.rows_of(line)):
        return Reading([{key.name: Cell(line, rows)}])
    listed = [Cell(text, key.rows_of(text.strip(" .\"'[]"))) for text in re.split("[,;] ", line)]
    if len(expected.columns) == 1 < len(expected.golden.rows) and all(cell.rows for cell in listed):
        return Reading([{key.name: cell} for cell in listed])
    if key.kind != "flag" and (lack := lack_in_closing(line, zero_is_none=expected.is_empty)):
        return Reading(lack=lack)
    found = _read(divide(closing, expected), expected)
    is_stated = expected.is_empty or (key.kind == "text" and re.fullmatch(r"[\w-]+", line))
    if is_stated and not found.rows and not found.lack:
        return Reading([{key.name: Cell(line, frozenset())}])
    return found


def _read(parts: Parts, expected: Expected) -> Reading:
    if parts.is_cut:
        return Reading()
    lack = lack_in(parts.sentences, expected)
    if expected.is_empty:
        return _read_for_no_rows(parts, lack)
    if len(expected.golden.rows) == 1:
        found = _read_one_row(parts, expected, lack)
    else:
        found = _read_rows(parts, expected)
    if not found.rows:
        return Reading(lack=lack, is_sure=expected.key.kind != "flag")
    is_doubtful = found.source == "prose" and _holds_every_value(parts, expected)
    return replace(found, is_sure=found.is_sure and not is_doubtful)


def _read_for_no_rows(parts: Parts, lack: Lack | None) -> Reading:
    listed = [row[0] for table in parts.tables for row in table.rows if any(row)]
    listed = [cell for cell in listed if not lack_in_closing(cell, zero_is_none=True)]
    if lack or (parts.tables and not listed):
        return Reading(lack=lack or Lack.NONE, is_sure=False)
    listed += [s.text for each in parts.lists for item in each.items for s in item.sentences[:1]]
    return Reading([{"": Cell(text, frozenset())} for text in listed])


def _read_one_row(parts: Parts, expected: Expected, lack: Lack | None) -> Reading:
    """What the prose states comes first. A table beside it may fill in the other columns."""
    key, tabled = expected.key, from_tables(parts.tables, expected)
    if lack is Lack.NONE and expected.is_zero:
        return Reading(lack=lack)
    if lack in (Lack.CANNOT, Lack.FAILED) and lack_in(parts.sentences[:1], expected) is lack:
        return Reading(tabled)
    stated = read_row(parts.sentences, expected)
    if not (cell := stated.get(key.name)):
        # One row was asked for, so the others of a table may be only for comparison.
        is_sure = len(tabled) == 1 or not hits(tabled[:1])
        return (
            Reading(tabled, is_sure=is_sure)
            if tabled
            else Reading([stated] * bool(stated), source="prose")
        )
    is_bold = any(m.is_bold and m.text == cell.text for s in parts.sentences for m in s.mentions)
    if [len(row) for row in tabled] == [len(expected.columns)] and not is_bold:
        return Reading(tabled)
    same = [row for row in tabled if cell.rows and row.get(key.name, cell).rows == cell.rows]
    return Reading([stated | same[0] if same else stated], source="prose")


def _read_rows(parts: Parts, expected: Expected) -> Reading:
    if hits(tabled := from_tables(parts.tables, expected)):
        return Reading(tabled)
    listed = from_lists(parts.lists, expected)
    enumerated = read_enumeration([s for s in parts.sentences if not s.is_item], expected)
    if enumerated and hits(enumerated) > hits(listed):
        return Reading(enumerated, source="prose")
    return Reading(listed, source="list") if hits(listed) or not tabled else Reading(tabled)


def _holds_every_value(parts: Parts, expected: Expected) -> bool:
    mentions = [mention for sentence in parts.sentences for mention in sentence.mentions]
    return all(
        len(frozenset().union(*(m.rows_in(column) for m in mentions if m.kind == column.kind)))
        >= sum(map(bool, column.values[: len(expected.golden.rows)]))
        for column in expected.columns
        if column.kind != "flag"
    ) and any(column.kind != "flag" for column in expected.columns)
