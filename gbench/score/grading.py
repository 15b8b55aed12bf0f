"""A rubric and a golden, checked against each other and with every default filled in."""

import difflib
import re
from collections import Counter
from copy import copy
from datetime import date
from functools import lru_cache
from pathlib import Path

from gbench.errors import GbenchError
from gbench.records import Golden, Row
from gbench.score.answers.fields import Field
from gbench.score.answers.schema import Schema
from gbench.score.answers.words import header_words
from gbench.study.goldens import read_rows
from gbench.study.rubric import Check, Column
from gbench.study.tasks import Task

MAX_GOLDEN_ROWS = 5_000


class Grading:
    def __init__(self, task: Task, golden: Golden) -> None:
        self.name, self.rubric, self.golden = task.name, task.rubric, golden
        self._check_columns(task)
        rubric, rows = self.rubric, golden.rows + golden.ties
        fields = [
            Field(name, rubric.columns.get(name) or Column(), [row[name] for row in rows])
            for name in golden.columns
        ]
        if task.writes:  # its rows may be saved under the table's own column names
            for field in fields:
                field.phrases.insert(0, header_words(task.writes.columns[field.name]))
        self.schema = Schema(fields, rubric.key or golden.columns[:1], rows)
        self._check_values(rows)

        self.keys = [self.schema.key_of(row) for row in golden.rows]
        self.required = set(self.keys)  # the rows that no other may stand in for
        if golden.ties and (order := self.order):
            cut = order.rank(golden.ties[0][order.name])
            self.required = {
                key for key in self.keys if order.rank(self.schema.rows[key][order.name]) != cut
            }

        self.set_weight = rubric.set_weight or (70.0 if task.writes else 50.0)
        asked = [field.name for field in self.schema.values if not field.column.optional]
        share = max(100 - self.set_weight, 0) / max(len(asked), 1)
        self.checks = rubric.checks or {
            re.sub(r"\W+", "_", name.lower()): Check(columns=[name], weight=share) for name in asked
        }
        self.fields = rubric.fields or [*(field.name for field in self.schema.key), *asked]

    @property
    def order(self) -> Field | None:
        return self.schema.fields[self.rubric.order_by] if self.rubric.order_by else None

    def _refuse(self, problem: str) -> GbenchError:
        return GbenchError(f"task {self.name}: {problem}")

    def _check_columns(self, task: Task) -> None:
        columns = self.golden.columns
        if twice := [name for name, n in Counter(map(str.lower, columns)).items() if n > 1]:
            raise self._refuse(f"the golden has two columns named '{twice[0]}'")
        if not columns or not all(columns):
            raise self._refuse("every column of the golden needs a name")
        named = {name: f"rubric.{place}" for name, place in self.rubric.named_columns().items()}
        named |= dict.fromkeys(task.writes.columns if task.writes else (), "writes.columns")
        by_lower = {name.lower(): name for name in columns}
        for name, place in named.items():
            if name not in columns:
                near = difflib.get_close_matches(name.lower(), by_lower, n=1)
                hint = f"did you mean '{by_lower[near[0]]}'?" if near else "it has "
                hint += "" if near else ", ".join(columns)
                raise self._refuse(f"{place} names '{name}', which the golden lacks; {hint}")
        if task.writes and (unwritten := [c for c in columns if c not in task.writes.columns]):
            raise self._refuse(f"writes.columns does not say where '{unwritten[0]}' is written")

    def _check_values(self, rows: list[Row]) -> None:
        schema = self.schema
        complete = [field.name for field in schema.key] + [self.rubric.order_by]
        for field in schema.fields.values():
            for number, row in enumerate(rows, 1):
                value = row[field.name]
                if not value and field.name in complete:
                    raise self._refuse(f"row {number} of the golden has no {field.name}")
                if value and field.read(value) is None:
                    kind = "one of its labels" if field.labels else f"a {field.kind}"
                    raise self._refuse(f"the golden's {field.name} '{value}' is not {kind}")
            if field.kind != "number" and rows and field.column.tolerance:
                raise self._refuse(f"{field.name} has a tolerance, but does not hold numbers")
        if len(schema.rows) < len(rows):
            key = Counter(map(schema.key_of, rows)).most_common(1)[0][0]
            raise self._refuse(
                f"the golden has '{self.key_text(schema.rows[key])}' more than once; "
                "set rubric.key to the columns that together name one row"
            )

    def key_text(self, row: Row) -> str:
        return " / ".join([row.get(field.name, "") for field in self.schema.key])


def grading_of(task: Task, golden: Golden) -> Grading:
    """A grading for one answer. The work of building it is shared among all answers."""
    grading = copy(_grading(task.model_dump_json(), golden.model_dump_json()))
    grading.schema = grading.schema.fresh()
    return grading


@lru_cache(maxsize=32)
def _grading(task: str, golden: str) -> Grading:
    return Grading(Task.model_validate_json(task), Golden.model_validate_json(golden))


def derive_golden(task: Task, data: Path | None, reference_date: date) -> Golden:
    """The right answer in the rubric's order, cut at its limit, with the ties past the cut."""
    return make_golden(task, *read_rows(task, data, reference_date))


def make_golden(task: Task, columns: list[str], rows: list[Row]) -> Golden:
    """All the rows that answer a task, checked, put in the rubric's order and cut at its limit."""
    rows = [{name: row[name].strip() for name in columns} for row in rows]
    order, rubric = Grading(task, Golden(columns=columns, rows=rows)).order, task.rubric
    ties = []
    if order:
        rows.sort(key=lambda row: order.rank(row[order.name]), reverse=rubric.descending)
        if rubric.limit and len(rows) > rubric.limit:
            rows, rest = rows[: rubric.limit], rows[rubric.limit :]
            cut = order.rank(rows[-1][order.name])
            ties = [row for row in rest if order.rank(row[order.name]) == cut]
    if len(rows) > MAX_GOLDEN_ROWS:
        raise GbenchError(
            f"task {task.name}: the golden has {len(rows):,} rows, over the limit of "
            f"{MAX_GOLDEN_ROWS:,}; ask for fewer, or set rubric.order_by and rubric.limit"
        )
    return Golden(columns=columns, rows=rows, ties=ties)
