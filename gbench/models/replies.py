"""A turn and its usage, out of litellm's reply."""

import json
import re
from typing import Any

from gbench.models import block_order, tokens
from gbench.models.faults import NO_STATUS, Fault
from gbench.models.messages import CALL_FIELDS, legal_name
from gbench.records import Call, Conversation, Turn, Usage

MOST_TOKENS = 20_000_000  # in one call: twice the largest context window
_SENT_BACK = ("thinking_blocks", "reasoning_content", "reasoning_items")
# What litellm loses, read from the reply as it was received.
_MALFORMED = re.compile(rb'"finishReason":\s*"MALFORMED_FUNCTION_CALL"')
_CUT_OFF = re.compile(rb'"finishReason":\s*"MAX_TOKENS"|"finish_reason":\s*"(?:model_)?length"')
_CACHED = re.compile(rb'"cached_tokens":\s*(\d+)')


def readable(received: bytes) -> bytes:
    """litellm raises an error for two of Google's replies, which are paid for all the same."""
    if b'"finishReason"' not in received:
        return received
    if received.startswith(b"{") and b'"usageMetadata"' not in received:
        received = b'{"usageMetadata": {"promptTokenCount": 0},' + received[1:]
    return _MALFORMED.sub(b'"finishReason": "STOP"', received)


def to_turn(response: Any, conversation: Conversation, received: bytes = b"") -> Turn:
    choice = response.choices[0]
    message = choice.message
    # litellm calls these `stop`, and the model would get the blame for half an answer.
    ended = (getattr(choice, "provider_specific_fields", None) or {}).get("native_finish_reason")
    if ended in ("error", "network_error"):
        raise Fault(NO_STATUS, "the provider failed in mid-reply", written=message.content or "")
    names = {legal_name(tool.name): tool.name for tool in conversation.tools}
    calls: list[Call] = []
    by_call = {}
    for index, call in enumerate(message.tool_calls or []):
        call_id = call.id
        if not call_id or any(call_id == earlier.id for earlier in calls):
            call_id = f"call{len(conversation.turns):02}{index:03}"
        name = names.get(call.function.name, call.function.name or "")
        calls.append(Call(id=call_id, name=name, arguments=call.function.arguments or ""))
        if extras := _present(call, "provider_specific_fields", "extra_content"):
            by_call[call_id] = extras
    if not calls and _MALFORMED.search(received):
        # Google withholds a call that it cannot parse. The model is told, as for any bad call.
        calls = [Call(id=f"call{len(conversation.turns)}", name="malformed_call", arguments="{}")]
    fields = _present(message, *_SENT_BACK) | ({CALL_FIELDS: by_call} if by_call else {})
    own = {name: value for name, value in (message.provider_specific_fields or {}).items() if value}
    # litellm rebuilds other dialects' turns from these, but a chat API would get them as they are.
    if own and b'"choices":' not in received:
        fields["provider_specific_fields"] = own
    if order := block_order.read(received):
        fields[block_order.FIELD] = order
    turn = Turn(
        text=message.content or "",
        calls=calls,
        usage=Usage(uncached_input=0, output=0),
        finish_reason="length" if _CUT_OFF.search(received) else choice.finish_reason or "stop",
        provider_fields=fields,
    )
    turn.usage = _usage(getattr(response, "usage", None), conversation, turn, received)
    # JSON can hold half of an emoji, which UTF-8, and so a run file, cannot.
    stored = json.dumps(turn.model_dump(), ensure_ascii=False)
    return Turn.model_validate_json(stored.encode(errors="replace"))


def _present(holder: Any, *names: str) -> dict[str, Any]:
    return {name: value for name in names if (value := getattr(holder, name, None))}


def _usage(reported: Any, conversation: Conversation, turn: Turn, received: bytes) -> Usage:
    sent, output = (getattr(reported, f"{n}_tokens", 0) or 0 for n in ("prompt", "completion"))
    details = getattr(reported, "prompt_tokens_details", None)
    cached = getattr(details, "cached_tokens", 0) or max(
        map(int, _CACHED.findall(received)), default=0
    )
    written = getattr(details, "cache_creation_tokens", 0) or 0
    reasoning = getattr(getattr(reported, "completion_tokens_details", None), "reasoning_tokens", 0)
    counts = sent, output, cached, written, reasoning or 0
    if not all(isinstance(count, int) and 0 <= count <= MOST_TOKENS for count in counts):
        sent = output = cached = written = reasoning = 0
    if reasoning and (reported.total_tokens == sent + output + reasoning or reasoning > output):
        output += reasoning  # this provider counts reasoning apart from the output
    thought = turn.provider_fields.get("reasoning_content", "")
    estimated = not sent or (not output and bool(turn.text or turn.calls or thought))
    if estimated:
        sent = sent or tokens.count_input(conversation)
        output = output or tokens.count_output(turn) + tokens.count(thought)
    return Usage(
        uncached_input=max(sent - cached - written, 0),
        cached_input=cached,
        cache_write=written,
        output=output,
        reasoning=reasoning or None,
        estimated=estimated,
    )
