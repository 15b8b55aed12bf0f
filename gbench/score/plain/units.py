"""What a shown figure comes to in the golden's unit."""

import re
from decimal import Decimal

# Each unit's spellings, and its size in the smallest unit of its kind.
_KINDS = {
    "time": {
        "ms millisecond msec milli": 1,
        "s sec second": 1_000,
        "min minute": 60_000,
        "h hr hour": 3_600_000,
        "d day": 86_400_000,
        "week": 604_800_000,
        "month": 2_629_800_000,
        "yr year": 31_557_600_000,
    },
    "length": {"cm": 10, "meter metre": 1_000, "km kilometer kilometre": 10**6, "mi mile": 1609344},
    "weight": {"g gram": 1_000, "kg kilogram": 10**6, "lb pound": 453_592, "tonne ton": 10**9},
    "energy": {"wh": 1, "kwh": 10**3, "mwh": 10**6, "gwh": 10**9},
    "power": {"kw": 10**3, "mw": 10**6, "gw": 10**9},
    "volume": {"ml": 1, "litre liter": 1_000, "hl hectolitre": 10**5, "gallon": 3_785},
    "size": {"byte": 1, "kb": 10**3, "mb megabyte": 10**6, "gb gigabyte": 10**9, "tb": 10**12},
    "money": {"cent": 1, "$ dollar usd": 100},
}
_UNITS = {
    spelling: (kind, Decimal(size))
    for kind, units in _KINDS.items()
    for spellings, size in units.items()
    for spelling in spellings.split()
}
_ASKED = re.compile(r"\b(?:in|how many|number of) ([a-z]+)\b(?! \d)")
_SCALE = re.compile(r"(?:[($€£]|\bin )\s*(?:usd |eur )?(k|m|bn?|thousand|million|billion|000)s?\b")
_SCALES = {"k": 3, "t": 3, "0": 3, "m": 6, "b": 9}

Unit = tuple[str, Decimal]


def unit_of(word: str) -> Unit | None:
    return _UNITS.get(word) or (_UNITS.get(word.removesuffix("s")) if len(word) > 2 else None)


def unit_in_name(name: str) -> Unit | None:
    """The unit of a column such as `duration_ms`. In `min_price` and `ms / 1000` there is none."""
    words = [] if re.search(r"[/*] ?\d", name) else re.findall(r"[a-z]+|\$", name.lower())
    named = [word for word in words if word.endswith("s") and len(word) > 1]
    short = [word for word in words[1:][-1:] if len(word) < 4 and word != "day"]
    return next(filter(None, map(unit_of, named + short)), None)


def unit_asked(question: str) -> Unit | None:
    words = [
        word
        for word in _ASKED.findall(question.lower())
        if word[-1] == "s" or not re.search("[aeiou]", word)
    ]
    return next(filter(None, map(unit_of, words)), None)


def conversion(shown: Unit | None, golden: Unit | None) -> Decimal:
    golden = golden or _UNITS["$"]  # unless a golden says that it is in cents, it is not
    return shown[1] / golden[1] if shown and shown[0] == golden[0] else Decimal(1)


def scale_in_header(header: str) -> Decimal:
    """A thousand, for `Revenue ($K)`."""
    found = _SCALE.search(header.lower())
    return Decimal(10) ** _SCALES[found[1][0]] if found else Decimal(1)
