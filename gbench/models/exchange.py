"""One request to a provider and its reply, read to the end. Anything less is a Fault."""

import asyncio
import json
import time
from collections.abc import Awaitable, Callable
from typing import Any

import httpx2

from gbench import network
from gbench.models import amendments, facts, replies, streams, tokens
from gbench.models.faults import NO_STATUS, Fault, Kind
from gbench.models.litellm_call import complete, litellm
from gbench.models.served import Serving
from gbench.records import Conversation, Turn, Usage

SILENCE_SECONDS = 1_800
REPLY_SECONDS = 7_200
_NOT_SERVER_SENT_EVENTS = ("application/x-ndjson", "application/vnd.amazon.eventstream")

Relay = Callable[[httpx2.Response, bytes], Awaitable[None]]


def http_client() -> httpx2.AsyncClient:
    timeout = httpx2.Timeout(SILENCE_SECONDS, connect=30)
    return network.AsyncClient(timeout=timeout, headers={"content-type": "application/json"})


async def send(
    http: httpx2.AsyncClient, request: httpx2.Request, relay: Relay | None = None
) -> tuple[str, bytes]:
    """The reply's content type and body. `relay` gets each piece of a success as it comes."""
    received, response = bytearray(), None
    for name, value in http.headers.items():
        request.headers.setdefault(name, value)
    try:
        async with asyncio.timeout(REPLY_SECONDS):
            response = await http.send(request, stream=True)
            if moved := network.redirected(response):
                await response.aclose()
                response = await http.send(moved, stream=True)
            async for piece in response.aiter_bytes():
                received += piece
                if relay and response.is_success:
                    await relay(response, piece)
    except (httpx2.HTTPError, TimeoutError) as error:
        lost = not response.is_client_error if response else network.broke_off(error)
        raise Fault(NO_STATUS, str(error) or "no reply in time", lost=lost) from None
    finally:
        if response:
            await response.aclose()
    if not response.is_success:
        raise Fault(response.status_code, received.decode(errors="replace"), response.headers)
    return response.headers.get("content-type", ""), bytes(received)


class Exchange:
    def __init__(
        self,
        send: Callable[[httpx2.Request], Awaitable[tuple[str, bytes]]],
        conversation: Conversation,
        drafted: bool = False,
        add_marks: bool = False,
        amend: bool = True,
    ) -> None:
        """`drafted`: a draft has shown that litellm hands this model's requests to `_post`.
        `add_marks`: the request is to have cache marks, which litellm would not write.
        `amend`: see `Settings.amend`.
        """
        self._add_marks, self.sent, self.facts = add_marks, b"", facts.Facts()
        self._send, self._conversation, self._drafted = send, conversation, drafted
        self._amend, self._received = amend, b""
        self._seconds = 0.0

    async def turn(self, api_key: str | None, request: dict[str, Any], serving: Serving) -> Turn:
        """A Fault that is paid for has its usage. A reply that a filter has ended is a turn."""
        started = time.perf_counter()
        try:
            turn = await self._read(api_key, request)
        except Fault as fault:
            if fault.written is None or fault.lost:
                raise
            fault.usage = fault.usage or self._estimate(fault.written)
            if fault.kind is not Kind.FILTERED:
                serving.note(self.facts, fault.usage)
                raise
            turn = Turn(usage=fault.usage, finish_reason="content_filter")
        serving.note(self.facts, turn.usage)
        # A provider that litellm reaches through an SDK never gets to `_post`.
        turn.seconds = self._seconds or time.perf_counter() - started
        return turn

    def _estimate(self, written: str) -> Usage:
        sent, output = tokens.count_input(self._conversation), tokens.count(written)
        return Usage(uncached_input=sent, output=output, estimated=True)

    async def _read(self, api_key: str | None, request: dict[str, Any]) -> Turn:
        try:
            reply = await complete(self._post, api_key=api_key, timeout=SILENCE_SECONDS, **request)
            return replies.to_turn(reply, self._conversation, self._received, self.facts)
        except Fault:
            raise
        except Exception as error:
            raise self._as_fault(error) from error

    def _as_fault(self, error: Exception) -> Fault:
        if received := self._received:
            shown = received[:300].decode(errors="replace")
            written = streams.text_in(received) if b'"usage' in received else None
            lost = received.startswith(b"{") and written is None and b'"error' not in received
            return Fault(NO_STATUS, f"an unreadable reply: {shown}", written=written, lost=lost)
        if self._drafted or not isinstance(error, tuple(litellm.LITELLM_EXCEPTION_TYPES)):
            return Fault(400, f"litellm could not write the request: {error}")
        text = str(error)
        if isinstance(error, litellm.ContextWindowExceededError):
            text += " (context_length_exceeded)"
        status = getattr(error, "status_code", NO_STATUS)
        headers = getattr(error, "litellm_response_headers", None)
        return Fault(status, text, headers, lost=network.broke_off(error))

    async def _post(self, url: str, headers: dict[str, str], body: Any, streamed: bool) -> bytes:
        if "x-amz-date" not in map(str.lower, headers):  # AWS signs the body
            body = amendments.amended(url, body, self._conversation, self._add_marks, self._amend)
        self.sent = body = body if isinstance(body, bytes) else json.dumps(body).encode()
        sent, started = (
            httpx2.Request("POST", url, headers=headers, content=body),
            time.perf_counter(),
        )
        kind, content = await self._send(sent)
        self._received, self._seconds = content, time.perf_counter() - started
        if streamed and not kind.startswith(_NOT_SERVER_SENT_EVENTS):
            if content.lstrip().startswith(b"{") and b'"usage' in content:
                raise Fault(400, "the server does not stream; set `stream: false`", written="")
            content = streams.condensed(content)
        self.facts = facts.read(content)
        return replies.readable(content, self.facts)
