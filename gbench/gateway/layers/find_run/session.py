"""Any gateway session, with its tools hidden behind two: find and run."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from mcp import types

from gbench.gateway.layers.find_run.search import Index, index_of
from gbench.gateway.protocols import Session
from gbench.gateway.served import server_of
from gbench.gateway.session import text_result
from gbench.records import Tool

# A resume compares this wording. Change it with the ranking, or two searches would be pooled.
FIND = types.Tool(
    name="find",
    description="Find tools for a task. If none fits, look on page 2.",
    input_schema={
        "type": "object",
        "properties": {"query": {"type": "string"}, "page": {"type": "integer"}},
        "required": ["query"],
    },
)
RUN = types.Tool(
    name="run",
    description="Call a tool that find gave.",
    input_schema={
        "type": "object",
        "properties": {"tool": {"type": "string"}, "args": {"type": "object"}},
        "required": ["tool"],
    },
)


class FindRun:
    def __init__(self, session: Session, follows: bool) -> None:
        self.instructions = session.instructions
        self._session, self._follows = session, follows
        self._tools: list[types.Tool] = []
        self._index: Index | None = None

    async def refresh(self) -> None:
        if (tools := await self._session.list_tools()) != self._tools:
            records, servers = list(map(as_record, tools)), list(map(server_of, tools))
            self._index = await asyncio.to_thread(index_of, records, servers) if tools else None
            self._tools = tools

    async def list_tools(self) -> list[types.Tool]:
        if self._follows:
            await self.refresh()
        return [FIND, RUN]

    async def call(self, name: str, arguments: dict[str, Any]) -> types.CallToolResult:
        if name == FIND.name:
            return await self._find(arguments)
        if name == RUN.name:
            return await self._run(arguments)
        return text_result(f"There is no tool {name!r} here. Call it through run.", is_error=True)

    async def ranking(self, query: str) -> list[str]:
        """The names of all the hidden tools, the best first."""
        places = await asyncio.to_thread(self._index.ranked, query) if self._index else []
        return [self._tools[place].name for place in places]

    async def _find(self, arguments: dict[str, Any]) -> types.CallToolResult:
        query, page = arguments.get("query"), arguments.get("page") or 1
        if not (isinstance(query, str) and query.strip() and isinstance(page, int) and page > 0):
            return text_result("Give query, as text, and page, if any, from 1.", is_error=True)
        lines = []
        if self._index:
            lines = await asyncio.to_thread(self._index.find, query, page)
        return text_result("\n".join(lines) or "No more tools.")

    async def _run(self, arguments: dict[str, Any]) -> types.CallToolResult:
        tool, args = arguments.get("tool"), arguments.get("args") or {}
        # Arguments under another key would be dropped, and the tool would run on its defaults.
        if arguments.keys() - {"tool", "args"} or not isinstance(args, dict):
            return text_result("Give only tool and args, which is an object.", is_error=True)
        if not any(tool == listed.name for listed in self._tools):
            return text_result(f"There is no tool {tool!r}. Use find for its name.", is_error=True)
        return await self._session.call(str(tool), args)


@asynccontextmanager
async def find_run(session: Session, *, follows: bool = False) -> AsyncIterator[FindRun]:
    """`session` with only find and run. Its instructions, and each result of run, are unchanged.

    One that `follows` takes up the session's changes whenever its own tools are listed.
    """
    hidden = FindRun(session, follows)
    await hidden.refresh()
    yield hidden


def as_record(tool: types.Tool) -> Tool:
    return Tool(name=tool.name, description=tool.description or "", parameters=tool.input_schema)
