"""A tool's result as the text that a model is sent."""

import base64
import re
from contextlib import suppress

from mcp import types

from gbench.formats import compact_json
from gbench.gateway.structured import not_in

_TEXT_TYPE = re.compile(r"^text/|[/+-](json|jsonl|ndjson|xml|yaml|csv|sql|toml)\b", re.IGNORECASE)
MAX_LINKED_BYTES = 10_000_000


def text_result(text: str, *, is_error: bool = False) -> types.CallToolResult:
    content = types.TextContent(type="text", text=text)
    return types.CallToolResult(content=[content], is_error=is_error)


def flatten(result: types.CallToolResult) -> str:
    """No base64, and of the structured content only what the text lacks."""
    text = "\n".join(filter(None, map(as_text, result.content)))
    if (more := not_in(text, result.structured_content, len(result.content))) is None:
        return text
    compact = compact_json(more)
    return f"{text}\n{compact}" if text.strip() else compact


def as_text(block: types.ContentBlock) -> str:
    match block:
        case types.TextContent():
            return block.text
        case types.EmbeddedResource(resource=types.TextResourceContents() as resource):
            return resource.text
        case types.EmbeddedResource(resource=resource):
            return f"[binary resource, {resource.mime_type or 'of unknown type'}: not shown]"
        case types.ResourceLink():
            return f"[resource {block.name}: {block.uri}]"
        case _:
            return f"[{block.type}, {block.mime_type}: not shown]"


def decoded(block: types.ContentBlock) -> types.ContentBlock:
    """Text that came as base64, such as a CSV file, as text."""
    match block:
        case types.EmbeddedResource(resource=types.BlobResourceContents() as file):
            with suppress(ValueError):
                if _TEXT_TYPE.search(file.mime_type or ""):
                    text = base64.b64decode(file.blob).decode("utf-8-sig")
                    resource = types.TextResourceContents(uri=file.uri, text=text)
                    return types.EmbeddedResource(type="resource", resource=resource)
    return block


def is_text_for_the_model(link: types.ResourceLink) -> bool:
    audience = link.annotations and link.annotations.audience
    return (
        bool(_TEXT_TYPE.search(link.mime_type or "text/"))
        and "assistant" in (audience or ["assistant"])
        and not link.uri.startswith("ui://")  # a page for the client to draw
        and (link.size or 0) <= MAX_LINKED_BYTES
    )
