"""Ids, cursors and handles that a run took from one result and put into a later call."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from gbench.agents.replay import varying
from gbench.agents.replay.rows import is_about_the_call, is_id, rows_in, words
from gbench.formats import compact_json
from gbench.records import Row

# A shorter value could be anything, so it is a handle only under a name that fits.
DISTINCT = re.compile(r"(?=.*[^\d.])(?=.*[\d_=-]|.*[a-z][A-Z]).{6,}|\w{8,}")


@dataclass
class _Result:
    then: str
    now: str

    @cached_property
    def rows(self) -> tuple[list[Row], list[Row]]:
        return rows_in(self.then), rows_in(self.now)

    @cached_property
    def changes(self) -> dict[str, str]:
        return varying.changes(self.then, self.now)

    def successor(self, value: str, key: str) -> str | None:
        """What stands now where `value` stood, if it was here."""
        is_distinct = bool(DISTINCT.fullmatch(value))
        if is_distinct and re.search(rf"(?<![\w-]){re.escape(value)}(?![\w-])", self.now):
            return value
        then, now = self.rows
        for row, name in ((r, n) for r in then for n, cell in r.items() if cell == value):
            fits = (is_id(name) and is_id(key)) or set(words(name)) & set(words(key))
            if not (is_distinct or (fits and not is_about_the_call(name.replace("page", "")))):
                continue
            before, after = ([each for each in rows if name in each] for rows in (then, now))
            if any(each[name] == value for each in after) and len(after) != len(before):
                return value
            if len(after) == len(before):
                # The row that is most like it, and of those the one in its place.
                alike = [after[before.index(row)], *after]
                return max(alike, key=lambda each: len(each.items() & row.items()))[name]
        return self.changes.get(value) if is_distinct else None


class Handles:
    def __init__(self, prompt: str) -> None:
        self._given = set(re.findall(r"[\w-]+", prompt))
        self._differing: list[_Result] = []
        self.renewed: set[str] = set()  # the recorded values that had to be replaced

    def learn(self, then: str, now: str) -> None:
        if then != now:
            self._differing.append(_Result(then, now))

    def renew(self, arguments: str) -> str:
        """A recorded call's arguments, with the handles that the server has given this time."""
        with suppress(ValueError, RecursionError):
            if self._differing and (new := self._within(old := json.loads(arguments), "")) != old:
                return compact_json(new)
        return arguments

    def _within(self, given: Any, key: str) -> Any:
        if isinstance(given, dict):
            return {name: self._within(value, name) for name, value in given.items()}
        if isinstance(given, list):
            return [self._within(value, key) for value in given]
        if type(given) is int:
            new = self._now(str(given), key)
            return int(new) if new.lstrip("-").isdecimal() else new
        if not isinstance(given, str) or not given:
            return given
        if (new := self._now(given, key)) != given:
            return new
        # It may stand inside a query or a path.
        return re.sub(r"(?=[\w-]*\d)[\w-]{8,}", lambda found: self._now(found[0], ""), given)

    def _now(self, value: str, key: str) -> str:
        for result in reversed(self._differing) if value not in self._given else ():
            if value in result.then and (new := result.successor(value, key)):
                self.renewed |= {value} - {new}
                return new
        return value
