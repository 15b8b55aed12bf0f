"""One MCP session: list its tools, call one, flatten a result to text."""

import asyncio
import json
import logging
import re
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from tempfile import TemporaryFile
from typing import IO, Any, TextIO, cast

import httpx2
from mcp import Client, StdioServerParameters, types
from mcp.client.oauth import BrowserAuth, ClientCredentialsAuth
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import ConnectionClosedError, MCPError, SessionNotFoundError
from pydantic import ValidationError

from gbench import network
from gbench.errors import BrokenRunError, innermost
from gbench.gateway.http import http_client, recording_replies
from gbench.gateway.protocols import Http, Stdio
from gbench.study import secrets
from gbench.study.params import OAuth

CONNECT_SECONDS = 120  # a stdio server may install itself first, and a sign-in needs a person
MAX_TOOLS = 20_000

# The SDK logs tracebacks, with URLs in them, for faults that it also raises.
logging.getLogger("mcp.client").setLevel(logging.CRITICAL)


class Session:
    def __init__(self, client: Client) -> None:
        self._client = client
        self.instructions = client.instructions or ""

    async def list_tools(self) -> list[types.Tool]:
        tools: list[types.Tool] = []
        cursor = None
        try:
            async with asyncio.timeout(CONNECT_SECONDS):
                while len(tools) <= MAX_TOOLS:
                    page = await self._client.list_tools(cursor=cursor)
                    tools += page.tools
                    if not (cursor := page.next_cursor):
                        return tools
        except (MCPError, ValidationError, TimeoutError) as error:
            raise BrokenRunError(f"tools/list failed: {_explain(error)}") from error
        raise BrokenRunError(f"tools/list went past the limit of {MAX_TOOLS:,} tools")

    async def call(self, name: str, arguments: dict[str, Any]) -> types.CallToolResult:
        """A call is sent once: one whose fate is unknown may have written, so it breaks the run."""
        try:
            with recording_replies() as replies:
                return await self._client.call_tool(name, arguments)
        except MCPError as error:
            # The SDK also raises this, as if the server had, for a reply that it cannot read.
            unanswered = replies and not any(reply.is_an_answer() for reply in replies)
            if unanswered or isinstance(error, ConnectionClosedError | SessionNotFoundError):
                raise BrokenRunError(f"the call to {name} failed: {_explain(error)}") from error
            return text_result(error.message, is_error=True)


@asynccontextmanager
async def connect(target: Any) -> AsyncIterator[Session]:
    """A fresh session with an `Http` or `Stdio` target, or with a server in this process."""
    try:
        async with AsyncExitStack() as stack:
            server_log = None
            if isinstance(target, Http):
                http = await stack.enter_async_context(http_client(target))
                target = streamable_http_client(
                    target.url,
                    http_client=http,
                    max_sse_event_size=None,
                    keep_open_on_network_error=True,
                )
            elif isinstance(target, Stdio):
                # A real file, since a notebook's stderr is none.
                server_log = stack.enter_context(TemporaryFile("w+", errors="replace"))  # noqa: SIM115
                server = StdioServerParameters(**vars(target))
                server.env = network.variables() | target.env
                target = stdio_client(server, cast(TextIO, server_log))
            client = Client(target, cache=None, validate_tool_results=False)
            try:
                async with asyncio.timeout(CONNECT_SECONDS):
                    await stack.enter_async_context(client)
            except Exception as error:
                cause = _explain(error) + _last_line(server_log)
                raise BrokenRunError(f"could not connect: {cause}") from error
            yield Session(client)
    except ExceptionGroup as group:
        raise innermost(group) from None


def oauth(url: str, spec: OAuth) -> httpx2.Auth:
    """One sign-in for all of a condition's runs. Tokens stay in memory."""
    if not (spec.issuer and spec.client_id and spec.client_secret):
        return BrowserAuth("gbench")
    return ClientCredentialsAuth(
        url,
        issuer=secrets.expand(spec.issuer),
        client_id=secrets.expand(spec.client_id),
        client_secret=secrets.remember(secrets.expand(spec.client_secret)),
        scopes=spec.scopes,
    )


def text_result(text: str, *, is_error: bool = False) -> types.CallToolResult:
    content = types.TextContent(type="text", text=text)
    return types.CallToolResult(content=[content], is_error=is_error)


def flatten(result: types.CallToolResult) -> str:
    """A result as a model is sent it: no base64, and structured content only in place of text."""
    parts = [_as_text(block) for block in result.content]
    has_text = any(isinstance(b, types.TextContent) and b.text.strip() for b in result.content)
    if result.structured_content is not None and not has_text:
        compact = json.dumps(result.structured_content, ensure_ascii=False, separators=(",", ":"))
        parts.append(compact)
    return "\n".join(part for part in parts if part)


def _as_text(block: types.ContentBlock) -> str:
    match block:
        case types.TextContent():
            return block.text
        case types.EmbeddedResource(resource=types.TextResourceContents() as resource):
            return resource.text
        case types.EmbeddedResource(resource=resource):
            return f"[binary resource, {resource.mime_type or 'of unknown type'}: not shown]"
        case types.ResourceLink():
            return f"[resource {block.name}: {block.uri}]"
        case _:
            return f"[{block.type}, {block.mime_type}: not shown]"


def _explain(error: BaseException) -> str:
    error = innermost(error)
    if isinstance(error, TimeoutError):
        return f"no answer in {CONNECT_SECONDS} s"
    if isinstance(error, ConnectionClosedError) and error.__cause__:
        error = error.__cause__
    first_line = (str(error) or type(error).__name__).splitlines()[0]
    return secrets.redact(re.sub(r" ssl:<.*?>", "", first_line))  # aiohttp shows its TLS context


def _last_line(log: IO[str] | None) -> str:
    if log is None:
        return ""
    log.seek(0)
    lines = log.read().strip().splitlines()
    return f"; the server's last line: {secrets.redact(lines[-1])[:300]}" if lines else ""
