"""Claude's thinking between two calls: litellm would send it back before both."""

import json
import re
from typing import Any

from gbench.records import Conversation

FIELD = "block_order"  # in a turn's provider_fields
_STREAMED_BLOCK = re.compile(rb'"content_block":\s*\{[^{}]*?"type":\s*"(\w+)"')


def read(received: bytes) -> list[str] | None:
    """The kinds of a reply's blocks, if they are in an order that litellm would lose."""
    if b'"tool_use"' not in received:
        return None
    if received.startswith(b"{"):
        kinds = [block["type"] for block in json.loads(received).get("content", [])]
    else:
        kinds = [kind.decode() for kind in _STREAMED_BLOCK.findall(received)]
    return kinds if re.search("tool_use.*thinking", " ".join(kinds)) else None


def restore(request: dict[str, Any], conversation: Conversation) -> dict[str, Any]:
    orders = [turn.provider_fields.get(FIELD, []) for turn in conversation.turns]
    own = [message for message in request["messages"] if message["role"] == "assistant"]
    for message, order in zip(own, orders, strict=True):
        left, placed = message["content"], []
        for kind in order:
            if block := next((block for block in left if block["type"] == kind), None):
                left.remove(block)
                placed.append(block)
        message["content"] = placed + left
    return request
