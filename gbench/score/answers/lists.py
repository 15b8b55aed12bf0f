"""The lists in an answer, each as the table that it could have been."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from gbench.records import Row
from gbench.score.answers.list_items import Item
from gbench.score.answers.markdown import MAX_COLUMNS, MAX_TABLES, PlainText, visible
from gbench.score.answers.odd_rows import section_labels
from gbench.score.answers.schema import Schema

# Of an answer that is read for lists. Each golden row adds 400 characters and 12 lines.
MAX_CHARS, MAX_LINES = 50_000, 1_000
MAX_LINE_CHARS = 600

MARKER = re.compile(
    r"^(?P<indent>[ \t>]*+)(?:(?P<hashes>#{1,6}) +)?(?:(?P<bullet>[-*+•◦▪–↳→]) +)?"
    r"(?:\*\*(?=#?\d))?(?:(?P<number>#?\d{1,4}(?:[.)]| [-–—])|#\d{1,4})(?:\*\*)? +)?",
    re.MULTILINE,
)
_BOLD_NAME = re.compile(r"^(\*\*[^*:?]+\*\*) (?=\w)")


@dataclass
class _Entry:
    """A line with those that are nested under it. It may be an item, or only prose."""

    item: Item
    line: str
    depth: float
    is_listed: bool  # has a bullet or a number
    labels: Row  # of the headings above it

    @property
    def is_full(self) -> bool:
        """Whether it gives most of the values that every row has."""
        schema = self.item.schema
        asked = {f.name for f in schema.values if not (f.column.skip_blank or f.column.optional)}
        given = {*self.labels, *(each.name for each in self.item.filled)}
        return bool(self.item.filled) and 2 * len(asked & given) > len(asked)


@dataclass
class Listing:
    lead: str  # the end of the text above it
    entries: list[_Entry] = field(default_factory=list)

    @property
    def is_of_rows(self) -> bool:
        """Whether it lists what was asked for, and not steps or notes."""
        rows = sum(entry.is_full or entry.item.is_known for entry in self.entries)
        return 2 * rows >= len(self.entries) > 0

    @property
    def is_full(self) -> bool:
        return 2 * sum(entry.is_full for entry in self.entries) > len(self.entries)

    def rows(self) -> Iterator[tuple[list[str], list[str], Row]]:
        """Each item's header and cells, and the labels that headings give it."""
        for entry in self.entries:
            item = entry.item
            cells = [[item.schema.key[0].name, item.name], *item.cells[:MAX_COLUMNS]]
            yield [header for header, _ in cells], [text for _, text in cells], entry.labels


def count_items(text: str) -> int:
    return sum(any(found.group("bullet", "number")) for found in MARKER.finditer(text[:MAX_CHARS]))


def find_lists(text: str, schema: Schema, plain: PlainText) -> tuple[list[Listing], int]:
    """The lists of rows in order, and how many lines lie past the limit."""
    text, most = visible(text), MAX_CHARS + 400 * len(schema.rows)
    lines = text[:most].split("\n")[: MAX_LINES + 12 * len(schema.rows)]
    unread = text[len("\n".join(lines)) :].strip()
    listings, lead = [Listing("")], ""
    for entry in _entries(lines, schema, plain):
        if not (entry.item.name and (entry.is_listed or entry.is_full)):
            lead += f"\n{entry.line}"
            continue
        above = listings[-1].entries
        if lead or (
            above and (above[-1].depth, above[-1].is_listed) != (entry.depth, entry.is_listed)
        ):
            listings.append(Listing(lead[-600:]))
        listings[-1].entries.append(entry)
        lead = ""
    found = [each for each in listings if each.is_of_rows]
    left_over = sum(len(each.entries) for each in found[MAX_TABLES:])
    return found[:MAX_TABLES], left_over + len(unread.splitlines()) if found else 0


def _entries(lines: list[str], schema: Schema, plain: PlainText) -> list[_Entry]:
    entries: list[_Entry] = []
    sections: dict[float, Row] = {}  # the labels of each open heading, by its depth
    for line in lines:
        marker = MARKER.match(line)
        assert marker
        written = _BOLD_NAME.sub(r"\1 | ", line[marker.end() :][:MAX_LINE_CHARS])
        body = " ".join(plain(written.replace("**", "")).replace("\n", "; ").split())
        if not body.strip("-=_─") or line.lstrip().startswith(("```", "|")):
            continue
        depth, is_listed = _depth(marker), any(marker.group("bullet", "number"))
        last, item = entries[-1] if entries else None, Item(schema)
        item.start(body)
        if last and last.item.name and not item.is_known and _belongs(body, depth, last):
            last.item.add(body)
            continue
        is_title = depth < 0 and (marker["hashes"] or written.startswith("**") or body[-1] == ":")
        if is_title or depth >= 0:
            sections = {at: own for at, own in sections.items() if at < depth}
        above = {name: label for own in sections.values() for name, label in own.items()}
        entry = _Entry(item, line, depth, is_listed, above)
        if not (item.is_known or entry.is_full) and (is_title or is_listed):
            sections[depth] = section_labels(body, schema)
            item.name = "" if sections[depth] else item.name
        entries.append(entry)
    return entries


def _depth(marker: re.Match[str]) -> float:
    """Headings stand above prose, prose above a numbered line, and that above a bullet."""
    if marker["hashes"]:
        return len(marker["hashes"]) - 7
    indent = len(marker["indent"].expandtabs(4))
    return indent + (0.5 if marker["bullet"] else 0 if marker["number"] else -0.5)


def _belongs(body: str, depth: float, last: _Entry) -> bool:
    """Whether a line says more about the entry above it."""
    item = last.item
    if depth > last.depth and (last.is_listed or item.is_known) and (item.is_known or item.filled):
        return depth > 0 or item.opens_with_value(body)
    is_labelled = item.opens_with_label(body)
    return is_labelled if depth >= last.depth else is_labelled and depth == -0.5
