"""A streamed reply as it came: whether it is whole, and the same reply in fewer events."""

import json
import re
from typing import Any

from gbench.models.faults import NO_STATUS, Fault
from gbench.models.streamed_calls import StreamedCalls

# How each dialect says that a reply is over. litellm takes some cut-off streams for whole ones.
_END = re.compile(
    rb'"(?:finish_reason|stop_reason|finishReason|blockReason)":\s*"(?!error")\w'
    rb'|"response\.(?:completed|incomplete|failed)"'
)
_TEXT_KEYS = ("content", "reasoning", "reasoning_content", "text", "thinking", "partial_json")
_TEXT = re.compile(rf'"(?:{"|".join(_TEXT_KEYS)}|arguments|delta)":\s*"((?:[^"\\]|\\.)*)"')


def text_in(received: bytes | bytearray) -> str:
    """About what the model had written in a reply that cannot be read."""
    return "".join(_TEXT.findall(received.decode(errors="replace")))


def condensed(stream: bytes) -> bytes:
    """Joins neighbouring pieces of one text, since litellm spends long on every event."""
    lines = [line[5:].strip() for line in stream.splitlines() if line.startswith(b"data:")]
    if not _END.search(stream):
        errors = (line for line in lines[::-1] if b'"error"' in line and b'"response.' not in line)
        error = next(errors, b"")
        message = f"the stream broke off. {error.decode(errors='replace')}"
        # An error that comes before any text is a refusal, which is not billed.
        raise Fault(NO_STATUS, message, written=text_in(stream) or None, lost=not error)
    events: list[Any] = []
    last_place, last_holder, streamed = None, {}, StreamedCalls()
    for event in (json.loads(line) for line in lines if line.startswith(b"{")):
        choice = (event.get("choices") or [{}])[0]
        if pieces := (choice.get("delta") or {}).pop("tool_calls", None):
            if not streamed.calls:  # litellm gets them whole, in the first one's place
                head = {key: event[key] for key in ("id", "model", "created") if key in event}
                delta = {"role": "assistant", "tool_calls": streamed.calls}
                events.append(head | {"choices": [{"index": 0, "delta": delta}]})
                last_place = None
            for piece in pieces:
                streamed.add(piece)
            rest = (value for key, value in choice["delta"].items() if key != "role")
            if not (any(rest) or choice.get("finish_reason") or event.get("usage")):
                continue
        place, holder, key = _piece(event) or (None, {}, "")
        if place and place == last_place:
            last_holder[key] += holder[key]
            if event.get("usage"):
                events[-1]["usage"] = event["usage"]
        else:
            events.append(event)
            last_place, last_holder = place, holder
    return "".join(f"data: {line}\n\n" for line in map(json.dumps, events)).encode()


def _piece(event: dict[str, Any]) -> tuple[tuple[Any, ...], dict[str, Any], str] | None:
    """For an event that only adds to one text: which text, and the dict and key that hold it."""
    if str(event.get("type")).endswith(".delta"):  # OpenAI's Responses API
        place = event["type"], event.get("item_id"), event.get("summary_index")
        return (place, event, "delta") if isinstance(event.get("delta"), str) else None
    holder = (event.get("choices") or [event])[0]
    if holder.get("finish_reason") or not isinstance(delta := holder.get("delta"), dict):
        return None
    keys = [
        key for key, value in delta.items() if value and key not in ("role", "type", "token_id")
    ]
    if len(keys) == 1 and keys[0] in _TEXT_KEYS and isinstance(delta[keys[0]], str):
        return (keys[0], holder.get("index")), delta, keys[0]
    return None
