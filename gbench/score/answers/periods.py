"""Days and periods as people write them, often without a year: `Aug 14`, `Apr 17 – Jul 16`."""

import re
from datetime import datetime
from typing import NamedTuple

from gbench.study.tables.dates import MONTH, MONTHS

_ORDINAL = "(?:st|nd|rd|th)?"
_DAY = re.compile(
    r"\b(?:(?P<iso>\d{4})-(?P<month>\d\d)(?:-(?P<day>\d\d))?"
    r"|(?P<first>\d\d?)/(?P<second>\d\d?)(?:/(?:\d\d){1,2})?"
    rf"|(?:(?:(?P<before>\d\d?){_ORDINAL} )?(?P<name>{MONTH.lower()})\.?"
    rf"(?: (?P<after>\d\d?){_ORDINAL}\b)?"
    r"|q(?P<quarter>[1-4]))(?:,? (?P<year>\d{4}))?)(?!\d)"
)
_DAYS_AGO = re.compile(r"(?<![\w.])(\d+) ?(?:[-–—]|to) ?-?(\d+)")


class Day(NamedTuple):
    """A part that was not written is 0."""

    year: int
    month: int
    day: int
    start: int
    is_open: bool = False  # 3/4 may be in March or in April

    def may_be(self, date: datetime) -> bool:
        readings = [(self.month, self.day), *[(self.day, self.month)] * self.is_open]
        return self.year in (0, date.year) and (date.month, date.day) in readings


def find_days(text: str) -> list[Day]:
    """The days that lower-case text names."""
    return [day for day in _dates(text) if day.day]


def is_later(header: str, other: str) -> bool:
    """Whether both headers name a period, and the first the later one."""
    first, second = _dates(header.lower()), _dates(other.lower())
    if not (first and second):
        spans = [_DAYS_AGO.search(text[:200]) for text in (header, other)]
        ago = [int(span[1]) + int(span[2]) for span in spans if span]
        return len(ago) == 2 and ago[0] < ago[1] and "d" in (header + other).lower()
    for a, b in (first[-1], second[-1]), (first[0], second[0]):
        if a.year and b.year and a[:3] != b[:3]:
            return a[:3] > b[:3]
        if a.month != b.month:  # with no year, by the shorter way round it
            return (a.month - b.month) % 12 < 6
    return first[-1].day > second[-1].day


def _dates(text: str) -> list[Day]:
    found = list(_DAY.finditer(text[:400]))
    day_first = any(int(match["first"] or 0) > 12 for match in found)
    dates = []
    for match in found:
        month, day = match["month"], match["day"] or match["before"] or match["after"]
        if match["first"]:
            month, day = match.group("first", "second")[:: -1 if day_first else 1]
        elif match["name"]:
            month = MONTHS[match["name"][:3]]
        elif match["quarter"]:
            month = 3 * int(match["quarter"])
        year = int(match["iso"] or match["year"] or 0)
        if 1 <= int(month) <= 12:
            dates.append(Day(year, int(month), int(day or 0), match.start(), bool(match["first"])))
    return dates
