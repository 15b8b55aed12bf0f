"""What litellm would get wrong in a request, put right just before it is sent."""

import json
from typing import Any
from urllib.parse import urlsplit

from gbench.models import block_order, messages
from gbench.records import Conversation

Body = dict[str, Any]


def amended(
    url: str, body: bytes | Body, conversation: Conversation, mark_cache: bool, amend: bool
) -> bytes | Body:
    """By the API that the URL names, so that it holds at any host: Azure, Vertex or a proxy."""
    path = urlsplit(url).path
    if path.endswith("/responses") and amend:
        return _for_responses(_parsed(body))
    if path.endswith("enerateContent") and amend:
        return _with_own_schemas(_parsed(body), conversation)
    if path.endswith("/chat/completions") and mark_cache:
        return _with_cache_marks(_parsed(body))
    if any(block_order.FIELD in turn.provider_fields for turn in conversation.turns):
        return block_order.restore(_parsed(body), conversation) if "/messages" in path else body
    return body


def _parsed(body: bytes | Body) -> Any:
    return json.loads(body) if isinstance(body, bytes) else body


def _for_responses(body: Body) -> Body:
    for tool in body.get("tools") or ():
        tool["strict"] = False  # or every optional argument becomes required
    # Nothing is kept at the provider, so the reasoning has to come back with each request.
    return body | {"store": False, "include": ["reasoning.encrypted_content"]}


def _with_own_schemas(body: Body, conversation: Conversation) -> Body:
    """litellm squeezes a schema into Gemini's older format, which has no oneOf, for one."""
    tools = {messages.legal_name(tool.name): tool for tool in conversation.tools}
    for group in body.get("tools") or ():
        for declared in group.get("function_declarations") or group["functionDeclarations"]:
            declared.pop("parameters", None)
            declared["parametersJsonSchema"] = messages.schema_of(tools[declared["name"]])
            declared["parametersJsonSchema"].pop("$schema", None)
    return body


def _with_cache_marks(body: Body) -> Body:
    """For Claude behind a chat API. Proxies read a mark on a part of a message's content."""
    sent = body["messages"]
    for message in messages.cache_points(sent):
        if isinstance(content := message["content"], str):
            content = [{"type": "text", "text": content}]
        message["content"] = [*content[:-1], content[-1] | messages.CACHE_MARK]
    return body
