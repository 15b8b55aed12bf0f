"""One lookup, as a client does it: see the catalog, search if it must, then call the tools."""

import re
from collections import defaultdict
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from typing import Any, NamedTuple

from mcp import types

from gbench.errors import GbenchError
from gbench.gateway.content import flatten
from gbench.gateway.layers.find_run import signatures
from gbench.gateway.layers.find_run.calls import FASTMCP, FIND_RUN, SearchTools
from gbench.gateway.protocols import Session
from gbench_lab.studies.catalog import sizes
from gbench_lab.studies.catalog.requests import Request
from gbench_lab.studies.catalog.tools import catalog, example_arguments, result_of

# This much of our description must match, so that a real tool of the same name is never called.
RECOGNISED_BY = 40
FASTMCP_PAGE = 5


class Exchange(NamedTuple):
    name: str
    arguments: dict[str, Any]
    result: types.CallToolResult


class Offer(NamedTuple):
    """A tool, as a list or a search showed it."""

    name: str
    text: str = ""
    schema: signatures.Schema | None = None


class Lookup(NamedTuple):
    searches: list[Exchange]
    offered: list[str]  # by the list or the first search, in their order
    # These have one item for each need.
    steps: list[int | None]  # 1 if the list or the first search offered it, 2 if the second did
    ranks: list[int | None]
    calls: list[Exchange]  # for a tool that was not called, the call that it would have been
    changed: list[set[str] | None]  # the parts of the result; None if it was not called


@dataclass
class Client:
    """Stands in for a model. It recognises the right tool once a list or a search offers it."""

    session: Session
    listed: list[types.Tool]
    search: SearchTools | None = None
    ranking: Callable[[str], Awaitable[list[str]]] | None = None  # all tools, the best first
    gateway: bool = False  # it may rename the bundled tools, and have real ones beside them
    may_call: bool = True
    _results: dict[str, types.CallToolResult] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._in_list = self._ours([Offer(t.name, t.description or "") for t in self.listed])

    async def look_up(self, request: Request) -> Lookup:
        def first(need: list[types.Tool], among: Any) -> types.Tool | None:
            return next((tool for tool in need if tool.name in among), None)

        searches: list[Exchange] = []
        pages = [] if self.search else [self._in_list]
        while self.search and len(pages) < 2:
            searches.append(await self._search(self.search, request.text, searches))
            pages.append(self._ours(await self._offers(request.text, searches[-1].result)))
            if all(first(need, pages[0]) for need in request.needs):
                break

        order = list(pages[0]) if searches else []
        lookup = Lookup(searches, order, [], [], [], [])
        if self.ranking and len(searches) > 1:
            order = await self.ranking(request.text)
        for need in request.needs:
            step = next((n for n, page in enumerate(pages, 1) if first(need, page)), None)
            page = pages[step - 1] if step else {}
            tool = first(need, page) or need[0]
            call, changed = await self._call(tool, page.get(tool.name))
            places = (order.index(tool.name) + 1 for tool in need if tool.name in order)
            lookup.steps.append(step)
            lookup.ranks.append(min(places, default=None))
            lookup.calls.append(call)
            lookup.changed.append(changed)
        return lookup

    async def _search(self, search: SearchTools, query: str, earlier: list[Exchange]) -> Exchange:
        if earlier and not search.page:
            return earlier[0]  # a model would reword it, at about the cost of the first
        arguments = {search.query: query} | ({search.page: 2} if earlier and search.page else {})
        result = await self.session.call(search.find, arguments)
        if result.is_error and not self.gateway:  # a gateway may say so when it finds nothing
            raise GbenchError(f"a search of these tools failed: {flatten(result)[:200]}")
        return Exchange(search.find, arguments, result)

    async def _call(
        self, tool: types.Tool, offer: Offer | None
    ) -> tuple[Exchange, set[str] | None]:
        name, _, schema = offer or Offer(tool.name)
        arguments = example_arguments(schema or tool.input_schema)
        expected = result_of(tool.name, arguments)
        if search := self.search:
            name, arguments = search.run, {search.name: name, search.arguments: arguments}
        if not (offer and self.may_call):
            return Exchange(name, arguments, expected), None
        if tool.name not in self._results:
            self._results[tool.name] = await self.session.call(name, arguments)
        result = self._results[tool.name]
        return Exchange(name, arguments, result), sizes.changed(expected, result)

    async def _offers(self, query: str, result: types.CallToolResult) -> list[Offer]:
        if self.search is FASTMCP and self.ranking:
            return list(map(Offer, (await self.ranking(query))[:FASTMCP_PAGE]))
        text, offers = flatten(result), []
        if self.search is not FIND_RUN:
            return [Offer(word, text) for word in re.findall(r"[\w./-]*\w", text)]
        for line in text.split("\n"):
            with suppress(ValueError):  # a stricter test: the call is built from this answer alone
                tool = signatures.read(line)
                offers.append(Offer(tool.name, tool.description, tool.parameters))
        return offers

    def _ours(self, offers: list[Offer]) -> dict[str, Offer]:
        """By the names in the catalog. Gateways add a prefix, and some turn _ into -."""
        if not self.gateway:
            return {offer.name: offer for offer in offers}
        found: dict[str, dict[str, Offer]] = defaultdict(dict)
        for offer in offers:
            spelt = offer.name.replace("-", "_")
            for name in (spelt[start.end() :] for start in re.finditer("^|[_./]", spelt)):
                if name in _beginnings() and _beginnings()[name] in offer.text:
                    found[name][offer.name] = offer
        return {name: each.popitem()[1] for name, each in found.items() if len(each) == 1}


@cache
def _beginnings() -> dict[str, str]:
    return {tool.name: (tool.description or "")[:RECOGNISED_BY] for tool in catalog()}
