"""Numbers in any locale's spelling, for files and for answers."""

import math
import re
from collections.abc import Callable
from decimal import Decimal

from gbench.study.tables.cells import CellError, CellType

Number = int | float
_CURRENCY = re.compile(r"\s*(?:US\$|[$€£¥₹]|USD|EUR|GBP|CHF)\s*")
_NEGATIVE = re.compile(r"\((.+)\)|[-−](.+)|(.+)-")
_PLAIN_WHOLE = re.compile(r"-?[0-9]{1,18}")


def _pattern(mark: str, group: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?:[{group} '’]\d{{2,3}})*[{group} '’]\d{{3}}"
    digits = rf"(?:(?:{grouped}|\d{{1,30}})(?:[{mark}]\d*)?|[{mark}]\d+)"
    return re.compile(rf"\+?{digits}(?:[eE][-+]?\d{{1,3}})?", re.ASCII)


_PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}


def to_decimal(digits: str, mark: str) -> Decimal:
    """The value of digits whose decimal mark is `mark`, and whose other marks group them."""
    return Decimal(re.sub(rf"[^\deE+\-{mark}]", "", digits).replace(mark, "."))


def read_number(text: str, mark: str) -> Number | None:
    """The value of a text that is one number, perhaps with a sign or a currency."""
    if _PLAIN_WHOLE.fullmatch(text):
        return int(text)
    text = _CURRENCY.sub("", text)
    if negative := _NEGATIVE.fullmatch(text):
        text = negative[negative.lastindex or 0]
    if not _PATTERNS[mark].fullmatch(text):
        return None
    value = to_decimal(text, mark).copy_negate() if negative else to_decimal(text, mark)
    if not math.isfinite(value):
        return None
    return int(value) if value == int(value) and abs(value) < 2**63 else float(value)


NUMBER = CellType(
    read_number,
    conventions=(".", ","),
    invalid="is not a number",
    mixed="has another decimal mark than the cells above it",
    ambiguous="may be {} or {}: write the numbers without thousands separators",
)


def parse_numbers(
    cells: list[str], usual_mark: Callable[[], str | None], whole: bool = False
) -> list[Number | None]:
    """`usual_mark` is asked only where the column itself leaves `1.234` or `1,234` unclear."""
    if all(cells) and "".join(cells).isdecimal() and max(map(len, cells)) <= 18:
        return list(map(int, cells))
    found = NUMBER.readings(cells)
    if whole:
        fitting = {m: v for m, v in found.items() if all(type(n) is int for n in v.values())}
        if not fitting:
            odd = next(c for c, n in next(iter(found.values())).items() if type(n) is not int)
            raise CellError(odd, "is not a whole number of at most 18 digits")
        found = fitting
    return list(map(NUMBER.choose(found, usual_mark).get, cells))
