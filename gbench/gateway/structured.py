"""What a result's structured content holds that its text does not."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

_WORD = re.compile(r"\d+(?:\.\d+)?|[^\W\d_]+|[^\x00-\x7f\s]")
_ESCAPES = re.compile(r'(?:\\(?:u[0-9a-fA-F]{4}|["\\/bfnrt]))+')
_THOUSANDS = re.compile(r"(?<=\d),(?=\d{3}\b)")
_SAME = {"yes": "true", "no": "false"}
SHORT = 8  # words. So few can be in a text by chance, and cost little to repeat


def not_in(text: str, data: Any) -> Any:
    """`data` less the parts that `text` already gives in any layout, or None if it gives all.

    A list stays whole or goes whole, since its rows mean little without their neighbours.

    >>> not_in("fruit,crates\\nquince,17", {"rows": [{"fruit": "quince", "crates": 17.0}]})
    >>> not_in("1 row", {"rows": [["quince", 17]]})
    {'rows': [['quince', 17]]}
    """
    if data is None or not text.strip():
        return data
    # SDKs wrap what is not an object.
    inner = data["result"] if isinstance(data, dict) and data.keys() == {"result"} else data
    with suppress(ValueError, RecursionError):
        if inner == text or json.loads(text) in (data, inner):
            return None
    unescaped = _ESCAPES.sub(lambda found: json.loads(f'"{found[0]}"'), text)
    said = Counter[str]()
    for reading in {text, unescaped, _THOUSANDS.sub("", unescaped)}:
        said |= _words(reading)
    # Where no value has a word, the keys are all that there is.
    if (_values(inner) or _words(json.dumps(inner, ensure_ascii=False))) <= said:
        return None
    return _without(said, data)


def _without(said: Counter[str], data: Any) -> Any:
    if not isinstance(data, dict):
        return data
    kept = {}
    for key, value in data.items():
        words = _values(value)
        if words.total() > SHORT and words <= said:
            said -= words
        else:
            kept[key] = _without(said, value)
    return kept


def _values(data: Any) -> Counter[str]:
    return _words(" ".join(_leaves(data)))


def _leaves(data: Any) -> Iterator[str]:
    if isinstance(data, dict | list):
        for value in data.values() if isinstance(data, dict) else data:
            yield from _leaves(value)
    elif data is not None:
        yield str(data)


def _words(text: str) -> Counter[str]:
    words = _WORD.findall(text.casefold())
    return Counter(w.rstrip("0").rstrip(".") if "." in w else _SAME.get(w, w) for w in words)
