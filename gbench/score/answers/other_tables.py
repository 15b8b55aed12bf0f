"""Tables in HTML, and in a code fence as CSV or aligned text, rewritten with pipes."""

import csv
import re

MAX_FENCE_CHARS = 100_000

_HTML_TABLE = re.compile(r"<table\b.*?(?:</table>|\Z)", re.DOTALL | re.IGNORECASE)
_HTML_FRAME = re.compile(r"</t(?:[dhr]|able)>|</?t(?:head|body|foot)>", re.IGNORECASE)
_HTML_ROW = re.compile(r"<tr\b[^<>]*>", re.IGNORECASE)
_HTML_CELL = re.compile(r"<t[dh]\b[^<>]*>", re.IGNORECASE)
_FENCE = re.compile(r"^ *```(\w*) *\n(.*?)(?:^ *```|\Z)", re.DOTALL | re.MULTILINE)
_GAP = re.compile(r" {2,}")


def with_pipes(text: str, most: int) -> str:
    """The text with its first `most` tables of each kind rewritten."""
    return _FENCE.sub(_from_fence, _HTML_TABLE.sub(_from_html, text, most), most)


def _markdown(rows: list[list[str]]) -> str:
    return "\n".join(["", *(f"| {' | '.join(row)} |" for row in [*rows[:1], ["-"], *rows[1:]]), ""])


def _from_html(table: re.Match[str]) -> str:
    """The tags inside a cell are left to the Markdown parser."""
    flat = _HTML_FRAME.sub("", table[0].replace("\n", " ").replace("|", r"\|"))
    return _markdown([_HTML_CELL.split(row)[1:] for row in _HTML_ROW.split(flat)[1:]])


def _from_fence(fence: re.Match[str]) -> str:
    language, code = fence[1].lower(), fence[2]
    is_plain = language in ("", "csv", "text", "txt", "plaintext") and "\0" not in code
    if not is_plain or len(code) > MAX_FENCE_CHARS or re.search("[|│┃\t]", code):
        return fence[0]
    lines = [line.strip() for line in code.split("\n") if line.strip(" -=─")]
    for rows in [_GAP.split(line) for line in lines], list(csv.reader(lines)):
        if len(rows) > 1 and len(rows[0]) > 1 and len(rows[0]) == len(rows[1]):
            return _markdown(rows)
    return fence[0]
