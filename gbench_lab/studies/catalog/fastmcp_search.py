"""The same tools behind FastMCP's own BM25 search transform, to compare with."""

from typing import Any

from fastmcp import FastMCP
from fastmcp.server.transforms.search import (
    BM25SearchTransform,
    serialize_tools_for_output_markdown,
)
from fastmcp.tools import Tool, ToolResult
from mcp.server import Server

from gbench.gateway.protocols import Session


async def fastmcp_server(session: Session, *, markdown: bool) -> Server[Any]:
    """At FastMCP's defaults; with `markdown`, its shorter form of the search results."""

    class Forwarded(Tool):
        async def run(self, arguments: dict[str, Any]) -> ToolResult:
            return ToolResult.from_mcp_result(await session.call(self.name, arguments))

    serializer = serialize_tools_for_output_markdown if markdown else None
    return FastMCP(
        "gbench-catalog",
        tools=[
            Forwarded(name=tool.name, description=tool.description, parameters=tool.input_schema)
            for tool in await session.list_tools()
        ],
        transforms=[BM25SearchTransform(search_result_serializer=serializer)],
    )._mcp_server  # the SDK's server inside it, which our own client can connect to
