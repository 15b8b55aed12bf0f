"""Looking for the cells that a recorded run used in its replay's results."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property

from gbench.agents.replay.rows import rows_in
from gbench.formats import some
from gbench.gateway.layers import tool_of
from gbench.records import CUT, Golden, Row, Run
from gbench.score.lost.added import added_rows
from gbench.score.lost.used import Cell, Column, Use
from gbench.score.lost.values import Text, Value, is_distinct, offered, readings
from gbench.study.tasks import Task

REGRADED = "what it writes is now graded"


class Results:
    """All that one tool gave in the replay."""

    def __init__(self, texts: list[str], old_fields: set[str]) -> None:
        self._texts = texts
        # A field that is known by its place may hold another column now.
        self._kept = {name for name in old_fields if name[:1] != "#" and not name.isdecimal()}
        self.rows = [row for text in texts for row in rows_in(text)]
        self.fields: dict[str, Counter[Value]] = defaultdict(Counter)
        for row in self.rows:
            for name, cell in row.items():
                self.fields[name].update(offered(cell))
        sizes = (Counter(name for row in rows_in(text) for name in row) for text in texts)
        self.row_counts = {float(size) for each in sizes for size in each.values()}

    @cached_property
    def text(self) -> Text:
        return Text("\n".join(text.partition(CUT)[0] for text in self._texts))

    def count(self, cell: Cell) -> int:
        """How often the text has it. A small number in another old field is there by chance."""
        others = () if is_distinct(cell.value) else self._kept.intersection(self.fields)
        return self.text.count(cell.text) - sum(self.fields[name][cell.value] for name in others)

    def field_for(self, column: Column) -> str | None:
        """The field that holds this column now: the one of its name, or else of its values."""
        name = column[0].field
        if name in self.fields and name in self._kept:
            return name
        left = {
            n: len(_absent(column, own)) for n, own in self.fields.items() if n not in self._kept
        }
        best = min(left, key=lambda other: (left[other], other != name), default=None)
        return best if best is not None and 2 * left[best] < len(column) else None


def lost_data(task: Task, golden: Golden, old: Run, new: Run) -> Iterator[str]:
    """What the answer of `old` used and its replay `new` lacks or has more of, in words."""
    then, now = _by_tool(old, old), _by_tool(new, old)
    if not (changed := [tool for tool in then if then[tool] != now[tool]]):
        return
    use, renewed = Use(task, golden, old), set(new.replay.renewed if new.replay else ())
    results = {t: Results(now[t], {name for of, name in use.columns if of == t}) for t in then}
    reported = set[Value]()
    yield from () if task.is_write else added_rows(use, golden, old, new)
    for tool in changed:
        columns = {name: own for (of, name), own in use.columns.items() if of == tool}
        fields = {name: results[tool].field_for(own) for name, own in columns.items()}
        for name, column in columns.items():
            if use.needed.isdisjoint(column) and use.unchanged.isdisjoint(column):
                continue
            lost = [
                cell
                for cell in _lost(name, columns, fields, use, results)
                if cell.text not in renewed
            ]
            field, leaders = fields[name], use.leaders.get((tool, name))
            what = "values" if name[:1] in "#0123456789" else f"values of '{name}'"
            if lost:
                reported.update(cell.value for cell in lost)
                values = some(dict.fromkeys(cell.text[:40] for cell in lost), 3)
                is_whole = sum(field in row for row in results[tool].rows) >= len(column)
                verb = "have changed" if is_whole else "lack"
                yield f"the results of {tool} {verb} {what}, which the answer used: {values}"
            elif (
                leaders and field and _is_overtaken(leaders, column, field, results[tool], use.sign)
            ):
                yield f"the results of {tool} now rank another row higher by {what}"
        for rows in use.counted:
            counted = set(map(id, rows))
            parts = [[cell for cell in own if id(cell.row) in counted] for own in columns.values()]
            whole = [own for own in parts if len(own) == len(rows)]
            if whole and all(_missing(own, fields[own[0].field], results[tool]) for own in whole):
                yield f"the results of {tool} lack some of the rows that the answer counted"
        # What no cell holds: a name in a sentence, or one that is a key.
        before = Text("\n".join(then[tool]))
        gone = [
            text
            for text in sorted(use.right - renewed)
            if is_distinct(value := readings(text)[0]) and value not in reported
            if text in before and text not in Text(task.prompt)
            if not any(text in each.text for each in [results[tool], *results.values()])
        ]
        if gone:
            yield f"the results of {tool} lack values, which the answer used: {some(gone, 3)}"


def _lost(
    name: str,
    columns: dict[str, Column],
    fields: dict[str, str | None],
    use: Use,
    results: dict[str, Results],
) -> Iterator[Cell]:
    column, field = columns[name], fields[name]
    own = results[column[0].tool]
    altered = set(_altered(name, columns, fields, own) if field is not None else ())
    # Of equal values, those that were needed are the last to count as missing.
    order = sorted(column, key=lambda cell: (cell in altered, cell not in use.needed))
    missing = set(_missing(order, field, own))
    is_whole = sum(field in row for row in own.rows) >= len(column)
    for cell in (cell for cell in column if cell in altered or cell in missing):
        if cell in altered or is_whole:
            is_lost = cell in use.needed or cell in use.unchanged
        elif cell not in use.quoted:
            is_lost = cell in use.needed or (field is None and cell in use.criteria)
        elif is_distinct(cell.value):
            is_lost = not any(cell.text in each.text for each in [own, *results.values()])
        else:
            is_lost = not (
                cell.is_aside and (cell.value in own.row_counts or cell.text in own.text)
            )
        if is_lost:
            yield cell


def _missing(column: Column, field: str | None, now: Results) -> Column:
    """Where no field holds the column, its values are looked for in the text, of any format."""
    if field is not None:
        return _absent(column, now.fields[field])
    counts = Counter({cell.value: now.count(cell) for cell in column})
    return _absent(column, counts)


def _absent(column: Column, counts: Counter[Value]) -> Column:
    """The cells that are left over once each of `counts` has stood for one."""
    taken, left = Counter[Value](), []
    for cell in column:
        for value in readings(cell.text):
            if taken[value] < counts[value]:
                taken[value] += 1
                break
        else:
            left.append(cell)
    return left


def _altered(
    name: str, columns: dict[str, Column], fields: dict[str, str | None], now: Results
) -> Column:
    """The cells whose row is still there, known by another field, and has another value."""
    column, field = columns[name], fields[name]
    others = [other for other in column[0].row if other != name and fields[other] is not None]
    kept = [n for n in others if 2 * len(_missing(columns[n], fields[n], now)) < len(columns[n])]
    label = max(kept, key=lambda n: len({cell.value for cell in columns[n]}), default=None)
    if label is None:
        return []
    held: dict[Value, set[Value]] = defaultdict(set)
    for row in now.rows:
        if field in row and (key := row.get(fields[label] or "")):
            held[readings(key)[0]].update(offered(row[field]))
    return [cell for cell in column if _differs(cell, cell.row, label, held)]


def _differs(cell: Cell, row: Row, label: str, held: dict[Value, set[Value]]) -> bool:
    values = held.get(readings(row[label])[0]) if label in row else None
    return values is not None and values.isdisjoint(readings(cell.text))


def _is_overtaken(leaders: Column, column: Column, field: str, now: Results, sign: int) -> bool:
    """Whether more rows than before reach the last of those that the answer ranked first."""

    def reaching(values: Iterable[Value]) -> int:
        bar = sign * float(leaders[-1].value)
        return sum(isinstance(value, float) and sign * value >= bar for value in values)

    values = (offered(row[field])[0] for row in now.rows if field in row)
    return reaching(values) > reaching(cell.value for cell in column)


def _by_tool(run: Run, recorded: Run) -> dict[str, list[str]]:
    found = defaultdict(list)
    for call, was in zip(run.calls, recorded.calls, strict=True):
        found[tool_of(was)].append("" if call.is_error else call.result)
    return found
