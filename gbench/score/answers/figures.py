"""Finding the numbers and dates in an answer's words. `study.tables` gives their values."""

import re
from contextlib import suppress
from datetime import datetime
from decimal import Decimal
from typing import NamedTuple

from gbench.study.tables.dates import DATE
from gbench.study.tables.numbers import to_decimal

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_DATES = re.compile(
    rf"\d{{4}}-\d\d-\d\d|\d\d?/\d\d?/\d{{4}}|\b\d\d? {_MONTH} \d{{4}}"
    r"|\b(?:jan|feb|mar|apr|may|june?|july?|aug|sept?|oct|nov|dec|january|february|march|april"
    r"|august|september|october|november|december)\.? \d\d?\b(?:,? \d{4})?"
)
_FIGURE = re.compile(
    r"(?:(?<![\w%])(?P<minus>[-−–])[$€£¥]?|(?<![\w.]))"
    r"(?P<digits>\d{1,3}(?:[,' \xa0\u2009\u202f]\d{3})+(?:\.\d+)?(?!\d)|\d+(?:[.,]\d+)?|\.\d+)"
    r"(?: ?(?P<scale>k|m|bn|thousand|million|billion)\b)?"
    r"(?:[ -]?(?P<unit>%|×|(?:x|d|day|week|month|year)s?\b))?"
)
_DECIMAL_COMMA = re.compile(r"\d+,(?:\d\d?|\d{4,})")
_SCALES = {"k": 3, "thousand": 3, "m": 6, "million": 6, "bn": 9, "billion": 9}
_DAYS = {"d": 1, "day": 1, "week": 7, "month": 30, "year": 365}
_OUT_OF = re.compile(r"(?<=\d) ?(?:/|out of|of) ?100\b")
_ASIDE = re.compile(r"\([^()]*\)")
_NO_ONE_VALUE = re.compile(r"[<>≤≥]|\d\+|\b(?:or|least|most|over|under|than|up to|not)\b")
_NUMBER_WORDS = "zero one two three four five six seven eight nine ten eleven twelve"
_SPELT = {word: Decimal(n) for n, word in enumerate(_NUMBER_WORDS.split())} | {"none": Decimal(0)}
_SPELT_WORD = re.compile(
    rf"(?<!\bthe )\b(?:{_NUMBER_WORDS.replace(' ', '|')}|a(?= (?:week|month|year)))"
    r"(?= (?!of |figure))"
)
_ORDINAL = re.compile(r"(?<=\d)(?:st|nd|rd|th)\b|,|(?<=[a-z])\.")
# In an answer, a date is a day, a month and a full year. `7/16/26` and day counts are for files.
_FULL_DATE = re.compile(
    r"\d{4}/\d\d?/\d\d?|\d\d?([/.])\d\d?\1\d{4}|\d\d?-[a-z]{3}-\d{4}"
    r"|(?:\d\d?\s+[a-z]+|[a-z]+\s+\d\d?)\s+\d{4}"
)


class Figure(NamedTuple):
    value: Decimal
    unit: str
    start: int
    end: int

    @property
    def in_days(self) -> Decimal:
        """The value, with weeks, months and years turned to days."""
        return self.value * _DAYS.get(self.unit, 1)

    @property
    def is_count(self) -> bool:
        return not self.unit and self.value == self.value.to_integral_value()


def without_dates(text: str) -> str:
    return _DATES.sub(lambda date: " " * len(date[0]), text)


def in_digits(text: str) -> str:
    """Lower-case text with `three` as 3, and `a year` as 1 year."""
    return _SPELT_WORD.sub(lambda word: str(_SPELT.get(word[0], 1)), text)


def find_figures(text: str) -> list[Figure]:
    """Every number in lower-case text."""
    figures = []
    for match in _FIGURE.finditer(text):
        mark = "," if _DECIMAL_COMMA.fullmatch(match["digits"]) else "."
        value = to_decimal(match["digits"], mark).scaleb(_SCALES.get(match["scale"], 0))
        unit = (match["unit"] or "").removesuffix("s")
        figures.append(Figure(-value if match["minus"] else value, unit, *match.span()))
    return figures


def stated_number(text: str) -> Figure | None:
    """The one number that a cell states. What stands in brackets beside it is a remark."""
    text = _OUT_OF.sub("", text.lower())
    if text in _SPELT:
        return Figure(_SPELT[text], "", 0, len(text))
    outside = _ASIDE.sub(" ", text)
    figures = find_figures(outside)
    if not figures:
        outside, figures = text, find_figures(text)
    if len(figures) != 1 or _NO_ONE_VALUE.search(outside) or "(or " in text:
        return None
    return figures[0]


def find_counts(text: str, wanted: int) -> list[Figure] | None:
    """The `wanted` numbers of a cell such as `354 vs 839 (−58%)`, without the change or ratio."""
    text = without_dates(_OUT_OF.sub(lambda found: " " * len(found[0]), text.lower()))
    figures = [figure for figure in find_figures(text) if not figure.unit]
    outside = _ASIDE.sub(lambda aside: " " * len(aside[0]), text)
    for kept in (
        figures,
        [figure for figure in figures if outside[figure.start] != " "],
        [figure for figure in figures if figure.is_count and figure.value >= 0],
    ):
        if len(kept) == wanted and " or " not in text:
            return kept
    return None


def same_number(shown: Decimal, right: Decimal, tolerance: float) -> bool:
    """Equal, within the tolerance, or one is the other rounded to two decimals or more."""
    gap = abs(shown - right)
    if gap <= Decimal(str(tolerance)):
        return True
    decimals = min(-int(number.as_tuple().exponent) for number in (shown, right))
    return decimals >= 2 and gap <= min(Decimal(5).scaleb(-decimals - 1), abs(right) / 20)


def stated_date(text: str) -> datetime | None:
    """The date, unless it can be read two ways, as 01/02/2026 can."""
    with suppress(ValueError):
        return datetime.fromisoformat(text).replace(tzinfo=None)
    words = _ORDINAL.sub("", text.lower()).replace("sept ", "sep ")
    if len(text) > 30 or not _FULL_DATE.fullmatch(words):
        return None
    dates = {DATE.read(words, order) for order in DATE.conventions} - {None}
    return dates.pop() if len(dates) == 1 else None
