"""Finding the numbers and dates in an answer's words. `study.tables` gives their values."""

import re
from contextlib import suppress
from datetime import datetime
from decimal import Decimal
from typing import NamedTuple

from gbench.study.tables.dates import DATE, MONTH
from gbench.study.tables.numbers import to_decimal

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_DATES = re.compile(
    rf"\d{{4}}-\d\d-\d\d|\d\d?/\d\d?/\d{{4}}|\b\d\d? {_MONTH} \d{{4}}"
    rf"|\b{MONTH.lower()}\.? \d\d?\b(?:,? \d{{4}})?"
)
_FIGURE = re.compile(
    r"(?:(?<![\w%])(?P<minus>[-−–])[$€£¥]?|(?<![\w.]))"
    r"(?P<digits>[1-9]\d{0,2}(?:[. \xa0\u2009\u202f]\d{3})+,\d\d?(?!\d)"
    r"|[1-9]\d{0,2}(?:,\d\d)*(?:[,' \xa0\u2009\u202f]\d{3})+(?:\.\d+)?(?!\d)"
    r"|\d+(?:[.,]\d+)?(?:e[-+]?\d\d?\b)?|\.\d+)"
    r"(?: ?(?P<scale>k|mn?|bn?|thousand|[mb]illion|trillion)\b)?"
    r"(?:[ -]?(?P<unit>%|×|(?:x|d|day|week|month|year)s?\b))?"
)
_DECIMAL_COMMA = re.compile(r"[^,]+,(?:\d\d?|\d{4,})|0,\d+")
_SCALES = {"k": 3, "th": 3, "m": 6, "mn": 6, "mi": 6, "b": 9, "bn": 9, "bi": 9, "tr": 12}
_DAYS = {"d": 1, "day": 1, "week": 7, "month": 30, "year": 365}
_OUT_OF = re.compile(r"(?<=\d) ?(?:/|out of|of) ?100\b")
_ASIDE = re.compile(r"\([^()]*\)")
_NO_ONE_VALUE = re.compile(r"[<>≤≥]|\d\+|\b(?:or|least|most|over|under|than|up to|not)\b")
_SMALL = (
    "zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|thirteen|fourteen|fifteen"
    "|sixteen|seventeen|eighteen|nineteen"
)
_TENS = "twenty|thirty|forty|fifty|sixty|seventy|eighty|ninety"
_SPELT = {word: n for n, word in enumerate(_SMALL.split("|"))} | {"none": 0}
_SPELT |= {word: 20 + 10 * n for n, word in enumerate(_TENS.split("|"))}
_SPELT_NUMBER = re.compile(
    rf"(?<!\bthe )(?<!\bno )(?<!dred )(?<!dred and )(?<![\w-])"
    rf"(?!one of )(?:(?:{_TENS})(?:[- ](?:{_SMALL}))?|{_SMALL}"
    r"|(?<=\bha[sd] )none|a(?= (?:week|month|year)))(?![\w-]| figure| hundred| thousand)"
)
_ORDINAL = re.compile(
    r"^(?:mon|tue|wed|thu|fri|sat|sun)\w*,? |(?<=\d)(?:st|nd|rd|th)\b|,|(?<=[a-z])\."
)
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
    return _SPELT_NUMBER.sub(lambda words: str(_spelt_value(words[0])), text)


def _spelt_value(words: str) -> Decimal:
    return Decimal(sum(_SPELT.get(word, 1) for word in re.split("[- ]", words)))


def find_spelt(text: str) -> list[Figure]:
    """The numbers under a hundred that lower-case text spells out."""
    found = (words for words in _SPELT_NUMBER.finditer(text) if words[0] != "a")
    return [Figure(_spelt_value(words[0]), "", *words.span()) for words in found]


def find_figures(text: str) -> list[Figure]:
    """Every number in lower-case text."""
    figures = []
    for match in _FIGURE.finditer(text):
        mark = "," if _DECIMAL_COMMA.fullmatch(match["digits"]) else "."
        value = to_decimal(match["digits"], mark).scaleb(_SCALES.get((match["scale"] or "")[:2], 0))
        unit = (match["unit"] or "").removesuffix("s")
        figures.append(Figure(-value if match["minus"] else value, unit, *match.span()))
    return figures


def stated_number(text: str) -> Figure | None:
    """The one number that a cell states. What stands in brackets beside it is a remark."""
    text = _OUT_OF.sub("", text.lower())
    if text == "none" or _SPELT_NUMBER.fullmatch(text):
        return Figure(_spelt_value(text), "", 0, len(text))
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


def half_step(number: Decimal) -> Decimal:
    """How far rounding to its last digit may have moved a number."""
    return Decimal(5).scaleb(int(number.as_tuple().exponent) - 1)


def same_number(
    shown: Decimal,
    right: Decimal,
    tolerance: float | None,
    factor: Decimal = Decimal(1),
    right_is_rounded: bool = False,
) -> bool:
    """Whether `shown` times `factor` is within the tolerance or, with none, is `right` rounded.

    A golden from SQL may itself be rounded, to two decimals or more. Rounding to whole numbers must
    not move a number by more than a tenth: 3 is not 2.6, and $2K is not $2,400.
    """
    gap = abs(shown * factor - right)
    if tolerance is not None:
        return gap <= Decimal(str(tolerance))
    own = half_step(right) if right_is_rounded else min(half_step(right), Decimal("0.005"))
    if gap <= min(own, abs(right) / 20):
        return True
    is_fine = (half_step(shown) < Decimal("0.5") and shown != 0) or gap <= abs(right) / 10
    return is_fine and gap <= half_step(shown) * factor


def stated_date(text: str) -> datetime | None:
    """The date, unless it can be read two ways, as 01/02/2026 can."""
    with suppress(ValueError):
        return datetime.fromisoformat(text).replace(tzinfo=None)
    words = _ORDINAL.sub("", text.lower()).replace("sept ", "sep ")
    if len(text) > 30 or not _FULL_DATE.fullmatch(words):
        return None
    dates = {DATE.read(words, order) for order in DATE.conventions} - {None}
    return dates.pop() if len(dates) == 1 else None
