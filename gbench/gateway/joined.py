"""Several servers as one session, as an MCP client shows them to a model."""

import asyncio
import re
from collections import Counter
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager, contextmanager
from typing import Any

from mcp import types

from gbench.errors import BrokenRunError
from gbench.gateway.content import text_result
from gbench.gateway.layers.hide_tools import Hiding
from gbench.gateway.layers.write_guard.session import Ungraded
from gbench.gateway.protocols import Http, Servers, Session, Stdio
from gbench.gateway.served import on_server

Connect = Callable[[Http | Stdio], AbstractAsyncContextManager[Session]]


class Joined:
    """A tool keeps its name, unless several servers have it: then each is `server__tool`."""

    def __init__(self, sessions: dict[str, Session], source: str) -> None:
        self._sessions, self._source = sessions, source
        self.instructions = "\n\n".join(
            f"## {server}\n" * (len(sessions) > 1) + session.instructions
            for server, session in sessions.items()
            if session.instructions
        )
        self._listed: list[tuple[str, types.Tool]] = []
        self._tools: list[types.Tool] = []
        # Never changed or given out again, so that a call means what it meant to the model.
        self._names: dict[tuple[str, str], str] = {}
        self._routes: dict[str, tuple[str, str]] = {}

    async def list_tools(self) -> list[types.Tool]:
        listed = []
        for server, session in self._sessions.items():
            with _naming(server, self._source):
                listed += [(server, tool) for tool in await session.list_tools()]
        if listed != self._listed:
            counts = Counter(tool.name for _, tool in listed)
            self._listed = listed
            self._tools = [
                on_server(tool, server, self._name(server, tool.name, counts))
                for server, tool in listed
            ]
        return self._tools

    def _name(self, server: str, tool: str, counts: Counter[str]) -> str:
        if (server, tool) not in self._names:
            name = tool
            while name in self._routes or counts[name] > (name == tool):
                name = re.sub(r"[^\w-]+", "_", server) + "__" + name
            self._names[server, tool], self._routes[name] = name, (server, tool)
        return self._names[server, tool]

    async def call(self, name: str, arguments: dict[str, Any]) -> types.CallToolResult:
        if name not in self._routes:
            await self.list_tools()
        if name not in self._routes:
            return text_result(f"There is no tool {name!r}.", is_error=True)
        server, tool = self._routes[name]
        with _naming(server, self._source):
            return await self._sessions[server].call(tool, arguments)


@contextmanager
def _naming(server: str, source: str) -> Iterator[None]:
    try:
        yield
    except BrokenRunError as error:
        raise BrokenRunError(f"server {server} in {source}: {error}") from error


@asynccontextmanager
async def join(servers: Servers, connect: Connect) -> AsyncIterator[Session]:
    """All start and end side by side. If one cannot start, there is no session."""
    sessions: dict[str, Session] = {}
    settled, finished = asyncio.Event(), asyncio.Event()

    async def hold(name: str) -> None:
        """In a task of its own, since a client must be closed by the task that opened it."""
        with _naming(name, servers.source):
            async with connect(servers.targets[name]) as session:
                reached = Ungraded(session) if name in servers.ungraded else session
                sessions[name] = Hiding(reached, servers.hidden.get(name, []))
                if len(sessions) == len(servers.targets):
                    settled.set()
                await finished.wait()

    holders = {name: asyncio.create_task(hold(name)) for name in servers.targets}
    for holder in holders.values():
        holder.add_done_callback(lambda _: settled.set())
    try:
        await settled.wait()
        for holder in holders.values():
            if holder.done():
                holder.result()
        yield Joined({name: sessions[name] for name in holders}, servers.source)
    finally:
        finished.set()
        for name in holders.keys() - sessions:
            holders[name].cancel()
        await asyncio.gather(*holders.values(), return_exceptions=True)
