"""What an answer states: its closing answer, or else its table, its list or its prose."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import chain

from gbench.score.answers.choice import AnswerRow, Candidate, choose
from gbench.score.answers.markdown import Table
from gbench.score.plain import no_rows
from gbench.score.plain.expected import Cell, Expected, Shown
from gbench.score.plain.lists import read_enumeration, read_item
from gbench.score.plain.no_rows import Lack
from gbench.score.plain.parts import Listing, Parts, closing_answer, divide
from gbench.score.plain.prose import read_row
from gbench.score.plain.sentences import plain_line
from gbench.score.plain.tables import layouts, read_table

_CORRECTION = re.compile(
    r"(?<!\bno )\bcorrection\b|\b(?:disregard|scratch that|my (?:mistake|apologies)|hold on|oops"
    r"|i (?:missed|forgot|misread|miscounted|was wrong)|on (?:a )?(?:re-?check\w*|closer|second))\b"
    r"|\b(?:wait|actually|sorry)[,—:.]|[.…—] *actually\b",
    re.IGNORECASE,
)


@dataclass
class Reading:
    """With neither rows nor a lack, the answer is unread."""

    rows: list[Shown] = field(default_factory=list)
    lack: Lack | None = None
    source: str = ""
    is_sure: bool = True  # if not, a reading that is not right is unread, and not wrong


def read(text: str, expected: Expected) -> Reading:
    if closing := closing_answer(text):
        line, key = plain_line(closing.strip())[0], expected.key
        is_one_text = len(expected.columns) == len(expected.golden.rows) == 1 and key.kind == "text"
        if is_one_text and (rows := key.rows_of(line)):
            return Reading([{key.name: Cell(line, rows)}], source="closing answer")
        is_zero = not expected.is_empty and re.match(r"\W*0\b", line)
        if not is_zero and (lack := no_rows.lack_in_closing(line)) and key.kind != "flag":
            failed = no_rows.tools_failed(divide(text, expected).sentences, expected.question)
            return Reading(lack=Lack.FAILED if failed else lack)
        found = _read(closing, expected, is_closing=True)
        if found.rows or found.lack:
            return replace(found, source="closing answer")
    # What stands before a correction is withdrawn.
    return _read(_CORRECTION.split(text)[-1], expected, is_closing=False)


def _read(text: str, expected: Expected, is_closing: bool) -> Reading:
    parts = divide(text, expected)
    if parts.is_cut:
        return Reading()
    lack = no_rows.lack_in(parts.sentences, expected.question)
    if expected.is_empty:
        return _read_for_no_rows(parts, lack, is_closing)
    if len(expected.golden.rows) == 1:
        found = _read_one_row(parts, expected, lack)
    else:
        found = _read_rows(parts, expected)
    if found.source == "prose" and _holds_every_value(parts, expected):
        found.is_sure = False
    return found if found.rows else Reading(lack=lack)


def _read_for_no_rows(parts: Parts, lack: Lack | None, is_closing: bool) -> Reading:
    listed = [row[0] for table in parts.tables for row in table.rows if any(row)]
    listed = [cell for cell in listed if not no_rows.lack_in_closing(cell)]
    if lack or (parts.tables and not listed):
        return Reading(lack=lack or Lack.NONE, is_sure=is_closing)
    listed += [
        item.sentences[0].text for each in parts.lists for item in each.items if item.sentences
    ]
    bold = [m.text for sentence in parts.sentences for m in sentence.mentions if m.is_bold]
    stated = listed or bold or [s.text for s in parts.sentences[:1] if is_closing]
    return Reading([{"": Cell(text, frozenset())} for text in stated])


def _read_one_row(parts: Parts, expected: Expected, lack: Lack | None) -> Reading:
    """What the prose states comes first. A table beside it may fill in the other columns."""
    key = expected.key
    stated = read_row(parts.sentences, expected)
    tabled = _from_tables(parts.tables, expected)
    if lack in (Lack.CANNOT, Lack.FAILED) and not tabled:
        first = no_rows.lack_in(parts.sentences[:1], expected.question)
        if first in (Lack.CANNOT, Lack.FAILED) or key.name not in stated:
            return Reading()
    if lack is Lack.NONE and expected.is_zero:
        return Reading(lack=lack)
    cell = stated.get(key.name)
    if cell and tabled:
        is_bold = any(
            m.is_bold and m.text == cell.text for s in parts.sentences for m in s.mentions
        )
        same = [row for row in tabled if cell.rows and row.get(key.name, cell).rows == cell.rows]
        if len(tabled) == 1 and len(tabled[0]) == len(expected.columns) and not is_bold:
            return Reading(tabled, source="table")
        if same and len(expected.columns) > 1:
            stated = stated | same[0]
        if len(tabled) > 1 and not cell.rows and not is_bold and not _hits(tabled):
            return Reading(tabled, source="table")
    if cell or (stated and not tabled):
        return Reading([stated], source="prose")
    return Reading(tabled, source="table")


def _read_rows(parts: Parts, expected: Expected) -> Reading:
    tabled = _from_tables(parts.tables, expected)
    if _hits(tabled):
        return Reading(tabled, source="table")
    listed = _choose(
        [(Table(each.lead, []), _read_list(each, expected)) for each in parts.lists], expected
    )
    sentences = [sentence for sentence in parts.sentences if not sentence.is_item]
    enumerated = read_enumeration(sentences, expected) or []
    if _hits(listed) and _hits(listed) >= _hits(enumerated):
        return Reading(listed, source="list")
    return (
        Reading(enumerated, source="prose")
        if enumerated
        else Reading(tabled or listed, None, "table")
    )


def _from_tables(tables: list[Table], expected: Expected) -> list[Shown]:
    read = []
    for table in tables:
        ways: Iterator[list[Shown]] = (
            read_table(each, expected) for each in layouts(table, expected)
        )
        rows = next(ways)
        if _hits(rows) < len(rows) * len(expected.columns):
            rows = max(
                [
                    rows,
                    *(
                        way
                        for way in ways
                        if all(map(_is_right, way)) and way and len(way[0]) == len(expected.columns)
                    ),
                ],
                key=_whole_rows(expected),
            )
        read.append((table, [row for row in rows if row]))
    return _choose(read, expected)


def _whole_rows(expected: Expected):  # type: ignore[no-untyped-def]
    return lambda rows: sum(len(row) == len(expected.columns) and _is_right(row) for row in rows)


def _read_list(listing: Listing, expected: Expected) -> list[Shown]:
    """Nested items add to their parent's row, or are rows of its group, as under a heading."""
    items = listing.items
    numbers = [item.number or 0 for item in items]
    if len(set(numbers)) == len(items) and all(numbers):
        items = sorted(items, key=lambda item: item.number or 0)  # it may count down
    ways = [[[*item.sentences, *chain(*item.children)] for item in items]]
    if len(expected.columns) > 1:
        ways.append([item + listing.heading[-1:] for item in ways[0]])
        ways.append([[*listing.heading[-1:], *chain(*ways[0])]])
    if any(item.children for item in items):
        ways.append([child + item.sentences for item in items for child in item.children or [[]]])
    read = [[read_item(sentences, expected) for sentences in way if sentences] for way in ways]
    is_total = re.compile(r"\W*(?:grand )?total\b", re.IGNORECASE)
    key = expected.key.name
    read = [
        [row for row in rows if row[key].rows or not is_total.match(row[key].text)] for rows in read
    ]
    return max(read, key=_whole_rows(expected))


def _choose(read: list[tuple[Table, list[Shown]]], expected: Expected) -> list[Shown]:
    """The rows of the tables or lists that are the answer, by the rules for a rubric's tables."""
    most = max((len(row) for _, rows in read for row in rows if _hits([row])), default=0)
    about_it = [(t, rows) for t, rows in read if _hits(rows) and max(map(len, rows)) == most]
    headers = [table.header for table, _ in about_it if table.header]
    read = [part for part in read if part in about_it or part[0].header in headers] or read[-1:]
    candidates = {}
    for number, (table, rows) in enumerate(read):
        keyed = [AnswerRow(_identity(row, expected), {}) for row in rows]
        candidates[Candidate(number, table, dict.fromkeys(rows[0] if rows else (), ""), keyed)] = (
            rows
        )
    main, _ = choose([part for part in candidates if part.rows], None)
    return [row for part in main for row in candidates[part]]


def _identity(row: Shown, expected: Expected) -> tuple[object, ...]:
    return tuple(row[name].rows or row[name].text for name in expected.naming if name in row)


def _hits(rows: list[Shown]) -> int:
    return sum(bool(cell.rows) for row in rows for cell in row.values())


def _is_right(row: Shown) -> bool:
    sets = [cell.rows or frozenset() for cell in row.values()]
    return bool(sets and frozenset.intersection(*sets))


def _holds_every_value(parts: Parts, expected: Expected) -> bool:
    mentions = [mention for sentence in parts.sentences for mention in sentence.mentions]
    return all(
        len(frozenset().union(*(m.rows_in(column) for m in mentions if m.kind == column.kind)))
        >= sum(map(bool, column.values[: len(expected.golden.rows)]))
        for column in expected.columns
    )
