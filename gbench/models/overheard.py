"""A reply to an outside agent's request, read as the loop reads the replies to its own."""

import json
from contextlib import suppress

import httpx2

from gbench.models import facts, streams
from gbench.models.endpoints import Dialect
from gbench.models.exchange import Exchange
from gbench.models.providers import NO_KEY
from gbench.models.served import Serving
from gbench.records import Conversation, Turn

_READERS = {"Responses": "openai/responses", "Anthropic": "anthropic", "Gemini": "gemini"}
_NOTHING = {"type": "output_text", "text": "", "annotations": []}
_EMPTY = {"type": "message", "id": "", "role": "assistant", "status": "completed"}


async def read(
    dialect: Dialect, provider: str, received: bytes, sent: Conversation, serving: Serving
) -> Turn:
    """litellm reads only replies to its own requests, so it writes one, and is given this reply."""
    if dialect == "Responses":
        received = _as_one_response(received)
    elif received.lstrip().startswith(b"["):  # Gemini's stream, unless it is asked for events
        with suppress(ValueError):
            received = "".join(f"data: {json.dumps(e)}\n\n" for e in json.loads(received)).encode()
    streamed = not received.lstrip().startswith(b"{")

    async def reply(_: httpx2.Request) -> tuple[str, bytes]:
        return "", received

    request = {
        "model": f"{_READERS.get(dialect, provider)}/overheard",
        "messages": [{"role": "user", "content": "."}],
        "max_tokens": 1,
        "stream": streamed,
    } | ({"stream_options": {"include_usage": True}} if streamed else {})
    turn = await Exchange(reply, sent, drafted=True, amend=False).turn(NO_KEY, request, serving)
    # litellm ends the id of a Gemini call with its signature.
    for call in turn.calls:
        call.id = call.id.partition("__thought__")[0]
    return turn


def _as_one_response(received: bytes) -> bytes:
    """A stream's last event holds it all. litellm fails on a reply without text or a call."""
    whole = received.lstrip().startswith(b"{")
    events = facts.events(received if whole else streams.condensed(received))
    with suppress(LookupError, TypeError, AttributeError):  # `Exchange` then names the fault
        response = events[0] if whole else [e["response"] for e in events if "response" in e][-1]
        done = [e["item"] for e in events if e.get("type") == "response.output_item.done"]
        output = response.get("output") or done
        for item in output:
            item["id"] = item.get("call_id") or item.get(
                "id"
            )  # litellm takes either for the call's
            if item["type"].endswith("_call") and "name" not in item and item.get("call_id"):
                arguments = json.dumps(item.get("arguments") or item.get("action") or {})
                name = item["type"].removesuffix("_call")
                item |= {"type": "function_call", "name": name, "arguments": arguments}
        if not any(item["type"] == "message" or "name" in item for item in output):
            output.append(_EMPTY | {"content": [_NOTHING]})
        return json.dumps(response | {"output": output}).encode()
    return received
