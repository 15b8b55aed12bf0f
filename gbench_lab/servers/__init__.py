"""The lab's MCP servers: one for each system, a proxy over the three, and federated SQL."""

from collections.abc import Awaitable, Callable
from typing import Any

from mcp import types
from mcp.server import Server
from mcp.server.stdio import stdio_server

Call = Callable[[str, dict[str, Any]], Awaitable[types.CallToolResult]]


def mcp_server(name: str, instructions: str, tools: list[types.Tool], call: Call) -> Server[Any]:
    async def list_tools(_context: Any, _page: Any) -> types.ListToolsResult:
        return types.ListToolsResult(tools=tools)

    return Server(
        name,
        instructions=instructions or None,
        on_list_tools=list_tools,
        on_call_tool=lambda _context, asked: call(asked.name, asked.arguments or {}),
        # No parameter travels in a header; without this, every call over HTTP lists all tools.
        get_tool_input_schema=lambda _name: None,
    )


async def serve_stdio(server: Server[Any]) -> None:
    async with stdio_server() as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())
