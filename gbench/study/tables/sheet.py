"""A table of text that knows where each cell came from, and reads columns as numbers or dates."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime
from typing import Any

from gbench.errors import GbenchError
from gbench.study.tables import doubts
from gbench.study.tables.cells import AmbiguousCellError, CellError, CellType, filled
from gbench.study.tables.dates import DATE
from gbench.study.tables.numbers import NUMBER, Number, parse_numbers

_ROUNDED_ID = re.compile(r"\d([.,]\d+)?[eE]\+(1[1-9]|[2-9]\d|\d{3})")  # from 12 digits on
_TIMED_SERIAL = re.compile(r"\d{5}[.,]0*[1-9]\d*")
SPREADSHEET_ERROR = re.compile(r"#(N/A|(DIV/0|NULL|NUM|REF|VALUE)!|NAME\?|##+)")


@dataclass
class Sheet:
    source: str  # the file's name, and a workbook's tab
    columns: dict[str, list[str]]
    lines: Sequence[int]  # of each row in the file
    decimal_mark: str | None = None  # what the format implies, where the cells don't say
    ambiguous_texts: set[str] | None = None  # in a workbook, the text cells such as 1.234
    unit: str = "line"  # what `lines` counts

    def error(self, column: str, row: int, problem: str) -> GbenchError:
        """A message that ends with the cell and `problem`, such as `'x' is not a number`."""
        cell = self.columns[column][row]
        shown = repr(cell if len(cell) <= 60 else f"{cell[:57]}...") if cell else "the cell"
        place = f"{self.source}, {self.unit} {self.lines[row]}, column {column}"
        return GbenchError(f"{place}: {shown} {problem}")

    def numbers(self, column: str, whole: bool = False) -> list[Number | None]:
        try:
            return parse_numbers(self.columns[column], lambda: self._mark(column), whole)
        except CellError as error:
            raise self._located(column, error) from None

    def dates(self, column: str) -> list[date | None]:
        """The day as it is written, whatever time or zone follows it."""
        return [moment and moment.date() for moment in self._datetimes(column)]

    def timestamps(self, column: str) -> list[datetime | None]:
        """Those with a zone are moved to UTC."""
        return [
            moment.astimezone(UTC).replace(tzinfo=None) if moment and moment.tzinfo else moment
            for moment in self._datetimes(column)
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
        if broken := next(filter(SPREADSHEET_ERROR.fullmatch, cells), None):
            raise self.error(column, cells.index(broken), "is a spreadsheet's error, not a value")
        if re.search(r"(?i:(^|[\W_])id)$|[a-z]I[dD]$", column):
            self.ids(column)
        if filled(cells) and not any(map(doubts.CODE.fullmatch, cells)):
            serials = doubts.holds_serial_dates(column, cells)
            if not serials and self._first_fault(column, NUMBER) is None:
                return self.numbers(column)
            # Dates in mixed orders are refused, and not passed on as text.
            is_dates = isinstance(self._first_fault(column, DATE), AmbiguousCellError | None)
            if is_dates and doubts.may_hold_dates(column, cells):
                timed = any(":" in cell or _TIMED_SERIAL.fullmatch(cell) for cell in cells)
                return self.timestamps(column) if timed else self.dates(column)
        return [cell or None for cell in cells]

    def doubt(self, column: str, values: list[Any]) -> tuple[GbenchError, set[doubts.Use]] | None:
        """Why the inferred `values` may not be what was meant, and the uses that this spoils."""
        held, cells = set(map(type, values)), self.columns[column]
        if held & {date, datetime}:
            return None
        about = doubts.about_numbers if held & {int, float} else doubts.about_text
        for cell, problem, spoils in about(column, cells):
            return self.error(column, cells.index(cell), problem), spoils
        return None

    def _first_fault(self, column: str, kind: CellType[Any]) -> CellError | None:
        try:
            kind.readings(self.columns[column])
        except CellError as error:
            return error
        return None

    def _datetimes(self, column: str) -> list[datetime | None]:
        cells = self.columns[column]
        with suppress(ValueError):
            return [datetime.fromisoformat(cell) if cell else None for cell in cells]
        try:
            values = DATE.choose(DATE.readings(cells), lambda: self._convention(DATE))
        except CellError as error:
            raise self._located(column, error) from None
        return list(map(values.get, cells))

    def _mark(self, column: str) -> str | None:
        if self.ambiguous_texts is not None:
            return "." if self.ambiguous_texts.isdisjoint(self.columns[column]) else None
        return self._convention(NUMBER) or self.decimal_mark

    def _convention(self, kind: CellType[Any]) -> str | None:
        """The convention of the columns that allow only one, if they agree."""
        settled: set[str] = set()
        for cells in self.columns.values():
            with suppress(CellError):
                if len(conventions := kind.readings(cells)) == 1:
                    settled.update(conventions)
        return settled.pop() if len(settled) == 1 else None

    def _located(self, column: str, error: CellError) -> GbenchError:
        return self.error(column, self.columns[column].index(error.cell), str(error))
