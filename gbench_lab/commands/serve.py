"""`gbench serve`: a lab surface for any MCP client."""

import sys
from contextlib import AsyncExitStack, suppress
from datetime import date, datetime
from pathlib import Path
from typing import Annotated, Any

import typer

from gbench_lab.defaults import REFERENCE_DATE

Surface = Annotated[
    str,
    typer.Argument(
        help="federated, passthrough, raw, toolkit, unguarded, guarded; "
        "one system: crm, warehouse, itsm; or catalog."
    ),
]
Task = Annotated[
    str | None,
    typer.Option(help="Offer this task's tools. By default r2's, or a1's if (un)guarded."),
]


def command(
    surface: Surface,
    port: Annotated[int, typer.Option(min=0, max=65_535, help="0 picks a free one.")] = 8765,
    data: Annotated[Path | None, typer.Option(help="A folder with the six tables.")] = None,
    task: Task = None,
    toolkit: Annotated[Path | None, typer.Option(help="A toolkit file of your own.")] = None,
    reference_date: Annotated[datetime | None, typer.Option(formats=["%Y-%m-%d"])] = None,
    stdio: Annotated[bool, typer.Option("--stdio", help="Use stdio, not HTTP.")] = False,
) -> None:
    """Serve a lab surface to any MCP client, on loopback, until Ctrl-C."""
    import asyncio

    spec = {"surface": surface} | ({"file": str(toolkit)} if toolkit else {})
    task = task or ("a1" if surface.endswith("guarded") else "r2")
    today = reference_date.date() if reference_date else REFERENCE_DATE
    with suppress(KeyboardInterrupt):
        asyncio.run(_serve(spec, task, data, today, None if stdio else port))


async def _serve(
    spec: dict[str, str], task: str, data: Path | None, today: date, port: int | None
) -> None:
    import asyncio

    from mcp.server.stdio import stdio_server

    from gbench.study.tasks import load_task
    from gbench_lab.backend import Backend
    from gbench_lab.http import serve_http
    from gbench_lab.surfaces import open_surface

    async with AsyncExitStack() as stack:
        server: Any
        if spec["surface"] == "catalog":
            from gbench_lab.studies.catalog.servers import catalog_server

            server = catalog_server()
        else:
            offered_for = load_task(task)
            backend = stack.enter_context(Backend(data, today))
            endpoint = await stack.enter_async_context(open_surface(spec, backend, Path.cwd()))
            server = (await stack.enter_async_context(endpoint.set_up(offered_for))).target
        if port is None:
            streams = await stack.enter_async_context(stdio_server())
            await server.run(*streams, server.create_initialization_options())
        else:
            url = await stack.enter_async_context(serve_http(server, port))
            print(f"Serving {spec['surface']} at {url}", flush=True)
            print("Ctrl-C stops it, and forgets what was written.", file=sys.stderr)
            await asyncio.Event().wait()
