"""The lab's commands. Each imports what it needs when it runs, so that help is instant."""

import sys
from contextlib import AsyncExitStack, suppress
from datetime import date, datetime
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from gbench.errors import GbenchError
from gbench_lab.defaults import REFERENCE_DATE

Data = Annotated[Path | None, Option(help="A folder with your own six tables.")]
Day = Annotated[
    datetime | None, Option(formats=["%Y-%m-%d"], help="The day that the rules count from.")
]


def serve(
    surface: Annotated[
        str,
        Argument(
            help="federated, passthrough, raw, toolkit, unguarded, guarded; "
            "one system: crm, warehouse, itsm; or catalog."
        ),
    ],
    port: Annotated[int, Option(min=0, max=65_535, help="0 picks a free one.")] = 8765,
    data: Annotated[Path | None, Option(help="A folder with the six tables.")] = None,
    task: Annotated[
        str | None, Option(help="Offer this task's tools. By default r2's, or a1's if (un)guarded.")
    ] = None,
    toolkit: Annotated[Path | None, Option(help="A toolkit file of your own.")] = None,
    reference_date: Annotated[datetime | None, Option(formats=["%Y-%m-%d"])] = None,
    stdio: Annotated[bool, Option("--stdio", help="Use stdio, not HTTP.")] = False,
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

    from gbench.gateway.serving import serve_http
    from gbench.study.tasks import load_task
    from gbench_lab.backend import Backend
    from gbench_lab.servers import serve_stdio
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
            await serve_stdio(server)
        else:
            url = await stack.enter_async_context(serve_http(server, port))
            print(f"Serving {spec['surface']} at {url}", flush=True)
            print("Ctrl-C stops it, and forgets what was written.", file=sys.stderr)
            await asyncio.Event().wait()


def generate(
    folder: Annotated[Path, Argument(metavar="DIR", help="Where the six CSV files go.")],
    seed: Annotated[int | None, Option(help="By default that of the bundled data.")] = None,
    accounts: Annotated[int | None, Option(help="From 40 to 50,000; by default 1,200.")] = None,
    reference_date: Day = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace tables in DIR.")] = False,
) -> None:
    """Generate the six tables, with every edge of the rules planted, for use with --data."""
    from gbench_lab.dataset_schema import SCHEMA
    from gbench_lab.generate import generate as generate_tables
    from gbench_lab.generate import write_dataset

    present = [name for name in SCHEMA if (folder / f"{name}.csv").exists()]
    if present and not overwrite:
        raise GbenchError(f"{folder} already holds {present[0]}.csv; --overwrite replaces it")
    day = reference_date and reference_date.date()
    given: dict[str, Any] = {"seed": seed, "accounts": accounts, "reference_date": day}
    tables = generate_tables(**{key: v for key, v in given.items() if v is not None})
    write_dataset(tables, folder)
    print(f"Written to {folder}: {sum(map(len, tables.values())):,} rows in six files.")
    if day:
        print(f"A study on them needs the line `reference_date: {day}`.")


def load(
    target: Annotated[
        str,
        Argument(help="A SQLAlchemy URL, or a study with a verifier, such as cdata-gateway."),
    ],
    data: Data = None,
) -> None:
    """Add the dataset's rows to live tables. It deletes nothing, and is safe to repeat."""
    from gbench_lab.live.load import load_live

    for line in load_live(target, data):
        print(line, flush=True)


def export(
    folder: Annotated[Path, Argument(metavar="DIR", help="A new or empty folder.")],
    params: Annotated[
        str, Argument(help="The study whose table paths, data and reference date to use.")
    ] = "cdata-gateway",
    data: Data = None,
    warehouse_key: Annotated[
        str, Option(help="DIM_ACCOUNT's column for the CRM's id, such as SFDC_ACCOUNT_ID.")
    ] = "CRM_ACCOUNT_ID",
) -> None:
    """Write the context entries, server instructions, views, tool SQL and three workbooks."""
    from gbench.study.params import load_study
    from gbench_lab.live.export import export_live

    written = export_live(load_study(params, data=data), folder, warehouse_key)
    print(f"Written to {folder}: {', '.join(written)}")
