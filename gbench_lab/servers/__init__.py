"""The lab's MCP servers: one for each system, a proxy over the three, and federated SQL."""

from collections.abc import Awaitable, Callable
from typing import Any

from mcp import types
from mcp.server import Server
from mcp.server.stdio import stdio_server

from gbench.gateway.serving import mcp_server as mcp_server

Call = Callable[[str, dict[str, Any]], Awaitable[types.CallToolResult]]


async def serve_stdio(server: Server[Any]) -> None:
    async with stdio_server() as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())
