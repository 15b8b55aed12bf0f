"""What a result's structured content holds that its text does not. In doubt, it is sent."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from typing import Any

_NUMBER = r"(?:(?<![^\W_])-)?\d+(?:\.\d+)?(?:e[+-]?\d{1,3}\b)?"
_WORD = re.compile(rf"({_NUMBER})|([^\W\d_]+|[^\x00-\x7f\s])")
_ESCAPES = re.compile(r'(?:\\(?:u[0-9a-fA-F]{4}|["\\/bfnrt]))+')
_THOUSANDS = re.compile(r"(?<=\d),(?=\d{3}\b)")
# Read as a space: the midnight after a date, and the seam in camelCase.
_GAP = re.compile(r"(?<=-\d\d)[T ]00:00:00(?:\.0+)?(?:Z|\+00:?00)?(?![.\d])|(?<=[a-z])(?=[A-Z])")
_EMPTY_CELL = re.compile(r"^[,\t]|[,|\t] *(?=[,|\t]|\r?$)", re.MULTILINE)
_SAME = {"yes": "true", "no": "false", "none": "null"}
_WRAPPERS = {"result", "results", "data", "items", "records", "rows", "columns"}
SHORT = 8  # words. So few can be in a text by chance, and cost little to repeat

Words = Counter[str | Decimal]


def not_in(text: str, data: Any, blocks: int = 1) -> Any:
    """`data` less the parts whose keys and values `text` gives, or None if it gives all.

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
    if _is_table(inner, list) and blocks not in (1, len(inner)):
        return data  # the SDK makes a block of each cell, and nothing shows where a row ends
    plain, said = unescaped(text), Words()
    for reading in {text, plain, _THOUSANDS.sub("", plain)}:
        said |= words_in(reading)
    said["null"] += len(_EMPTY_CELL.findall(text))
    return None if Words() < held_in(data) <= said else _without(said, data)


def unescaped(text: str) -> str:
    return _ESCAPES.sub(lambda found: json.loads(f'"{found[0]}"'), text)


def _without(said: Words, data: Any) -> Any:
    if not isinstance(data, dict):
        return data
    kept, labels = {}, _labels(data)
    for key, value in data.items():
        words = held_in(value) + words_in(key if key in labels else "")
        if words.total() > SHORT and words <= said:
            said -= words
        else:
            kept[key] = _without(said, value)
    return kept


def held_in(data: Any) -> Words:
    """The words of every value, and of each key once, as a table's header has it."""
    keys: set[str] = set()
    values = " ".join(_leaves(data, keys))
    return words_in(" ".join([values, *keys]))


def _leaves(data: Any, keys: set[str]) -> Iterator[str]:
    if isinstance(data, dict):
        keys.update(_labels(data))
        for value in data.values():
            yield from _leaves(value, keys)
    elif isinstance(data, list):
        for value in data:  # a gap in a list moves all that follows it
            yield from _leaves("null" if value in (None, "") else value, keys)
    elif data is not None:
        yield str(data)


def _labels(data: dict[str, Any]) -> set[str]:
    """The keys that tell something. The name of the only table does not."""
    tables = {key for key, value in data.items() if _is_table(value, dict)}
    return data.keys() - _WRAPPERS - (tables if len(tables) == 1 else set())


def _is_table(data: Any, row: type) -> bool:
    return isinstance(data, list) and any(isinstance(item, row) for item in data)


def words_in(text: str) -> Words:
    found = _WORD.findall(_GAP.sub(" ", text).replace("\N{MINUS SIGN}", "-").casefold())
    return Words(Decimal(number) if number else _SAME.get(word, word) for number, word in found)
