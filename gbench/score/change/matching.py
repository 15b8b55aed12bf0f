"""Which of the rows that a run changed is which of the golden's."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from itertools import zip_longest
from typing import Any, NamedTuple

from gbench.difference import Cells, Difference, RowChange, TableDifference
from gbench.score.change.values import Values, is_inexact
from gbench.score.result import Mark
from gbench.study.tasks import Task

ID = re.compile(r"(?i:(^|[\W_])(id|key))$|[a-z](Id|ID|Key)$")
MAX_DEPTH = 10  # of new rows that refer to new rows
Keys = dict[str, dict[Any, Any]]  # by table: the golden's generated key for each of the run's


class Pair(NamedTuple):
    table: str
    mark: Mark
    right: RowChange | None  # the golden's
    found: RowChange | None  # the run's; one that refers to a new row has the golden's key for it
    wrong: tuple[str, ...] = ()
    oversteps: bool = False  # it changes a column that the golden leaves alone


def match(task: Task, golden: Difference, made: Difference) -> list[Pair]:
    """Rows are matched again once it is known what their parents' generated keys stand for."""
    values, empty, keys = Values(task, golden, made), TableDifference(columns=[]), Keys()
    for _ in range(MAX_DEPTH):
        pairs, known, keys = [], keys, defaultdict(dict)
        for name in golden.tables | made.tables:
            rule = golden.tables.get(name, empty)
            found = [_relinked(row, rule, known) for row in made.tables.get(name, empty).rows]
            pairs += (own := [*_Table(name, rule, values).pairs(found)])
            if len(rule.key) == 1 and (key := rule.key[0]) in rule.free:
                new = [(p.found.after, p.right.after) for p in own if p.found and p.right]
                moved = ((a.get(key), b.get(key)) for a, b in new if a and b)
                keys[name] = {theirs: ours for theirs, ours in moved if theirs != ours}
        if all(keys.get(name, {}) == known.get(name, {}) for name in golden.tables):
            break
    return pairs


def _relinked(row: RowChange, rule: TableDifference, keys: Keys) -> RowChange:
    after = row.after and {
        column: keys.get(rule.links.get(column, ""), {}).get(value, value)
        if value != (row.before or {}).get(column)
        else value
        for column, value in row.after.items()
    }
    return row._replace(after=after)


class _Table:
    def __init__(self, name: str, rule: TableDifference, values: Values) -> None:
        self._name, self._rule, self._values = name, rule, values
        self._fixed = [column for column in rule.columns if column not in rule.free]
        loose = {c for row in rule.rows for c, v in (row.after or {}).items() if is_inexact(v)}
        self._exact = [column for column in self._fixed if column not in loose]
        own_key = [] if set(rule.key) & set(rule.free) else rule.key
        self._subject = own_key or [c for c in self._fixed if c in rule.links or ID.search(c)]

    def pairs(self, found: list[RowChange]) -> Iterator[Pair]:
        rights, found = self._split(self._rule.rows), self._split(found)
        added = {self._by(self._exact)(row): row for row in rights if row.before is None}
        # The closest likeness first. At last it is enough that a row is about the same thing.
        for columns in self._fixed, self._exact, None:
            groups: dict[Hashable, tuple[list[RowChange], ...]] = defaultdict(lambda: ([], []))
            for side, rows in enumerate((rights, found)):
                for row in sorted(rows, key=self._order) if columns is not self._fixed else rows:
                    groups[self._by(columns)(row)][side].append(row)
            rights, found = [], []
            for right, own in (pair for both in groups.values() for pair in zip_longest(*both)):
                if right and own:
                    yield self._compared(right, own)
                else:
                    (rights if right else found).append(right or own)
        yield from (Pair(self._name, Mark.MISSING, row, None) for row in rights)
        for row in found:
            first = added.get(self._by(self._exact)(row))
            is_again = first and not self._compared(first, row).wrong
            yield Pair(self._name, Mark.REPEATED if is_again else Mark.EXTRA, None, row)

    def _split(self, rows: list[RowChange]) -> list[RowChange]:
        if not self._rule.replaces:
            return rows
        removed = [RowChange(row.before, None) for row in rows if row.before is not None]
        return removed + [RowChange(None, row.after) for row in rows if row.after is not None]

    def _by(self, columns: list[str] | None) -> Callable[[RowChange], Hashable]:
        def likeness(row: RowChange) -> Hashable:
            was = None if row.before is None else frozenset(row.before.items())
            chosen = columns if columns is not None else self._subject if was is None else ()
            return was, None if row.after is None else tuple(map(row.after.get, chosen))

        return likeness

    def _order(self, row: RowChange) -> list[tuple[bool, Any]]:
        cells = [(row.after or {}).get(column, "") for column in self._fixed]
        return [(isinstance(cell, str), cell) for cell in cells]

    def _compared(self, right: RowChange, found: RowChange) -> Pair:
        ours: Cells = right.after or {}
        theirs: Cells = found.after or {}
        wrong = tuple(
            column
            for column in ours | theirs
            if not (column in self._rule.free and column in ours and column in theirs)
            and not self._values.agree(column, ours.get(column), theirs.get(column))
        )
        was = right.before
        oversteps = was is not None and any(ours.get(c) == was.get(c) for c in wrong)
        return Pair(self._name, Mark.WRONG if wrong else Mark.RIGHT, right, found, wrong, oversteps)
