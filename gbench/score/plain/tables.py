"""Which column of an answer's table holds which column of the golden."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

from gbench.score.answers.markdown import Table
from gbench.score.answers.words import header_words, is_blank
from gbench.score.plain.columns import Column
from gbench.score.plain.dates import whole_date
from gbench.score.plain.expected import Cell, Expected, Shown
from gbench.score.plain.words import stems

SAMPLE_ROWS = 30  # that are read to tell what a column holds
MAX_TURNED_ROWS = 200  # of a table that is also tried on its side
_TOTAL = re.compile(r"(?:grand |sub|overall )?(?:totals?|overall|all\b[\w ]*|average)(?: \(.*|\W*)")
_FIGURE = re.compile(r"(?:[A-Z]{3} )?\W*\d[\d.,]* ?\w*")
_RANK = re.compile(r"#|no\.?|rank|position|pos\.?")


def other_layouts(table: Table, expected: Expected) -> Iterator[Table]:
    """The tables that this one may stand for."""
    header, rows = table.header, table.rows
    if group := re.sub(r"[#*]|\(.*|:", "", table.title).strip():  # one table for each group
        yield replace(table, header=["", *header], rows=[[group, *row] for row in rows])
    if len(rows) + len(expected.rows) < 3 or len(rows) > MAX_TURNED_ROWS or len(header) < 2:
        return
    first, *others = (list(line) for line in zip(header, *rows, strict=False))
    about = expected.asked.union(*(column.stems for column in expected.columns))
    if len(expected.golden.rows) > 1 or stems(" ".join(first[1:])) & about:
        yield replace(table, header=first, rows=others)  # on its side, as `Measure | Value` is
    if len(expected.golden.rows) > 1:
        yield replace(table, header=[""] * len(first), rows=[first, *others])
    crossed = [
        [row[0], name, cell]
        for row in rows
        for name, cell in zip(header[1:], row[1:], strict=False)
        if not is_blank(cell) and any(column.rows_of(name) for column in expected.columns)
    ]
    yield replace(table, header=[header[0], "", ""], rows=crossed)  # one key down, one across


def read_table(table: Table, expected: Expected) -> list[Shown]:
    """The rows, with the cells of those golden columns that the table has."""
    body = [row for row in table.rows if not all(map(is_blank, row)) or _is_row(row, expected)]
    totals = [row for row in body if _is_total(row, expected)]
    is_one_number = len(expected.rows) == 1 and expected.key.kind == "number"
    body = totals[-1:] if totals and is_one_number else [row for row in body if row not in totals]
    header, width = list(table.header), len(table.header)
    body = [row[:width] + [""] * (width - len(row)) for row in body]
    has_no_blanks = all(all(column.values) for column in expected.columns)
    if has_no_blanks and width > 2:  # a group's name may stand in its first row only
        for above, row in pairwise(body):
            row[0] = row[0] or above[0]
    # First and last name may stand apart, where the golden has them in one cell.
    header += [f"{a} {b}" for a, b in pairwise(header)]
    body = [row + [f"{a} {b}" for a, b in pairwise(row)] for row in body]
    places = _places(header, width, body[:SAMPLE_ROWS], expected)
    return [
        {c.name: Cell(row[at], c.rows_of(row[at], header[at])) for c, at in places.items()}
        for row in body
    ]


def _is_row(blanks: list[str], expected: Expected) -> bool:
    return any(blanks) and all(any(map(column.rows_of, blanks)) for column in expected.columns)


def _is_total(row: list[str], expected: Expected) -> bool:
    first = next((cell for cell in row if not is_blank(cell)), "")
    return bool(_TOTAL.fullmatch(first.lower())) and not expected.key.rows_of(first)


def _places(
    header: list[str], width: int, sample: list[list[str]], expected: Expected
) -> dict[Column, int]:
    offers = []
    for column in expected.columns:
        read = [[column.rows_of(row[at], name) for row in sample] for at, name in enumerate(header)]
        agreeing = [sum(map(bool, cells)) for cells in read]
        fitting = [
            at
            for at in range(width)
            if 2 * sum(_is_of_kind(column, row[at], header[at]) for row in sample) >= len(sample)
            or agreeing[at]
        ]
        named = {at: _naming(header[at], column, expected) for at in fitting}
        for at in _allowed(named, len(sample), expected.alike(column)):
            offers.append((agreeing[at], named[at], -at, column))
        if column.kind == "text":
            joined = [at for at in range(width, len(header)) if agreeing[at]]
            offers += [(agreeing[at], -1, -at, column) for at in joined]

    places: dict[Column, int] = {}
    for _, _, at, column in sorted(offers, key=lambda offer: offer[:3], reverse=True):
        if column not in places and -at not in places.values():
            places[column] = -at
    return places


def _is_of_kind(column: Column, cell: str, header: str) -> bool:
    if column.kind == "text":
        is_figure = whole_date(cell) or _FIGURE.fullmatch(cell) or cell.lower() in ("yes", "no")
        return any(map(str.isalpha, cell)) and not is_figure
    is_other = column.kind == "number" and (re.match(r"[^\W\d]{4}", cell) or whole_date(cell))
    return not is_other and column.rows_of(cell, header) is not None


def _naming(header: str, column: Column, expected: Expected) -> float:
    """How well a header names the column. Under 0, it names something else."""
    words = stems(header)
    if words and header_words(header) == header_words(column.name):
        return 10
    counts_rows = column.kind == "number" and _RANK.fullmatch(header.lower())
    if expected.is_for_another(column, words) or (counts_rows and not words & column.stems):
        return -2
    if "id" in words and not column.stems & {"id", *words}:
        return -1
    is_name = column is expected.key and column.kind == "text" and "name" in words
    return (
        is_name
        + 2 * (len(words & column.stems) + (words == column.stems))
        + len(words & expected.asked) / expected.alike(column)
    )


def _allowed(named: dict[int, float], rows: int, alike: int) -> list[int]:
    """The places that the column may have. Its values then decide among them.

    In one row a value may agree by chance or be a runner-up's, so there it has only the
    best named places, as many as the golden has columns of its kind.
    """
    best = max(named.values(), default=0)
    if best == 10:
        return [at for at in named if named[at] == 10][:1]
    if rows == 1 and best <= 0 and len(named) > alike + 2:
        return []
    if rows > 1:
        return [at for at in named if named[at] > -2]
    return [at for at in sorted(named, key=lambda at: -named[at])[:alike] if named[at] > -2]
