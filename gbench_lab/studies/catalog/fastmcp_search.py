"""Tools behind FastMCP's BM25 search, which find/run is compared with."""

import logging
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from fastmcp import Context, FastMCP
from fastmcp.server.transforms import search
from fastmcp.tools import Tool, ToolResult
from mcp import types
from mcp.server import Server

from gbench_lab.servers import Call

# It writes seven lines for each name with a space, or in another script.
logging.getLogger("mcp.shared.tool_name_validation").setLevel(logging.ERROR)


class Unchanging(search.BM25SearchTransform):
    """The same answers, without listing and hashing every tool again for each. It is not timed."""

    def __init__(self, markdown: bool) -> None:
        shorter = search.serialize_tools_for_output_markdown if markdown else None
        super().__init__(search_result_serializer=shorter)
        self._tools: Sequence[Tool] = []
        self._own = {tool.name: tool for tool in (self._make_search_tool(), self._make_call_tool())}
        self._ranked = lru_cache(16)(lambda query: self._index.query(query, len(self._tools)))

    async def get_tool(self, name: str, call_next: Any, *, version: Any = None) -> Tool | None:
        return self._own.get(name) or await super().get_tool(name, call_next, version=version)

    async def get_tool_catalog(self, ctx: Context, **options: Any) -> Sequence[Tool]:
        if not self._tools:
            self._tools = await super().get_tool_catalog(ctx, **options)
            await super()._search(self._tools, "")  # which builds the index
        return self._tools

    async def _search(self, tools: Sequence[Tool], query: str) -> Sequence[Tool]:
        return [self._tools[place] for place in self._ranked(query)[: self._max_results]]

    async def ranking(self, query: str) -> list[str]:
        """Every tool that shares a word with the query, the best first."""
        return [self._indexed_names[place] for place in self._ranked(query)]


def fastmcp_server(
    name: str, tools: list[types.Tool], call: Call, transform: Unchanging | None = None
) -> Server[Any]:
    """The SDK's server inside FastMCP's, which our own client can connect to."""

    class Forwarded(Tool):
        async def run(self, arguments: dict[str, Any]) -> ToolResult:
            return ToolResult.from_mcp_result(await call(self.name, arguments))

    kept = "name", "title", "description", "annotations", "output_schema"
    own = [Forwarded(parameters=t.input_schema, **{k: getattr(t, k) for k in kept}) for t in tools]
    transforms = [transform or search.BM25SearchTransform()]
    return FastMCP(name, tools=own, transforms=transforms)._mcp_server
