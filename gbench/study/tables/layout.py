"""Finding the table in a grid of cells: its separator, its tab, its header and its rows."""

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import zip_longest
from pathlib import Path

from gbench.errors import GbenchError
from gbench.formats import some
from gbench.study.tables import files
from gbench.study.tables.cells import CellError, fold
from gbench.study.tables.files import Grid, Source
from gbench.study.tables.numbers import parse_numbers
from gbench.study.tables.sheet import Sheet

# What exporters put around text to keep a spreadsheet from reading it as a number or a formula.
_ESCAPED = re.compile(r"""="(.*)"|'([-=+@].*|\d+)""", re.DOTALL)
_AMBIGUOUS_NUMBER = re.compile(r"\W*[1-9]\d{0,2}[.,]\d{3}\W*")


def read_sheet(
    source: Path | Source, expect: Sequence[str] = (), aliases: Mapping[str, str] = {}
) -> Sheet:
    """The table in a CSV file or a workbook.

    The names in `expect`, if any, tell the header from what stands above it, and are given to the
    columns that spell them another way. A name in `aliases` stands for its value.
    """
    names = {fold(alias): name for alias, name in aliases.items()} | {fold(n): n for n in expect}
    source = source if isinstance(source, Source) else Source(source)
    if files.is_workbook(source.path):
        source = source if source.tab else _pick_tab(source.path, names)
        rows = files.workbook_grid(source)
        sheet = _table(source, rows, range(1, len(rows) + 1), names)
        # A stored number is known to have a decimal point. Text may have either mark.
        texts = (cell for row in rows for cell in row if not isinstance(cell, files.StoredNumber))
        sheet.ambiguous_texts = set(filter(_AMBIGUOUS_NUMBER.fullmatch, map(str.strip, texts)))
        return sheet

    text = files.read_text(source.path)
    separator = max(files.SEPARATORS, key=lambda s: _fit(files.top_of_text(text, s), names))
    rows, lines = files.text_grid(source, text, separator)
    sheet = _table(source, rows, lines, names, ends_abruptly=not text.endswith(("\n", "\r")))
    sheet.decimal_mark = "." if separator == "," else None
    if '="' in text or "'" in text:
        sheet.columns = {name: list(map(_unescape, cells)) for name, cells in sheet.columns.items()}
    return sheet


def _unescape(cell: str) -> str:
    escaped = cell.startswith(("=", "'")) and _ESCAPED.fullmatch(cell)
    return escaped[escaped.lastindex or 0] if escaped else cell


def _known(row: list[str], names: dict[str, str]) -> int:
    return len({fold(cell) for cell in row} & names.keys()) if names else 0


def _fit(top: Grid, names: dict[str, str]) -> tuple[int, int, int]:
    """How well a separator splits: by expected names, then by rows of one width, then by width."""
    known = max((_known(row, names) for row in top), default=0)
    widths = Counter(len(row) for row in top if len(row) > 1)
    rows, width = max(((count, width) for width, count in widths.items()), default=(0, 0))
    return known, rows, width


def _pick_tab(path: Path, names: dict[str, str]) -> Source:
    """The tab with most of the expected names; among equals, a table before a page of notes."""
    fits = {}
    for tab in files.sources(path):
        top = files.top_of_tab(tab)
        known = max((_known(row, names) for row in top), default=0)
        width = max((sum(map(bool, row)) for row in top), default=0)
        fits[tab] = known, fold(tab.tab or "") == fold(path.stem), min(width, 2)
    best = [tab for tab, fit in fits.items() if fit == max(fits.values())]
    if len(best) != 1:
        tabs = " and ".join(str(tab.tab) for tab in best)
        raise GbenchError(f"{path.name}: the tabs {tabs} both hold a table: keep one")
    return best[0]


def _header_at(top: Grid, names: dict[str, str]) -> int:
    known = [_known(row, names) for row in top]
    # A blank first cell counts, as above the index that pandas and R write.
    widths = [sum(map(bool, map(str.strip, row[1:]))) + any(map(str.strip, row)) for row in top]
    if any(known):
        return max(range(len(top)), key=lambda at: (known[at], widths[at]))
    counts = Counter(width for width in widths if width > 1)
    usual = max(counts, key=lambda width: (counts[width], width), default=1)
    return next(at for at, width in enumerate(widths) if width >= usual)


def _table(
    source: Source,
    grid: Grid,
    lines: Sequence[int],
    names: dict[str, str],
    ends_abruptly: bool = False,
) -> Sheet:
    top = grid[: files.TOP_ROWS]
    if not any(cell.strip() for row in top for cell in row):
        raise GbenchError(f"{source} is empty")
    at = _header_at(top, names)
    header = [cell.strip() for cell in grid[at]]
    while not header[-1]:
        header.pop()

    kept, faults = [], []
    for index in range(at + 1, len(grid)):
        row = grid[index]
        # Joined exports repeat the header.
        if row == grid[at] or not (row and (row[0].strip() or "".join(row).strip())):
            continue
        if len(row) != len(header):
            cut_off = ends_abruptly and index == len(grid) - 1
            if fault := _width_fault(source, row, len(header), cut_off):
                faults.append((lines[index], fault))
        kept.append(index)
    if faults:
        others = some((str(line) for line, _ in faults[1:]), 30)
        also = f". Other lines of a wrong width: {others}" if others else ""
        raise GbenchError(f"{source}, line {faults[0][0]} {faults[0][1]}{also}")

    cells = list(zip_longest(header, *(grid[index] for index in kept), fillvalue=""))
    columns = {
        name: list(map(str.strip, cells[position][1:]))
        for name, position in _positions(source, header, names).items()
    }
    if _ends_with_totals(columns):
        columns = {name: column[:-1] for name, column in columns.items()}
        kept.pop()
    return Sheet(str(source), columns, [lines[index] for index in kept])


def _width_fault(source: Source, row: list[str], width: int, cut_off: bool) -> str | None:
    """A row may lack a few last cells, or have extra blank ones. Any other width is refused."""
    if "".join(row[width:]).strip():
        hint = "" if source.tab else ": put quotes around a cell that holds the separator"
        return f"has more cells than the header's {width}{hint}"
    if not source.tab and len(row) < width and (cut_off or len(row) < width / 2):
        return f"has {len(row)} of the header's {width} cells: it is cut off, or is not data"
    return None


def _positions(source: Source, header: list[str], names: dict[str, str]) -> dict[str, int]:
    """Where each named column stands. An alias is ignored if a column has the name itself."""
    present = {fold(cell) for cell in header}
    positions: dict[str, int] = {}
    for position, cell in enumerate(header):
        name = names.get(fold(cell), cell)
        if name != cell and (
            name in header or (fold(name) != fold(cell) and fold(name) in present)
        ):
            name = cell
        if name in positions:
            raise GbenchError(f"{source}: two columns are named {name}")
        if name:
            positions[name] = position
    return positions


def _ends_with_totals(columns: dict[str, list[str]]) -> bool:
    """Whether the last row is called a total, and holds the sum of some column."""
    last = [cells[-1] for cells in columns.values() if len(cells) > 2]
    if not any(fold(cell) in ("total", "totals", "grandtotal", "sum") for cell in last):
        return False
    for cells in columns.values():
        with suppress(CellError):
            *above, total = parse_numbers(cells, usual_mark=lambda: ".")
            if total and math.isclose(total, sum(filter(None, above)), rel_tol=1e-6):
                return True
    return False
