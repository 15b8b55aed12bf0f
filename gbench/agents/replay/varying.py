"""Values that differ from one call to the next: timestamps, ids and durations."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from math import hypot

from gbench.records import CUT

# By how many characters one such value may be longer or shorter by chance. Over many, chance
# evens out, so a longer format in every row is still seen.
NUMBER_CHARS, OTHER_CHARS = 16, 48

_DAY = r"(?:\d{4}[-/]\d\d[-/]\d\d[T ]|\d\d? \w{3,9} \d{4},? |[A-Z]\w{2,8} +\d\d?,? (?:\d{4},? )?)"
_VALUE = re.compile(
    r"""(?:\b(?P<label>\w{1,40})\\?["']?(?:: ?|=)\\?["']?(?<!\d:)(?!//))?"""
    rf"(?:(?P<time>(?:[A-Z][a-z]{{2,8}},? )?{_DAY}?\d\d?:\d\d:\d\d(?:\.\d+)?(?:Z|[+-]\d\d:?\d\d)?)"
    r"|(?P<uuid>(?i:[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}))(?![\w/-])"
    r"|(?P<other>\d[\d.]* (?:[mµun]?s|(?:milli|micro)?seconds?)\b"
    r"""|[\w+/-]++(?:\.[\w+/-]++)*+(?:=++(?!\w))?+(?!\\?["']:)))"""
    r"|\w+"
)
_NAMES_AN_ID = re.compile(r"(?i:(?:\b|_)id|uid|token|cursor|handle|nonce|etag|trace|session)$|Id$")
_RANDOM = re.compile(r"\d|^/tmp/|^[a-f]{8,}$|^(?:req|trace)[_-]|(?:[a-z][A-Z].*?){3}")
_NUMBER = re.compile(r"[-+]?[\d.]+(?:e[-+]?\d+)?(?: ?[a-zµ]{1,12})?")


def steadied(then: str, now: str) -> str:
    """`now`, with the recorded value in the place of each that varies.

    >>> steadied('{"took_ms": 7, "rows": [1]}', '{"took_ms": 12.25, "rows": [1], "more": false}')
    '{"took_ms": 7, "rows": [1], "more": false}'
    """
    if then == now:
        return now
    pieces, end = list[str](), 0
    for (start, stop), old in sorted(_replacements(then, now)):
        pieces += now[end:start], old
        end = stop
    steady = "".join([*pieces, now[end:]])
    # Some formats quote a value only if it holds certain characters.
    quotes = abs(steady.count('"') - then.count('"'))
    if 0 < quotes <= len(pieces) and steady.replace('"', "") == then.replace('"', ""):
        return then
    # A longer id moves the place of the cut, and the last value may be cut in two.
    (ours, cut, _), (theirs, was_cut, _) = steady.rpartition(CUT), then.rpartition(CUT)
    shared = min(len(ours), len(theirs)) - OTHER_CHARS
    moved = cut and was_cut and len(now.rpartition(CUT)[0]) == len(theirs)
    return then if moved and shared > 0 and ours[:shared] == theirs[:shared] else steady


def changes(then: str, now: str) -> dict[str, str]:
    """What stands now in the place of each value that varied, and of each part of such a path."""
    found = {}
    for (start, stop), old in _replacements(then, now) if then != now else ():
        found[old] = new = now[start:stop]
        found |= dict(zip(old.split("/")[::-1], new.split("/")[::-1], strict=False))
    return {old: new for old, new in found.items() if old != new}


def _replacements(then: str, now: str) -> Iterator[tuple[tuple[int, int], str]]:
    before, are_cut = _values(then), CUT in then and CUT in now
    for kind, spans in _values(now).items():
        olds = before.get(kind, [])
        if len(olds) != len(spans) and not (are_cut and abs(len(olds) - len(spans)) < 3):
            continue
        pairs = [(then[slice(*a)], now[slice(*b)], b) for a, b in zip(olds, spans, strict=False)]
        pairs = [(old, new, span) for old, new, span in pairs if old != new]
        if pairs and _by_chance([(old, new) for old, new, _ in pairs]):
            yield from ((span, old) for old, _, span in pairs)


def _values(text: str) -> dict[tuple[str, str], list[tuple[int, int]]]:
    """Where the values stand that could vary, by their label and their kind."""
    found = defaultdict(list)
    for match in _VALUE.finditer(text.rpartition(CUT)[0] or text):
        kind, label = match.lastgroup, match["label"] or ""
        if kind and (kind != "other" or _RANDOM.search(match[kind]) or _NAMES_AN_ID.search(label)):
            found[label, kind].append(match.span(kind))
    return found


def _by_chance(pairs: list[tuple[str, str]]) -> bool:
    if len(pairs) > 2 and all(_same_value(*pair) for pair in pairs):
        return False
    are_numbers = all(_NUMBER.fullmatch(value) for pair in pairs for value in pair)
    growth = sum(len(new) - len(old) for old, new in pairs)
    draws = hypot(*Counter(new for _, new in pairs).values())  # a value that repeats is one draw
    return abs(growth) <= (NUMBER_CHARS if are_numbers else OTHER_CHARS) * draws


def _same_value(*pair: str) -> bool:
    """Whether one is only a longer spelling of the other."""
    short, long = sorted(pair, key=len)
    with suppress(ValueError):
        return round(float(long), len(short.partition(".")[2])) == float(short)
    return re.sub(r"\D", "", long).startswith(re.sub(r"\D", "", short) or "-")
