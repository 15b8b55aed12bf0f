"""Which server a tool is on, for the layers above. No client or model is sent it."""

from mcp import types
from pydantic import Field


class _Served(types.Tool):
    server: str = Field(default="", exclude=True)


def on_server(tool: types.Tool, server: str, name: str) -> types.Tool:
    """`tool`, listed as `name`."""
    given = tool.model_dump(by_alias=True, exclude_unset=True)
    return _Served.model_validate(given | {"name": name, "server": server})


def server_of(tool: types.Tool) -> str:
    return tool.server if isinstance(tool, _Served) else ""
