"""Reads a file of tool descriptors: JSON or JSON Lines, in MCP's form or a provider's."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from mcp import types

from gbench.errors import GbenchError
from gbench.files import read_text
from gbench.gateway.joined import Joined
from gbench.validation import validate
from gbench_lab.studies.catalog.servers import StandIn

MAX_BYTES = 50_000_000
_SCHEMA_KEYS = ("inputSchema", "input_schema", "parameters", "parametersJsonSchema")
_VALUE = re.compile(r"[^\s\ufeff]")


async def read_tools(*paths: Path) -> list[types.Tool]:
    """As a client would list them: a name that several servers have becomes `server__name`.

    Of several files, each is a server, unless it names its own.
    """
    servers: dict[str, dict[str, types.Tool]] = defaultdict(dict)
    for path in paths:
        found = _descriptors(_values(path), path.stem if paths[1:] else "")
        for number, (server, given) in enumerate(found, 1):
            tool = _tool(given, place := f"{path.name}, tool {number:,}")
            if servers[server].setdefault(tool.name, tool) != tool:
                raise GbenchError(
                    f'{place}: another tool is named {tool.name!r} too; give each its own "server"'
                )
    sessions = {server: StandIn(list(tools.values())) for server, tools in servers.items()}
    return await Joined(dict(sessions), "tools").list_tools()


def _values(path: Path) -> list[Any]:
    """One JSON value, or many in a row."""
    text, decoder, values, end = read_text(path, MAX_BYTES), json.JSONDecoder(), [], 0
    try:
        while start := _VALUE.search(text, end):
            value, end = decoder.raw_decode(text, start.start())
            values.append(value)
    except (ValueError, RecursionError) as error:
        raise GbenchError(f"{path.name} is not JSON or JSON Lines: {error}") from None
    match values:
        case [{"mcpServers": _} | {"servers": dict()}]:
            raise GbenchError(
                f"{path.name} is a client's config. To start its servers and list their tools, "
                f"write `tools: {{servers: {path.name}}}`"
            )
        case [*_, {"nextCursor": more} | {"result": {"nextCursor": more}}] if more:
            raise GbenchError(f"{path.name} ends with a nextCursor: add the list's other pages")
    return values


def _descriptors(value: Any, server: str) -> Iterator[tuple[str, Any]]:
    """Each with its server, from inside any envelopes."""
    if isinstance(value, dict):
        server = str(value.get("server") or server)
    match value:
        case list():
            inside = [(server, each) for each in value]
        case {"tools": list(tools)} | {"functionDeclarations": list(tools)}:
            inside = [(str(value.get("server") or value.get("name") or server), tools)]
        case {"result": dict(one)} | {"function": dict(one)} | {"servers": list(one)}:
            inside = [(server, one)]
        case dict() if value and all(isinstance(each, list | dict) for each in value.values()):
            inside = list(value.items())  # by server
        case _:
            yield server, value
            return
    for server, each in inside:
        yield from _descriptors(each, server)


def _tool(given: Any, place: str) -> types.Tool:
    if not (isinstance(given, dict) and given.get("name")):
        raise GbenchError(f'{place} has no "name", so it is no tool\'s descriptor')
    schema: Any = next(filter(None, map(given.get, _SCHEMA_KEYS)), {})
    return validate(types.Tool, given | {"inputSchema": schema}, f"{place} ({given['name']})")
