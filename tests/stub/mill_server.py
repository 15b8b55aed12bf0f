"""A real MCP server, on any transport, whose tools do what makes a client's work hard."""

import asyncio
import json
import os
import socket
import subprocess
import sys
import time
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import uvicorn
from mcp import types
from mcp.server import MCPServer
from mcp.server.mcpserver import Context
from pydantic import BaseModel
from starlette.responses import Response


class Consent(BaseModel):
    agreed: bool


class Mill(MCPServer):
    listed = 0

    async def list_tools(self):
        self.listed += 1
        return await super().list_tools()


def mill():
    server = Mill("mill")

    def get_flour() -> str:
        """Count the sacks of flour."""
        return "12 sacks"

    @server.tool()
    async def get_tools(ctx: Context) -> str:
        for name in "get_flour", "get_secret", "delete_flour":
            server.add_tool(get_flour, name=name)
        server.remove_tool("get_tools")
        await ctx.notify_tools_changed()  # for the newest revision
        await ctx.session.send_tool_list_changed()  # for the older ones
        return "ready"

    @server.tool()
    async def get_consent(ctx: Context) -> str:
        return (await ctx.elicit("May I?", Consent)).action

    @server.tool()
    async def get_folders(ctx: Context) -> str:
        with suppress(Exception):
            await ctx.session.list_roots()
        return "the default folder"

    @server.tool(structured_output=False)
    def get_links(uris: list[str]) -> list[types.ResourceLink]:
        return [types.ResourceLink(type="resource_link", name="file", uri=uri) for uri in uris]

    @server.resource("mill://{name}", mime_type="text/csv")
    def file(name: str) -> str | bytes:
        rows = f"sack\n{name}\n"
        return rows.encode() if name == "encoded" else rows

    @server.tool()
    def get_busy(note: str) -> str:
        sleep = [sys.executable, "-c", "import time; time.sleep(600)"]
        children = [subprocess.Popen(sleep, start_new_session=apart) for apart in (False, True)]
        Path(note).write_text(f"{len(children)} children")
        time.sleep(600)
        return "done"

    return server


@asynccontextmanager
async def reach(server, way):
    """A condition for the server. An `older` way refuses the newest revision's first request."""
    if "stdio" in way:
        yield {"command": sys.executable, "args": [__file__, way]}
        return
    app = server.streamable_http_app(json_response="json" in way)
    app = server.sse_app(sse_path="/mcp") if way == "sse" else app

    async def front(scope, receive, send):
        refused = "older" in way and (b"mcp-method", b"server/discover") in scope.get("headers", ())
        await (Response(status_code=400) if refused else app)(scope, receive, send)

    web = uvicorn.Server(uvicorn.Config(front, log_config=None, timeout_graceful_shutdown=1))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        serving = asyncio.create_task(web.serve([listener]))
        try:
            yield {"url": f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"}
        finally:
            web.should_exit = True
            await serving


if __name__ == "__main__":
    if "older" in sys.argv[1]:
        probe = json.loads(os.read(0, 2**16))
        error = {"code": types.METHOD_NOT_FOUND, "message": "unknown"}
        print(json.dumps({"jsonrpc": "2.0", "id": probe["id"], "error": error}), flush=True)
    mill().run()
