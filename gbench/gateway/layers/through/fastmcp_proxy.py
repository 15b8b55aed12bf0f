"""FastMCP's proxy with code mode or search. Runs in FastMCP's environment, never in gbench's."""

import asyncio
import gc
import os
import ssl
import sys


async def main(url: str, mode: str, most_calls: str = "0") -> None:
    gc.disable()  # it would take half of the time to start, and there is a start for each run
    from fastmcp.client.transports import StreamableHttpTransport
    from fastmcp.experimental.transforms import code_mode
    from fastmcp.server import create_proxy
    from fastmcp.server.transforms.search import BM25SearchTransform

    gc.freeze()
    gc.enable()
    # With no context given, each call loads the root certificates, which loopback does not need.
    upstream = StreamableHttpTransport(url, verify=ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT))
    proxy = create_proxy(upstream)
    taken = {tool.name for tool in await proxy.list_tools()}

    def free(name: str) -> str:
        return free(f"proxy_{name}") if name in taken else name

    if mode == "code":
        coded = code_mode.CodeMode(
            sandbox_provider=code_mode.MontySandboxProvider(),
            discovery_tools=[
                code_mode.Search(name=free("search")),
                code_mode.GetSchemas(name=free("get_schema")),
            ],
            execute_tool_name=free("execute"),
            max_tool_calls=int(most_calls),
        )
        proxy.add_transform(coded)
    else:
        search, call = free("search_tools"), free("call_tool")
        proxy.add_transform(BM25SearchTransform(search_tool_name=search, call_tool_name=call))
    await proxy.run_async("stdio", show_banner=False, log_level="critical")


if __name__ == "__main__":
    asyncio.run(main(os.environ["UPSTREAM"], *sys.argv[1:]))
