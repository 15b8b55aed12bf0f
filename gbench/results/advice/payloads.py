"""A tool's result as data, to be written again in another format or with fewer fields."""

import ast
import csv
import io
import json
import re
import warnings
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

from pydantic_core import from_json

from gbench.formats import compact_json
from gbench.models.tokens import count
from gbench.records import Call

Writer = Callable[[Any], str]
Record = dict[str, Any]

_spaced = partial(json.dumps, ensure_ascii=False, default=str)
_NAME = re.compile(r"[^\W\d][\w.()* -]{0,60}")


def as_csv(value: Any) -> str:
    r"""Each list of records as CSV, after the rest as compact JSON. Nothing is left out.

    >>> as_csv({"total": 2, "rows": [{"id": 1, "at": {"city": "Oslo"}}, {"id": 2, "at": None}]})
    '{"total":2}\nid,at.city,at\n1,Oslo,\n2,,'
    """
    if _is_table(value):
        rows, text = [_flat(row) for row in value], io.StringIO()
        names = list(dict.fromkeys(name for row in rows for name in row))
        cells = ([_cell(row.get(name)) for name in names] for row in rows)
        csv.writer(text, lineterminator="\n").writerows([names, *cells])
        return text.getvalue().removesuffix("\n")
    members = _flat(value) if isinstance(value, dict) else {}
    tables = {name: as_csv(each) for name, each in members.items() if _is_table(each)}
    if not tables:
        return compact_json(value)
    rest = {name: each for name, each in members.items() if name not in tables}
    named = [f"{name}:\n" * (len(tables) > 1) + table for name, table in tables.items()]
    return "\n".join([compact_json(rest)] * bool(rest) + named)


@dataclass
class Payload:
    text: str  # as the model saw it, less any note of a cut
    value: Any
    format: str
    write: Writer  # in that format, or nearly
    full_chars: int

    @cached_property
    def records(self) -> list[Record]:
        """The rows of its tables, and itself. A nested field has a dotted name."""
        members = _flat(self.value) if isinstance(self.value, dict) else {}
        rows = [row for each in (self.value, *members.values()) if _is_table(each) for row in each]
        return [_flat(row) for row in rows] + [members]

    def saved_as(self, write: Writer) -> float:
        """The tokens that another format saves."""
        return self._saved(self.text, write(self.value))

    def saved_without(self, fields: Collection[str]) -> float:
        return self._saved(self.write(self.value), self.write(_without(self.value, fields)))

    def _saved(self, before: str, after: str) -> float:
        """Where the result was cut, more of the shorter one fits in."""
        shown = min(self.full_chars / len(self.text), len(before) / (len(after) or 1))
        return count(before) - count(after) * max(shown, 1)


def read(call: Call, limit: int) -> Payload | None:
    """None for an error, and for prose."""
    text = call.result[:limit]
    with suppress(RecursionError, csv.Error):
        if not call.is_error and (found := _parse(text.strip(), call.full_chars > limit)):
            return Payload(text, *found, max(call.full_chars, len(text)))
    return None


def _parse(text: str, is_cut: bool) -> tuple[Any, str, Writer] | None:
    if not text.startswith(("[", "{")):
        rows = _table(text.splitlines()[: -1 if is_cut else None])
        return (rows, "a table", as_csv) if rows else None
    # A server may send each item of a list as a text of its own.
    for whole in text, "[" + re.sub(r"\}\n+\{", "},{", text) + "]":
        with suppress(ValueError, TypeError):
            value = from_json(whole, allow_partial=is_cut and (whole != text or "}\n{" not in text))
            if indent := re.match(r"[\[{]\r?\n([ \t]+)", text):
                return value, "indented JSON", partial(_spaced, indent=indent[1])
            return value, "JSON", _spaced if '": ' in text[:200] else compact_json
    closed = text[: text.rfind("}, {") + 1] + "]" if is_cut else text
    with suppress(ValueError, SyntaxError, TypeError, MemoryError), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return json.loads(compact_json(ast.literal_eval(closed))), "Python's notation", repr
    return None


def _table(lines: list[str]) -> list[Record]:
    """CSV, or the like with tabs or pipes."""
    mark = next((mark for mark in "\t|," if lines[1:] and mark in lines[0]), None)
    if not mark:
        return []
    kept = (
        line.strip().strip("|") if mark == "|" else line for line in lines if line.strip("|-: ")
    )
    header, *rows = [
        [cell.strip() for cell in row] for row in csv.reader(kept, delimiter=mark)
    ] or [[]]
    if not (all(map(_NAME.fullmatch, header)) and all(len(r) == len(header) for r in rows[:-1])):
        return []
    return [dict(zip(header, row, strict=True)) for row in rows if len(row) == len(header)]


def _is_table(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(v, dict) for v in value)


def _flat(record: Record, prefix: str = "") -> Record:
    flat: Record = {}
    for name, value in record.items():
        if type(value) is dict and value:
            flat |= _flat(value, f"{prefix}{name}.")
        else:
            flat[prefix + name] = value
    return flat


def _cell(value: Any) -> Any:
    return compact_json(value) if isinstance(value, list | dict | bool) else value


def _without(value: Any, fields: Collection[str], prefix: str = "") -> Any:
    if isinstance(value, list):
        return [_without(each, fields) for each in value]
    if not isinstance(value, dict):
        return value
    kept = ((name, each) for name, each in value.items() if prefix + name not in fields)
    return {name: _without(each, fields, f"{prefix}{name}.") for name, each in kept}
