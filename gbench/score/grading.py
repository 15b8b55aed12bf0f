"""A rubric and a golden, checked against each other and with every default filled in."""

import re
from collections import Counter

from gbench.errors import GbenchError
from gbench.messages import did_you_mean
from gbench.records import Golden, Row
from gbench.score.answers.fields import Field
from gbench.score.answers.schema import Schema
from gbench.study.rubric import Check
from gbench.study.tasks import Task

MAX_GOLDEN_ROWS = 5_000


class Grading:
    """The rules by which a table's rows are marked. Its limits on reading are for one answer."""

    default_set_weight = 50.0

    def __init__(self, task: Task, golden: Golden) -> None:
        self.task, self.rubric = task, task.rubric
        self.golden = golden = self._with_facts_apart(golden)
        rubric, rows = self.rubric, golden.rows + golden.ties
        self._check_columns()
        fields = [
            Field(name, rubric.rule_for(name), [row[name] for row in rows])
            for name in golden.columns
        ]
        self.schema = Schema(fields, rubric.key or golden.columns[:1], rows)
        self._check_values(rows)

        self.keys = [self.schema.key_of(row) for row in golden.rows]
        self.required = set(self.keys)  # the rows that no tied row may replace
        if golden.ties and (order := self.order):
            cut = order.rank(golden.ties[0][order.name])
            self.required = {
                key for key in self.keys if order.rank(self.schema.rows[key][order.name]) != cut
            }

        self.set_weight = rubric.set_weight or self.default_set_weight
        asked = [field.name for field in self.schema.values if not field.column.optional]
        share = max(100 - self.set_weight, 0) / max(len(asked), 1)
        self.checks = rubric.checks or {
            re.sub(r"\W+", "_", name.lower()): Check(columns=[name], weight=share) for name in asked
        }
        self.fields = rubric.fields or [*(field.name for field in self.schema.key), *asked]

    @property
    def order(self) -> Field | None:
        return self.schema.fields[self.rubric.order_by] if self.rubric.order_by else None

    def key_text(self, row: Row) -> str:
        return " / ".join([row.get(field.name, "") for field in self.schema.key])

    def sorted_golden(self) -> Golden:
        """The golden in the rubric's order and cut at its limit, with the ties past the cut."""
        rows, ties, limit = list(self.golden.rows), [], self.rubric.limit
        if order := self.order:
            rows.sort(key=lambda row: order.rank(row[order.name]), reverse=self.rubric.descending)
            if limit and len(rows) > limit:
                rows, rest = rows[:limit], rows[limit:]
                cut = order.rank(rows[-1][order.name])
                ties = [row for row in rest if order.rank(row[order.name]) == cut]
        if len(rows) > MAX_GOLDEN_ROWS:
            raise self._refuse(
                f"the golden has {len(rows):,} rows, over the limit of {MAX_GOLDEN_ROWS:,}; "
                "ask for fewer, or set rubric.order_by and rubric.limit"
            )
        kept = self.golden.facts.keys() & map(self.key_text, rows + ties)
        facts = {key: self.golden.facts[key] for key in sorted(kept)}
        return Golden(columns=self.golden.columns, rows=rows, ties=ties, facts=facts)

    def _with_facts_apart(self, golden: Golden) -> Golden:
        """A golden as its SQL gave it has the facts among its columns."""
        apart = self.rubric.facts.keys() - self.rubric.named_columns().keys()
        columns = [name for name in golden.columns if name not in apart]
        if columns == golden.columns:
            return golden
        rows, facts = [], {}
        for row in golden.rows:
            rows.append({name: row[name] for name in columns})
            key = " / ".join(row.get(name, "") for name in self.rubric.key or columns[:1])
            facts[key] = {name: text for name, text in row.items() if name in apart}
        return Golden(columns=columns, rows=rows, facts=facts)

    def _refuse(self, problem: str) -> GbenchError:
        return GbenchError(f"task {self.task.name}: {problem}")

    def _check_columns(self) -> None:
        columns = self.golden.columns
        if twice := [name for name, n in Counter(map(str.lower, columns)).items() if n > 1]:
            raise self._refuse(f"the golden has two columns named '{twice[0]}'")
        if not columns or not all(columns):
            raise self._refuse("every column of the golden needs a name")
        for name, place in self.rubric.named_columns().items():
            self._require_column(name, f"rubric.{place}")

    def _require_column(self, name: str, place: str) -> None:
        if name not in self.golden.columns:
            hint = did_you_mean(name, self.golden.columns)
            raise self._refuse(f"{place} names '{name}', which the golden lacks; {hint}")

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
            stated = field.column.tolerance not in (None, 0, self.rubric.tolerance)
            if field.kind != "number" and rows and stated:
                raise self._refuse(f"{field.name} has a tolerance, but does not hold numbers")
        if len(schema.rows) < len(rows):
            key = Counter(map(schema.key_of, rows)).most_common(1)[0][0]
            raise self._refuse(
                f"the golden has '{self.key_text(schema.rows[key])}' more than once; "
                "set rubric.key to the columns that together name one row"
            )
