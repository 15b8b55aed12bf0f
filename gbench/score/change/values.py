"""Whether a cell that a run wrote is the one that the golden wrote at another moment."""

import json
import math
import re
from contextlib import suppress
from datetime import UTC, datetime, time, timedelta
from itertools import product
from typing import Any

from gbench.difference import Difference
from gbench.study.tasks import Task

_MOMENT = re.compile(r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d.*)?|(?P<time>\d\d:\d\d:\d\d.*)")
# Seconds, milliseconds and Julian days: what each counts at the start of 1970, and its seconds.
_EPOCHS = [(0, 1), (0, 0.001), (2_440_587.5, 86_400)]
_NEAR_S = 400 * 86_400  # a number this close to the present may have been read from the clock
_SLACK_S = 1.5  # a clock may be read to the second


def is_inexact(value: object) -> bool:
    """Whether it may agree with a value that is not equal to it."""
    if isinstance(value, str):
        return bool(_MOMENT.fullmatch(value)) or value[:1] in ("{", "[")
    return isinstance(value, float) or (isinstance(value, int) and value > 1e9)


class Values:
    def __init__(self, task: Task, golden: Difference, made: Difference) -> None:
        self._rubric, self._sql, self._then = task.rubric, task.golden.sql or "", golden.started
        self._least = (made.started - golden.ended).total_seconds() - _SLACK_S
        self._most = (made.ended - golden.started).total_seconds() + _SLACK_S
        spans = [*product((golden.started, golden.ended), (made.started, made.ended))]
        spans += [(one.astimezone(UTC), other.astimezone(UTC)) for one, other in spans]
        self._midnights = {other.date() - one.date() for one, other in spans}

    def agree(self, column: str, right: Any, found: Any) -> bool:
        if right == found or right is None or found is None:
            return bool(right == found)
        if isinstance(right, str) != isinstance(found, str):  # SQLite may store either
            return str(right) == str(found)
        if not isinstance(right, str):
            return self._numbers(column, right, found)
        with suppress(ValueError, RecursionError):
            if right[:1] in ("{", "["):
                return bool(json.loads(right) == json.loads(found))
            return self._moments(right, found)
        return False

    def _numbers(self, column: str, right: float, found: float) -> bool:
        rule = self._rubric.columns.get(column)
        tolerance = (rule and rule.tolerance) or self._rubric.tolerance or 0
        # The same sum by another formula differs in its last digits. Whole numbers may be keys.
        noise = 1e-12 * max(abs(right), 1) if float in (type(right), type(found)) else 0
        return abs(right - found) <= tolerance + noise or any(
            math.isclose((right - zero) * unit, self._then.timestamp(), abs_tol=_NEAR_S)
            and str(right) not in self._sql
            and self._least <= (found - right) * unit <= self._most
            for zero, unit in _EPOCHS
        )

    def _moments(self, right: str, found: str) -> bool:
        """One that the golden's SQL does not spell may have moved on with the clock."""
        one, other = _moment(right), _moment(found)
        is_day, later = one.time() == time(), other - one
        if not later or (right[:10] if is_day else right) in self._sql:
            return not later
        if is_day:
            return later in self._midnights
        if right[2] == ":":  # a time of day
            later += timedelta(days=math.ceil((self._least - later.total_seconds()) / 86_400))
        return self._least <= later.total_seconds() <= self._most


def _moment(text: str) -> datetime:
    if not (match := _MOMENT.fullmatch(text)):
        raise ValueError(text)
    moment = datetime.fromisoformat(f"2000-01-01 {text}" if match["time"] else text)
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
