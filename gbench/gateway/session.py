"""One MCP session: list its tools, and call one."""

import asyncio
from collections.abc import AsyncIterator, Awaitable
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager
from functools import partial
from typing import IO, Any, TypeVar

from mcp import Client, types
from mcp.client import NotificationFilter
from mcp.client.oauth import OAuthError
from mcp.shared.exceptions import ConnectionClosedError, MCPError, SessionNotFoundError
from pydantic import ValidationError

from gbench.errors import BrokenRunError, innermost
from gbench.gateway import needs, protocols, tool_list
from gbench.gateway.content import as_text, decoded, is_text_for_the_model
from gbench.gateway.content import flatten as flatten
from gbench.gateway.content import text_result as text_result
from gbench.gateway.http import recording_replies
from gbench.gateway.joined import join
from gbench.gateway.transports import CONNECT_SECONDS, explain, how_it_ended, open_client
from gbench.records import Limits
from gbench.study import secrets

WORDS_CHARS = 300  # of a dead server's stderr, so that a run's error has room for their end
MAX_LINKS = 20  # that are read for one result

T = TypeVar("T")


class Session:
    def __init__(
        self, client: Client, tools: tool_list.ToolList, limits: Limits | None, log: IO[str] | None
    ) -> None:
        self._client, self._tools, self._limits, self._log = client, tools, limits, log
        self.instructions = client.instructions or ""
        self._asked_for: list[str] = []
        decline = client.session.dispatch_input_request

        async def note_and_decline(ctx: Any, request: types.InputRequest) -> Any:
            self._asked_for.append(request.method.partition("/")[0])
            return await decline(ctx, request)

        # A callback would tell the server that gbench has the capability.
        client.session.dispatch_input_request = note_and_decline  # type: ignore[method-assign]

    async def list_tools(self) -> list[types.Tool]:
        get = self._tools.current if self._limits else tool_list.fetch
        try:
            async with asyncio.timeout(CONNECT_SECONDS):
                return await get(self._client)
        except (MCPError, OAuthError, ValidationError, TimeoutError) as error:
            cause = self._explain(error)
            match error.errors()[0]["loc"] if isinstance(error, ValidationError) else ():
                case ("tools", int(place), _, *_):
                    cause += f", in the tool {self._tools.last_page[place].get('name')!r}"
            raise BrokenRunError(f"tools/list failed: {secrets.redact(cause)}") from error

    async def call(self, name: str, arguments: dict[str, Any]) -> types.CallToolResult:
        """A call is sent once: one whose fate is unknown may have written, so it breaks the run."""
        asked_before, need = len(self._asked_for), None
        result = await self._answer(f"the call to {name}", self._client.call_tool(name, arguments))
        self._tools.note_call()
        if isinstance(result, MCPError):
            need = needs.of_error(result)
            told = text_result(result.message)
            told.structured_content = result.data
            result = text_result(flatten(told), is_error=True)
        if result.is_error:
            text = flatten(result)
            if asked := self._asked_for[asked_before:]:
                need = needs.capability(asked[0])
            if need := need or needs.of_failure(result, text):
                raise BrokenRunError(f"{name} needs {need}. It said: {secrets.redact(text)[:200]}")
        if self._limits:
            result.content = await self._with_linked(result, self._limits.chars_for(name))
        return result

    async def _with_linked(
        self, result: types.CallToolResult, limit: int
    ) -> list[types.ContentBlock]:
        """The result's blocks, each link followed by what it holds. Only the server is asked."""
        blocks = list(map(decoded, result.content))
        if not self._client.server_capabilities.resources:
            return blocks
        held = {b.resource.uri for b in blocks if isinstance(b, types.EmbeddedResource)}
        links = {b.uri: b for b in blocks if isinstance(b, types.ResourceLink)}
        wanted = [uri for uri in links if uri not in held and is_text_for_the_model(links[uri])]
        for uri in wanted[:MAX_LINKS]:
            texts = list(map(as_text, blocks))
            if sum(map(len, texts)) >= limit:
                break
            read = await self._answer(f"reading {links[uri].name}", self._client.read_resource(uri))
            if isinstance(read, MCPError):
                blocks += text_result(f"[{uri} could not be read: {read.message}]").content
                continue
            parts = [types.EmbeddedResource(type="resource", resource=r) for r in read.contents]
            after = blocks.index(links[uri]) + 1
            blocks[after:after] = [p for p in map(decoded, parts) if as_text(p) not in texts]
        return blocks

    async def _answer(self, what: str, request: Awaitable[T]) -> T | MCPError:
        """The server's own result or error. Anything else breaks the run."""
        try:
            with recording_replies() as replies:
                return await request
        except (MCPError, OAuthError) as error:
            # The SDK also raises MCPError, as if the server had, for a reply that it cannot read.
            unanswered = replies and not any(reply.is_an_answer() for reply in replies)
            if unanswered or isinstance(
                error, ConnectionClosedError | SessionNotFoundError | OAuthError
            ):
                raise BrokenRunError(f"{what} failed: {self._explain(error)}") from error
            return error

    def _explain(self, error: Exception) -> str:
        is_gone = isinstance(error, ConnectionClosedError)
        return explain(error) + how_it_ended(self._log if is_gone else None, WORDS_CHARS)


def connect(
    target: Any, limits: Limits | None = None
) -> AbstractAsyncContextManager[protocols.Session]:
    """A fresh session with an `Http`, `Stdio` or `Servers` target, or a server in this process.

    With a study's `limits` it is a run's session. That reads the resources that results link to,
    and lists the tools again only once they have changed.
    """
    one = partial(_connect, limits=limits)
    return join(target, one) if isinstance(target, protocols.Servers) else one(target)


@asynccontextmanager
async def _connect(target: Any, limits: Limits | None) -> AsyncIterator[Session]:
    tools = tool_list.ToolList()

    def note_change(message: T) -> T:
        if getattr(message, "method", None) == "notifications/tools/list_changed":
            tools.note_change()
        return message

    middleware: list[Any] = [NotificationFilter(note_change), tools.mend, _content_is_optional]
    make = partial(Client, cache=None, validate_tool_results=False, middleware=middleware)
    try:
        async with AsyncExitStack() as stack:
            client, log = await open_client(target, stack, make)
            stack.push_async_callback(tools.aclose)
            yield Session(client, tools, limits, log)
    except ExceptionGroup as group:
        raise innermost(group) from None


async def _content_is_optional(message: Any, send: Any) -> dict[str, Any]:
    """The specification requires it, but servers with structured content leave it out."""
    result: dict[str, Any] = await send(message)
    if message.method == "tools/call" and "structuredContent" in result:
        result["content"] = result.get("content") or []
    return result
