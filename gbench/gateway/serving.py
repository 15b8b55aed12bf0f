"""An MCP server over streamable HTTP on loopback, inside the running event loop."""

import asyncio
import socket
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractContextManager, asynccontextmanager, nullcontext
from typing import Any

import uvicorn
from mcp import types
from mcp.server import Server

from gbench.errors import GbenchError

LOOPBACK = "127.0.0.1"


class _Embedded(uvicorn.Server):
    def capture_signals(self) -> AbstractContextManager[None]:  # type: ignore[override]
        return nullcontext()  # Ctrl-C belongs to the program around it


def mcp_server(
    name: str,
    instructions: str,
    tools: list[types.Tool] | Callable[[], list[types.Tool]],
    call: Callable[[str, dict[str, Any]], Awaitable[types.CallToolResult]],
) -> Server[Any]:
    async def list_tools(_context: Any, _page: Any) -> types.ListToolsResult:
        return types.ListToolsResult(tools=tools() if callable(tools) else tools)

    return Server(
        name,
        instructions=instructions or None,
        on_list_tools=list_tools,
        on_call_tool=lambda _context, asked: call(asked.name, asked.arguments or {}),
        # No parameter travels in a header; without this, every call over HTTP lists all tools.
        get_tool_input_schema=lambda _name: None,
    )


@asynccontextmanager
async def serve_http(server: Server[Any], port: int = 0, path: str = "/mcp") -> AsyncIterator[str]:
    """Gives the server's URL. Port 0 is any free one."""
    app = server.streamable_http_app(
        streamable_http_path=path, json_response=True, stateless_http=True
    )
    async with serve(app, port) as base:
        yield base + path


@asynccontextmanager
async def serve(app: Any, port: int = 0) -> AsyncIterator[str]:
    """Gives an ASGI app's URL, with no path."""
    # asyncio turns Nagle's 40 ms delay off only on sockets that name their protocol.
    with socket.socket(proto=socket.IPPROTO_TCP) as listener:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            listener.bind((LOOPBACK, port))
        except OSError as error:
            raise GbenchError(f"cannot listen on port {port}: {error.strerror}") from None
        config = uvicorn.Config(
            app,
            log_config=None,
            log_level="critical",  # a client that tries a WebSocket, or hangs up, is no news
            server_header=False,
            access_log=False,
            ws="none",
            timeout_keep_alive=600,  # so that no call is sent down a connection as it closes
            timeout_graceful_shutdown=1,
        )
        web = _Embedded(config)
        serving = asyncio.create_task(web.serve([listener]))
        try:
            while not (web.started or serving.done()):
                await asyncio.sleep(0.005)
            yield f"http://{LOOPBACK}:{listener.getsockname()[1]}"
        finally:
            web.should_exit = True
            await serving
