"""Builds the endpoint that a condition's `lab:` value names. Each run gets its own server."""

from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mcp.server import Server

from gbench.errors import GbenchError
from gbench.gateway.protocols import RunSetup
from gbench.messages import did_you_mean
from gbench.validation import Strict, validate
from gbench_lab import toolkit
from gbench_lab.backend import Backend, Store, queue_columns
from gbench_lab.faults import FaultCheck
from gbench_lab.schema import SYSTEMS
from gbench_lab.servers import federated
from gbench_lab.servers.passthrough import passthrough_server, system_server
from gbench_lab.servers.tools import LabTool, tool_server

if TYPE_CHECKING:
    from gbench.study.tasks import Task

CURATED = ("toolkit", "unguarded", "guarded")
SURFACES = ("federated", "passthrough", "raw", *CURATED, *SYSTEMS)
_NOT_ON_RAW = ("get_catalogs", "get_schemas")

Opener = Callable[[Store, "Task"], AbstractAsyncContextManager[Server[Any]]]


class _ToolkitOptions(Strict):
    file: Path | None = None


class Surface:
    def __init__(self, backend: Backend, opener: Opener) -> None:
        self._backend, self._opener = backend, opener

    @asynccontextmanager
    async def set_up(self, task: "Task") -> AsyncIterator[RunSetup]:
        store = Store(self._backend)
        if task.writes:
            queue_columns(task)  # refuses, before any spending, a table that the lab lacks
        async with self._opener(store, task) as server:
            read_back = partial(store.read_back, task) if task.writes else None
            yield RunSetup(server, read_back, partial(FaultCheck, store))


@asynccontextmanager
async def open_surface(
    spec: str | dict[str, Any], backend: Backend, folder: Path
) -> AsyncIterator[Surface]:
    options = {"surface": spec} if isinstance(spec, str) else dict(spec)
    name = str(options.pop("surface", "toolkit" if "file" in options else "federated"))
    yield Surface(backend, await _opener(name, options, backend, folder))


async def _opener(name: str, options: dict[str, Any], backend: Backend, folder: Path) -> Opener:
    def offering(instructions: str, tools_for: Callable[["Task"], list[LabTool]]) -> Opener:
        return lambda store, t: nullcontext(tool_server(name, instructions, tools_for(t), store))

    if name in CURATED or ("file" in options and name not in SURFACES):
        file = validate(_ToolkitOptions, options, "lab").file
        kit = toolkit.load_toolkit(file and folder / file.expanduser())
        checked = await toolkit.checked_tools(kit, name, backend)
        return offering(
            kit.instructions,
            lambda task: [tool for tool, tasks in checked if tasks is None or task.name in tasks],
        )
    if name in ("federated", "raw"):
        defaults = {"context": "none"} if name == "raw" else {}
        switches = validate(federated.Switches, defaults | options, "lab")
        tools = federated.tools(switches, backend.reference_date)
        tools = [tool for tool in tools if name != "raw" or tool.name not in _NOT_ON_RAW]
        return offering(
            federated.instructions(switches, backend.reference_date),
            lambda task: [tool for tool in tools if task.writes or not tool.writes],
        )
    if name not in SURFACES:
        raise GbenchError(f"the lab has no surface '{name}'; {did_you_mean(name, SURFACES)}")
    if options:
        raise GbenchError(f"lab: {name} takes no options, so leave out '{next(iter(options))}'")
    if name in SYSTEMS:
        return lambda store, _: nullcontext(system_server(name, store))
    return lambda store, _: passthrough_server(store)
