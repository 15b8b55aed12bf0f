"""An answer's rows, as a reader would take them from all of its tables."""

import re
from dataclasses import dataclass, field

from gbench.records import Row
from gbench.score.answers.choice import AnswerRow, Candidate, choose
from gbench.score.answers.layout import Layout
from gbench.score.answers.lists import Listing, count_items, find_lists
from gbench.score.answers.markdown import PlainText, Table, find_tables
from gbench.score.answers.odd_rows import is_remark, is_total, labels_in, section_labels
from gbench.score.answers.schema import Schema
from gbench.score.answers.shared_cells import split_key_column
from gbench.score.answers.words import header_words, is_blank, normalized

_DITTO = {'"', "〃", "”", "ditto", "Ditto", "same as above", "Same as above"}
_CORRECTION = re.compile(r"\b(?:correct(?:ion|ions|ed)|errat(?:um|a)|amend\w*|should read)\b")
_CORRECTED_IN_PROSE = re.compile(r"(?<!\bno )\b(?:correction|disregard|erratum)\b")


@dataclass
class Answer:
    rows: list[AnswerRow] = field(default_factory=list)
    columns: set[str] = field(default_factory=set)  # empty if there is no table
    rows_past_limit: int = 0
    amended: bool = False  # by a sentence after the last table
    notes: list[str] = field(default_factory=list)


def read_answer(text: str, schema: Schema, limit: int | None) -> Answer:
    """The rows of its tables or, where they are more, those of its lists."""
    tables, past_limit = find_tables(text)
    tables = [table for table in tables if not _is_list(table)]
    plain = PlainText(schema.spellings)
    answer = _joined(_of_tables(tables, schema, plain), schema, limit, len(tables), "tables")
    if not answer.rows or count_items(text) > len(answer.rows):
        listings, lines_left = find_lists(text, schema, plain)
        parts = [_of_list(n, each, schema, plain) for n, each in enumerate(listings, 1)]
        listed = _joined(parts, schema, limit, len(parts), "lists")
        if len(listed.rows) > len(answer.rows) and (
            any(e.is_full for e in listings) or not answer.columns
        ):
            answer, past_limit = listed, lines_left
    answer.rows_past_limit, answer.amended = past_limit, _is_amended(text, schema)
    if past_limit:
        answer.notes.append(
            f"{past_limit:,} lines lie past the limit of what is read. They count as extra rows."
        )
    return answer


def _is_list(table: Table) -> bool:
    """The items of a list may have pipes between their values."""
    return all(row and count_items(row[0]) for row in [table.header, *table.rows[:1]])


def _of_list(number: int, listing: Listing, schema: Schema, plain: PlainText) -> Candidate:
    """Each item is a table of one row, since items need not give the same values in one order."""
    rows, headers, layouts = [], dict[str, str](), dict[tuple[str, ...], Layout]()
    for header, cells, labels in listing.rows():
        table = Table("", header, [cells])
        layout = layouts.get(tuple(header)) or Layout(table, schema, plain)
        if len(layout.places) == len(schema.fields):
            layouts[tuple(header)] = layout
        headers |= {name: name for name in [*layout.places, *labels]}
        found = _rows(table, layout, schema) if layout.has_key else []
        rows += [AnswerRow(key, labels | own) for key, own in found]
    return Candidate(number, Table(listing.lead, []), headers, rows)


def _of_tables(tables: list[Table], schema: Schema, plain: PlainText) -> list[Candidate]:
    parts: list[Candidate] = []
    summaries: list[Candidate] = []
    for number, table in enumerate((split_key_column(table, schema) for table in tables), 1):
        layout = Layout(table, schema, plain)
        if layout.has_key:
            headers = {name: layout.header[at] for name, at in layout.places.items()}
            part = Candidate(number, table, headers, _rows(table, layout, schema))
            is_summary = layout.may_be_summary() and not part.keys <= schema.rows.keys()
            (summaries if is_summary else parts).append(part)
    return parts or summaries


def _joined(
    parts: list[Candidate], schema: Schema, limit: int | None, found: int, noun: str
) -> Answer:
    main, supplements = choose([part for part in parts if part.rows] or parts[-1:], limit)
    answer = Answer()
    for part in main:
        implied = labels_in(part.table.title, schema) if len(main) > 1 else {}
        answer.rows += [AnswerRow(key, implied | cells) for key, cells in part.rows]
        answer.columns |= {*part.headers, *implied, *(part.rows[0].cells if part.rows else ())}
    for part in supplements:
        _merge(part, answer, schema, main[0].headers)

    if found > 1 and main:
        used = ", ".join(str(n) for n in sorted(part.number for part in main + supplements))
        answer.notes.append(f"Of {found} {noun}, read as the answer: {used}.")
    return answer


def _is_amended(text: str, schema: Schema) -> bool:
    after = normalized(text.rpartition("|")[2][:2_000] if "|" in text else text[-2_000:])
    found = _CORRECTED_IN_PROSE.search(after)
    return found is not None and any(
        name in after[found.end() :] for name in schema.key[0].spellings
    )


def _rows(table: Table, layout: Layout, schema: Schema) -> list[AnswerRow]:
    rows: list[AnswerRow] = []
    section: Row = {}
    first_key = schema.key[0].name
    for written in table.rows:
        cells = layout.cells(written)
        key = schema.key_of(cells)
        if key not in schema.rows:
            filled = [cell for cell in written if not is_blank(cell)]
            if not filled or is_total(cells, schema):
                continue
            if len(filled) == 1 < len(schema.fields):  # a heading inside the table, or a remark
                labels = section_labels(filled[0], schema)
                if labels or is_remark(filled[0], schema):
                    section = labels or section
                    continue
            struck = any(cell.startswith("~~") for cell in filled)
            if is_blank(cells[first_key]) and (struck or 2 * len(filled) <= len(table.header)):
                continue
        elif rows and not _DITTO.isdisjoint(cells.values()):
            above = rows[-1].cells
            cells = {name: above[name] if text in _DITTO else text for name, text in cells.items()}
        rows.append(AnswerRow(key, section | cells if section else cells))
    return rows


def _merge(part: Candidate, answer: Answer, schema: Schema, headers: dict[str, str]) -> None:
    """Fills blanks from a further table. Where two tables disagree, the cell is unread."""
    corrects = _CORRECTION.search(part.intro)
    known = dict(reversed(answer.rows))
    implied = labels_in(part.table.title, schema)
    answer.columns |= {*part.headers, *implied}
    alike = {name for name, text in part.headers.items() if _alike(text, headers.get(name, ""))}
    for key, cells in part.rows:
        if (into := known.get(key)) is None:
            answer.rows.append(AnswerRow(key, cells))
            continue
        for field_ in schema.values:
            name = field_.name
            old = into.get(name, "")
            new = cells.get(name, "" if old else implied.get(name, ""))
            if old == new or field_.is_blank(new):
                continue
            if corrects or key not in schema.rows or field_.read(old) is None:
                into[name] = new
            elif field_.labels or name in alike:
                into[name] = field_.both(old, new)


def _alike(header: str, other: str) -> bool:
    """Whether one header is the other, or short for it."""
    shorter, longer = sorted((set(header_words(text)) for text in (header, other)), key=len)
    return header == other or (bool(shorter) and shorter <= longer)
