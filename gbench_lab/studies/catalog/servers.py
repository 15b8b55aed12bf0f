"""The tools as an MCP server: listed in full, behind find and run, or behind FastMCP's search.

`python -m gbench_lab.studies.catalog.servers MODE` serves the 192 tools over stdio.
"""

import asyncio
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import jsonschema
from mcp import types
from mcp.server import Server
from mcp.server.stdio import stdio_server

from gbench.gateway.protocols import Session
from gbench_lab.studies.catalog.params import FULL_SIZE
from gbench_lab.studies.catalog.tools import catalog, result_of


class Catalog:
    """The tools themselves. They check their arguments, and touch nothing."""

    instructions = ""

    def __init__(self, size: int) -> None:
        self._tools = {tool.name: tool for tool in catalog(size)}

    async def list_tools(self) -> list[types.Tool]:
        return list(self._tools.values())

    async def call(self, name: str, arguments: dict[str, Any]) -> types.CallToolResult:
        if name not in self._tools:
            return _refusal(f"There is no tool {name!r}.")
        validator = jsonschema.Draft202012Validator(self._tools[name].input_schema)
        for fault in validator.iter_errors(arguments):
            return _refusal(f"{fault.json_path}: {fault.message}")
        return result_of(name, arguments)


def catalog_server(size: int = FULL_SIZE) -> Server[Any]:
    return _server_of(Catalog(size))


@asynccontextmanager
async def open_server(mode: str, size: int = FULL_SIZE) -> AsyncIterator[Server[Any]]:
    # Each mode imports only its own libraries, since a cold run over stdio pays for them.
    if mode.startswith("find_run"):
        from gbench.gateway import session as gateway
        from gbench.gateway.layers.find_run.session import find_run

        async with (
            gateway.connect(catalog_server(size)) as tools,
            find_run(tools, plain=mode == "find_run_plain") as hidden,
        ):
            yield _server_of(hidden)
    elif mode.startswith("fastmcp"):
        from gbench_lab.studies.catalog.fastmcp_search import fastmcp_server

        yield await fastmcp_server(Catalog(size), markdown=mode == "fastmcp_markdown")
    else:
        yield catalog_server(size)


def _server_of(session: Session) -> Server[Any]:
    async def list_tools(_context: Any, _params: Any) -> types.ListToolsResult:
        return types.ListToolsResult(tools=await session.list_tools())

    async def call_tool(_context: Any, params: types.CallToolRequestParams) -> types.CallToolResult:
        return await session.call(params.name, params.arguments or {})

    return Server(
        "gbench-catalog",
        on_list_tools=list_tools,
        on_call_tool=call_tool,
        # No parameter travels in a header; without this, every call over HTTP lists all tools.
        get_tool_input_schema=lambda _name: None,
    )


def _refusal(reason: str) -> types.CallToolResult:
    content = types.TextContent(type="text", text=reason)
    return types.CallToolResult(content=[content], is_error=True)


async def _serve_stdio(mode: str) -> None:
    async with open_server(mode) as server, stdio_server() as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())


if __name__ == "__main__":
    asyncio.run(_serve_stdio(sys.argv[1] if len(sys.argv) > 1 else "direct"))
