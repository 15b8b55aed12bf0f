"""The rows of an answer's tables or lists, from those of them that are the answer."""

import re
from itertools import chain

from gbench.score.answers.choice import AnswerRow, Candidate, choose
from gbench.score.answers.markdown import Table
from gbench.score.plain.enumerations import read_item
from gbench.score.plain.expected import Expected, Shown
from gbench.score.plain.parts import Listing
from gbench.score.plain.tables import other_layouts, read_table

_TOTAL = re.compile(r"\W*(?:grand )?total\b", re.IGNORECASE)


def from_tables(tables: list[Table], expected: Expected) -> list[Shown]:
    return _choose([(table, _read_table(table, expected)) for table in tables], expected)


def from_lists(lists: list[Listing], expected: Expected) -> list[Shown]:
    return _choose([(Table(each.lead, []), _read_list(each, expected)) for each in lists], expected)


def hits(rows: list[Shown]) -> int:
    """How many cells agree with some row of the golden."""
    return sum(bool(cell.rows) for row in rows for cell in row.values())


def _right_rows(rows: list[Shown], expected: Expected) -> int:
    whole = (row.values() for row in rows if len(row) == len(expected.columns))
    return sum(bool(frozenset.intersection(*(c.rows or frozenset() for c in row))) for row in whole)


def _read_table(table: Table, expected: Expected) -> list[Shown]:
    rows = read_table(table, expected)
    if not _right_rows(rows, expected):
        others = (read_table(other, expected) for other in other_layouts(table, expected))
        rows = max(chain([rows], others), key=lambda way: _right_rows(way, expected))
    return [row for row in rows if row]


def _read_list(listing: Listing, expected: Expected) -> list[Shown]:
    """Nested items add to their parent's row, or are rows of its group, as under a heading."""
    items, heading, key = listing.items, listing.heading[-1:], expected.key.name
    if all(item.number for item in items) and len({item.number for item in items}) == len(items):
        items = sorted(items, key=lambda item: item.number or 0)  # it may count down
    ways = [whole := [[*item.sentences, *chain(*item.children)] for item in items]]
    if len(expected.columns) > 1:
        ways += [[item + heading for item in whole], [[*heading, *chain(*whole)]]]
    if any(item.children for item in items):
        ways.append([child + item.sentences for item in items for child in item.children or [[]]])
    read = ([read_item(sentences, expected) for sentences in way if sentences] for way in ways)
    rows = max(read, key=lambda rows: _right_rows(rows, expected))
    return [row for row in rows if row[key].rows or not _TOTAL.match(row[key].text)]


def _choose(read: list[tuple[Table, list[Shown]]], expected: Expected) -> list[Shown]:
    """Drafts, excerpts and asides are passed over by the rules for a rubric's tables."""
    most = max((len(row) for _, rows in read for row in rows if hits([row])), default=0)
    about_it = [table for table, rows in read if hits(rows) and max(map(len, rows)) == most]
    headers = [table.header for table in about_it if table.header]
    kept = [(t, rows) for t, rows in read if t in about_it or t.header in headers] or read[-1:]
    candidates = {
        Candidate(number, table, dict.fromkeys(rows[0], ""), _keyed(rows, expected)): rows
        for number, (table, rows) in enumerate(kept)
        if rows
    }
    main, _ = choose(list(candidates), None)
    return [row for part in main for row in candidates[part]]


def _keyed(rows: list[Shown], expected: Expected) -> list[AnswerRow]:
    cells = ([row[name] for name in expected.naming if name in row] for row in rows)
    return [AnswerRow(tuple(cell.rows or cell.text for cell in row), {}) for row in cells]
