"""Messages as they are counted: compact JSON, without the protocol's framing."""

from typing import Any

from mcp import types

from gbench.formats import compact_json

_PROTOCOL_KEYS = "io.modelcontextprotocol/"  # stamped on every result by the SDK


def tool_json(tool: types.Tool) -> str:
    return compact_json(tool.model_dump(mode="json", by_alias=True, exclude_none=True))


def catalog_json(tools: list[types.Tool]) -> str:
    return f'{{"tools":[{",".join(map(tool_json, tools))}]}}'


def request_json(name: str, arguments: dict[str, Any]) -> str:
    return compact_json({"name": name, "arguments": arguments})


def result_json(result: types.CallToolResult) -> str:
    meta = {k: v for k, v in (result.meta or {}).items() if not k.startswith(_PROTOCOL_KEYS)}
    bare = result.model_copy(update={"meta": meta or None})
    return compact_json(
        bare.model_dump(mode="json", by_alias=True, exclude_none=True, exclude={"result_type"})
    )


def size(text: str) -> int:
    return len(text.encode(errors="replace"))


def changed(sent: types.CallToolResult, got: types.CallToolResult) -> set[str]:
    """The parts of a result that did not come through. A gateway may add its own keys to _meta."""

    def blocks(result: types.CallToolResult, kind: str) -> list[types.ContentBlock]:
        return [block for block in result.content if block.type == kind]

    same = {
        "text": blocks(got, "text") == blocks(sent, "text") and got.is_error == sent.is_error,
        "image": blocks(got, "image") == blocks(sent, "image"),
        "structured": got.structured_content == sent.structured_content,
        "meta": (sent.meta or {}).items() <= (got.meta or {}).items(),
    }
    return {part for part in same if not same[part]}
