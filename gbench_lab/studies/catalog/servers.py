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

from gbench_lab.servers import Call, mcp_server, serve_stdio
from gbench_lab.studies.catalog.params import FULL_SIZE
from gbench_lab.studies.catalog.tools import catalog, result_of

NAME = "gbench-catalog"


def _caller(size: int) -> Call:
    """The tools themselves. They check their arguments, and touch nothing."""
    schemas = {tool.name: tool.input_schema for tool in catalog(size)}

    async def call(name: str, arguments: dict[str, Any]) -> types.CallToolResult:
        if name not in schemas:
            return _refusal(f"There is no tool {name!r}.")
        for fault in jsonschema.Draft202012Validator(schemas[name]).iter_errors(arguments):
            return _refusal(f"{fault.json_path}: {fault.message}")
        return result_of(name, arguments)

    return call


def catalog_server(size: int = FULL_SIZE) -> Server[Any]:
    return mcp_server(NAME, "", catalog(size), _caller(size))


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
            yield mcp_server(NAME, "", await hidden.list_tools(), hidden.call)
    elif mode.startswith("fastmcp"):
        yield _fastmcp_server(size, markdown=mode == "fastmcp_markdown")
    else:
        yield catalog_server(size)


def _fastmcp_server(size: int, markdown: bool) -> Server[Any]:
    """FastMCP's BM25 search at its defaults; with `markdown`, its shorter form of the results."""
    from fastmcp import FastMCP
    from fastmcp.server.transforms import search
    from fastmcp.tools import Tool, ToolResult

    call = _caller(size)

    class Forwarded(Tool):
        async def run(self, arguments: dict[str, Any]) -> ToolResult:
            return ToolResult.from_mcp_result(await call(self.name, arguments))

    tools = [
        Forwarded(name=tool.name, description=tool.description, parameters=tool.input_schema)
        for tool in catalog(size)
    ]
    serializer = search.serialize_tools_for_output_markdown if markdown else None
    transform = search.BM25SearchTransform(search_result_serializer=serializer)
    # The SDK's server inside it, which our own client can connect to.
    return FastMCP(NAME, tools=tools, transforms=[transform])._mcp_server


def _refusal(reason: str) -> types.CallToolResult:
    content = types.TextContent(type="text", text=reason)
    return types.CallToolResult(content=[content], is_error=True)


async def _serve_stdio(mode: str) -> None:
    async with open_server(mode) as server:
        await serve_stdio(server)


if __name__ == "__main__":
    asyncio.run(_serve_stdio(sys.argv[1] if len(sys.argv) > 1 else "direct"))
