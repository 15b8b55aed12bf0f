"""A server's tools: all the pages of the list, and its changes."""

import asyncio
import time
from contextlib import suppress
from typing import Any

from mcp import Client, types
from mcp.client.oauth import OAuthError
from mcp.client.subscriptions import ListenNotSupportedError, SubscriptionLost
from mcp.shared.exceptions import ConnectionClosedError, MCPError

from gbench.errors import BrokenRunError

MAX_TOOLS = 20_000
# Pages in a row with nothing new, after which a list is taken to have ended. A gateway that
# filters each page may leave many empty.
MAX_EMPTY_PAGES, MAX_REPEATED_PAGES = 100, 5
LISTEN_SECONDS = 5
NOTICE_SECONDS = 0.05  # news of a change can take another stream than the result that caused it


async def fetch(client: Client) -> list[types.Tool]:
    """A call names only one tool, so of several with one name the first is kept."""
    tools: dict[str, types.Tool] = {}
    cursor, followed, idle = None, set[str](), 0
    while len(tools) <= MAX_TOOLS:
        try:
            page = await client.list_tools(cursor=cursor)
        except MCPError as error:
            # An empty cursor is a cursor, but some servers mean the end by it.
            if cursor == "" and not isinstance(error, ConnectionClosedError):
                return list(tools.values())
            if error.code == types.METHOD_NOT_FOUND and not client.server_capabilities.tools:
                return []  # it has only prompts or resources
            raise
        before = len(tools)
        for tool in page.tools:
            tools.setdefault(tool.name, tool)
        idle = 0 if len(tools) > before else idle + 1
        cursor = page.next_cursor
        patience = MAX_REPEATED_PAGES if page.tools else MAX_EMPTY_PAGES
        if cursor is None or (idle and cursor in followed) or idle >= patience:
            return list(tools.values())
        followed.add(cursor)
    raise BrokenRunError(f"the pages of tools/list went past the limit of {MAX_TOOLS:,} tools")


class ToolList:
    """Fetched once, and again whenever the server says that it has changed."""

    def __init__(self) -> None:
        self._tools: list[types.Tool] | None = None
        self._changed, self._fetching = asyncio.Event(), asyncio.Lock()
        self._listener: asyncio.Task[None] | None = None
        self._must_poll = False  # the server's announcements cannot be heard
        self._call_ended = 0.0
        self.last_page: Any = None  # as it came, to name a tool that cannot be read

    async def mend(self, message: Any, send: Any) -> dict[str, Any]:
        """Middleware for lists that bend the specification, which the SDK would refuse whole."""
        page: dict[str, Any] = await send(message)
        if message.method == "tools/list" and isinstance(page.get("tools"), list):
            self.last_page = page["tools"]
            if isinstance(page.get("nextCursor"), int):
                page["nextCursor"] = str(page["nextCursor"]) if page["nextCursor"] else None
            for tool in page["tools"]:
                with suppress(AttributeError):  # the SDK then says what is wrong
                    tool["inputSchema"] = tool.get("inputSchema") or {}
                    for schema in tool["inputSchema"], tool.get("outputSchema", {}):
                        schema.setdefault("type", "object")
        return page

    def note_change(self) -> None:
        self._changed.set()

    def note_call(self) -> None:
        self._call_ended = time.monotonic()
        if self._must_poll:
            self._changed.set()

    async def current(self, client: Client) -> list[types.Tool]:
        async with self._fetching:
            if (offers := client.server_capabilities.tools) and offers.list_changed:
                await self._await_news(client)
            if self._tools is None or self._changed.is_set():
                self._changed.clear()
                self._tools = await fetch(client)
            return self._tools

    async def aclose(self) -> None:
        if self._listener:
            self._listener.cancel()
            await asyncio.wait([self._listener])

    async def _await_news(self, client: Client) -> None:
        if self._listener is None:
            ready = asyncio.Event()
            self._listener = asyncio.create_task(self._listen(client, ready))
            await ready.wait()
        if (left := self._call_ended + NOTICE_SECONDS - time.monotonic()) > 0:
            with suppress(TimeoutError):
                async with asyncio.timeout(left):
                    await self._changed.wait()

    async def _listen(self, client: Client, ready: asyncio.Event) -> None:
        """Since revision 2026-07-28, a server announces changes only to those who ask."""
        try:
            async with (
                asyncio.timeout(LISTEN_SECONDS) as deadline,
                client.listen(tools_list_changed=True) as changes,
            ):
                deadline.reschedule(None)
                ready.set()
                if changes.honored.tools_list_changed:
                    async for _ in changes:
                        pass  # each also reaches `note_change`, as an older server's does
        except ListenNotSupportedError:
            return
        except (MCPError, OAuthError, SubscriptionLost, TimeoutError):
            pass
        finally:
            ready.set()
        self._must_poll = True
        self._changed.set()
