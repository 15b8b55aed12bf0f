"""The HTTP client under an MCP session: it tells a gateway's faults from a tool's errors."""

import asyncio
import re
import ssl
from contextvars import ContextVar
from functools import cache
from typing import Any

import httpx2
from httpx_aiohttp.httpx2 import Httpx2AiohttpClient

from gbench.gateway.protocols import Http
from gbench.retry import RETRIES, wait_before_retry

# The waits that rate limits have forced on the current call, which are not the tool's time.
rate_limit_waits: ContextVar[list[float]] = ContextVar("rate_limit_waits")

GOODBYE_SECONDS = 10
_ABOUT_THE_ARGUMENTS = (400, 413, 422)
_NEVER_A_TOOLS_ERROR = (401, 429, 502, 503, 504)
_LOST_SESSION = re.compile(rb"\bsession(.?id)?\b|not initialized", re.IGNORECASE)


class _Client(Httpx2AiohttpClient):
    """On aiohttp, whose requests take half the CPU of httpx's own."""

    async def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        if request.method == "DELETE":  # it ends a session, and the SDK would wait for ever
            async with asyncio.timeout(GOODBYE_SECONDS):
                return await super().send(request, **options)
        response = await super().send(request, **options)
        for attempt in range(RETRIES):
            # A request refused with 429 was not acted on, so even a write may be sent again.
            if response.status_code != 429:
                break
            await response.aclose()
            wait = wait_before_retry(attempt, response.headers)
            rate_limit_waits.get([]).append(wait)
            await asyncio.sleep(wait)
            response = await super().send(request, **options)
        if response.is_error and await _is_gateway_fault(request, response):
            await response.aclose()
            status = response.status_code
            hint = "; check this condition's key or sign-in" if status in (401, 403) else ""
            raise httpx2.TransportError(
                f"HTTP {status} {httpx2.codes.get_reason_phrase(status)}{hint}"
            )
        return response


async def _is_gateway_fault(request: httpx2.Request, response: httpx2.Response) -> bool:
    """The SDK would pass these on as JSON-RPC errors, and the model would get the blame."""
    # Older servers refuse the version probe in every way there is; the SDK then falls back.
    if request.method != "POST" or request.headers.get("mcp-method") == "server/discover":
        return False
    if response.status_code in _ABOUT_THE_ARGUMENTS:
        # Some servers answer 400 where the specification has 404 for a session that is gone.
        in_session = "mcp-session-id" in request.headers
        return in_session and bool(_LOST_SESSION.search(await response.aread()))
    return (
        response.status_code in _NEVER_A_TOOLS_ERROR or b'"jsonrpc"' not in await response.aread()
    )


@cache
def _tls() -> ssl.SSLContext:
    return httpx2.create_ssl_context()  # loading the roots costs more than a whole short run


def http_client(target: Http) -> httpx2.AsyncClient:
    # No read timeout: the study's limit on a tool call is the only deadline.
    timeout = httpx2.Timeout(30, read=None, pool=None)
    # Common servers close an idle connection after 5 s, and a call sent just then would be lost.
    limits = httpx2.Limits(keepalive_expiry=4)
    return _Client(
        headers=target.headers, auth=target.auth, verify=_tls(), timeout=timeout, limits=limits
    )
