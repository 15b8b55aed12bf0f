"""Tells a gateway's own failure from a bad call. Both come back as a tool's error."""

import json
from typing import Any

from jsonschema import Draft202012Validator
from mcp import types

from gbench.errors import BrokenRunError
from gbench.gateway import session as gateway
from gbench.gateway.changes import plain_name
from gbench.gateway.layers import unwrap
from gbench.gateway.layers.find_run.calls import FASTMCP
from gbench_lab.faults import FaultCheck
from gbench_lab.servers.passthrough import TOOLS

# What FastMCP's call_tool takes for each tool that it does not list.
_UNLISTED = {f"{alias}_{t.name}": t.listing for alias, tools in TOOLS.items() for t in tools}


class GatewayFaultCheck(FaultCheck):
    """The gateway is at fault when a well-formed call fails, and no server refused it."""

    async def call(self, name: str, arguments: dict[str, Any]) -> types.CallToolResult:
        earlier = self._store.refusals.copy()
        result = await super().call(name, arguments)
        if not result.is_error:
            return result
        tool, inner = unwrap(name, json.dumps(arguments))
        if plain_name(tool) in map(plain_name, self._store.refusals - earlier):
            return result
        listed = next((t for t in await self.list_tools() if t.name == name), None)
        inner_fits = name != FASTMCP.run or _fits(_UNLISTED.get(tool), json.loads(inner))
        if _fits(listed, arguments) and inner_fits:
            raise BrokenRunError(f"the gateway failed on {tool}: {gateway.flatten(result)}")
        return result


def _fits(tool: types.Tool | None, arguments: Any) -> bool:
    closed = {"additionalProperties": False}
    return tool is not None and Draft202012Validator(tool.input_schema | closed).is_valid(arguments)
