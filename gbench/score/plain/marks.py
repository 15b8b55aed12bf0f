"""Marking an answer's rows against the golden's, where rows may repeat and have no key."""

from itertools import pairwise

from gbench.score.plain.expected import Expected, Shown
from gbench.score.result import Explanation, Mark, MarkedRow, UnreadCell, counted


class Marks:
    """Pairs each row with one golden row: first those that are wholly right, then by the key."""

    def __init__(self, expected: Expected, rows: list[Shown]) -> None:
        self.expected, self.rows, golden = expected, rows, expected.golden
        size = len(golden.rows)
        places = golden.places or list(range(size))
        self._places = places + places[-1:] * len(golden.ties)
        self.paired: dict[int, int] = {}  # a row of the answer -> the golden's
        self._free = set(range(len(expected.rows)))
        self._pair(golden.columns)
        self._pair([expected.key.name])
        self.wrong = {at: self._wrong_columns(rows[at], row) for at, row in self.paired.items()}
        self.extra = len(rows) - len(self.paired)
        # A row past the cut stands in for one that ties with it.
        stand_ins = sum(row >= size for row in self.paired.values())
        absent = sorted(row for row in self._free if row < size)
        tied = [row for row in absent if golden.ties and places[row] == places[-1]][:stand_ins]
        self.missing = [row for row in absent if row not in tied]
        shown_places = [self._places[self.paired[at]] for at in sorted(self.paired)]
        self.in_order = not golden.ordered or all(a <= b for a, b in pairwise(shown_places))

    def _pair(self, columns: list[str]) -> None:
        for at, row in enumerate(self.rows):
            if at not in self.paired:
                fitting = sorted((self._rows_of(row, name) for name in columns), key=len)
                if found := self._free.intersection(*fitting):
                    self.paired[at] = min(found)
                    self._free.remove(min(found))

    def _rows_of(self, row: Shown, name: str) -> frozenset[int]:
        column = next(column for column in self.expected.columns if column.name == name)
        return (row[name].rows if name in row else column.rows_of("")) or frozenset()

    def _wrong_columns(self, shown: Shown, row: int) -> list[str]:
        return [n for n in self.expected.golden.columns if row not in self._rows_of(shown, n)]

    @property
    def exact(self) -> bool:
        return self.in_order and not (self.extra or self.missing or any(self.wrong.values()))

    @property
    def unread(self) -> list[UnreadCell]:
        return [
            UnreadCell(self._key(row), name, cell.text)
            for row in self.rows
            for name, cell in row.items()
            if cell.rows is None
        ]

    @property
    def is_plainly_wrong(self) -> bool:
        """Whether it would be wrong however its unread cells were read."""
        is_read = all(cell.rows is not None for row in self.rows for cell in row.values())
        stated = (
            name in self.rows[at] and self.rows[at][name].rows is not None
            for at, names in self.wrong.items()
            for name in names
        )
        return any(stated) or not self.in_order or (is_read and bool(self.extra or self.missing))

    def _key(self, row: Shown) -> str:
        return (row.get(self.expected.key.name) or next(iter(row.values()))).text

    def explain(self, notes: list[str]) -> Explanation:
        expected, size = self.expected, len(self.expected.golden.rows)
        answer, marks = [], dict.fromkeys(self.missing, Mark.MISSING)
        for at, shown in enumerate(self.rows):
            cells = {name: cell.text for name, cell in shown.items()}
            if (row := self.paired.get(at)) is None:
                is_known = all(self._rows_of(shown, name) for name in expected.golden.columns)
                mark = Mark.REPEATED if is_known and expected.rows else Mark.EXTRA
                answer.append(MarkedRow(mark, self._key(shown), cells))
                continue
            wrong = {name: expected.rows[row][name] for name in self.wrong[at]}
            marks[row] = Mark.WRONG if wrong else Mark.TOLERATED if row >= size else Mark.RIGHT
            answer.append(MarkedRow(marks[row], self._key(shown), cells, wrong))
        golden = [
            MarkedRow(marks.get(at, Mark.TOLERATED), row[expected.key.name], row)
            for at, row in enumerate(expected.golden.rows)
        ]
        counts = {"Missing rows": len(self.missing), "Extra rows": self.extra}
        said = counted(counts, self.wrong.values())
        if said and size * len(expected.golden.columns) <= 1 and len(self.rows) <= 1:
            said = ["It does not plainly state the right value."] * size  # a value is no row
        notes = notes + said
        notes += [] if self.in_order else ["The rows are not in the order asked for."]
        return Explanation(notes, list(expected.golden.columns), golden, answer, self.unread)
