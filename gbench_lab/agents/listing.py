"""Parses rows from CSV or JSON tool results, and pages through results that were cut."""

import csv
import io
import json
import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import count, takewhile
from typing import Any, NoReturn

from gbench_lab.agents.steps import GiveUpError, Request, Steps

_CUT = re.compile(r"\n\[result cut: showing (\d+) of (\d+) characters[^\]]*\]\Z")
_ROWS_START = re.compile(r'"(?:records|rows|result|fields)":\s*\[')
_GAP = re.compile(r"[\s,]*")
# Rows differ in length, so a page is kept this much under what last fitted.
_MARGIN = 0.9
# With no total to go by, a listing is taken to be this many times what has been seen of it.
_GROWTH = 3

Ask = Callable[[int, int | None], Request]  # from an offset and a limit


class Row(dict[str, str]):
    """Cells as text, under their columns' names in lower case. NULL is blank."""

    def __missing__(self, column: str) -> NoReturn:
        raise GiveUpError(f"a result lacks the column {column}, which my script needs")

    def number(self, column: str) -> float | None:
        return float(self[column]) if self[column] else None

    def whole(self, column: str) -> int:
        return int(self.number(column) or 0)


@dataclass
class Page:
    rows: list[Row]  # the whole ones
    cut: bool = False
    size: int | float = 0  # the rows before the cut: an int if known, and a float if estimated
    total: int | None = None  # over all pages, where the tool says

    def only_row(self) -> Row:
        if not self.rows:
            raise GiveUpError("a result that should hold one row is empty, or cut too short")
        return self.rows[0]

    def stated_total(self) -> int:
        if self.total is None:
            raise GiveUpError("a list that should state its total does not")
        return self.total


def read_page(result: str) -> Page:
    cut = _CUT.search(result)
    text = result[: cut.start()] if cut else result
    head: dict[str, Any] = {}
    if not text.startswith("{"):
        header, *lines = [line for line in csv.reader(io.StringIO(text)) if line] or [[]]
        rows = [_row(header, line) for line in (lines[:-1] if cut else lines)]
    elif start := _ROWS_START.search(text):
        head = json.loads(text[: start.end()] + "]}")
        rows = [
            _record(item) if isinstance(item, dict) else _row(head["columns"], item)
            for item in whole_items(text, start.end())
        ]
    else:
        whole = {} if cut else json.loads(text)
        rows = [_record(whole.get("result", whole))] if whole else []
    if not cut:
        return Page(rows, False, len(rows), head.get("total"))
    estimate = (len(rows) + 1) * int(cut[2]) / int(cut[1])
    return Page(
        rows, True, head.get("totalSize", head.get("row_count", estimate)), head.get("total")
    )


class Listing:
    """The rows of one ordered query, read a turn at a time.

    The first turn asks for `pages` pages of `page` rows, or for everything. A cut result shows how
    many rows fit and about how many there are, so the next turn asks for all the rest at once.
    """

    def __init__(
        self, ask: Ask, *, most: int | None = None, page: int | None = None, pages: int = 1
    ) -> None:
        self._ask, self._page, self._end = ask, page, most
        self._expected = (page or 0) * pages
        self._rows: dict[int, Row] = {}
        self.started = False

    @property
    def rows(self) -> list[Row]:
        return [self._rows[place] for place in sorted(self._rows)][: self._end]

    @property
    def leading(self) -> list[Row]:
        """The rows before the first gap."""
        return [self._rows[place] for place in takewhile(self._rows.__contains__, count())]

    @property
    def missing(self) -> list[int]:
        """The places of the rows yet to be read, as far as their number can be told."""
        stop = self._expected if self._end is None else self._end
        return [place for place in range(stop) if place not in self._rows]

    @property
    def complete(self) -> bool:
        return self._end is not None and not self.missing

    @property
    def calls(self) -> int:
        """How many the next turn takes."""
        return len(self._spans())

    def advance(self) -> Steps[None]:
        spans = self._spans()
        self.started = True
        results = yield [self._ask(start, limit) for start, limit in spans]
        for (start, limit), result in zip(spans, results, strict=True):
            self._take(start, limit, read_page(result), last=start == spans[-1][0])

    def finish(self) -> Steps[list[Row]]:
        while not self.complete:
            yield from self.advance()
        return self.rows

    def _spans(self) -> list[tuple[int, int | None]]:
        if self._page is None:
            return [(0, self._end)]
        spans: list[tuple[int, int]] = []
        for place in self.missing:
            if spans and sum(spans[-1]) == place and spans[-1][1] < self._page:
                spans[-1] = spans[-1][0], spans[-1][1] + 1
            else:
                spans.append((place, 1))
        if self._end is None and sum(spans[-1]) == self._expected:
            spans[-1] = spans[-1][0], self._page
        return list(spans)

    def _take(self, start: int, limit: int | None, page: Page, last: bool) -> None:
        self._rows.update(enumerate(page.rows, start))
        if page.cut:
            if not page.rows:
                raise GiveUpError("results are cut so short that not one row fits")
            self._page = round(_MARGIN * len(page.rows))
        size = page.size
        if isinstance(size, int) and size != limit:
            if size and size % 100 == 0:  # so round a number may be a tool's own cap
                self._page, limit = self._page or size, size
            else:
                self._ends_by(start + size)
        if page.total is not None:
            self._ends_by(page.total)
        if last:
            full = limit is not None and _MARGIN * limit <= size <= limit / _MARGIN + 1
            guess = (start + size) * (_GROWTH if full else 1 / _MARGIN)
            self._expected = max(self._expected, math.ceil(guess))

    def _ends_by(self, end: int) -> None:
        self._end = end if self._end is None else min(self._end, end)


def whole_items(text: str, place: int) -> Iterator[Any]:
    """The items of a JSON array, up to its end or to where it was cut."""
    decoder = json.JSONDecoder()
    while gap := _GAP.match(text, place):
        try:
            item, place = decoder.raw_decode(text, gap.end())
        except json.JSONDecodeError:
            return
        yield item


def _record(item: dict[str, Any]) -> Row:
    return _row(list(item), list(item.values()))


def _row(columns: list[str], cells: list[Any]) -> Row:
    texts = ["" if cell is None else str(cell) for cell in cells]
    return Row(zip([column.lower() for column in columns], texts, strict=True))
