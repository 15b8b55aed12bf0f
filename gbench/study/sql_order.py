"""Which rows of a query tie, in its result and past its LIMIT, and whether their order counts.

The query is run again with its sort keys beside its columns, and a wider LIMIT.
"""

import re
from collections import Counter
from contextlib import suppress
from decimal import Decimal
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

from gbench.study.order import asks_for_order
from gbench.study.read_only import Query, QueryError, Result
from gbench.study.sql_tokens import Token, split, text, tokenize
from gbench.study.tasks import Task

MAX_TIES = 5_000
Values = tuple[Any, ...]
_CUTS = ("LIMIT", "OFFSET", "FETCH")
_MODIFIERS = ("ASC", "DESC", "NULLS", "COLLATE")
_ID = re.compile(r"(?i)id\W?$")
_STATES_TIEBREAK = re.compile(
    r"(?i)\b(tie[sd]?|tie-?break\w*|then|followed by|within|alphabetic\w*"
    r"|(sort|order|rank)\w* [^.?]*\bby [^.?]*\band)\b"
)


class Ranking(NamedTuple):
    places: list[int]
    ties: list[Values]
    ordered: bool


def rank(task: Task, sql: str, kind: str, result: Result, query: Query) -> Ranking:
    """The places of the rows in `result`, which is what `sql` gave."""
    rows = result.rows
    if not rows or not re.search(r"(?i)\b(order|limit|fetch)\b", sql):
        return Ranking([], [], bool(task.ordered))
    clauses = _Clauses(sql, kind)
    asked = asks_for_order(task.prompt) if task.ordered is None else task.ordered
    ordered = task.ordered or (bool(clauses.keys) and asked)
    # A bare LIMIT may take any rows, unless it leans on an order inside the query.
    if not (clauses.cut or ordered) or (not clauses.keys and (clauses.sorts or ordered)):
        return Ranking([], [], ordered)

    is_top = bool(clauses.keys) and clauses.limits and task.ordered is None
    with suppress(QueryError):  # then the rows stand as they came
        for extra in 50, MAX_TIES:
            wider, keys, labels = clauses.with_keys(result, query, extra)
            # A name or an id after the real keys only makes the result the same each time.
            if not (task.ordered or _STATES_TIEBREAK.search(task.prompt) or all(labels)):
                keys = [key[: len(labels) - labels[::-1].index(False)] for key in keys]
            own = keys[clauses.offset : clauses.offset + len(rows)]
            if len(keys) < clauses.offset + len(rows) + extra or keys[-1] != own[-1]:
                break
        # Rows such as DISTINCT ON's or random()'s may not come back the same.
        spare = Counter(zip(keys, map(_plain, wider), strict=True))
        spare.subtract(zip(own, map(_plain, rows), strict=False))
        if len(own) == len(rows) and min(spare.values()) >= 0:
            ties = []
            for key, row in zip(keys, wider, strict=True):
                if key == own[-1] and spare[key, _plain(row)]:
                    spare[key, _plain(row)] -= 1
                    ties.append(row)
            places = list(accumulate((a != b for a, b in pairwise(own)), initial=0))
            return Ranking(
                places, ties, len(rows) > 1 and (ordered or (is_top and not all(labels)))
            )
    return Ranking([], [], len(rows) > 1 and (ordered or is_top))


def _plain(values: Values) -> tuple[str, ...]:
    """Comparable, and without the noise by which two equal sums of floats differ."""

    def plain(value: Any) -> str:
        if isinstance(value, float):
            return f"{value:.0f}" if value.is_integer() else f"{value:.12g}"
        return str(value.normalize() if isinstance(value, Decimal) else value)

    return tuple(map(plain, values))


class _Clauses:
    """The outermost ORDER BY, LIMIT and OFFSET of the last statement."""

    def __init__(self, sql: str, kind: str) -> None:
        tokens = (split(tokenize(sql, kind), ";") or [[]])[-1]
        self._sql, self._tokens = sql, tokens
        cuts = ["LIMIT"] if kind == "sqlite" else _CUTS  # there a column may be named offset
        order, cut = self._find("ORDER BY"), self._find(*cuts)
        self.keys = split(tokens[order + 1 : cut], ",")
        self.sorts = any(token.word == "ORDER BY" for token in tokens)
        self.cut = tokens[cut:]
        words = " ".join(token.word for token in self.cut)
        self.limits = bool(re.search(r"LIMIT (?!ALL|-)|FETCH", words))
        skipped = re.search(r"OFFSET (\d+)|LIMIT (\d+) ,", words)
        self.offset = int(skipped[1] or skipped[2]) if skipped else 0

    def _find(self, *words: str) -> int:
        """The first token outside brackets that starts such a clause, or else the end."""
        before = ["", *(token.word for token in self._tokens)]
        found = (
            at
            for at, token in enumerate(self._tokens)
            if token.word in words and not token.depth and before[at] not in (".", "AS", "DISTINCT")
        )
        return next(found, len(self._tokens))

    def with_keys(
        self, result: Result, query: Query, extra: int
    ) -> tuple[list[Values], list[tuple[str, ...]], list[bool]]:
        """The rows up to `extra` past the LIMIT, their keys, and which keys are rising labels."""
        width, added, positions = len(result.columns), list[str](), []
        for key in self.keys:
            ends = (at for at, t in enumerate(key) if t.word in _MODIFIERS and not t.depth)
            term = key[: next(ends, None)] or key
            if (position := self._position(term, result.columns)) is None:
                position = width + len(added)
                added.append(self._without_aliases(term))
            positions.append(position)

        rows = result.rows
        if added or self.cut:
            end = self.cut[0].start if self.cut else self._tokens[-1].end
            at = self._tokens[self._find("FROM") - 1].end if added else end
            beside = "".join(f", {term} AS gbench_key_{n}" for n, term in enumerate(added))
            limit = self.offset + len(rows) + extra
            rows = query(f"{self._sql[:at]}{beside}{self._sql[at:end]}\nLIMIT {limit}").rows
        if not rows or len(rows[0]) != width + len(added):
            raise QueryError("its sort keys cannot be read")
        if added and any(t.word == "DISTINCT" for t in self._tokens[self._find("SELECT") :][1:2]):
            firsts = {_plain(row[:width]): row for row in reversed(rows)}  # the keys split rows
            rows = [row for row in rows if firsts.pop(_plain(row[:width]), None)]

        def is_label(key: list[Token], at: int) -> bool:
            name = result.columns[at] if at < width else added[at - width]
            words = any(isinstance(r[at], str) and re.search(r"[^\W\d]{2}", r[at]) for r in rows)
            return bool(words or _ID.search(name)) and all(t.word != "DESC" for t in key)

        keys = [_plain(tuple(row[at] for at in positions)) for row in rows]
        return [row[:width] for row in rows], keys, list(map(is_label, self.keys, positions))

    def _selected(self) -> list[list[Token]]:
        return split(self._tokens[self._find("SELECT") + 1 : self._find("FROM")], ",")

    def _position(self, term: list[Token], columns: list[str]) -> int | None:
        """Where a sort key stands among the result's columns, if it is known to."""
        names, name = [column.upper() for column in columns], term[-1].word.strip('"`[]')
        if len(term) == 1 and name.isdigit() and 0 < int(name) <= len(columns):
            return int(name) - 1
        is_compound = self._find("UNION", "INTERSECT", "EXCEPT") < len(self._tokens)
        if name in names and (len(term) == 1 or is_compound):
            return names.index(name)
        words = [[token.word for token in each] for each in [*self._selected(), term]]
        at = words.index(words[-1])
        return at if at < len(words) - 1 == len(columns) else None

    def _without_aliases(self, term: list[Token]) -> str:
        """A sort key may compute with the result's aliases, where a selected column may not."""
        named = [each for each in self._selected() if len(each) > 2 and each[-2].word == "AS"]
        meant = {
            each[-1].word: f"({text(self._sql, each[:-2])})"
            for each in named
            if all(token.word != each[-1].word for token in each[:-2])
        }
        sql, padded = text(self._sql, term), ["", *(token.word for token in term), ""]
        for at, token in reversed(list(enumerate(term))):
            if token.word in meant and padded[at] != "." and padded[at + 2] not in (".", "("):
                start, end = token.start - term[0].start, token.end - term[0].start
                sql = sql[:start] + meant[token.word] + sql[end:]
        return sql
