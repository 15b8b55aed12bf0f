"""Dates in an answer's words. They may be partial, as `July 2025` and `March 4` are."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from gbench.study.tables.dates import MONTH, MONTHS

_DAY = r"[0-3]?\d(?:st|nd|rd|th)?\b(?![:.,]\d)"
_YEAR = r"(?:1[6-9]|2[01])\d\d"
_CLOCK = (
    r"[0-2]?\d(?::[0-5]\d(?::[0-5]\d(?:\.\d+)?)?(?: ?[ap]\.?m\b\.?)?| ?[ap]m\b)"
    r"(?:Z|[+-]\d\d(?::?\d\d)?\b)?"
)
_DATE = re.compile(
    r"(?<![\w.:/-])(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*,? (?=\d|[A-Z]))?"
    rf"(?:(?P<day>{_YEAR}[-/.][01]?\d[-/.][0-3]?\d(?!\d)|{_YEAR}[-/][01]\d\b|[01]\d/{_YEAR}\b"
    rf"|[0-3]?\d([-/.])[0-3]?\d\2{_YEAR}\b"
    rf"|(?i:(?:{_DAY}(?: of |[ -]){MONTH}|{MONTH}\.? {_DAY})(?:\.?,?[ -]{_YEAR}\b)?"
    rf"|{MONTH}\.?(?:,| of)?[ -](?:{_YEAR}|['’]\d\d)\b|{_YEAR}[ -]{MONTH})|{MONTH})"
    rf"(?:(?:T|,? at |,? )(?P<clock>(?i:{_CLOCK})))?|(?P<time>(?i:{_CLOCK})))"
)


class Moment(NamedTuple):
    """What is not stated is None."""

    year: int | None = None
    month: int | None = None
    day: int | None = None
    hour: int | None = None
    minute: int | None = None
    second: int | None = None


def find_dates(text: str) -> Iterator[tuple[Moment | None, int, int]]:
    """Each date, and where it stands. None is one that can be read two ways, as 01/02/2026 can."""
    for found in _DATE.finditer(text):
        day = _day(found["day"].lower()) if found["day"] else (None, None, None)
        yield day and Moment(*day, *_clock(found["clock"] or found["time"] or "")), *found.span()


def whole_date(text: str) -> Moment | None:
    """The date, if the text is one and no more."""
    moment, start, end = next(find_dates(text[:60]), (None, 0, 0))
    return moment if not (text[:start] + text[end:]).strip(" .UTC") else None


def _day(text: str) -> tuple[int | None, int | None, int | None] | None:
    numbers = [int(n) for n in re.findall(r"\d+", re.sub(r"['’](?=\d)", "20", text))]
    year = next((n for n in numbers if n > 99), None)
    rest: list[int | None] = [n for n in numbers if n <= 99]
    if named := next((m for w in re.findall("[a-z]{3}", text) if (m := MONTHS.get(w))), None):
        return year, named, [*rest, None][0]
    if numbers[0] == year or len(rest) == 1:
        return year, rest[0], [*rest, None][1]
    first, second = numbers[:2]
    if first > 12 or first == second or "." in text:
        return year, second, first
    return (year, first, second) if second > 12 else None


def _clock(text: str) -> list[int]:
    parts = [int(n) for n in re.findall(r"\d+", re.split(r"[^\d:]", text)[0])]
    if half := re.search(r"([ap])\.?m", text.lower()):
        parts = [parts[0] % 12 + 12 * (half[1] == "p"), *(parts[1:] or [0])]
    return parts
