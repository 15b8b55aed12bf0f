"""The HTTP client under an MCP session: it tells a gateway's faults from a tool's errors."""

import asyncio
import re
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import Any

import httpx2
from mcp import types
from mcp.client.oauth import OAuthError
from pydantic import TypeAdapter, ValidationError
from tenacity import AsyncRetrying

from gbench import network
from gbench.gateway.protocols import Http
from gbench.retry import retrying
from gbench.study import secrets

# The waits that rate limits have forced on the current call, which are not the tool's time.
rate_limit_waits: ContextVar[list[float]] = ContextVar("rate_limit_waits")

CLOSE_SECONDS = 10
_ABOUT_THE_ARGUMENTS = (400, 413, 422)
_NEVER_A_TOOLS_ERROR = (401, 429, 502, 503, 504)
# The server's own words: the protocol has no code for this.
_LOST_SESSION = re.compile(rb"\bsession(.?id)?\b|not initialized", re.IGNORECASE)
_SCOPE = re.compile(r'\bscope="([^"]+)"')
_ANSWER: TypeAdapter[Any] = TypeAdapter(types.JSONRPCResponse | types.JSONRPCError)


class Reply(httpx2.AsyncByteStream):
    """The body of an HTTP reply, kept as the SDK reads it."""

    def __init__(self, response: httpx2.Response) -> None:
        assert isinstance(response.stream, httpx2.AsyncByteStream)
        self._stream, self._pieces = response.stream, list[bytes]()
        self._headers, self._request = response.headers, response.request
        self._refused = response.is_error

    async def __aiter__(self) -> AsyncIterator[bytes]:
        async for piece in self._stream:
            self._pieces.append(piece)
            yield piece

    async def aclose(self) -> None:
        await self._stream.aclose()

    def is_an_answer(self) -> bool:
        """False for a sign-in page, a redirect, an empty 202 or a message that was cut short."""
        if self._refused:  # and the client let it pass, as a refusal of the arguments
            return True
        body = b"".join(self._pieces)
        copy = httpx2.Response(200, headers=self._headers, content=body, request=self._request)
        try:
            messages = [event.data for event in httpx2.EventSource(copy, max_event_size=None)]
        except httpx2.SSEError:
            messages = [copy.text]
        for message in messages:
            with suppress(ValidationError):
                return bool(_ANSWER.validate_json(message))
        return False


_replies: ContextVar[list[Reply]] = ContextVar("replies")


@contextmanager
def recording_replies() -> Iterator[list[Reply]]:
    """The HTTP replies to the last tool call in the block. Other transports give none."""
    replies: list[Reply] = []
    token = _replies.set(replies)
    try:
        yield replies
    finally:
        _replies.reset(token)


class _Client(network.AsyncClient):
    def __init__(self, target: Http) -> None:
        # No read timeout: the study's limit on a tool call is the only deadline.
        timeout = httpx2.Timeout(30, read=None, pool=None)
        hooks = {"request": [_remember_token] if target.auth else []}
        super().__init__(
            headers=target.headers, auth=target.auth, timeout=timeout, event_hooks=hooks
        )

    async def _send_patiently(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        await request.aread()  # one that follows a redirect has its body as a stream
        # A request refused with 429 was not acted on, so even a write may be sent again.
        with_retries = retrying(AsyncRetrying, _is_rate_limit, waits=rate_limit_waits.get([]))
        response: httpx2.Response = await with_retries(self._send_once, request, **options)
        return response

    async def _send_once(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        response = await super().send(request, **options)
        if _is_rate_limit(response):
            await response.aclose()
        return response


class StreamableClient(_Client):
    last_status: int | None = None  # of the latest POST

    async def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        if request.method == "DELETE":  # it ends a session, and the SDK would wait for ever
            async with asyncio.timeout(CLOSE_SECONDS):
                return await super().send(request, **options)
        response = await self._send_patiently(request, **options)
        if request.method == "POST":
            self.last_status = response.status_code
        if response.is_error and await _is_gateway_fault(request, response):
            await response.aclose()
            raise httpx2.TransportError(_refusal(response))
        answers_the_server = request.method == "POST" and b'"method"' not in request.content
        if (replies := _replies.get(None)) is not None and not answers_the_server:
            if request.method == "POST":  # a GET only resumes the stream of the POST before it
                replies.clear()
            response.stream = reply = Reply(response)
            replies.append(reply)
        return response


class SseClient(_Client):
    """For the older transport, on which every answer comes down one stream."""

    async def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        # The SDK hands only an OAuthError to the call that waits. After any other, it hangs.
        try:
            response = await self._send_patiently(request, **options)
        except httpx2.HTTPError as error:
            raise OAuthError(str(error) or type(error).__name__) from error
        if not (response.is_success or network.redirected(response)):
            await response.aclose()
            raise OAuthError(_refusal(response))
        return response


def _refusal(response: httpx2.Response) -> str:
    status = response.status_code
    text = f"HTTP {status} {httpx2.codes.get_reason_phrase(status)}"
    if scope := _SCOPE.search(response.headers.get("www-authenticate", "")):
        return f"{text}; it needs the scope {scope[1]}: check this condition's key or `oauth:`"
    if moved := response.next_request:
        return f"{text} to {network.without_query(str(moved.url))}, which is not followed"
    return f"{text}; check this condition's key or sign-in" if status in (401, 403) else text


def _is_rate_limit(outcome: httpx2.Response | BaseException) -> bool:
    return isinstance(outcome, httpx2.Response) and outcome.status_code == 429


async def _is_gateway_fault(request: httpx2.Request, response: httpx2.Response) -> bool:
    """The SDK would pass these on as JSON-RPC errors, and the model would get the blame."""
    # Older servers refuse the version probe in every way there is; the SDK then falls back.
    if request.method != "POST" or request.headers.get("mcp-method") == "server/discover":
        return False
    if response.status_code in _ABOUT_THE_ARGUMENTS:
        # Some servers answer 400 where the specification has 404 for a session that is gone.
        in_session = "mcp-session-id" in request.headers
        return in_session and bool(_LOST_SESSION.search(await response.aread()))
    if response.status_code in _NEVER_A_TOOLS_ERROR or "www-authenticate" in response.headers:
        return True
    return b'"jsonrpc"' not in await response.aread()


async def _remember_token(request: httpx2.Request) -> None:
    """An OAuth token is first seen, and may be renewed, as a request is signed."""
    secrets.remember(request.headers.get("authorization", "").rpartition(" ")[2])
