"""A tool's JSON schema in the form that every provider takes."""

from collections.abc import Callable
from functools import cache, reduce
from operator import getitem
from typing import Any

Schema = dict[str, Any]
Arguments = tuple[Schema, set[str]]  # the properties, and the names of those that are required

_UNIONS = ("allOf", "anyOf", "oneOf")
_REFUSED_AT_THE_TOP = (*_UNIONS, "enum", "const", "not")


def without_top_level_union(schema: Schema) -> Schema:
    """One object with the arguments of all the branches, or the schema itself if that fails.

    >>> without_top_level_union({"anyOf": [{"properties": {"a": {}}}, {"properties": {"b": {}}}]})
    {'type': 'object', 'properties': {'b': {}, 'a': {}}}
    """
    kept = {key: value for key, value in schema.items() if key not in _REFUSED_AT_THE_TOP}
    if len(kept) == len(schema) or schema.get("type", "object") != "object":
        return schema

    @cache
    def referred_to(pointer: str) -> Arguments:
        steps = [step.replace("~1", "/").replace("~0", "~") for step in pointer.split("/")]
        return _arguments(reduce(getitem, steps, {"#": schema}), referred_to)

    try:
        properties, required = _arguments(schema, referred_to)
    except (LookupError, TypeError, AttributeError, RecursionError):  # a bad or circular $ref
        return schema
    merged = kept | {"type": "object", "properties": properties}
    return merged | {"required": sorted(required)} if required else merged


def _arguments(schema: Schema, referred_to: Callable[[str], Arguments]) -> Arguments:
    properties, required = schema.get("properties", {}), set(schema.get("required", []))
    for union in _UNIONS:
        branches = [
            referred_to(branch["$ref"]) if "$ref" in branch else _arguments(branch, referred_to)
            for branch in schema.get(union, [])
        ]
        for more, _ in branches:
            properties = more | properties  # the first description of an argument holds
        if branches:
            combine = set.union if union == "allOf" else set.intersection
            required |= combine(*(names for _, names in branches))
    return properties, required
