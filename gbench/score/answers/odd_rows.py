"""Lines among a table's rows that are not rows: totals, headings and remarks."""

import re

from gbench.records import Row
from gbench.score.answers.schema import Schema
from gbench.score.answers.words import header_words

_TOTAL = re.compile(
    r"(?:grand |sub)?(?:totals?|average|sum)\W*(?:\d.*)?|\W*(?:and )?\d+ (?:more|others?)\b.*",
    re.IGNORECASE,
)
_REMARK = re.compile(r"[*_(…]|\.\.\.|no\b|none\b", re.IGNORECASE)
_FIRST_CLAUSE = re.compile(r"[^(:;,—–]*")


def is_total(cells: Row, schema: Schema) -> bool:
    """A total may repeat one label, such as the trend. A row that has them all is a row."""
    name = cells[schema.key[0].name]
    labelled = [f for f in schema.values if f.labels and not f.column.skip_blank]
    texts = [(field, cells[field.name]) for field in labelled if field.name in cells]
    is_row = len(texts) > 1 and all(f.read(t) and not t[0].isdigit() for f, t in texts)
    return bool(_TOTAL.fullmatch(name)) and not is_row and not _is_name(name, schema)


def is_remark(text: str, schema: Schema) -> bool:
    return bool(_REMARK.match(text)) and not _is_name(text, schema)


def section_labels(text: str, schema: Schema) -> Row:
    """The labels of a line that stands where a row could, unless it is one: `Gold Coast Ltd`."""
    return {} if _is_name(text, schema) else labels_in(text, schema)


def labels_in(heading: str, schema: Schema) -> Row:
    """The labels that a heading names outright. They apply to the rows under it."""
    heading = heading.strip("#*_ ")
    return {
        field.name: label
        for field in schema.values
        if field.labels
        and isinstance(label := field.read(heading), str)
        and field.labels.is_named(label, heading)
    }


def _is_name(text: str, schema: Schema) -> bool:
    """Whether it has capitals as a name has, and a word that says nothing of the table."""
    clause = _FIRST_CLAUSE.findall(text[:200])[0]
    words = re.findall(r"[^\W\d_]+", clause)
    if len(words) < 2 or clause.isupper() or not all(word[0].isupper() for word in words):
        return False
    known = {"grand", "total", "average", "more", "other", "no", "none", "matching", "found", "row"}
    for field in schema.fields.values():
        known.update(*field.phrases, *map(header_words, field.column.labels))
    return not known.issuperset(header_words(clause))
