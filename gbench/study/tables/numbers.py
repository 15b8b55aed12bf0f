"""Numbers in any locale's spelling. A column is read one way throughout."""

import math
import re
from collections.abc import Callable
from decimal import Decimal

from gbench.study.tables.cells import AmbiguousCellError, CellError, filled

Number = int | float
_CURRENCY = re.compile(r"\s*(?:US\$|[$€£¥₹]|USD|EUR|GBP|CHF)\s*")
_NEGATIVE = re.compile(r"\((.+)\)|[-−](.+)|(.+)-")
_PLAIN_WHOLE = re.compile(r"-?[0-9]{1,18}")


def _pattern(mark: str, group: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?:[{group} '’]\d{{2,3}})*[{group} '’]\d{{3}}"
    digits = rf"(?:(?:{grouped}|\d{{1,30}})(?:[{mark}]\d*)?|[{mark}]\d+)"
    return re.compile(rf"\+?{digits}(?:[eE][-+]?\d{{1,3}})?", re.ASCII)


_PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}


def _read(text: str, mark: str) -> Number | None:
    text = _CURRENCY.sub("", text)
    if negative := _NEGATIVE.fullmatch(text):
        text = negative[negative.lastindex or 0]
    if not _PATTERNS[mark].fullmatch(text):
        return None
    value = Decimal(re.sub(rf"[^\deE+\-{mark}]", "", text).replace(mark, "."))
    value = value.copy_negate() if negative else value
    if not math.isfinite(value):
        return None
    return int(value) if value == int(value) and abs(value) < 2**63 else float(value)


def readings(cells: list[str]) -> dict[str, dict[str, Number]]:
    """For each decimal mark under which the whole column is numbers, the value of each cell."""
    texts = filled(cells)
    whole: dict[str, Number] = {c: int(c) for c in texts if _PLAIN_WHOLE.fullmatch(c)}
    found = {mark: dict(whole) for mark in _PATTERNS}
    for cell, text in texts.items():
        if cell in whole:
            continue
        values = {mark: value for mark in _PATTERNS if (value := _read(text, mark)) is not None}
        if not values:
            raise CellError(cell, "is not a number")
        found = {mark: found[mark] for mark in found if mark in values}
        if not found:
            raise AmbiguousCellError(cell, "has another decimal mark than the cells above it")
        for mark in found:
            found[mark][cell] = values[mark]
    return found


def parse_numbers(
    cells: list[str], whole: bool = False, usual_mark: Callable[[], str | None] = lambda: None
) -> list[Number | None]:
    """`usual_mark` is asked only where the column itself leaves `1.234` or `1,234` open."""
    if all(cells) and "".join(cells).isdecimal() and max(map(len, cells)) <= 18:
        return list(map(int, cells))
    found = readings(cells)
    if whole:
        fitting = {m: v for m, v in found.items() if all(type(n) is int for n in v.values())}
        if not fitting:
            odd = next(c for c, n in next(iter(found.values())).items() if type(n) is not int)
            raise CellError(odd, "is not a whole number of at most 18 digits")
        found = fitting
    values, *others = found.values()
    if others and others[0] != values:
        if (mark := usual_mark()) is None:
            cell = next(cell for cell in values if values[cell] != others[0][cell])
            raise AmbiguousCellError(
                cell,
                f"may be {values[cell]} or {others[0][cell]}: write the numbers without thousands "
                "separators",
            )
        values = found[mark]
    return list(map(values.get, cells))
