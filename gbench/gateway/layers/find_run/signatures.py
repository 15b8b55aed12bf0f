"""A tool's descriptor as one short line, and back, with nothing lost that a caller needs.

    add_note(id:str(Record id),kind?:call|note,tags?:str[],limit?:int{"default":5}) Log a call.

`?` marks an optional parameter. Whatever the notation has no word for follows the type as JSON
Schema, and a descriptor that would not read back the same is written as JSON altogether.
"""

import json
import re
from typing import Any

from gbench.formats import compact_json
from gbench.records import Tool

Schema = dict[str, Any]

_TYPES: dict[str, Schema] = {
    **{name: {"type": "string", "format": name} for name in ("date", "date-time", "email", "uri")},
    "str": {"type": "string"},
    "int": {"type": "integer"},
    "num": {"type": "number"},
    "bool": {"type": "boolean"},
    "object": {"type": "object"},
    "any": {},
}
_NULL = {"type": "null"}
_WORD = r"[\w.-]+"
_PARAMETER = re.compile(rf",?({_WORD})(\??):([\w.|-]+(?:\[\])*(?:\|null)?)")
_NOTE = re.compile(r"\(([^()\n]*)\)")


def essentials(tool: Tool) -> Tool:
    """A descriptor less what tells a caller nothing: titles, line breaks, the order of required."""
    schema = _untitled(tool.parameters)
    properties, required = schema.pop("properties", {}), schema.pop("required", [])
    if isinstance(properties, dict) and isinstance(required, list):
        properties = {
            name: _untitled(part) if isinstance(part, dict) else part
            for name, part in properties.items()
        }
        required = sorted(required, key=str)
    schema = {"type": "object", "properties": properties, "required": required} | schema
    return Tool(name=tool.name, description=" ".join(tool.description.split()), parameters=schema)


def write(tool: Tool) -> str:
    tool = essentials(tool)
    try:
        line = _write(tool)
        if read(line) == tool:
            return line
    except (ValueError, TypeError, AttributeError, KeyError):
        pass  # a schema that the notation cannot hold
    return compact_json(tool.model_dump())


def read(line: str) -> Tool:
    """The descriptor that a line stands for. Raises ValueError for a line that is no signature."""
    if line.startswith("{"):
        return Tool.model_validate(json.loads(line))
    name, _, rest = line.partition("(")
    properties, required = {}, []
    while match := _PARAMETER.match(rest):
        extras, rest = _leading_json(rest[match.end() :])
        properties[match[1]] = _read_type(match[3]) | extras
        if note := _NOTE.match(rest):
            properties[match[1]]["description"], rest = note[1], rest[note.end() :]
        if not match[2]:
            required.append(match[1])
    if not rest.startswith(")") or "\n" in name:
        raise ValueError("not a signature")
    extras, description = _leading_json(rest[1:])
    schema = {"type": "object", "properties": properties, "required": sorted(required)} | extras
    return Tool(name=name, description=description.strip(), parameters=schema)


def _write(tool: Tool) -> str:
    schema = dict(tool.parameters)
    properties, required = schema.pop("properties"), schema.pop("required")
    del schema["type"]
    parameters = ",".join(
        f"{name}{'' if name in required else '?'}:{_write_parameter(dict(part))}"
        for name, part in properties.items()
    )
    return f"{tool.name}({parameters}){_json_if_any(schema)} {tool.description}".rstrip()


def _write_parameter(schema: Schema) -> str:
    note = f"({schema.get('description')})"
    if isinstance(schema.get("description"), str) and _NOTE.fullmatch(note):
        del schema["description"]
    else:
        note = ""
    word = _type_word(schema)
    extras = {key: value for key, value in schema.items() if key not in _read_type(word)}
    return word + _json_if_any(extras) + note


def _type_word(schema: Schema) -> str:
    """The word that says the most of `schema`."""
    items, choices = schema.get("items"), schema.get("enum", [])
    if (either := schema.get("anyOf", []))[1:] == [_NULL]:  # how Python's servers say optional
        word = f"{_type_word(either[0])}|null"
        if _read_type(word) == {"anyOf": either}:
            return word
    if schema.get("type") == "array" and isinstance(items, dict):
        word = _type_word(items)
        if "|" not in word and _read_type(word) == items:
            return f"{word}[]"
    plain = all(isinstance(choice, str) and re.fullmatch(_WORD, choice) for choice in choices)
    if schema.get("type") == "string" and len(choices) > 1 and plain:
        return "|".join(choices)
    return next(word for word, said in _TYPES.items() if said.items() <= schema.items())


def _read_type(word: str) -> Schema:
    if word.endswith("|null"):
        return {"anyOf": [_read_type(word.removesuffix("|null")), _NULL]}
    if word.endswith("[]"):
        return {"type": "array", "items": _read_type(word[:-2])}
    return dict(_TYPES.get(word, {"type": "string", "enum": word.split("|")}))


def _json_if_any(extras: Schema) -> str:
    return compact_json(extras) if extras else ""


def _leading_json(text: str) -> tuple[Schema, str]:
    if not text.startswith("{"):
        return {}, text
    value, end = json.JSONDecoder().raw_decode(text)
    return value, text[end:]


def _untitled(schema: Schema) -> Schema:
    return {key: value for key, value in schema.items() if key not in ("title", "$schema")}
