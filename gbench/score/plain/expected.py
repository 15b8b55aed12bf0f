"""A question and its golden, indexed for reading answers."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from gbench.records import Golden, Row
from gbench.score.plain.columns import Column, Rows, as_meant, make_column
from gbench.score.plain.words import WORD, folded, stems
from gbench.study.tasks import Task


class Cell(NamedTuple):
    text: str
    rows: Rows | None  # the golden's rows that it agrees with; None if it is unread


Shown = dict[str, Cell]  # a row of an answer, by golden column


class Expected:
    def __init__(self, task: Task, golden: Golden) -> None:
        self.task, self.golden, self.rows = task, golden, golden.rows + golden.ties
        self.question = task.prompt.lower()
        self.asked = stems(task.prompt)
        self.columns = [self._column(name) for name in golden.columns]

    def _column(self, name: str) -> Column:
        rule, values = self.task.rubric.rule_for(name), [row[name] for row in self.rows]
        if self.task.golden.answer is not None:
            values = [as_meant(value) for value in values]
        return make_column(name, values, self.task.prompt, rule.type, rule.tolerance)

    @cached_property
    def key(self) -> Column:
        """The column that best names a row: of text if there is one, and then the most varied."""
        named = [column for column in self.columns if column.kind in ("text", "date")]
        return max(named or self.columns[:1], key=lambda column: len(set(column.values) - {""}))

    @cached_property
    def naming(self) -> list[str]:
        """The columns that together tell one row from another."""
        names = [c.name for c in self.columns if c.kind in ("text", "date") or c is self.key]
        distinct = {tuple(row[name] for name in names) for row in self.rows}
        return names if len(distinct) == len(self.rows) else self.golden.columns

    @property
    def is_empty(self) -> bool:
        return not any(any(row.values()) for row in self.rows)

    @property
    def is_zero(self) -> bool:
        """Whether the golden is one 0, for which "none" is right too."""
        return [list(row.values()) for row in self.rows] == [["0"]] and self.key.kind == "number"

    @cached_property
    def known_words(self) -> set[str]:
        """The words of the question and of the columns' names, which name no other answer."""
        text = " ".join([self.task.prompt, *self.golden.columns])
        return {folded(word) for word in WORD.findall(text)}

    @cached_property
    def names(self) -> dict[str, list[tuple[str, ...]]]:
        """The golden's texts as words, by their first word, the longest first."""
        found = defaultdict(list)
        texts = {words for c in self.columns if c.kind == "text" for words in c.names}
        for words in sorted(texts, key=len, reverse=True):
            found[words[0]].append(words)
        return found

    def echo(self, text: str) -> float:
        """The share of the question that a text repeats."""
        return len(stems(text) & self.asked) / max(len(self.asked), 3)

    def alike(self, column: Column) -> int:
        """How many columns are of its kind."""
        return sum(other.kind == column.kind for other in self.columns)

    def is_for_another(self, column: Column, label: frozenset[str]) -> bool:
        """Whether a header or a label names another column of its kind, and not this one."""
        return any(
            other.kind == column.kind
            and label & (other.stems - column.stems)
            and not label & (column.stems - other.stems)
            and (column.stems - other.stems or other.stems <= label)
            for other in self.columns
        )

    def with_columns_joined(self) -> Iterator["Expected"]:
        """The same with two neighbours as one: first and last name, or year and month."""
        for left, right in pairwise(self.columns):
            if left.kind == right.kind == "text" and any(left.values) and any(right.values):
                pattern = "{} {}"
            elif re.search("year.* .*month", f"{left.name} {right.name}".lower()):
                pattern = "{}-{:0>2}"
            else:
                continue
            name = f"{left.name} {right.name}"
            columns = [name if c is left else c.name for c in self.columns if c is not right]
            rows: list[Row] = [
                row | {name: pattern.format(row[left.name], row[right.name]).strip()}
                for row in self.rows
            ]
            size = len(self.golden.rows)
            update = {"columns": columns, "rows": rows[:size], "ties": rows[size:]}
            yield Expected(self.task, self.golden.model_copy(update=update))
