"""An answer's rows, as a reader would take them from all of its tables."""

import re
from dataclasses import dataclass, field

from gbench.records import Row
from gbench.score.answers.choice import AnswerRow, Candidate, choose
from gbench.score.answers.layout import Layout
from gbench.score.answers.markdown import MAX_LINES, MAX_TABLES, PlainText, Table, find_tables
from gbench.score.answers.schema import Schema
from gbench.score.answers.shared_cells import split_key_column
from gbench.score.answers.words import header_words, is_blank, normalized

_TOTAL = re.compile(
    r"(?:grand |sub)?(?:totals?|average|sum)\W*(?:\d.*)?|\W*(?:and )?\d+ (?:more|others?)\b.*",
    re.IGNORECASE,
)
_REMARK = re.compile(r"[*_(…]|\.\.\.|no\b|none\b", re.IGNORECASE)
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
    tables, past_limit = find_tables(text)
    plain = PlainText(schema.spellings)
    parts: list[Candidate] = []
    summaries: list[Candidate] = []
    for number, table in enumerate((split_key_column(table, schema) for table in tables), 1):
        layout = Layout(table, schema, plain)
        if layout.has_key:
            headers = {name: layout.header[at] for name, at in layout.places.items()}
            part = Candidate(number, table, headers, _rows(table, layout, schema))
            is_summary = layout.may_be_summary() and not part.keys <= schema.rows.keys()
            (summaries if is_summary else parts).append(part)

    parts = parts or summaries
    main, supplements = choose([part for part in parts if part.rows] or parts[-1:], limit)
    answer = Answer(rows_past_limit=past_limit, amended=_is_amended(text, schema))
    for part in main:
        implied = _labels_in(part.table.title, schema) if len(main) > 1 else {}
        answer.rows += [AnswerRow(key, implied | cells) for key, cells in part.rows]
        answer.columns |= {*part.headers, *implied, *(part.rows[0].cells if part.rows else ())}
    for part in supplements:
        _merge(part, answer, schema, main[0].headers)

    if len(tables) > 1 and main:
        used = ", ".join(str(n) for n in sorted(part.number for part in main + supplements))
        answer.notes.append(f"Of {len(tables)} tables, read as the answer: {used}.")
    if past_limit:
        answer.notes.append(
            f"{past_limit:,} lines lie past the limit of {MAX_LINES:,} lines in {MAX_TABLES} "
            "tables. They are unread, and count as extra rows."
        )
    return answer


def _is_amended(text: str, schema: Schema) -> bool:
    after = normalized(text.rpartition("|")[2][:2_000])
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
            if not filled or _TOTAL.fullmatch(cells[first_key]):
                continue
            if len(filled) == 1 < len(table.header):  # a heading inside the table, or a remark
                labels = _labels_in(filled[0], schema)
                if labels or _REMARK.match(filled[0]):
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


def _labels_in(heading: str, schema: Schema) -> Row:
    """The labels that a heading names outright. They apply to the rows under it."""
    heading = heading.strip("#*_ ")
    return {
        field.name: label
        for field in schema.values
        if field.labels
        and isinstance(label := field.read(heading), str)
        and field.labels.is_named(label, heading)
    }


def _merge(part: Candidate, answer: Answer, schema: Schema, headers: dict[str, str]) -> None:
    """Fills blanks from a further table. Where two tables disagree, the cell is unread."""
    corrects = _CORRECTION.search(part.intro)
    known = dict(reversed(answer.rows))
    implied = _labels_in(part.table.title, schema)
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
            same_thing = field_.labels or name in alike
            if corrects or key not in schema.rows or field_.read(old) is None:
                into[name] = new
            elif same_thing and field_.read(new) not in (None, field_.read(old)):
                into[name] = f"{old} or {new}"


def _alike(header: str, other: str) -> bool:
    """Whether one header is the other, or short for it."""
    shorter, longer = sorted((set(header_words(text)) for text in (header, other)), key=len)
    return header == other or (bool(shorter) and shorter <= longer)
