"""A document's blocks as text for a terminal, or as Markdown for a pull request's comment."""

import re
from collections.abc import Iterable, Iterator, Sequence

from gbench.formats import aligned
from gbench.report.document import Block, Bullets, Paragraph, Table

MAX_BYTES = 60_000  # GitHub takes 65,536 characters in a comment
MAX_TEXT, MAX_CELL, MAX_ROWS = 2_000, 120, 50
# Words and figures that neither Markdown nor GitHub makes anything of.
_PLAIN = re.compile(
    r"[(“]?(?![\da-f]{7}|gh-\d)(?:[+−–·×]|[+−]?\$?[^\W_]+(?:[-_'’][^\W_]+|[.,]\d+[^\W_]?)*[%×]?)"
    r"[)”]*[.,;:]?",
    re.IGNORECASE,
)


def to_text(blocks: Iterable[Block]) -> str:
    return "\n".join(line for block in blocks for line in _text(block))


def _text(block: Block) -> Iterator[str]:
    if isinstance(block, Table):
        yield from aligned(map(_one_line, row) for row in (block.columns, *block.rows))
        yield from filter(None, [block.caption])
    elif isinstance(block, Bullets | Paragraph):
        yield from map(_one_line, block.items if isinstance(block, Bullets) else [block.text])


def to_markdown(title: str, blocks: Iterable[Block]) -> str:
    """What does not fit a comment is left off the end, so the verdict should come first."""
    parts = [f"### {_inert(title)}", *filter(None, map(_markdown, blocks))]
    whole = "\n\n".join(parts).encode(errors="replace")
    if len(whole) > MAX_BYTES:
        whole = whole[:MAX_BYTES].rpartition(b"\n")[0] + b"\n\nThe rest does not fit a comment."
    return whole.decode()


def _markdown(block: Block) -> str:
    if isinstance(block, Paragraph):
        return _inert(block.text)
    if isinstance(block, Bullets):
        return "\n".join(f"- {_inert(item)}" for item in block.items)
    if not isinstance(block, Table) or not block.rows:
        return ""
    rule = "|".join(["", *("--:" if is_number else "---" for is_number in block.numeric), ""])
    rest = f" The first {MAX_ROWS} of {len(block.rows):,} rows." * (len(block.rows) > MAX_ROWS)
    lines = _row(block.columns), rule, *map(_row, block.rows[:MAX_ROWS])
    return "\n".join([*lines, "", _inert(block.caption + rest)]).rstrip()


def _row(cells: Sequence[str]) -> str:
    # A backslash before a pipe would undo the pipe's own.
    inert = (_inert(cell.replace("\\|", "\\ |"), MAX_CELL).replace("|", r"\|") for cell in cells)
    return f"| {' | '.join(inert)} |"


def _inert(text: str, most: int = MAX_TEXT) -> str:
    """A backslash does not stop a mention or a link on GitHub. A code span does.

    >>> _inert("@team said <b> costs $0.50, see #12")
    '`@team` said `<b>` costs \\\\$0.50, see `#12`'
    """
    text = _one_line(text)
    words = (text if len(text) <= most else f"{text[:most]}…").split()
    return " ".join(w.replace("$", r"\$") if _PLAIN.fullmatch(w) else _code(w) for w in words)


def _code(word: str) -> str:
    fence = "`" * (1 + max(map(len, re.findall("`+", word)), default=0))
    return f"{fence} {word} {fence}" if "`" in word else f"`{word}`"


def _one_line(text: str) -> str:
    """A line of a tool's own could pass for a verdict, or for a command to a CI runner."""
    return "".join(char if char.isprintable() else " " for char in text)
