"""One lookup, as a client does it: see the catalog, search if it must, then call the tool."""

import re
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from mcp import types

from gbench.gateway import session as gateway
from gbench.gateway.layers.find_run import signatures
from gbench.gateway.layers.find_run.calls import FASTMCP, FIND_RUN, SearchTools
from gbench.gateway.protocols import Session
from gbench_lab.studies.catalog import sizes
from gbench_lab.studies.catalog.tools import example_arguments, result_of

SEARCH_OF = {
    "find_run": FIND_RUN,
    "find_run_plain": FIND_RUN,
    "fastmcp": FASTMCP,
    "fastmcp_markdown": FASTMCP,
}
# This much of our description must match, so that a real tool of the same name is never called.
RECOGNISED_BY = 40


class Exchange(NamedTuple):
    name: str
    arguments: dict[str, Any]
    result: types.CallToolResult

    @property
    def json(self) -> str:
        return sizes.request_json(self.name, self.arguments) + sizes.result_json(self.result)


class Offer(NamedTuple):
    """A tool's name and schema, as the catalog or a search gave them."""

    name: str
    schema: signatures.Schema


@dataclass(frozen=True)
class Lookup:
    tool: types.Tool
    searches: list[Exchange]
    call: Exchange  # for a tool that was never found, the call that it would have been
    arrived: dict[str, bool] | None  # None if it was never found

    @property
    def found_at_once(self) -> bool:
        return self.arrived is not None and len(self.searches) <= 1


@dataclass
class Client:
    """Stands in for a model. It recognises the right tool once a list or a search offers it."""

    session: Session
    listed: list[types.Tool]
    search: SearchTools | None
    _calls: dict[str, Exchange] = field(default_factory=dict)

    async def look_up(self, query: str, tool: types.Tool) -> Lookup:
        searches: list[Exchange] = []
        offer = None if self.search else self._in_catalog(tool)
        while self.search and not offer and len(searches) < 2:
            searches.append(await self._search(self.search, query, searches))
            offer = self._in_results(gateway.flatten(searches[-1].result), tool)

        known = offer or Offer(tool.name, tool.input_schema)
        name, arguments = known.name, example_arguments(known.schema)
        expected = result_of(tool.name, arguments)
        if search := self.search:
            name, arguments = search.run, {search.name: name, search.arguments: arguments}
        if not offer:
            return Lookup(tool, searches, Exchange(name, arguments, expected), None)
        if tool.name not in self._calls:
            result = await self.session.call(name, arguments)
            self._calls[tool.name] = Exchange(name, arguments, result)
        call = self._calls[tool.name]
        return Lookup(tool, searches, call, sizes.arrived(expected, call.result))

    async def _search(self, search: SearchTools, query: str, earlier: list[Exchange]) -> Exchange:
        arguments: dict[str, Any] = {search.query: query}
        if earlier and not search.page:
            return earlier[0]  # a model would reword it, at about the cost of the first
        if earlier and search.page:
            arguments[search.page] = 2
        return Exchange(search.find, arguments, await self.session.call(search.find, arguments))

    def _in_catalog(self, tool: types.Tool) -> Offer | None:
        alike = [other.name for other in self.listed if _describes(other.description or "", tool)]
        return _named_in("\n".join(alike), tool)

    def _in_results(self, text: str, tool: types.Tool) -> Offer | None:
        if self.search is not FIND_RUN:
            return _named_in(text, tool) if _describes(text, tool) else None
        # A stricter test than the others get: the call is built from find's answer alone.
        for line in text.splitlines():
            if _describes(line, tool):
                read = signatures.read(line)
                if _named_in(read.name, tool):
                    return Offer(read.name, read.parameters)
        return None


def _describes(text: str, tool: types.Tool) -> bool:
    return (tool.description or "")[:RECOGNISED_BY] in text


def _named_in(text: str, tool: types.Tool) -> Offer | None:
    """The tool under its one name in `text`. Gateways add a prefix, and some turn _ into -."""
    pattern = re.compile(rf"(.*[_./-])?{tool.name.replace('_', '[_-]')}")
    names = {word for word in re.findall(r"[\w./-]*\w", text) if pattern.fullmatch(word)}
    return Offer(names.pop(), tool.input_schema) if len(names) == 1 else None
