"""What litellm loses or rewords, read from a reply as it was received."""

import json
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any


@dataclass
class Facts:
    model: str = ""  # the one that answered
    reasons: set[str] = field(default_factory=set)  # why it ended, in the provider's words
    tiers: set[str] = field(default_factory=set)  # of service, speed and region
    google: bool = False  # it ends in Gemini's dialect
    hour_writes: int = 0  # tokens that Claude caches for an hour, as an outside agent may ask
    error: Any = None
    usage: dict[str, Any] = field(default_factory=dict)


def read(received: bytes) -> Facts:
    """Of one JSON object, or of one on each line of a stream. Any other format gives none."""
    facts = Facts()
    for event in events(received):
        reply = event.get("response") or (event.get("type") == "message_start" and event["message"])
        reply = reply if isinstance(reply, dict) else event
        choice = (reply.get("choices") or reply.get("candidates") or [{}])[0]
        usage = reply.get("usage") or reply.get("usageMetadata") or {}
        reasons = _texts(reply.get("incomplete_details"), "reason")
        for holder in choice, choice.get("provider_specific_fields"):  # the second is a proxy's
            reasons |= _texts(holder, "finish_reason", "native_finish_reason", "finishReason")
        for holder in reply, reply.get("delta"):
            reasons |= _texts(holder, "stop_reason", "stopReason")
        facts.reasons = reasons or facts.reasons
        facts.google |= "finishReason" in choice
        # The Responses API opens a stream with the tier that was asked for, and ends with the real.
        facts.tiers = (
            _texts(reply, "service_tier")
            | _texts(usage, "service_tier", "serviceTier", "trafficType", "inference_geo", "speed")
        ) | (set() if "response" in event else facts.tiers)
        writes = (usage.get("cache_creation") or {}).get("ephemeral_1h_input_tokens")
        facts.hour_writes = writes or facts.hour_writes
        facts.model = str(reply.get("model") or reply.get("modelVersion") or facts.model)
        facts.error, facts.usage = reply.get("error") or facts.error, usage or facts.usage
    return facts


def events(received: bytes) -> list[dict[str, Any]]:
    with suppress(ValueError):
        return [whole] if isinstance(whole := json.loads(received), dict) else []
    lines = (line.removeprefix(b"data:").strip() for line in received.splitlines())
    with suppress(ValueError):
        return [json.loads(line) for line in lines if line.startswith(b"{")]
    return []


def _texts(holder: Any, *keys: str) -> set[str]:
    found = map(holder.get, keys) if isinstance(holder, dict) else ()
    return {text for text in found if text and isinstance(text, str)}
