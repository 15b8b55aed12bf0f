"""A conversation in litellm's message format."""

import json
import re
from itertools import pairwise
from typing import Any

from gbench.files import digest
from gbench.models import block_order
from gbench.models.schemas import without_top_level_union
from gbench.records import Call, Conversation, Tool, Turn

Message = dict[str, Any]

CALL_FIELDS = "call_fields"  # in a turn's provider_fields: what came with each call, by its id
CACHE_MARK: Message = {"cache_control": {"type": "ephemeral"}}


def legal_name(name: str) -> str:
    """A tool name that every provider takes. The digest keeps changed names distinct."""
    if re.fullmatch(r"[A-Za-z_][A-Za-z0-9_-]{0,63}", name):
        return name
    readable = re.sub(r"^(?=[0-9-])|[^A-Za-z0-9_-]", "_", name)[:55]
    return f"{readable}_{digest(name.encode())}"


def names_claude(name: str) -> bool:
    """Claude caches only what is marked. Other models cache unasked."""
    return bool(re.search(r"claude|(?<![a-z])(opus|sonnet|haiku|fable)(?![a-z])", name.lower()))


def request(conversation: Conversation, cache_marks: bool) -> dict[str, Any]:
    messages = [{"role": "system", "content": conversation.system}] if conversation.system else []
    messages.append({"role": "user", "content": conversation.prompt})
    for turn in conversation.turns:
        messages += _turn_messages(turn)
    for message in cache_points(messages) if cache_marks else ():
        message |= CACHE_MARK
    return {"messages": messages, "tools": list(map(_tool, conversation.tools)) or None}


def cache_points(messages: list[Message]) -> list[Message]:
    """The last request's end too: a mark looks back only 20 blocks, or 10 calls, for a hit."""
    ends = [before for before, message in pairwise(messages) if message["role"] == "assistant"]
    system = [message for message in messages[:1] if message["role"] == "system"]
    return [*system, *ends[-1:], messages[-1]]


def schema_of(tool: Tool) -> Message:
    """A copy, since litellm rewrites schemas in place. OpenAI refuses one without properties."""
    # Providers refuse anyOf there, and for Claude litellm drops it with the arguments in it.
    schema = without_top_level_union(tool.model_dump()["parameters"])
    schema.setdefault("properties", {})
    return schema


def _tool(tool: Tool) -> Message:
    function = {"name": legal_name(tool.name), "description": tool.description}
    return {"type": "function", "function": function | {"parameters": schema_of(tool)}}


def _turn_messages(turn: Turn) -> list[Message]:
    fields = dict(turn.provider_fields)
    fields.pop(block_order.FIELD, None)
    by_call = fields.pop(CALL_FIELDS, {})
    calls = [_as_sent(call) | by_call.get(call.id, {}) for call in turn.calls]
    results = [
        {
            "role": "tool",
            "tool_call_id": call.id,
            "content": call.result if call.result.strip() else "(empty result)",
        }
        for call in turn.calls
    ]
    own = {"role": "assistant", "content": turn.text or None, "tool_calls": calls}
    return [own | fields, *results]


def _as_sent(call: Call) -> Message:
    arguments = call.arguments.strip() or "{}"
    if not call.executed and not is_object(arguments):
        # Providers refuse a history that holds arguments which are not a JSON object.
        arguments = json.dumps({"unreadable_arguments": call.arguments})
    function = {"name": legal_name(call.name), "arguments": arguments}
    return {"id": call.id, "type": "function", "function": function}


def is_object(text: str) -> bool:
    try:
        return isinstance(json.loads(text), dict)
    except (ValueError, RecursionError):
        return False
