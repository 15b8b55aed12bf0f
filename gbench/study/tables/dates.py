"""Dates and times in the usual spellings, for files and for answers.

dateutil would guess: it reads `May` and `1-2` as dates, and swaps day and month to make them fit.
"""

import calendar
import re
from contextlib import suppress
from datetime import datetime, time, timedelta
from functools import lru_cache

from gbench.study.tables.cells import CellType

DAY_FIRST, MONTH_FIRST = "day first", "month first"
MONTH = (
    r"(?:Jan(?:uary)?|Feb(?:ruary)?|Mar(?:ch)?|Apr(?:il)?|May|June?|July?|Aug(?:ust)?"
    r"|Sep(?:t(?:ember)?)?|Oct(?:ober)?|Nov(?:ember)?|Dec(?:ember)?)\b"
)
MONTHS = {name.lower(): number for number, name in enumerate(calendar.month_abbr) if name}
_NAMED = ["%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d %b %y", "%Y %b %d"]
_FORMATS = {
    DAY_FIRST: ["%Y %m %d", "%d %m %Y", "%d %m %y", *_NAMED],
    MONTH_FIRST: ["%Y %m %d", "%m %d %Y", "%m %d %y", *_NAMED],
}
_CLOCK = re.compile(
    r"[T ]\s*(\d{1,2})(:\d\d(?::\d\d(?:[.,]\d+)?)?)\s*(?:([ap])\.?m\.?)?"
    r"\s*(?:UTC|GMT)?(Z|[+-]\d\d:?(?:\d\d)?)?$",
    re.IGNORECASE,
)
_WEEKDAY = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*,?\s", re.IGNORECASE)
SERIAL = re.compile(r"[2-7]\d{4}([.,]\d+)?")  # a spreadsheet's day count, from 1954 to 2119
_SERIAL_ZERO = datetime(1899, 12, 30)


@lru_cache(maxsize=20_000)
def _day(text: str, order: str) -> datetime | None:
    if order == MONTH_FIRST and re.fullmatch(r"\d\d?\.\d\d?\.\d+", text):
        return None  # no locale puts the month first between points
    words = re.sub(r"(?<=\d)(st|nd|rd|th)\b", "", _WEEKDAY.sub("", text))
    words = " ".join(re.findall(r"[^\s,./-]+", words)).replace("Sept ", "Sep ")
    for spelling in _FORMATS[order]:
        with suppress(ValueError):
            return datetime.strptime(words, spelling)
    return None


def read_date(text: str, order: str) -> datetime | None:
    """`order` says whether the day or the month comes first in `01/02/2026`."""
    if SERIAL.fullmatch(text):
        return _SERIAL_ZERO + timedelta(seconds=round(float(text.replace(",", ".")) * 86_400))
    if len(text) > 60:
        return None
    clock = _CLOCK.search(text)
    day = _day(text[: clock.start()] if clock else text, order)
    if not (day and clock):
        return day
    hour, rest, half, zone = clock.groups("")
    hours = int(hour) % 12 + 12 * (half.lower() == "p") if half else int(hour)
    with suppress(ValueError):
        return datetime.combine(day, time.fromisoformat(f"{hours:02}{rest}{zone.upper()}"))
    return None


DATE = CellType(
    read_date,
    conventions=(DAY_FIRST, MONTH_FIRST),
    invalid="is not a date: write it like 2026-07-16",
    mixed="has day and month in another order than the cells above it",
    ambiguous="leaves day and month unclear: write the dates like 2026-07-16",
)
