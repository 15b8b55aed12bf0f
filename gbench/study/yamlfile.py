"""YAML files that people type, with one-line errors."""

import json
from functools import cache
from pathlib import Path
from typing import Any

import yaml

from gbench.errors import GbenchError
from gbench.files import read_text


class Located(dict[Any, Any]):
    """A mapping that knows its line."""

    line = 1
    in_braces = False


class _Loader(yaml.SafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        _refuse_repeats(node)
        return super().construct_mapping(node, deep)


class _AsTyped(yaml.CSafeLoader):
    """Every value but null stays text, so that `no`, `007` and `12:30` are what they seem."""

    yaml_implicit_resolvers = {
        first: [(tag, pattern) for tag, pattern in rules if tag.endswith((":null", ":merge"))]
        for first, rules in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }

    def located(self, node: yaml.MappingNode) -> Located:
        _refuse_repeats(node)
        mapping = Located(self.construct_mapping(node, deep=True))
        mapping.line, mapping.in_braces = node.start_mark.line + 1, bool(node.flow_style)
        return mapping


_AsTyped.add_constructor("tag:yaml.org,2002:map", _AsTyped.located)


def _refuse_repeats(node: yaml.MappingNode) -> None:
    # PyYAML keeps the last of two equal keys, which would drop a condition in silence.
    seen: set[str] = set()
    for key, _ in node.value:
        if str(key.value) in seen:
            raise yaml.MarkedYAMLError(None, None, f"'{key.value}' stands twice", key.start_mark)
        seen.add(str(key.value))


def read_yaml(path: Path, as_typed: bool = False) -> dict[str, Any]:
    content = _load(read_text(path), path.name, _AsTyped if as_typed else _Loader)
    if not isinstance(content, dict):
        raise GbenchError(f"{path.name} must hold `key: value` lines")
    return content


def yaml_as_typed(text: str, source: str) -> Any:
    return _load(text, source, _AsTyped)


@cache
def json_as_typed() -> json.JSONDecoder:
    """It keeps a number's digits, as text. NaN is how Python writes a blank."""
    return json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=lambda _: None)


def _load(text: str, source: str, loader: Any) -> Any:
    try:
        return yaml.load(text, loader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        hint = "; put quotes around a text that holds ': '" * (
            "mapping values" in str(error.problem)
        )
        raise GbenchError(f"{source}{line}: {error.problem}{hint}") from None
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise GbenchError(f"{source}: {str(error).splitlines()[0]}") from None
