"""An answer's text, divided into its closing answer, its tables, its lists and its prose."""

import re
from dataclasses import dataclass, field, replace

from gbench.score.answers.markdown import PlainText, Table, find_tables
from gbench.score.answers.words import normalized
from gbench.score.plain.expected import Expected
from gbench.score.plain.sentences import Sentence, read_line, split

MAX_PROSE_CHARS = 100_000  # outside tables; a longer answer is unread
MAX_LINE_CHARS = 10_000

_CLOSING = re.compile(
    r"(?:^[ \t>#*_✅-]*|(?<=[.!] )\**)(?:(?:final|corrected|my|the) )?answer"
    r"(?:[*_ ]*[:：=—–](?:[*_]+(?=\s))?|[*_ ]*$)[ \t]*",
    re.IGNORECASE | re.MULTILINE,
)
_QUERY = re.compile(
    r"```(?:sql\b|\s*(?:select|with)\s).*?(?:```|\Z)|`(?:select|with)\s[^`]*`", re.I | re.S
)
_FENCE = re.compile(r"^ *```.*", re.MULTILINE)
_TABLE_LINE = re.compile(r"^.*[|│┃\t].*|<table\b.*?</table>", re.MULTILINE)
_ITEM = re.compile(r"( *)(?:[-*+•‣▪–]|\**(\d{1,4})[.)]\**|#\d+[.:]?|[🥇🥈🥉]) +(?=\S)")
_NUMBERED_LINE = re.compile(r"(?<!\S)1([.)]) .{1,99} 2\1 .*")
_TIGHT_LIST = re.compile(
    r"(?<![\d.,])(?!\d{1,3}(?:,\d\d)*(?:,\d{3})+\b)(?:\d++(?:,\d++){2,}|\d{4,},\d{4,})"
)
_BARE_ITEM = re.compile(
    r"(?:[^ :,]++ ?){1,3}(?::|[-–—] ) ?[^§,]{0,12}[¤¶]"
)  # `Leeds: 12`, with no bullet


@dataclass
class Item:
    sentences: list[Sentence]
    indent: int
    number: int | None
    children: list[list[Sentence]] = field(default_factory=list)


@dataclass
class Listing:
    lead: str  # the text above it
    heading: list[Sentence]  # its last line
    items: list[Item] = field(default_factory=list)


@dataclass
class Parts:
    tables: list[Table]
    lists: list[Listing]
    sentences: list[Sentence]  # all but the tables'
    is_cut: bool


def closing_answer(text: str) -> str | None:
    """What follows the last `Answer:`, up to a remark after it."""
    if not (marks := list(_CLOSING.finditer(text))):
        return None
    first, _, rest = text[marks[-1].end() :].partition("\n")
    if first.count("**") % 2:
        first = f"**{first}"
    has_rows = re.match(r"\s*(?:\||```|<table|[-*•] |1[.)] )", rest) or "|" in first
    return f"{first}\n{rest}" if has_rows or not first.strip("* ") else first


def divide(text: str, expected: Expected) -> Parts:
    text = _QUERY.sub("", text)
    tables, past_limit = find_tables(text)
    plain = PlainText({normalized(value) for c in expected.columns for value in c.values})
    tables = [
        replace(t, header=[*map(plain, t.header)], rows=[[*map(plain, row)] for row in t.rows])
        for t in tables
    ]
    prose = _FENCE.sub("", _TABLE_LINE.sub("", text) if tables else text)
    prose = _NUMBERED_LINE.sub(lambda line: re.sub(r",? (?=\d\d?[.)] )", "\n", line[0]), prose)
    if len(expected.golden.rows) > 1:
        prose = _TIGHT_LIST.sub(lambda numbers: numbers[0].replace(",", ", "), prose)
    parts = Parts(tables, [], [], bool(past_limit) or len(prose) > MAX_PROSE_CHARS)
    listing, lead, last = None, "", list[Sentence]()
    for line in () if parts.is_cut else filter(str.strip, prose.split("\n")):
        parts.is_cut |= len(line) > MAX_LINE_CHARS
        mark = _ITEM.match(line)
        read = read_line(line[mark.end() if mark else 0 : MAX_LINE_CHARS].strip("> #"), expected)
        is_item = bool(mark or (_BARE_ITEM.match(read.masked) and len(expected.golden.rows) > 1))
        is_item |= (
            len(expected.columns) == 1
            and not line.startswith(("#", "*"))
            and not read.masked.strip("§¤¶")
        )
        read.is_item = bool(mark) or line.startswith("#")
        sentences = split(read)
        parts.sentences += sentences
        indent = len(line) - len(line.lstrip())
        if listing and indent > listing.items[-1].indent:
            listing.items[-1].children.append(sentences)
        elif is_item:
            if not listing:
                parts.lists.append(listing := Listing(lead[-600:], last))
                lead = ""
            listing.items.append(
                Item(sentences, indent, int(mark[2]) if mark and mark[2] else None)
            )
        else:
            listing, lead, last = None, f"{lead[-600:]}\n{line}", sentences
    return parts
