"""A table of text that knows where each cell came from, and reads columns as numbers or dates."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime
from typing import Any

from gbench.errors import GbenchError
from gbench.study.tables import dates, numbers
from gbench.study.tables.cells import AmbiguousCellError, CellError, filled

_CODE = re.compile(r"0\d+|\+?\d{16,}|\+\d+")  # digits that a number would not give back
_ROUNDED_ID = re.compile(r"\d([.,]\d+)?[eE]\+(1[1-9]|[2-9]\d|\d{3})")  # from 12 digits on
_SPREADSHEET_ERROR = re.compile(r"#(N/A|(DIV/0|NULL|NUM|REF|VALUE)!|NAME\?|##+)")


@dataclass
class Sheet:
    source: str  # the file's name, and a workbook's tab
    columns: dict[str, list[str]]
    lines: Sequence[int]  # of each row in the file
    decimal_mark: str | None = None  # what the format implies, where the cells don't say
    open_texts: set[str] | None = None  # in a workbook, the text cells such as 1.234

    def error(self, column: str, row: int, problem: str) -> GbenchError:
        """A message that ends with the cell and `problem`, such as `'x' is not a number`."""
        cell = self.columns[column][row]
        shown = repr(cell if len(cell) <= 60 else f"{cell[:57]}...") if cell else "the cell"
        place = f"{self.source}, line {self.lines[row]}, column {column}"
        return GbenchError(f"{place}: {shown} {problem}")

    def numbers(self, column: str, whole: bool = False) -> list[numbers.Number | None]:
        with self._locating(column):
            return numbers.parse_numbers(self.columns[column], whole, lambda: self._mark(column))

    def dates(self, column: str) -> list[date | None]:
        """The day as it is written, whatever time or zone follows it."""
        return [moment and moment.date() for moment in self._moments(column)]

    def timestamps(self, column: str) -> list[datetime | None]:
        """Those with a zone are moved to UTC."""
        return [
            moment.astimezone(UTC).replace(tzinfo=None) if moment and moment.tzinfo else moment
            for moment in self._moments(column)
        ]

    def ids(self, column: str) -> list[str]:
        """The text of a key, which a spreadsheet must not have rounded."""
        cells = self.columns[column]
        if rounded := next((c for c in cells if "+" in c and _ROUNDED_ID.fullmatch(c)), None):
            raise self.error(
                column,
                cells.index(rounded),
                "is an id that a spreadsheet turned into a number: export it again, as text",
            )
        return cells

    def inferred(self, column: str) -> list[Any]:
        """Numbers, dates or timestamps if the whole column is such; else text. None for blank."""
        cells = self.columns[column]
        if broken := next(filter(_SPREADSHEET_ERROR.fullmatch, cells), None):
            raise self.error(column, cells.index(broken), "is a spreadsheet's error, not a value")
        if re.search(r"(?i:(^|[\W_])id)$|[a-z]I[dD]$", column):
            self.ids(column)
        if filled(cells) and not any(map(_CODE.fullmatch, cells)):
            if self._holds(column, numbers.readings):
                return self.numbers(column)
            if self._holds(column, dates.readings) and not self._holds_versions(column):
                moments = self.timestamps(column)
                timed = any(":" in cell for cell in cells)
                return list(moments) if timed else list(self.dates(column))
        return [cell or None for cell in cells]

    def stray(self, column: str) -> GbenchError | None:
        """The cell that keeps a column of numbers or of dates from being read as one."""
        cells = list(filled(self.columns[column]))[:1_000]
        for readings in numbers.readings, dates.readings:
            if 2 * sum(_fits(readings, cell) for cell in cells) > len(cells):
                try:
                    with self._locating(column):
                        readings(self.columns[column])
                except GbenchError as error:
                    return error
        return None

    def _holds(self, column: str, readings: Callable[[list[str]], object]) -> bool:
        try:
            readings(self.columns[column])
        except CellError as error:
            return isinstance(error, AmbiguousCellError) and readings is dates.readings
        return True

    def _holds_versions(self, column: str) -> bool:
        """`1.2.10` is a date only to those who expect one."""
        return any(re.fullmatch(r"\d\.\d+\.\d\d|\d+\.\d\.\d\d", c) for c in self.columns[column])

    def _moments(self, column: str) -> list[datetime | None]:
        with self._locating(column):
            return dates.parse_dates(self.columns[column], lambda: self._agreed(dates.readings))

    def _mark(self, column: str) -> str | None:
        if self.open_texts is not None:
            return "." if self.open_texts.isdisjoint(self.columns[column]) else None
        return self._agreed(numbers.readings) or self.decimal_mark

    def _agreed(self, readings: Callable[[list[str]], Mapping[str, object]]) -> str | None:
        """The one way of reading on which the columns that allow only one agree."""
        settled: set[str] = set()
        for cells in self.columns.values():
            with suppress(CellError):
                if len(ways := readings(cells)) == 1:
                    settled.update(ways)
        return settled.pop() if len(settled) == 1 else None

    @contextmanager
    def _locating(self, column: str) -> Iterator[None]:
        try:
            yield
        except CellError as error:
            raise self.error(column, self.columns[column].index(error.cell), str(error)) from None


def _fits(readings: Callable[[list[str]], object], cell: str) -> bool:
    with suppress(CellError):
        return bool(readings([cell]))
    return False
