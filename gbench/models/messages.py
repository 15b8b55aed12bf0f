"""A conversation in litellm's message format."""

import hashlib
import json
import re
from typing import Any

from gbench.models import block_order
from gbench.models.schemas import without_top_level_union
from gbench.records import Call, Conversation, Tool, Turn

Message = dict[str, Any]

CALL_FIELDS = "call_fields"  # in a turn's provider_fields: what came with each call, by its id


def legal_name(name: str) -> str:
    """A tool name that every provider takes. The digest keeps changed names distinct."""
    if re.fullmatch(r"[A-Za-z_][A-Za-z0-9_-]{0,63}", name):
        return name
    readable = re.sub(r"^(?=[0-9-])|[^A-Za-z0-9_-]", "_", name)[:55]
    return f"{readable}_{hashlib.sha256(name.encode()).hexdigest()[:8]}"


def takes_cache_marks(provider: str, model_id: str) -> bool:
    """Claude caches only what is marked. Other models cache unasked."""
    hosts = ("bedrock", "vertex_ai", "azure_ai", "openrouter")
    return provider == "anthropic" or (provider in hosts and "claude" in model_id)


def request(
    conversation: Conversation, cache_marks: bool, responses_api: bool = False
) -> dict[str, Any]:
    messages: list[Message] = [{"role": "user", "content": conversation.prompt}]
    ends = messages[:]
    for turn in conversation.turns:
        messages += _turn_messages(turn)
        ends.append(messages[-1])
    system = [{"role": "system", "content": conversation.system}] if conversation.system else []
    if cache_marks:
        # The last request's end too: a mark looks back only 20 blocks, or 10 calls, for a hit.
        for message in [*system, *ends[-2:]]:
            message["cache_control"] = {"type": "ephemeral"}
    tools = list(map(_tool, conversation.tools))
    for tool in tools if responses_api else ():
        tool["function"]["strict"] = False  # or that API makes every optional argument required
    return {"messages": system + messages, "tools": tools or None}


def _tool(tool: Tool) -> Message:
    # A copy, since litellm rewrites schemas in place. OpenAI refuses one without properties.
    function: Message = tool.model_dump() | {"name": legal_name(tool.name)}
    # Providers refuse anyOf there, and for Claude litellm drops it with the arguments in it.
    function["parameters"] = without_top_level_union(function["parameters"])
    function["parameters"].setdefault("properties", {})
    return {"type": "function", "function": function}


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
    if not call.executed and not _is_object(arguments):
        # Providers refuse a history that holds arguments which are not a JSON object.
        arguments = json.dumps({"unreadable_arguments": call.arguments})
    function = {"name": legal_name(call.name), "arguments": arguments}
    return {"id": call.id, "type": "function", "function": function}


def _is_object(text: str) -> bool:
    try:
        return isinstance(json.loads(text), dict)
    except (ValueError, RecursionError):
        return False
