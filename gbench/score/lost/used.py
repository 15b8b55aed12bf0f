"""Which cells of its results a run used: those that it quoted, passed on, or worked from."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta
from itertools import combinations, takewhile
from math import fsum, prod
from statistics import median

from gbench.agents.replay.rows import is_about_the_call, is_id, rows_in, words
from gbench.gateway.layers import tool_of
from gbench.records import Golden, Row, Run
from gbench.score.lost.values import Text, Value, is_distinct, readings, rounded
from gbench.study.tasks import Task

MAX_FACTORS = 8  # columns, of which each pair is tried as a price and a quantity
_RANKS = re.compile(r"(?i)\b(most|least|top|best|worst|first|last|(?!inter|requ)\w{3,}est)\b")
_COUNTS = re.compile(r"(?i)\b(how many|number of|count)\b")
_LEAST = re.compile(r"(?i)\b(least|worst|first|(low|small|few|cheap|short|light|earli)est)\b")


@dataclass(eq=False)
class Cell:
    tool: str
    field: str
    row: Row
    call: int
    is_aside: bool  # it stands once, beside a table, as a count of rows does

    @property
    def text(self) -> str:
        return self.row[self.field]

    @property
    def value(self) -> Value:
        return readings(self.text)[0]


Column = list[Cell]


class Use:
    """A recorded run's results, by tool and field, and what its answer owes to them."""

    def __init__(self, task: Task, golden: Golden, run: Run) -> None:
        self.columns: dict[tuple[str, str], Column] = defaultdict(list)
        self.needed: set[Cell] = set()  # each must still be there
        self.quoted: set[Cell] = set()  # those of them that could as well come from another result
        self.unchanged: set[Cell] = set()  # each may be dropped with its field, but not altered
        self.criteria: set[Cell] = set()  # those of them whose field must stay
        self.counted: list[list[Row]] = []  # rows of which the answer is the number
        self.totalled: list[list[Row]] = []  # those, and rows of which it is a sum or an average
        self.is_ranked = bool(_RANKS.search(task.prompt))
        self.leaders: dict[tuple[str, str], Column] = {}  # by column: no other row may pass them
        self.sign = -1 if _LEAST.search(task.prompt) else 1
        self._is_count = bool(_COUNTS.search(task.prompt))
        self.right = {cell for row in golden.rows for cell in row.values() if cell}
        self._run, self.prompt, self._answer = run, Text(task.prompt), Text(run.answer)
        self._asked = {w for word in re.findall(r"\w+", task.prompt) for w in words(word)}
        self._in_sql = {w.lower() for w in re.findall(r"\w+", task.golden.sql or "")}
        self._read_results()
        columns = [own for own in self.columns.values() if not self._varies(own)]
        for column in columns:
            self._add_quoted(column)
        self._add_passed_on()
        data = [own for own in columns if not own[0].is_aside and not is_id(own[0].field)]
        figures = [own for own in data if all(isinstance(cell.value, float) for cell in own)]
        for column in data:
            self._add_criterion(column)
        if self.is_ranked:
            self._add_extremes(list(filter(self._is_named, figures)) or figures)
        joined = list(self._joined(columns))
        quoted_rows = {id(cell.row) for cell in self.quoted}
        for rows, keys in joined:
            if quoted_rows.intersection(map(id, rows)):
                self.needed.update(keys)
        self.groups = [] if task.is_write else [*self._groups(data), *joined]
        if not task.is_write:
            self._add_computed(data, figures)

    def _read_results(self) -> None:
        for place, call in enumerate(self._run.calls):
            rows = [] if call.is_error else rows_in(call.result)
            tool, sizes = tool_of(call), Counter(n for r in rows for n in r)
            has_table = max(sizes.values(), default=0) > 1
            for row in rows:
                for name in row:
                    cell = Cell(tool, name, row, place, has_table and sizes[name] == 1)
                    self.columns[tool, name].append(cell)

    def _is_named(self, column: Column) -> bool:
        name = column[0].field
        own = set(words(name)) - {"at", "is"}
        return (bool(own) and own <= self._asked) or name.lower() in self._in_sql

    def _varies(self, column: Column) -> bool:
        """Whether it tells of the call: by its name, or because it holds the moment of the run."""
        days = {str(self._run.started.date() + timedelta(gap)) for gap in (-1, 0, 1)}
        is_now = all(days.intersection(readings(cell.text)) for cell in column)
        is_answer = any(cell.text in self.right and is_distinct(cell.value) for cell in column)
        about_the_call = is_now or is_about_the_call(column[0].field)
        return about_the_call and not (is_answer or self._is_named(column))

    def _is_chosen(self, cell: Cell) -> bool:
        """Whether the prompt or the answer speaks of the cell's row."""
        return any(
            (text in self._answer or text in self.prompt)
            and (is_distinct(readings(text)[0]) or (is_id(name) and text in self.prompt))
            and self._is_alone(cell.tool, name, text)
            for name, text in cell.row.items()
            if name != cell.field
        )

    def _is_alone(self, tool: str, name: str, text: str) -> bool:
        column = self.columns[tool, name]
        return 2 * sum(cell.text == text for cell in column[:50]) <= max(len(column[:50]), 2)

    def _add_quoted(self, column: Column) -> None:
        sizes = Counter(cell.call for cell in column)
        right = {readings(text)[0] for text in self.right}
        for cell in column:
            if (cell.text in self.prompt and cell.value not in right) or not (
                cell.text in self._answer or cell.value in right
            ):
                continue
            is_alone = sizes[cell.call] == 1 or self._is_chosen(cell)
            if is_alone or (
                is_distinct(cell.value) and self._is_alone(cell.tool, cell.field, cell.text)
            ):
                self.needed.add(cell)
                self.quoted.add(cell)

    def _add_passed_on(self) -> None:
        """What a later call took from a result, unless the prompt or an earlier call had it."""
        first: dict[str, int] = {}
        for place, call in enumerate(self._run.calls):
            for row in rows_in(call.arguments):
                for name, text in row.items():
                    if is_distinct(readings(text)[0]) or is_id(name):
                        first.setdefault(text, place)
        for column in self.columns.values():
            for cell in column:
                fits = is_distinct(cell.value) or is_id(cell.field)
                if fits and first.get(cell.text, -1) > cell.call and cell.text not in self.prompt:
                    self.needed.add(cell)
                    self.quoted.add(cell)

    def _add_criterion(self, column: Column) -> None:
        """A field that the question names, or one of whose values it names, chose the rows."""
        values = {cell.text for cell in column}
        named = {
            text for text in values if isinstance(readings(text)[0], str) and text in self.prompt
        }
        if len(values) == 1 < len(column):
            return
        if self._is_named(column) and self.quoted.isdisjoint(column) and not named:
            self.needed.update(filter(self._is_chosen, column))
            self.criteria.update(column)
            self.unchanged.update(column)
        elif len(values) > 1:
            self.needed.update(c for c in column if c.text in named and is_distinct(c.value))

    def _add_extremes(self, figures: list[Column]) -> None:
        """The answer names the row with the most or the least of something."""
        ranked = (sorted(own, key=lambda c: c.value, reverse=self.sign > 0) for own in figures)
        led = [own for own in ranked if own[1:] and own[0].value != own[1].value]
        led = [own for own in led if self._is_chosen(own[0]) or own[0] in self.quoted]
        # It may lead in another by chance. What is ranked is usually the finer measure.
        fineness = [
            len({cell.value for cell in own}) + max(len(c.text) for c in own) for own in led
        ]
        for column, own in zip(led, fineness, strict=True):
            if own == max(fineness):
                self.needed.add(column[0])
                leaders = [column[0], *takewhile(self._is_chosen, column[1:])]
                self.unchanged.update(leaders)
                self.leaders[column[0].tool, column[0].field] = leaders

    def _add_computed(self, data: list[Column], figures: list[Column]) -> None:
        """Find what gives each figure that no result holds. Failing that, any number may have."""
        open_ = {readings(text)[0] for text in self.right}
        open_ -= {cell.value for cell in self.quoted if not cell.is_aside}
        open_ -= {c.value for own in self.columns.values() for c in own if is_distinct(c.value)}
        found = {cell.value for cell in self.quoted}
        groups = self.groups if open_ else []
        for rows, basis in groups:
            if float(len(rows)) in open_:
                found.add(float(len(rows)))
                self.counted.append(rows)
                self.totalled.append(rows)
                self.needed.update(basis)
        asked = [own for own in figures if self._asked.intersection(words(own[0].field))]
        for count in open_ - found if self._is_count else ():
            # Where the question names a figure, a threshold on that may as well have given it.
            if self._add_kinds(data, count, must_relate=bool(asked)) and not asked:
                found.add(count)
        open_ -= found  # a small count may also be some column's median, by chance
        for rows, basis in groups if open_ else ():
            among = set(map(id, rows))
            parts = [[cell for cell in own if id(cell.row) in among] for own in figures]
            for total, cells in _totals([own for own in parts if own[1:]]):
                if hits := open_.intersection([rounded(total), *_coarser(total)]):
                    found |= hits
                    self.needed.update(cells, basis)
                    self.totalled += [rows] * (len(cells) > 1)
        if open_ - found:
            self.unchanged.update(cell for own in figures for cell in own)
            named = [*asked, *filter(self._is_named, data)]
            self.needed.update(cell for own in named or figures for cell in own)

    def _add_kinds(self, data: list[Column], count: Value, must_relate: bool) -> bool:
        """A count of the rows with one value, in a field that the question does not spell."""
        stems, fits = {word[:4] for word in self._asked if len(word) > 3}, []
        for column in data:
            sizes = Counter(cell.text for cell in column)
            is_related = any(word[:4] in stems for word in words(column[0].field))
            if count in sizes.values() and 1 < len(sizes) <= len(column) / 2:
                cells = [cell for cell in column if sizes[cell.text] == count]
                fits += [((not is_related, len(sizes)), column, cells)] * (
                    is_related >= must_relate
                )
        # Others may fit by chance. The likeliest shares a word with it, or has the fewest values.
        for rank, column, cells in fits:
            if rank == min(each[0] for each in fits):
                self.needed.update(cells)
                self.unchanged.update(column)
        return bool(fits)

    def _joined(self, columns: list[Column]) -> Iterator[tuple[list[Row], Column]]:
        """Rows that share a key with one that the question names, and that key on both sides."""
        keyed: dict[str, Column] = defaultdict(list)
        for cell in (cell for own in columns if is_id(own[0].field) for cell in own):
            keyed[cell.text].append(cell)
        for cells in keyed.values():
            tables: dict[tuple[int, str], Column] = defaultdict(list)
            for cell in cells:
                tables[cell.call, cell.field].append(cell)
            for own in tables.values() if len(tables) > 1 else ():
                key = next(filter(self._is_asked_about, own), None)
                for others in tables.values():
                    if key and others[0].row is not key.row and _may_refer(key, others[0]):
                        yield [cell.row for cell in others], [*others, key]

    def _is_asked_about(self, key: Cell) -> bool:
        return any(
            is_distinct(readings(text)[0])
            and text in self.prompt
            and self._is_alone(key.tool, name, text)
            for name, text in key.row.items()
            if name != key.field
        )

    def _groups(self, data: list[Column]) -> Iterator[tuple[list[Row], Column]]:
        """A table's rows: all, each call's, and those with a value that the run speaks of."""
        tables: dict[object, dict[int, Row]] = defaultdict(dict)
        for column in self.columns.values():
            for cell in (cell for cell in column if not cell.is_aside):
                for key in (cell.tool, len(column)), cell.call:
                    tables[key][id(cell.row)] = cell.row
        yield from ((list(rows.values()), []) for rows in tables.values())
        for column in data:
            groups, is_named = defaultdict(list), self._is_named(column)
            for cell in column:
                groups[cell.text].append(cell)
            for text, cells in groups.items():
                is_said = is_distinct(cells[0].value) and (
                    text in self.prompt or text in self._answer
                )
                if len(groups) > 1 and (is_said or (is_named and len(groups) == 2)):
                    yield [cell.row for cell in cells], cells


def _may_refer(one: Cell, other: Cell) -> bool:
    """Such as `owner_id` and `id`. Two tables both number their rows from 1 by chance."""
    ours, theirs = (words(cell.field)[:-1] for cell in (one, other))
    if one.call == other.call and one.field == other.field:
        return False
    return is_distinct(one.value) or bool(ours) != bool(theirs) or (bool(ours) and ours == theirs)


def _totals(columns: list[Column]) -> Iterator[tuple[float, Column]]:
    for column in columns:
        numbers = [float(cell.value) for cell in column]
        for total in fsum(numbers), fsum(numbers) / len(numbers), median(numbers):
            yield total, column
        yield from (
            (float(cell.value), [cell])
            for cell in (pick(column, key=lambda c: c.value) for pick in (min, max))
        )
    for pair in combinations(columns[:MAX_FACTORS], 2):
        if len(pair[0]) == len(pair[1]):
            products = (prod(float(cell.value) for cell in row) for row in zip(*pair, strict=True))
            yield fsum(products), [*pair[0], *pair[1]]


def _coarser(total: float) -> list[float]:
    """An answer may be rounded further, as long as enough digits are left to know it by."""
    return [float(round(total, places)) for places in (0, 1) if abs(total) * 10**places >= 100]
