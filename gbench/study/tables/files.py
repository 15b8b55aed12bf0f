"""The files that hold tables, and their cells as a grid of text."""

import csv
import io
import unicodedata
import warnings
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, time
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from gbench.errors import GbenchError
from gbench.files import check_size
from gbench.files import read_text as read_saved

MAX_BYTES = 200_000_000  # of a CSV file, or of a workbook once unpacked
MAX_ROWS = 1_048_576  # a spreadsheet's own limit
TOP_ROWS = 50  # the header is among these
SEPARATORS = ",;\t|"
TEXT_SUFFIXES, WORKBOOK_SUFFIXES = (".csv", ".tsv"), (".xlsx", ".xlsm")
Grid = list[list[str]]


class Source(NamedTuple):
    """One table: a CSV file, or a tab of a workbook."""

    path: Path
    tab: str | None = None

    def __str__(self) -> str:
        return f"{self.path.name} (tab {self.tab})" if self.tab else self.path.name


class StoredNumber(str):
    """A workbook's number, as opposed to text that looks like one."""


def table_files(data: Path) -> list[Path]:
    """A folder's CSV files and workbooks, without the lock and hidden files left beside them."""
    if not data.exists():
        raise GbenchError(f"there is no data folder {data}")
    return [
        path
        for path in (sorted(data.iterdir()) if data.is_dir() else [data])
        if path.suffix.lower() in TEXT_SUFFIXES + WORKBOOK_SUFFIXES
        and not path.name.startswith((".", "~$"))
        and path.is_file()
    ]


def is_workbook(path: Path) -> bool:
    return path.suffix.lower() in WORKBOOK_SUFFIXES


def sources(path: Path) -> list[Source]:
    """The tables that a file may hold."""
    if not is_workbook(path):
        return [Source(path)]
    with _workbook(path) as workbook:
        return [Source(path, tab.title) for tab in workbook.worksheets]


def read_text(path: Path) -> str:
    if path.suffix.lower() in (".xls", ".ods", ".numbers"):
        raise GbenchError(f"{path.name}: save it as .xlsx or as CSV")
    if not path.is_file():
        raise GbenchError(f"there is no file {path}")
    if "\0" in (text := read_saved(path, MAX_BYTES, newline="")):
        raise GbenchError(f"{path.name} is not text: save it as CSV UTF-8, or as a workbook")
    return plain(text)


def plain(text: str) -> str:
    """Text that looks the same must compare the same: accents composed, and no no-break space."""
    return unicodedata.normalize("NFC", text).replace("\xa0", " ").replace("\u202f", " ")


def _reader(lines: Iterable[str], separator: str, strict: bool) -> Any:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def top_of_text(text: str, separator: str) -> Grid:
    # Shorter than the csv module's limit on a field, so a wrong separator raises nothing.
    lines = io.StringIO(text[:100_000], newline="")
    return list(islice(_reader(lines, separator, strict=False), TOP_ROWS))


def text_grid(source: Source, text: str, separator: str) -> tuple[Grid, list[int]]:
    """The rows, and the line on which each starts. An unclosed quote would swallow rows."""
    texts = io.StringIO(text, newline="").readlines()
    rows: Grid = []
    lines = [1]
    while (done := lines[-1] - 1) < len(texts) and len(rows) <= MAX_ROWS:
        reader = _reader(map(texts.__getitem__, range(done, len(texts))), separator, strict=True)
        try:
            for row in islice(reader, MAX_ROWS + 1):
                rows.append(row)
                lines.append(done + reader.line_num + 1)
        except csv.Error as error:
            # A stray quote on a row's first line has swallowed nothing.
            stray = "expected after" in str(error) and done + reader.line_num == lines[-1]
            if stray and (loose := _loose_row(texts[lines[-1] - 1 : lines[-1] + 99], separator)):
                rows.append(loose[0])
                lines.append(lines[-1] + loose[1])
                continue
            problem = "a cell is over 131,072 characters, or " if "limit" in str(error) else ""
            raise GbenchError(
                f"{source}, line {lines[-1]}: {problem}a quoted cell does not end with its quote"
            ) from None
    _check_rows(source, rows)
    return rows, lines[:-1]


def _loose_row(texts: list[str], separator: str) -> tuple[list[str], int] | None:
    """The first row as a spreadsheet reads it, and how many lines it has, if its quotes pair up."""
    reader = _reader(texts, separator, strict=False)
    with suppress(csv.Error):
        row = next(reader)
        if "".join(texts[: reader.line_num]).count('"') % 2 == 0:
            return row, reader.line_num
    return None


def top_of_tab(source: Source) -> Grid:
    return [[_as_text(cell.value) for cell in row] for row in _cells(source, TOP_ROWS)]


def workbook_grid(source: Source) -> Grid:
    """A formula gives its saved value. Programs that write workbooks often save none."""
    rows: Grid = []
    formulas: set[tuple[int, int]] = set()
    for row in _cells(source, MAX_ROWS + 1, data_only=False):
        rows.append([_as_text(cell.value) for cell in row])
        formulas.update((cell.row, cell.column) for cell in row if cell.data_type == "f")
    _check_rows(source, rows)
    for at, row in enumerate(_cells(source, len(rows)) if formulas else (), 1):
        for column, cell in enumerate(row, 1):
            if (at, column) not in formulas:
                continue
            if cell.value is None and cell.data_type == "n":  # a saved "" has the type of text
                raise GbenchError(
                    f"{source}, cell {cell.coordinate} is a formula with no saved value: "
                    "save the workbook from a spreadsheet program, or store the cell as text"
                )
            rows[at - 1][column - 1] = _as_text(cell.value)
    return rows


def _cells(source: Source, limit: int, data_only: bool = True) -> Iterator[Any]:
    with _workbook(source.path, data_only) as workbook:
        tab = workbook[source.tab]
        tab.reset_dimensions()  # some programs state a wrong size
        yield from islice(tab.rows, limit)


def _as_text(value: Any) -> str:
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    if isinstance(value, int | float) and abs(value) >= 1e15:
        return f"{value:.14E}"  # a spreadsheet keeps 15 digits: show that the rest are lost
    if isinstance(value, float):
        return StoredNumber(f"{value:.15g}")
    return "" if value is None else plain(str(value))


@contextmanager
def _workbook(path: Path, data_only: bool = True) -> Iterator[Any]:
    import openpyxl

    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
        try:
            check_size(
                path, MAX_BYTES, sum(part.file_size for part in zipfile.ZipFile(file).infolist())
            )
            yield openpyxl.load_workbook(file, read_only=True, data_only=data_only)
        except GbenchError:
            raise
        except Exception as error:  # a damaged part fails in the zip, the XML or the library
            raise GbenchError(f"{path.name} cannot be read as a workbook: {error}") from None


def _check_rows(source: Source, rows: Grid) -> None:
    if len(rows) > MAX_ROWS:
        raise GbenchError(f"{source} is over the limit of {MAX_ROWS:,} rows")
