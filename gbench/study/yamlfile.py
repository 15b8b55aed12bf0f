"""YAML files that people type, with one-line errors."""

from pathlib import Path
from typing import Any

import yaml

from gbench.errors import GbenchError

MAX_BYTES = 1_000_000


class _Loader(yaml.SafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        # PyYAML keeps the last of two equal keys, which would drop a condition in silence.
        seen: set[str] = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(
                    None, None, f"'{key.value}' stands twice", key.start_mark
                )
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


def read_yaml(path: Path) -> dict[str, Any]:
    if path.stat().st_size > MAX_BYTES:
        raise GbenchError(f"{path.name} is over the limit of {MAX_BYTES:,} bytes")
    try:
        content = yaml.load(path.read_bytes(), _Loader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise GbenchError(f"{path.name}{line}: {error.problem}") from None
    except (yaml.YAMLError, ValueError) as error:
        raise GbenchError(f"{path.name}: {str(error).splitlines()[0]}") from None
    if not isinstance(content, dict):
        raise GbenchError(f"{path.name} must hold `key: value` lines")
    return content
