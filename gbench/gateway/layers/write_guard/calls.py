"""Looking into a call: the calls that a gateway's own tool wraps, and the SQL in its arguments."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from gbench.gateway.layers.write_guard.names import own_words, words
from gbench.sql_writes import Write, is_sql, writes_in

RUNS = {"call", "run", "execute", "exec", "invoke", "use", "dispatch", "batch"}
SQL = {"sql", "statement", "statements", "stmt", "ddl", "dml"}
_QUERY = {"query", "queries", "q", "command", "script"}
_CODE = {"code", "command", "cmd", "script"}
_PROSE = {"reason", "note", "notes", "comment", "message", "description", "title", "subject"}
_PROSE |= {"summary", "thought", "question", "prompt", "keyword", "keywords", "pattern", "term"}
_PROSE |= {"explanation", "intent", "purpose", "rationale", "reasoning", "justification", "goal"}
_LOOKUP = {"search", "find", "grep", "lookup"}
_TOOL_KEY = re.compile(r"(?i)tool_?(?:name|slug|id)?")
_ARGUMENT_KEY = re.compile(r"(?i)(?:tool_?)?(?:arg(?:ument)?s(?:_json)?|param(?:eter)?s|input)")
_QUOTED = re.compile(r"""(?s)("{3}|'{3}|["'`])((?:\\.|[^\\])*?)\1""")


def _opened(given: Any) -> Any:
    if isinstance(given, str) and given.lstrip().startswith(("{", "[")):
        with suppress(ValueError):
            return json.loads(given, strict=False)
    return given


def parts(given: Any, key: str = "") -> Iterator[tuple[str, Any]]:
    """Every object and plain value at any depth, with its key. JSON in a string is opened."""
    given = _opened(given)
    if isinstance(given, list):
        for value in given:
            yield from parts(value, key)
        return
    yield key, given
    if isinstance(given, dict):
        for name, value in given.items():
            yield from parts(value, name)


def tool_key(tool: str, keys: Mapping[str, Any]) -> str | None:
    """The argument that names another tool, if `tool` is one that runs others."""
    if RUNS.isdisjoint(words(tool)):
        return None
    by_name = "name" in keys and ("tool" in words(tool) or any(map(_ARGUMENT_KEY.fullmatch, keys)))
    return next(filter(_TOOL_KEY.fullmatch, keys), "name" if by_name else None)


def unwrapped(tool: str, arguments: dict[str, Any]) -> list[tuple[str, dict[str, Any]]]:
    """A call, and after it the call or the list of calls that it wraps, with their arguments.

    >>> unwrapped("hub-call_tool", {"name": "drop_film", "arguments": '{"id": 7}'})
    [('hub-call_tool', {}), ('drop_film', {'id': 7})]
    """
    own = dict(arguments)
    if (key := tool_key(tool, own)) and isinstance(own[key], str):
        inner = own.pop(key)
        for name in list(filter(_ARGUMENT_KEY.fullmatch, own)):
            if isinstance(passed := _opened(own[name]), dict):
                own = {k: v for k, v in own.items() if k != name} | passed
        return [(tool, {}), *unwrapped(inner, own)]
    found = []
    for name, steps in arguments.items():
        listed = isinstance(steps, list) and steps
        if listed and all(isinstance(step, dict) and tool_key(tool, step) for step in steps):
            found += [call for step in own.pop(name) for call in unwrapped(tool, step)]
    return [(tool, own), *found]


def sql_in(
    tool: str, arguments: Any, declared: frozenset[str] = frozenset()
) -> Iterator[tuple[str, bool]]:
    """Each text that may be SQL, and whether it is known to be. `declared` arguments are."""
    named = set(words(tool))
    texts = [(key, text) for key, text in parts(arguments) if isinstance(text, str)]
    has_sql = any(key in SQL or key == "query" for key, _ in texts)
    for key, text in texts:
        last = set(words(key)[-1:])
        if has_sql and last & _PROSE:
            continue
        if key in declared or last & SQL or "sql" in words(key) or (last & _QUERY and named & SQL):
            yield text, True
        elif not (_LOOKUP.intersection(own_words(tool)) or last & _PROSE):
            # A query may be prose, which is neither one word nor in capitals.
            first, *rest = text.split(maxsplit=1) or [""]
            yield text, bool(last & _QUERY) and (first.isupper() or not rest)
            if last & _CODE and not is_sql(text):
                yield from ((quoted[2], False) for quoted in _QUOTED.finditer(text))


def sql_writes(tool: str, arguments: Any, declared: frozenset[str] = frozenset()) -> list[Write]:
    """The writes in the SQL of one of the calls that `unwrapped` gives."""
    return [write for sql in sql_in(tool, arguments, declared) for write in writes_in(*sql)]
