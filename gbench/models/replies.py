"""A turn and its usage, out of litellm's reply."""

import json
import re
from typing import Any

from gbench.models import block_order, tokens
from gbench.models.facts import Facts
from gbench.models.faults import NO_STATUS, Fault
from gbench.models.litellm_call import map_finish_reason
from gbench.models.messages import CALL_FIELDS, legal_name
from gbench.models.streams import text_in
from gbench.records import Call, Conversation, Turn, Usage

MOST_TOKENS = 20_000_000  # in one call: twice the largest context window
_SENT_BACK = ("thinking_blocks", "reasoning_content", "reasoning_items")
_CACHED = re.compile(rb'"cached_tokens":\s*(\d+)')
# Reasons for ending that litellm would call `stop`, or something else that they are not.
_OVERFLOW = {"model_context_window_exceeded", "model_length"}
_BAD_CALL = {  # the model's own failure
    *("MALFORMED_FUNCTION_CALL", "UNEXPECTED_TOOL_CALL", "TOO_MANY_TOOL_CALLS"),
    *("MALFORMED_RESPONSE", "malformed_tool_use", "malformed_model_output"),
    "schema_enforcement_failed",
}
_FAILED = {"error", "ERROR", "network_error", "abort", "insufficient_system_resource", "OTHER"}


def readable(received: bytes, facts: Facts) -> bytes:
    """litellm raises an error for some of Google's replies, which are paid for all the same."""
    if facts.error:
        raise _failure(facts, received)
    if received.startswith(b"{") and facts.google and not facts.usage:
        received = b'{"usageMetadata": {"promptTokenCount": 0},' + received[1:]
    for reason in _failed(facts) | (facts.reasons & _BAD_CALL):
        given = rb'("finish(?:_r|R)eason":\s*)"%b"' % re.escape(reason.encode())
        received = re.sub(given, rb'\1"STOP"', received)
    return received


def _failed(facts: Facts) -> set[str]:
    """The reasons that are the provider's failure. Google has many, and one for a whole reply."""
    others = facts.reasons - _BAD_CALL - {"STOP"} if facts.google else set()
    return (facts.reasons & _FAILED) | {r for r in others if map_finish_reason(r) == "stop"}


def _finish(facts: Facts, by_litellm: str | None) -> str:
    """litellm says `tool_calls` of any reply that has one, however it ended."""
    if facts.reasons & _OVERFLOW:
        return "context_overflow"
    abnormal = set(map(map_finish_reason, facts.reasons)) & {"content_filter", "length"}
    return min(abnormal, default=by_litellm or "stop")


def _failure(facts: Facts, received: bytes) -> Fault:
    """An error under HTTP 200, such as the Responses API's `status: failed`."""
    usage = None
    if sent := facts.usage.get("input_tokens"):
        cached = (facts.usage.get("input_tokens_details") or {}).get("cached_tokens") or 0
        output = facts.usage.get("output_tokens") or 0
        usage = Usage(uncached_input=max(sent - cached, 0), cached_input=cached, output=output)
    written = text_in(received) or ("" if facts.usage else None)
    return Fault(NO_STATUS, json.dumps(facts.error), written=written, usage=usage)


def to_turn(response: Any, conversation: Conversation, received: bytes, facts: Facts) -> Turn:
    choice = response.choices[0]
    message = choice.message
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
    if not calls and facts.reasons & _BAD_CALL:
        # The provider withholds a call that it cannot use. The model is told, as for any bad call.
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
        finish_reason=_finish(facts, choice.finish_reason),
        model=facts.model,
        provider_fields=fields,
    )
    turn.usage = _usage(getattr(response, "usage", None), conversation, turn, received)
    if failed := _failed(facts):
        why = f"the provider failed in mid-reply ({min(failed)})"
        raise Fault(NO_STATUS, why, written=turn.text, usage=turn.usage)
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
