"""A tool's result as rows of named cells, whether it is JSON, a table, `name: value` or prose."""

import ast
import csv
import re
import warnings
from collections.abc import Iterator
from contextlib import suppress
from itertools import groupby
from typing import Any

from pydantic_core import from_json

from gbench.records import CUT, Row

SENTENCE_WORDS = 8  # a longer cell is text, whose figures are cells too

_NAMED = re.compile(r"[\s*-]*(?P<name>[^\W\d][\w .()/-]{0,40}?)\**(?::\**\s+| ?= ?)(?P<value>\S.*)")
_FIGURE = re.compile(
    r"(?:(?P<name>[^\W\d]\w*+)[^\w\n.$€£-]{1,3})?"
    r"(?<![\w.])(?P<value>-?[$€£]?(?=[\w-]*[\d_])\w++(?:[-.:/]\w++|,\d{2,3}\b)*+%?)(?P<ms> ms\b)?"
)
_BARE = re.compile(r"[^\s|,;]+|[^\d\t|,;:]{1,60}")  # a value or a name, and no sentence of figures
_RULE = re.compile(r"[\s|:+=-]*")


class Listed(dict[str, str]):
    """A row of a list or a table, unlike the fields that stand around one."""

    def __init__(self, row: Row, within: str = "") -> None:
        super().__init__(row)
        self.within = within  # the list's name


def rows_in(text: str) -> list[Row]:
    r"""Cells are text. One that is null or blank is left out.

    >>> rows_in('{"columns": ["city", "n"], "rows": [["Oslo", 3]]}') == rows_in("city,n\nOslo,3")
    True
    """
    body, cut, _ = text.partition(CUT)
    with suppress(RecursionError):
        return [row for row in _read(body, bool(cut)) if row]
    return []


def _read(text: str, is_cut: bool = False) -> Iterator[Row]:
    lines, plain = text.splitlines(), []
    for place, line in enumerate(lines):
        if line.lstrip()[:1] not in ("[", "{", "(") or line[:1].isspace():
            plain.append(line)
        elif (value := _structured(line, partly=is_cut and line is lines[-1])) is not None:
            yield from _walk(value, "")
        elif len(line) < 3 and (value := _structured("\n".join(lines[place:]), partly=True)):
            yield from _walk(value, "")
            closed = (n for n in range(place, len(lines)) if lines[n][:1] in ("]", "}"))
            yield from _read("\n".join(lines[next(closed, len(lines)) + 1 :]), is_cut)
            break
        else:
            plain.append(line)
    yield from _lines(plain[:-1] if is_cut and plain[-1:] == lines[-1:] else plain)


def _structured(text: str, partly: bool) -> Any:
    with suppress(ValueError, TypeError):
        return from_json(text, allow_partial=partly)
    with suppress(ValueError, SyntaxError, TypeError, MemoryError), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return ast.literal_eval(text)
    return None


def _walk(value: Any, name: str, header: list[str] | None = None) -> Iterator[Row]:
    if isinstance(value, list | tuple):
        for each in value:
            if isinstance(each, list | tuple):
                names = header if header and len(header) == len(each) else range(len(each))
                each = dict(zip(names, each, strict=True))
            yield from (r if isinstance(r, Listed) else Listed(r, name) for r in _walk(each, name))
    elif not isinstance(value, dict):
        yield from _walk({name: value}, name)
    elif _is_keyed(value):
        yield from _walk([{"key": key, **each} for key, each in value.items()], name)
    else:
        header = next(filter(None, map(_as_header, value.items())), None)
        row: Row = {}
        for key, each in _flat(value):
            if isinstance(each, dict | list | tuple):
                yield from () if _as_header((key, each)) else _walk(each, key, header)
            elif each is not None and (cell := str(each).strip()):
                is_text = len(cell.split()) > SENTENCE_WORDS or "\n" in cell or cell[0] in "[{"
                yield from _read(cell) if is_text else ()
                row[key] = cell
        yield row


def _flat(value: dict[Any, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, each in value.items():
        if isinstance(each, dict) and not _is_keyed(each):
            yield from _flat(each, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", each


def _is_keyed(value: dict[Any, Any]) -> bool:
    """Whether it holds records that are alike, each under its own name."""
    shapes = {tuple(each) if isinstance(each, dict) else None for each in value.values()}
    return len(value) > 1 and len(shapes) == 1 and None not in shapes


def _as_header(item: tuple[Any, Any]) -> list[str] | None:
    key, names = item
    if not (re.search("(?i)col(umn)?s|headers?$|fields", str(key)) and isinstance(names, list)):
        return None
    return names if all(isinstance(name, str) for name in names) else None


def _lines(lines: list[str]) -> Iterator[Row]:
    lines = [line for line in lines if not line or not _RULE.fullmatch(line)]
    prose: list[str] = []
    if lines[1:] and lines[0].isidentifier() and not any(map(_NAMED.fullmatch, lines)):
        cells = [line.strip() for line in lines[1:] if re.match(r"\s*[\w-]", line)]
        if all(map(_BARE.fullmatch, cells)):  # a table of one column
            yield from (Listed({lines[0]: cell}) for cell in cells)
            return
    for (mark, _), group in groupby(lines, _shape):
        block = list(group)
        header, *rest = (_split(line, mark) for line in block) if mark else ([], [])
        names = [name for name in header if name]
        if names and rest and not any(re.match(r"[\d$-]|.*: |(\S+ ){5}", name) for name in names):
            for row in rest:
                yield Listed({name: cell for name, cell in zip(header, row, strict=True) if cell})
        else:
            prose += block
    yield from _prose(prose)


def _shape(line: str) -> tuple[str, int]:
    mark = next((mark for mark in "\t|,;" if mark in line), "")
    return mark, len(_split(line, mark)) if mark else 0


def _split(line: str, mark: str) -> list[str]:
    with suppress(csv.Error):
        return [cell.strip() for cell in next(csv.reader([line], delimiter=mark))]
    return [line]


def _prose(lines: list[str]) -> Iterator[Row]:
    record: Row = {}
    for line in lines:
        parts = [_NAMED.fullmatch(part) for part in re.split(r"[,;|] (?=[\w ]+[:=])", line)]
        named = [(each["name"], each["value"].strip("\"' ")) for each in parts if each]
        if len(named) == len(parts) and all(len(value.split()) <= 4 for _, value in named):
            for name, value in named:
                if name in record:
                    yield record
                    record = {}
                if not record and line.lstrip().startswith("- "):
                    record = Listed({})
                record[name] = value
            continue
        line = re.sub(r"^\s*\d+[.)] ", "", line)
        row: Row = {}
        for place, found in enumerate(_FIGURE.finditer(line)):
            name = "took" if found["ms"] else found["name"] or ""
            row[name if name.islower() and name not in row else f"#{place + 1}"] = found["value"]
        yield row
    yield record


def words(name: str) -> list[str]:
    """Those of a field's own name, in the singular.

    >>> words("order.lineItems")
    ['line', 'item']
    """
    found = re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+", name.rpartition(".")[2])
    return [word.lower().removesuffix("s") for word in found if len(word) > 1]


def is_id(name: str) -> bool:
    return bool({"id", "uuid", "key", "handle", "cursor", "token"} & {*words(name)[-1:]})


def is_about_the_call(name: str) -> bool:
    """Whether a field of this name tells of the request or the server, and not of the data."""
    return bool(_ABOUT_THE_CALL.intersection(words(name.replace(".", "_"))))


_ABOUT_THE_CALL = {
    *("request", "req", "trace", "span", "correlation", "meta", "metadata", "debug", "version"),
    *("took", "elapsed", "duration", "latency", "m", "timestamp", "generated", "server", "now"),
    *("limit", "offset", "page", "fetched", "retrieved", "served", "execution", "nonce"),
}
