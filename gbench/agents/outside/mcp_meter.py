"""A run's session as an MCP server for a program. It changes nothing, and notes each call."""

import asyncio
import json
import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from secrets import token_urlsafe
from typing import Any

from mcp import types
from mcp.server import NotificationOptions, Server
from mcp.server.subscriptions import InMemorySubscriptionBus, ListenHandler, ToolsListChanged

from gbench.agents.outside.watch import Watch
from gbench.agents.toolbox import Toolbox
from gbench.errors import BrokenRunError
from gbench.gateway.content import text_result
from gbench.gateway.serving import serve
from gbench.records import Call

MOST_CALLS = 5_000  # in a run. A program can call in a circle, without a model to run out of turns


@dataclass(eq=False)
class Sent:
    """A call as the program sent it."""

    call: Call
    at: float
    result: types.CallToolResult | None = None


class _Announcing(Server[Any]):
    def create_initialization_options(self, *_: Any, **__: Any) -> Any:
        """Before revision 2026-07-28, this tells a client to listen for changes of the tools."""
        return super().create_initialization_options(NotificationOptions(tools_changed=True))


class McpMeter:
    def __init__(self, toolbox: Toolbox, instructions: str, in_order: bool, watch: Watch) -> None:
        self.sent: list[Sent] = []
        self.offered = {tool.name: tool for tool in toolbox.tools}  # at any time in the run
        self.reached = False
        self._toolbox, self._instructions, self._watch = toolbox, instructions, watch
        self._in_order = in_order
        self._turn = asyncio.Lock() if in_order else AsyncExitStack()
        self._changes = InMemorySubscriptionBus()
        self._listeners: dict[str, Any] = {}  # of the older revisions, by session id
        self._tasks: list[asyncio.Task[Any]] = []

    @asynccontextmanager
    async def serve(self) -> AsyncIterator[str]:
        """Gives its URL. Nothing is sent to the servers once it has closed."""
        server = _Announcing(
            "gbench",
            instructions=self._instructions or None,
            on_list_tools=self._list,
            on_call_tool=self._call,
            on_subscriptions_listen=ListenHandler(self._changes),
            get_tool_input_schema=lambda _name: None,  # or every call would list all tools
        )
        path = f"/{token_urlsafe(16)}/mcp"
        app = server.streamable_http_app(
            streamable_http_path=path, json_response=True, session_idle_timeout=None
        )
        async with serve(app) as base:
            try:
                yield base + path
            finally:
                for task in self._tasks:
                    task.cancel()
                await asyncio.gather(*self._tasks, return_exceptions=True)

    async def finish_writes(self) -> None:
        """A call that the program gave up on may still write, so it ends before the read-back."""
        if self._in_order:
            await asyncio.gather(*self._tasks, return_exceptions=True)

    async def _list(self, context: Any, _page: Any) -> types.ListToolsResult:
        self.reached = True
        if session_id := context.request.headers.get("mcp-session-id"):
            self._listeners[session_id] = context.session
        try:
            await self._refresh()
        except BrokenRunError as error:
            self._watch.end(error)
        return types.ListToolsResult(tools=self._toolbox.listed)

    async def _refresh(self) -> None:
        before = self._toolbox.listed
        await self._toolbox.refresh()
        if self._toolbox.listed != before:
            self.offered |= {tool.name: tool for tool in self._toolbox.tools}
            await self._changes.publish(ToolsListChanged())
            for session in list(self._listeners.values()):
                await session.send_tool_list_changed()

    async def _call(
        self, _context: Any, asked: types.CallToolRequestParams
    ) -> types.CallToolResult:
        self.reached = True
        if len(self.sent) >= MOST_CALLS:
            self._watch.end(BrokenRunError(f"it made over {MOST_CALLS:,} tool calls"))
        if not self._watch.ended.done():
            arguments = json.dumps(asked.arguments or {})
            call = Call(id=f"sent{len(self.sent) + 1}", name=asked.name, arguments=arguments)
            self.sent.append(sent := Sent(call, time.perf_counter()))
            self._tasks.append(task := self._watch.start(self._send(sent)))
            await asyncio.wait([task])
            if sent.result:
                self._tasks.append(self._watch.start(self._refresh()))
                return sent.result
        return text_result("Not run: the run has ended.", is_error=True)

    async def _send(self, sent: Sent) -> None:
        async with self._turn:
            try:
                if not self._watch.ended.done():
                    sent.result = await self._toolbox.send(sent.call)
            except Exception as error:  # at once, lest the next in the queue is sent
                self._watch.end(error)
