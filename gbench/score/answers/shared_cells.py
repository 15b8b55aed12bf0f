"""Cells that hold the values of two columns."""

import re

from gbench.records import Row
from gbench.score.answers.fields import MAX_CELL_CHARS, Field
from gbench.score.answers.figures import find_counts
from gbench.score.answers.markdown import Table
from gbench.score.answers.periods import is_later
from gbench.score.answers.schema import Schema
from gbench.score.answers.words import header_words

_ARROW = re.compile(r"→|->|➔|➡|⟶|⇒|=>| to ")
_VERSUS = re.compile(r" (?:vs\.?|versus|/|→) ")
_FROM = re.compile(r"\b(?:from|was)\b")
_DIVIDER = re.compile(r" \(| [/—–·] |<br ?/?>")


def split_key_column(table: Table, schema: Schema) -> Table:
    """A column such as `Shop (City)` as two columns."""
    for at, header in enumerate(table.header):
        left, right = _halves(header)
        if right and schema.key[0].named_at(header_words(left)) is not None:
            words = header_words(right)
            if words == ("id",) or any(f.named_at(words) is not None for f in schema.values):
                head, *rows = (
                    [*row[:at], *_halves(row[at]), *row[at + 1 :]] if at < len(row) else row
                    for row in [table.header, *table.rows]
                )
                return Table(table.lead, head, rows)
    return table


def _halves(cell: str) -> tuple[str, str]:
    dividers = list(_DIVIDER.finditer(cell[:MAX_CELL_CHARS]))
    if not dividers:
        return cell, ""
    return cell[: dividers[-1].start()], cell[dividers[-1].end() :].replace(")", "")


def in_named_order(fields: list[Field], text: str) -> list[Field] | None:
    """The fields in the order in which the text names them, by words or by their periods."""
    words = header_words(text)
    places = {f.name: at for f in fields if (at := f.named_at(words)) is not None}
    if len(places) == len(fields):
        return sorted(fields, key=lambda f: places[f.name])
    left, *right = _VERSUS.split(text[:200], 1)
    if right and (is_later(left, *right) or is_later(right[0], left)):
        return sorted(fields, key=lambda f: bool(f.column.becomes) == is_later(left, *right))
    return None


def split_numbers(cell: str, fields: list[Field], header: str) -> Row:
    """Each field's own number. The order is that of the cell's words, its arrow, or `fields`."""
    figures = find_counts(cell, len(fields)) if len(cell) <= MAX_CELL_CHARS else None
    if figures is None:
        return {field.name: cell if field.read(cell) is None else "" for field in fields}
    between = cell.lower()[figures[0].end : figures[-1].start]
    if named := in_named_order(fields, cell):
        fields = named
    elif _FROM.search(between):  # "354, down from 839"
        fields = sorted(fields, key=lambda field: bool(field.column.becomes))
    elif _ARROW.search(between) and not _ARROW.search(header):  # "839 → 354"
        fields = sorted(fields, key=lambda field: not field.column.becomes)
    return {field.name: str(figure.value) for field, figure in zip(fields, figures, strict=True)}
