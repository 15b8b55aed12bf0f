"""From a condition's `lab:` value to an endpoint that gives each run a server of its own."""

import difflib
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mcp.server import Server

from gbench.errors import GbenchError
from gbench.gateway.protocols import Lease
from gbench.validation import Strict, validate
from gbench_lab import toolkit
from gbench_lab.schema import HOMES
from gbench_lab.servers import federated
from gbench_lab.servers.passthrough import passthrough_server, system_server
from gbench_lab.tools import tool_server
from gbench_lab.witness import Witness
from gbench_lab.world import Store, World, queue_columns

if TYPE_CHECKING:
    from gbench.study.tasks import Task

CURATED = ("toolkit", "unguarded", "guarded")
SURFACES = ("federated", "passthrough", "raw", *CURATED, *HOMES)
_NOT_ON_RAW = ("get_catalogs", "get_schemas")

Opener = Callable[[Store, "Task"], AbstractAsyncContextManager[Server[Any]]]


class _ToolkitOptions(Strict):
    file: Path | None = None


class Surface:
    def __init__(self, world: World, opener: Opener) -> None:
        self._world, self._opener = world, opener

    @asynccontextmanager
    async def lease(self, task: "Task") -> AsyncIterator[Lease]:
        store = Store(self._world)
        if task.writes:
            queue_columns(task)  # refuses, before any spending, a table that the lab lacks
        async with self._opener(store, task) as server:
            read_back = partial(store.read_back, task) if task.writes else None
            yield Lease(server, read_back, partial(Witness, store))


@asynccontextmanager
async def open_surface(
    spec: str | dict[str, Any], world: World, folder: Path
) -> AsyncIterator[Surface]:
    options = {"surface": spec} if isinstance(spec, str) else dict(spec)
    name = str(options.pop("surface", "toolkit" if "file" in options else "federated"))
    yield Surface(world, await _opener(name, options, world, folder))


async def _opener(name: str, options: dict[str, Any], world: World, folder: Path) -> Opener:
    if name in CURATED or ("file" in options and name not in SURFACES):
        file = validate(_ToolkitOptions, options, "lab").file
        return await _curated(name, file and folder / file.expanduser(), world)
    if name in ("federated", "raw"):
        defaults = {"context": "none"} if name == "raw" else {}
        return _sql(name, validate(federated.Switches, defaults | options, "lab"), world)
    if name not in SURFACES:
        near = difflib.get_close_matches(name.lower(), SURFACES, n=1)
        hint = f"did you mean '{near[0]}'?" if near else f"use {', '.join(SURFACES)}"
        raise GbenchError(f"the lab has no surface '{name}'; {hint}")
    if options:
        raise GbenchError(f"lab: {name} takes no options, so leave out '{next(iter(options))}'")
    if name in HOMES:
        return lambda store, _: nullcontext(system_server(name, store))
    return lambda store, _: passthrough_server(store)


def _sql(name: str, switches: federated.Switches, world: World) -> Opener:
    instructions = federated.instructions(switches, world.reference_date)
    tools = federated.tools(switches, world.reference_date)
    tools = [tool for tool in tools if name != "raw" or tool.name not in _NOT_ON_RAW]

    def open_server(store: Store, task: "Task") -> AbstractAsyncContextManager[Server[Any]]:
        offered = [tool for tool in tools if task.writes or not tool.writes]
        return nullcontext(tool_server(name, instructions, offered, store))

    return open_server


async def _curated(name: str, file: Path | None, world: World) -> Opener:
    kit = toolkit.load_toolkit(file)
    tools = await toolkit.checked_tools(kit, name, world)

    def open_server(store: Store, task: "Task") -> AbstractAsyncContextManager[Server[Any]]:
        offered = [tool for tool, tasks in tools if tasks is None or task.name in tasks]
        return nullcontext(tool_server(name, kit.instructions, offered, store))

    return open_server
