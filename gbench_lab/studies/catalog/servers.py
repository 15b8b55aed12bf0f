"""Tools as an MCP server: listed in full, behind find and run, or behind FastMCP's search.

`python -m gbench_lab.studies.catalog.servers MODE` serves the 192 tools over stdio.
"""

import asyncio
import gc
import json
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache
from typing import Any

import fastjsonschema  # jsonschema takes a second to import, which a cold run would be charged
from mcp import types
from mcp.server import Server

from gbench.gateway.content import text_result
from gbench_lab.servers import mcp_server, serve_stdio
from gbench_lab.studies.catalog.params import FULL_SIZE
from gbench_lab.studies.catalog.tools import catalog, result_of

NAME = "gbench-catalog"


class StandIn:
    """A session whose tools check their arguments, and touch nothing."""

    instructions = ""

    def __init__(self, tools: list[types.Tool]) -> None:
        self._tools, self._schemas = tools, {tool.name: tool.input_schema for tool in tools}

    async def list_tools(self) -> list[types.Tool]:
        return self._tools

    async def call(self, name: str, arguments: dict[str, Any]) -> types.CallToolResult:
        if name not in self._schemas:
            return text_result(f"There is no tool {name!r}.", is_error=True)
        try:
            _checker(json.dumps(self._schemas[name]))(arguments)
        except fastjsonschema.JsonSchemaValueException as fault:
            return text_result(fault.message, is_error=True)
        return result_of(name, arguments)


@cache
def _checker(schema: str) -> Any:
    return fastjsonschema.compile(json.loads(schema), use_default=False, use_formats=False)


def catalog_server(size: int = FULL_SIZE) -> Server[Any]:
    return mcp_server(NAME, "", catalog(size), StandIn(catalog(size)).call)


@asynccontextmanager
async def open_server(mode: str, tools: list[types.Tool]) -> AsyncIterator[Server[Any]]:
    # Each mode imports only its own libraries, since a cold run over stdio pays for them.
    if mode == "find_run":
        from gbench.gateway.layers.find_run.session import find_run

        async with find_run(StandIn(tools)) as hidden:
            yield mcp_server(NAME, "", await hidden.list_tools(), hidden.call)
    elif mode == "fastmcp":
        from gbench_lab.studies.catalog.fastmcp_search import fastmcp_server

        yield fastmcp_server(NAME, tools, StandIn(tools).call)
    else:
        yield mcp_server(NAME, "", tools, StandIn(tools).call)


async def _serve_stdio(mode: str) -> None:
    async with open_server(mode, catalog()) as server:
        gc.freeze()  # or leaving walks every object once more
        await serve_stdio(server)


if __name__ == "__main__":
    asyncio.run(_serve_stdio(sys.argv[1] if len(sys.argv) > 1 else "direct"))
