"""Finds a tool by name, even if a gateway has renamed it or put it behind a search."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from gbench.gateway.layers.find_run import signatures
from gbench.records import Tool
from gbench_lab.agents.listing import whole_items
from gbench_lab.agents.steps import GiveUpError, Request, Steps


def _from_signatures(result: str) -> Iterator[Tool]:
    for line in result.splitlines():
        with suppress(ValueError):  # a remark, or a line that was cut
            yield signatures.read(line)


def _from_descriptors(result: str) -> Iterator[Tool]:
    for tool in whole_items(result, 1) if result.startswith("[") else ():
        about = tool.get("description") or ""
        yield Tool(name=tool["name"], description=about, parameters=tool["inputSchema"])


class _SearchPair(NamedTuple):
    """Two tools that stand for all the others: one searches, and one calls."""

    find: str
    run: str
    run_keys: tuple[str, str]  # for a tool's name and its arguments
    pages: int  # of a search that are worth reading
    read: Callable[[str], Iterator[Tool]]


_SEARCH_PAIRS = [
    _SearchPair("find", "run", ("tool", "args"), 3, _from_signatures),
    _SearchPair(
        "search_tools", "call_tool", ("name", "arguments"), 1, _from_descriptors
    ),  # FastMCP's
]


class Tools:
    def __init__(self, listed: list[Tool]) -> None:
        names = {tool.name for tool in listed}
        self._pair = next((pair for pair in _SEARCH_PAIRS if names == {pair.find, pair.run}), None)
        self._known = {} if self._pair else {_words(tool.name): tool for tool in listed}
        self._pages: dict[str, int] = {}

    def get(self, name: str) -> Tool | None:
        """The tool whose name ends in the words of `name`."""
        ending = f" {_words(name)}"
        return next((t for words, t in self._known.items() if f" {words}".endswith(ending)), None)

    def takes(self, name: str, parameter: str) -> bool:
        return parameter in self._needed(name).parameters.get("properties", {})

    def choices(self, name: str, parameter: str) -> list[str]:
        schema = self._needed(name).parameters.get("properties", {}).get(parameter, {})
        if not schema.get("enum"):
            raise GiveUpError(f"{name} does not list the values of its {parameter}")
        return list(schema["enum"])

    def request(self, name: str, **arguments: Any) -> Request:
        tool = self._needed(name)
        given = {key: value for key, value in arguments.items() if value is not None}
        if pair := self._pair:
            return Request(pair.run, dict(zip(pair.run_keys, (tool.name, given), strict=True)))
        return Request(tool.name, given)

    def look_for(self, *names: str, once: bool = False) -> Steps[None]:
        """Where tools are behind a search, search for those that have not been seen yet."""
        while pair := self._pair:
            pages = 1 if once else pair.pages
            wanted = [n for n in names if not self.get(n) and self._pages.get(n, 0) < pages]
            if not wanted:
                return
            requests = []
            for name in wanted:
                page = self._pages[name] = self._pages.get(name, 0) + 1
                later = {"page": page} if page > 1 else {}
                requests.append(Request(pair.find, {"query": _words(name), **later}))
            for result in (yield requests):
                self._known |= {_words(tool.name): tool for tool in pair.read(result)}

    def _needed(self, name: str) -> Tool:
        if tool := self.get(name):
            return tool
        raise GiveUpError(f"my script needs a tool like {name}, and this surface has none")


def _words(name: str) -> str:
    """`crm-run_query` as `crm run query`, and `queryData` as `query data`."""
    return " ".join(re.findall(r"[A-Z]?[a-z0-9]+|[A-Z]+(?![a-z])", name)).lower()
