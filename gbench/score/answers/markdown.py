"""The tables in an answer, and the plain text of their cells.

markdown-it splits the rows and parses the cells. Which lines make a table is decided here, since
readers accept tables that the Markdown specification does not: in a code fence, broken by a blank
line, or with a faulty rule under the header.
"""

import re
from collections.abc import Container
from dataclasses import dataclass, field
from itertools import islice

from markdown_it import MarkdownIt
from markdown_it.rules_block.table import escapedSplit

from gbench.score.answers.other_tables import with_pipes
from gbench.score.answers.words import normalized
from gbench.thinking import without_thinking

MAX_LINES = 20_000
MAX_TABLES = 200
MAX_COLUMNS = 40
MAX_MARKS = 5_000  # of inline markup parsed in one answer; a link or a bold word has one to four

_MARKDOWN = MarkdownIt("commonmark").enable("strikethrough")
# Comments, and the colours of a terminal. A comment that opens inside a line ends with that line.
_HIDDEN = re.compile(r"<!--(?:(?<![^\n]<!--)(?:(?!<!--)[\s\S])*?|(?:(?!<!--).)*?)-->|\x1b\[[\d;]*m")
_LINE = re.compile(r"^[^\n|│┃\t]*+[|│┃\t].*", re.MULTILINE)
_RULE = re.compile(r"[\s|:+]*+[-=–—─]+(?:[\s|:+]++[-=–—─]*+)*+")
_BORDERS = re.compile(r"[\s+=\-─-╿]*")
_TITLE = re.compile(r"#+ .*|\*\*.*\*\*.{0,40}")
_MARK = re.compile(r"[*`\[<&\\]|~~|(?<!\w)_")
_WRAPPED = re.compile(r"(\*{1,3}|`)([^*`\[<&\\~]+)\1")
_FOOTNOTE = re.compile(
    r"\[\^\w{1,20}\]|\[\d{1,2}\]|【\d[^【】]{0,60}】|\^\d\b|[⁰¹²³⁴-⁹ᵃ-ᵛ⁽⁾†‡§*\u200b\ufe0f\ufeff]"
)


@dataclass
class Table:
    lead: str  # the end of the text above it
    header: list[str]
    rows: list[list[str]] = field(default_factory=list)

    @property
    def title(self) -> str:
        """The nearest heading above the table, or else the line above it."""
        lines = self._lead_lines()
        return next((line for line in reversed(lines) if _TITLE.fullmatch(line)), self.caption)

    @property
    def caption(self) -> str:
        return "".join(self._lead_lines()[-1:])

    def _lead_lines(self) -> list[str]:
        lines = (line.strip("> \t") for line in self.lead.splitlines())
        return [line for line in lines if not line.startswith("```") and line.strip("-_*=+─")]


@dataclass(frozen=True, slots=True)
class _Line:
    gap: str  # the text between this line and the last that had cells
    cells: list[str]
    is_rule: bool
    has_edge: bool


def visible(text: str) -> str:
    """The text that a reader sees: no thinking, comments or colours."""
    return _HIDDEN.sub("", without_thinking(text.replace("\r\n", "\n").replace("\r", "\n")))


def find_tables(text: str) -> tuple[list[Table], int]:
    """The tables in order, and how many table lines lie past the limits."""
    lines, left_over = _table_lines(with_pipes(visible(text), MAX_TABLES))
    tables: list[Table] = []
    has_edges = False
    for at, line in enumerate(lines):
        if line.is_rule:
            continue
        last = tables[-1] if tables else None
        after = lines[at + 1] if at + 1 < len(lines) else None
        ruled = after is not None and after.is_rule and not after.gap
        fits = last is not None and len(line.cells) == len(last.header)
        if last and not line.gap and (fits or not ruled) and (line.has_edge or not has_edges):
            if not last.rows and ruled and not lines[at - 1].is_rule:
                last.header = line.cells  # the line above was a sentence with a pipe in it
            elif line.cells != last.header:
                last.rows.append(line.cells)
        elif last and fits and not ruled and _BORDERS.fullmatch(line.gap):
            last.rows.append(line.cells)
        elif len(tables) == MAX_TABLES:
            return tables, left_over + len(lines) - at
        elif last and fits and not ruled and line.cells != last.header:
            tables.append(Table(line.gap[-600:], last.header, [line.cells]))
        elif ruled or (after and _BORDERS.fullmatch(after.gap) and len(line.cells) > 1):
            tables.append(Table(line.gap[-600:], line.cells))
            has_edges = line.has_edge
    return tables, left_over


def _table_lines(text: str) -> tuple[list[_Line], int]:
    lines, end = [], -1
    found = _LINE.finditer(text)
    for match in islice(found, MAX_LINES):
        row = match[0].replace("│", "|").replace("┃", "|")
        if "|" not in row:  # a table copied from a page has tabs
            row = row.strip().replace("\t", "|")
            if "|" not in row:
                continue
        row = row.lstrip("> \t\ufeff").rstrip()
        has_edge = row.startswith("|")
        cells = [cell.strip() for cell in escapedSplit(row)[has_edge : MAX_COLUMNS + 1]]
        if cells and not cells[-1] and row.endswith("|"):
            cells.pop()
        is_rule = _RULE.fullmatch(row) is not None
        lines.append(_Line(text[end + 1 : match.start()], cells, is_rule, has_edge))
        end = match.end()
    return lines, sum(1 for _ in found)


class PlainText:
    """Takes the markup and the footnote marks out of one answer's cells."""

    def __init__(self, literal: Container[str]) -> None:
        self._literal = literal  # normalized values of the golden, which may well look like markup
        self._marks_left = MAX_MARKS
        self._seen: dict[str, str] = {}

    def __call__(self, cell: str) -> str:
        if (plain := self._seen.get(cell)) is None:
            plain = cell
            if _MARK.search(plain) and normalized(plain) not in self._literal:
                plain = self._render(plain)
            if _FOOTNOTE.search(plain) and normalized(plain) not in self._literal:
                plain = _FOOTNOTE.sub("", plain)
            self._seen[cell] = plain = plain.strip()
        return plain

    def _render(self, cell: str) -> str:
        if wrapped := _WRAPPED.fullmatch(cell):
            return wrapped[2]
        # The parser is slow on punctuation, and slower on brackets the longer the cell is.
        marks = len(_MARK.findall(cell))
        cost = marks + len(cell) // 20 + marks * len(cell) // 200
        if cost > self._marks_left:
            return cell
        self._marks_left -= cost
        shown, hidden = [], False
        for token in _MARKDOWN.parseInline(cell)[0].children or ():
            tag = token.content.lower() if token.type == "html_inline" else ""
            if token.type == "s_open" or tag in ("<sup>", "<s>", "<del>"):
                hidden = True
            elif token.type == "s_close" or tag in ("</sup>", "</s>", "</del>"):
                hidden = False
            elif tag.startswith("<br"):
                shown.append("\n")
            elif token.type in ("text", "code_inline") and not hidden:
                shown.append(token.content)
        return "".join(shown)
