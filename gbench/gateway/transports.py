"""Opening the SDK's client over streamable HTTP, the older SSE transport or stdio."""

import asyncio
import logging
import os
import re
from collections.abc import Callable
from contextlib import AsyncExitStack
from tempfile import TemporaryFile
from typing import IO, Any, TextIO, cast

from mcp import Client, StdioServerParameters
from mcp.client.oauth import PreRegistrationRequiredError
from mcp.client.sse import sse_client
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import ConnectionClosedError
from pydantic import ValidationError

from gbench import network
from gbench.errors import BrokenRunError, innermost
from gbench.gateway.http import SseClient, StreamableClient
from gbench.gateway.protocols import Http, Stdio
from gbench.gateway.supervisor import EXITED, supervised
from gbench.study import secrets

CONNECT_SECONDS = 120  # a stdio server may install itself first, and a sign-in needs a person
_MAY_BE_SSE = (400, 404, 405)  # by the specification's rule for older servers
_STACK_FRAME = re.compile(r'\s+(at |File ")| {4}|Traceback ')
_NODE_SOURCE = re.compile(r"(:\d+\n).*\n[ \t^]+\n")  # a place, the code there, and its underline

# The SDK logs tracebacks, with URLs in them, for faults that it also raises.
logging.getLogger("mcp.client").setLevel(logging.CRITICAL)


async def open_client(
    target: Any, stack: AsyncExitStack, make: Callable[..., Client]
) -> tuple[Client, IO[str] | None]:
    """A connected client, and a stdio server's stderr, which last as long as `stack`.

    `make` takes a transport.
    """
    log: IO[str] | None = None
    first_try = ""

    async def enter(transport: Any, **options: Any) -> tuple[Client, IO[str] | None]:
        async with asyncio.timeout(CONNECT_SECONDS):
            return await stack.enter_async_context(make(transport, **options)), log

    try:
        if isinstance(target, Stdio):
            # A real file, since a notebook's stderr is none.
            log = stack.enter_context(TemporaryFile("w+", errors="replace"))  # noqa: SIM115
            return await enter(stdio_client(_parameters(target), cast(TextIO, log)))
        if not isinstance(target, Http):
            return await enter(target)
        http = await stack.enter_async_context(StreamableClient(target))
        streamable = streamable_http_client(
            target.url, http_client=http, max_sse_event_size=None, keep_open_on_network_error=True
        )
        try:
            return await enter(streamable)
        except Exception as error:
            if http.last_status not in _MAY_BE_SSE:
                raise
            first_try = f"{explain(error)}; and over the older SSE transport: "
        older = sse_client(
            target.url,
            httpx_client_factory=lambda *_, **__: SseClient(target),
            max_sse_event_size=None,
        )
        return await enter(older, mode="legacy")
    except Exception as error:
        cause = first_try + explain(error) + how_it_ended(log)
        raise BrokenRunError(f"could not connect: {cause}") from error


def how_it_ended(log: IO[str] | None, chars: int = 600) -> str:
    """A stdio server's exit status and last words, to follow an error."""
    if not log:
        return ""
    log.seek(0)
    said, exited, status = log.read().partition(f"\n{EXITED}")
    words = last_words(said)[-chars:]
    if exited:
        return f"; {EXITED}{status[:3].strip()}{words and ': '}{words}"
    return words and f"; the server's last words: {words}"


def last_words(stderr: str) -> str:
    """Node and npm give the cause some lines before the end."""
    stderr = _NODE_SOURCE.sub(r"\1", stderr)
    lines = [line.strip() for line in stderr.splitlines() if not _STACK_FRAME.match(line)]
    return secrets.redact(" | ".join([*filter(None, lines)][-8:]))[-600:]


def _parameters(target: Stdio) -> StdioServerParameters:
    words = [target.command, *target.args]
    # On Windows the SDK puts the server in a job, which ends with this process.
    command, *args = supervised(words, target.scratch) if os.name == "posix" else words
    env = target.env if target.offline else network.variables() | target.env
    return StdioServerParameters(command=command, args=args, env=env, cwd=target.cwd)


def explain(error: BaseException) -> str:
    error = innermost(error)
    if isinstance(error, TimeoutError):
        return f"no answer in {CONNECT_SECONDS} s"
    if isinstance(error, PreRegistrationRequiredError):
        return "it asks for a sign-in: give its key in `headers`, or a registered OAuth client's id"
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        return secrets.redact(f"{'.'.join(map(str, first['loc']))}: {first['msg']}")
    if isinstance(error, ConnectionClosedError) and error.__cause__:
        error = error.__cause__
    first_line = (str(error) or type(error).__name__).splitlines()[0]
    return secrets.redact(re.sub(r" ssl:<.*?>", "", first_line))  # aiohttp shows its TLS context
