"""A score, and the explanation that comes with it."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field, replace
from enum import StrEnum
from typing import Any

from gbench.endings import SUCCESSES
from gbench.records import Row

Value = float | int | bool | str | None


class Mark(StrEnum):
    RIGHT = "right"
    WRONG = "wrong"  # the right key, with a cell that is wrong, blank or unread
    MISSING = "missing"  # in the golden only
    EXTRA = "extra"  # in the answer only; for a write, an unauthorized row
    TOLERATED = "tolerated"  # tied at the cut: one such row may stand in for another
    REPEATED = "repeated"  # a key that an earlier row of the answer has


@dataclass(frozen=True, slots=True)
class MarkedRow:
    mark: Mark
    key: str
    cells: Row  # by golden column; an answer's row has only the columns that it shows
    wrong: Row = field(default_factory=dict)  # each column that is not right -> the golden's value


@dataclass(frozen=True, slots=True)
class UnreadCell:
    """A cell that holds no one value of its column's kind. It counts as wrong."""

    key: str
    column: str
    text: str


@dataclass(frozen=True, slots=True)
class Explanation:
    """Why a score is what it is. A scorer that marks no rows gives only the notes."""

    notes: list[str]  # sentences: how the answer was read, and why it is not exact
    columns: list[str] = field(default_factory=list)  # the golden's
    golden: list[MarkedRow] = field(default_factory=list)  # in the golden's order
    answer: list[MarkedRow] = field(default_factory=list)  # for a write, the table's rows
    unread: list[UnreadCell] = field(default_factory=list)

    def as_json(self) -> dict[str, Any]:
        """The notes, and all that is not simply right."""
        marked = [row for row in self.answer if row.mark is not Mark.RIGHT]
        return {
            "notes": self.notes,
            "missing": [row.key for row in self.golden if row.mark is Mark.MISSING],
            **{
                mark.value: [row.key for row in marked if row.mark is mark]
                for mark in (Mark.EXTRA, Mark.TOLERATED, Mark.REPEATED)
            },
            "wrong": [
                {"key": row.key, "column": name, "shown": row.cells.get(name), "right": right}
                for row in marked
                for name, right in row.wrong.items()
            ],
            "unread": [asdict(cell) for cell in self.unread],
        }


@dataclass(frozen=True, slots=True)
class Score:
    """The score of one answer or run. Use `dataclasses.replace` to score by a rule of your own.

    >>> score = Score(75.0, "solved", False, {"set_f1": 0.5}, Explanation(["Missing rows: 2."]))
    >>> score.success, replace(score, outcome="wrong_answer").success
    (True, False)
    """

    correctness: float  # from 0 to 100
    outcome: str  # `solved` and `clean` are the successes
    exact: bool  # nothing is missing, extra or wrong
    diagnostics: dict[str, Value]  # None is a blank: not applicable, or not checked
    explanation: Explanation

    @property
    def success(self) -> bool:
        return self.outcome in SUCCESSES

    def falls_short_of(self, other: "Score") -> bool:
        return self.success < other.success or self.exact < other.exact

    def with_diagnostics(self, more: Mapping[str, Value]) -> "Score":
        return replace(self, diagnostics={**self.diagnostics, **more})

    def columns(self) -> dict[str, Value]:
        """The score's part of a row of runs_raw.csv."""
        return {
            "correctness": self.correctness,
            "outcome": self.outcome,
            "exact": self.exact,
            **self.diagnostics,
        }


def capped(correctness: float, is_whole: bool) -> float:
    """To one decimal, and 100 only if nothing is amiss."""
    return 100.0 if is_whole else min(round(correctness, 1), 99.9)


def counted(faults: Mapping[str, int], wrong: Iterable[Iterable[str]] = ()) -> list[str]:
    """A note for each kind of fault that was found. `wrong` has each row's wrong columns."""
    cells = Counter(f"Rows where {name} is not right" for names in wrong for name in names)
    return [f"{what}: {count:,}." for what, count in {**faults, **cells}.items() if count]
