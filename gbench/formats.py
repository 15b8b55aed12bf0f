"""How values are written, in figures, reports and at the terminal alike.

>>> compact(86_806), percent(0.9296), dollars(0.00042), plural(2, "run")
('87k', '93%', '$0.00042', '2 runs')
"""

import json
import math
from collections.abc import Callable, Iterable
from typing import TypeGuard

MISSING = "–"


def known(value: float | None) -> TypeGuard[float]:
    return value is not None and math.isfinite(value)


def count(value: float | None) -> str:
    """86,806, or 7.5: a small median keeps its half.

    >>> count(86_806), count(7.5)
    ('86,806', '7.5')
    """
    if not known(value):
        return MISSING
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.1f}".removesuffix(".0")


def compact(value: float | None) -> str:
    """87k or 1.2M, for an axis or a label.

    >>> compact(86_806)
    '87k'
    """
    if not known(value):
        return MISSING
    for size, suffix in (1e9, "B"), (1e6, "M"), (1e3, "k"):
        if abs(value) >= size * 0.9995:
            return _short(value / size) + suffix
    return count(value)


def dollars(value: float | None) -> str:
    """Cents from ten cents up, and two significant digits below.

    >>> dollars(88.961), dollars(0.00123), dollars(0.0503), dollars(0.05)
    ('$88.96', '$0.0012', '$0.050', '$0.05')
    """
    if not known(value):
        return MISSING
    if value == 0:
        return "$0"
    places = max(2, 1 - math.floor(math.log10(abs(float(f"{value:.2g}")))))
    whole, _, part = f"{value:,.{places}f}".partition(".")
    part = part.rstrip("0") if abs(round(value, places) - value) < 1e-12 else part
    return f"${whole}.{part.ljust(2, '0')}"


def percent(share: float | None) -> str:
    """93%. A share that is nearly all or nearly none is never rounded to 100% or 0%.

    >>> percent(0.9296), percent(0.9999), percent(23 / 40), percent(17 / 40)
    ('93%', '99.9%', '58%', '42%')
    """
    if not known(share):
        return MISSING
    size = round(abs(share) * 100, 11)  # so that 57.5 and 42.5 are ties, and add up to 100
    if 99.95 <= size < 100:
        digits = "99.9"
    elif 1e-9 < size < 0.05:
        digits = f"{size:.1g}" if size >= 0.001 else "0.001"
    else:
        digits = f"{size:.1f}" if 1e-9 < size < 1 or 99 < size < 100 else f"{size:,.0f}"
    return f"{'−' if share < 0 and digits != '0' else ''}{digits}%"


def percents_apart(low: float, high: float) -> list[str]:
    """Two shares that round alike, with the decimals that tell them apart, if two will do.

    >>> percents_apart(0.0481, 0.052), percents_apart(0.05, 0.05)
    (['4.8%', '5.2%'], [])
    """
    written = ([f"{end:,.{places}%}" for end in (low, high)] for places in (1, 2))
    return next((ends for ends in written if ends[0] != ends[1]), [])


def percent_range(low: float | None, high: float | None) -> str:
    """(89 to 95): an interval of shares, to stand beside a percentage. Nothing, if it has none.

    >>> percent_range(0.89, 0.95)
    '(89 to 95)'
    """
    if not (known(low) and known(high)):
        return ""
    ends = [compact(100 * end) if abs(end) >= 10 else percent(end)[:-1] for end in (low, high)]
    if ends[0] == ends[1] and abs(low) < 10:
        ends = [end[:-1] for end in percents_apart(low, high)] or ends
    return f"({' to '.join(ends)})".replace("-", "−")


def extent(values: Iterable[float], written: Callable[[float], str]) -> str:
    """From the least to the most, or just one if they are written alike.

    >>> extent([3, 1_200], count), extent([0.501, 0.502], percent)
    ('3 to 1,200', '50%')
    """
    ordered = sorted(filter(known, values)) or [math.nan]
    return " to ".join(dict.fromkeys(map(written, (ordered[0], ordered[-1]))))


def points(share: float | None) -> str:
    """A difference of two shares, in whole points and with its sign."""
    if not known(share):
        return MISSING
    return f"{round(100 * share):+d}".replace("-", "−").replace("+0", "0")


def cost(value: float | None, unit: str) -> str:
    """Dollars, or where tokens stand in for them, tokens.

    >>> cost(0.5, "usd"), cost(5_201, "tokens")
    ('$0.50', '5.2k tokens')
    """
    return dollars(value) if unit == "usd" else f"{compact(value)} tokens"


def correctness(value: float | None) -> str:
    """0 to 100, with a decimal, so that 99.6 is not shown as 100.

    >>> correctness(99.97)
    '99.9'
    """
    if not known(value):
        return MISSING
    return f"{min(value, 99.9) if value < 100 else value:.1f}".removesuffix(".0")


def times(ratio: float | None) -> str:
    return f"{_short(ratio)}×" if known(ratio) else MISSING


def p_value(p: float | None) -> str:
    if not known(p):
        return MISSING
    return "< 0.001" if p < 0.001 else f"{p:.3f}"


def p_equals(p: float | None) -> str:
    written = p_value(p)
    return f"p {written}" if written.startswith("<") else f"p = {written}"


def unconfirmed(usd: float) -> str:
    """What follows a sum that was spent.

    >>> unconfirmed(1.2)
    ' ($1.20 of it is unconfirmed: the worst case of calls that got no reply)'
    """
    text = f" (${usd:,.2f} of it is unconfirmed: the worst case of calls that got no reply)"
    return text if usd else ""


def plural(number: int, noun: str) -> str:
    """A count with its noun.

    >>> plural(1_200, "run")
    '1,200 runs'
    """
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listing(names: Iterable[str], most: int | None = None, word: str = "and") -> str:
    """a, b and c. Those past the first `most` are counted.

    >>> listing("abc"), listing("abcde", 2)
    ('a, b and c', 'a, b and 3 more')
    """
    names = list(names) or [""]
    *first, last = (
        [*names[:most], f"{len(names) - most:,} more"] if most and names[most:] else names
    )
    return f"{', '.join(first)} {word} {last}" if first else last


def some(names: Iterable[str], most: int = 5) -> str:
    """The first few of what may be hundreds.

    >>> some("abcde", 2)
    'a, b and 3 more'
    """
    names = list(names)
    more = f" and {len(names) - most:,} more" if names[most:] else ""
    return ", ".join(names[:most]) + more


def compact_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=str)


def _short(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 9.95 else f"{value:.1f}".removesuffix(".0")


def aligned(rows: Iterable[Iterable[str]]) -> list[str]:
    """A table's lines, for a terminal.

    >>> aligned([["a", "b"], ["long", "c"]])
    ['a     b', 'long  c']
    """
    cells = [list(row) for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]
