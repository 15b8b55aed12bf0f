"""Values as they compare across formats: `1,204.50` is `1204.5`, and `March 4, 2026` a date."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import lru_cache
from html import unescape

from gbench.score.plain.dates import find_dates
from gbench.study.tables.numbers import read_number

Value = float | str
_TRUTH = dict.fromkeys(("true", "yes"), 1.0) | dict.fromkeys(("false", "no"), 0.0)
_TOKEN = re.compile(r"(?<![\w.])-?\d+(?:\.\d+)?(?:[eE][-+]?\d\d?)?(?![^\W_])|[^\W_]+")
_GROUPED = re.compile(r"(?<![\w.])-?[$€£]?\d{1,3}(?:[,. \xa0'’]\d{3})*(?:[.,]\d+)?(?!\w)%?")
_WITH_UNIT = re.compile(r"(-?\d[\d.,]{0,20}) ?(?:[^\W\d_]|[°/]){1,12}")
_EPOCH = range(900_000_000, 4_000_000_000)


def rounded(number: float) -> float:
    """To cents, or to three digits if that is finer, since formats differ in what they keep."""
    return round(float(number), 2) if abs(number) >= 1 else float(f"{number:.3g}")


@lru_cache(maxsize=50_000)
def readings(cell: str) -> tuple[Value, ...]:
    """What a cell may mean, the likeliest first. A moment is its day.

    >>> readings("$1,204.50")[0], readings("March 4, 2026"), readings("At-Risk")
    (1204.5, ('2026-03-04',), ('at risk',))
    """
    bare = cell.removesuffix("%").strip()
    numbers = [n for mark in ".," if (n := read_number(bare, mark)) is not None]
    if numbers and len(bare) > 15 and bare.isdecimal():
        return (bare,)  # an id, which a float would blur
    if numbers:
        numbers += [numbers[0] / 100] if cell.endswith("%") else []
        seconds = [s for s in (int(numbers[0]), int(numbers[0]) // 1000) if s in _EPOCH]
        days = [str(datetime.fromtimestamp(s, UTC).date()) for s in seconds]
        return tuple(dict.fromkeys([*map(rounded, numbers), *days]))
    days = [day for day, start, end in _days(cell[:60]) if len(cell) - (end - start) <= 4]
    text = " ".join(map(str, tokens(cell)))
    return tuple(days) or (text, *([_TRUTH[text]] if text in _TRUTH else []))


def offered(cell: str) -> tuple[Value, ...]:
    """The old values that a new cell stands for: a number may have gained its unit.

    >>> offered("18.8 m"), readings("18.8 m")
    ((18.8, '18.8 m'), ('18.8 m',))
    """
    found = _WITH_UNIT.fullmatch(cell)
    return (*(readings(found[1]) if found else ()), *readings(cell))


def tokens(text: str) -> list[Value]:
    plain = unicodedata.normalize("NFKC", unescape(text)).casefold()
    return [
        rounded(float(token))
        if re.fullmatch(r"-?[\d.]{1,24}(e[-+]?\d\d?)?", token, re.A)
        else token
        for token in _TOKEN.findall(plain)
    ]


def _days(text: str) -> Iterator[tuple[str, int, int]]:
    for moment, start, end in find_dates(text):
        if moment is None:  # such as 03/04/2026
            first, second, year = map(int, re.findall(r"\d+", text[start:end])[:3])
            yield f"{year}-{first:02}-{second:02}", start, end
            yield f"{year}-{second:02}-{first:02}", start, end
        elif moment.year and moment.day:
            yield f"{moment.year}-{moment.month:02}-{moment.day:02}", start, end


def is_distinct(value: Value) -> bool:
    """Whether it is unlikely to stand in two texts by chance."""
    if isinstance(value, str):
        return len(value) > 2 and value not in _TRUTH
    return abs(value) >= 1000 or (value % 0.5 != 0 and abs(value) > 1)


class Text:
    """The values in a text of any format."""

    def __init__(self, text: str) -> None:
        text = re.sub(r"\\u([\da-fA-F]{4})|\\[nrt]", lambda m: chr(int(m[1] or "20", 16)), text)
        found = tokens(text)
        self.counts = Counter(found)
        self._words = f" {' '.join(map(str, found))} "
        self.counts.update(day for day, _, _ in _days(text))
        for number in _GROUPED.findall(text):
            self.counts.update(readings(number) if re.search("[^\\d.-]", number) else ())

    def count(self, cell: str) -> int:
        return max(
            self.counts[value] or (self._words.count(f" {value} ") if " " in str(value) else 0)
            for value in readings(cell)
        )

    def __contains__(self, cell: str) -> bool:
        return self.count(cell) > 0
