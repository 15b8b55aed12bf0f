"""The three systems' own servers, and a gateway that passes MCP calls through to them."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any

from mcp import types
from mcp.server import Server

from gbench.gateway import session as gateway
from gbench.gateway.protocols import Session
from gbench_lab import context
from gbench_lab.backend import Store
from gbench_lab.schema import System
from gbench_lab.servers import crm, itsm, mcp_server, warehouse
from gbench_lab.servers.tools import LabTool, no_such_tool, tool_server

TOOLS: dict[System, list[LabTool]] = {
    "crm": crm.TOOLS,
    "warehouse": warehouse.TOOLS,
    "itsm": itsm.TOOLS,
}


def system_server(system: System, store: Store) -> Server[Any]:
    instructions = context.server_instructions(system, store.backend.reference_date)
    return tool_server(system, instructions, TOOLS[system], store)


@asynccontextmanager
async def passthrough_server(store: Store) -> AsyncIterator[Server[Any]]:
    """A proxy over the three servers. It prefixes their tools and merges their instructions."""
    async with AsyncExitStack() as stack:
        sessions: dict[str, Session] = {
            alias: await stack.enter_async_context(gateway.connect(system_server(alias, store)))
            for alias in TOOLS
        }
        tools = [
            tool.model_copy(update={"name": f"{alias}-{tool.name}"})
            for alias, session in sessions.items()
            for tool in await session.list_tools()
        ]
        names = [tool.name for tool in tools]

        async def call(name: str, arguments: dict[str, Any]) -> types.CallToolResult:
            if name not in names:
                return no_such_tool(name, names)
            alias, _, own_name = name.partition("-")
            result = await sessions[alias].call(own_name, arguments)
            return types.CallToolResult(content=result.content, is_error=result.is_error)

        merged = context.merge_instructions({a: s.instructions for a, s in sessions.items()})
        yield mcp_server("passthrough", merged, tools, call)
