"""The 192 tools of tools.jsonl, at any size, and the one result that each call must give."""

import hashlib
from functools import cache
from pathlib import Path
from typing import Any

from mcp import types

from gbench.formats import compact_json
from gbench.gateway.layers.find_run.signatures import Schema
from gbench_lab.studies.catalog.params import FULL_SIZE

SITES = [
    *("berlin", "tokyo", "sydney", "toronto", "dublin", "madrid", "seoul", "denver"),
    *("oslo", "lagos", "lima", "mumbai", "cairo", "zurich", "boston", "warsaw"),
]
PIXEL = (
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNoAAAAggCBd81ytgAAAABJRU5ErkJggg=="
)

_EXAMPLES: dict[str, Any] = {
    "date": "2026-07-16",
    "date-time": "2026-07-16T09:30:00Z",
    "email": "user@example.com",
    "string": "example-value",
    "integer": 42,
    "number": 12.5,
    "boolean": True,
    "object": {"key": "value"},
}


@cache
def catalog(size: int = FULL_SIZE) -> list[types.Tool]:
    """The first `size` tools. Past 192 the same products repeat, once for each of 16 sites."""
    if size <= FULL_SIZE:
        lines = Path(__file__).with_name("tools.jsonl").read_text("utf-8").splitlines()
        return [types.Tool.model_validate_json(line) for line in lines[:size]]
    return [
        tool.model_copy(update={"name": f"{site}_{tool.name}"})
        for site in SITES
        for tool in catalog()
    ][:size]


def example_arguments(schema: Schema) -> dict[str, Any]:
    """A value for each required parameter, or for the first if none is required."""
    parts = schema.get("properties") or {}
    names = [name for name in parts if name in (schema.get("required") or list(parts)[:1])]
    return {name: _example(parts[name]) for name in sorted(names)}


def _example(schema: Any) -> Any:
    match schema:
        case {"enum": [first, *_]}:
            return first
        case {"items": items}:
            return [_example(items)]
        case {"format": str(kind)} | {"type": str(kind)} if kind in _EXAMPLES:
            return _EXAMPLES[kind]
    return _EXAMPLES["string"]


def result_of(name: str, arguments: dict[str, Any]) -> types.CallToolResult:
    """All four kinds of content. A digest ties them to the call, so a changed argument shows."""
    call = compact_json([name, sorted(arguments.items())])
    digest = hashlib.sha256(call.encode(errors="replace")).hexdigest()[:10]
    return types.CallToolResult(
        content=[
            types.TextContent(type="text", text=f"Done ✓ {digest}"),
            types.ImageContent(type="image", data=PIXEL, mime_type="image/png"),
        ],
        structured_content={"id": digest, "rows": [1, 2.5]},
        _meta={"gbench/trace": digest},
    )
