"""One fixed lookup, timed cold (connecting included) and warm (on a session that is open)."""

import sys
import time
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from functools import partial
from statistics import fmean

import numpy as np
from pydantic import BaseModel

from gbench.gateway import session as gateway
from gbench.gateway.layers.find_run import embedding
from gbench.gateway.layers.find_run.calls import SearchTools
from gbench.gateway.protocols import Http, Session, Stdio
from gbench.gateway.serving import serve_http
from gbench_lab.studies.catalog import servers
from gbench_lab.studies.catalog.params import CatalogParams, Transport
from gbench_lab.studies.catalog.tools import catalog
from gbench_lab.studies.catalog.workflow import SEARCH_OF, Client

TIMED_MODES = {
    "memory": ["direct", "find_run", "fastmcp"],
    "http": ["direct", "find_run", "fastmcp"],
    "stdio": ["direct", "find_run"],  # each start takes seconds
}
RUNS_FOR_P95 = 20

Connect = Callable[[], AbstractAsyncContextManager[Session]]


class Timing(BaseModel):
    mode: str
    transport: str
    start: str  # cold or warm
    runs: int
    median_ms: float
    p95_ms: float | None  # None below 20 runs, where it would only be the slowest
    fidelity: float


async def time_all(params: CatalogParams) -> list[Timing]:
    """Time one lookup in each mode, over each of the study's transports.

    >>> timings = await time_all(study)  # doctest: +SKIP
    """
    timings = []
    for transport in params.transports:
        for mode in TIMED_MODES[transport]:
            timings += await time_mode(mode, transport, params)
    return timings


async def time_mode(mode: str, transport: Transport, params: CatalogParams) -> list[Timing]:
    async with _target(mode, transport) as target:
        connect = partial(gateway.connect, target)
        return await time_lookup(mode, transport, connect, SEARCH_OF.get(mode), params)


async def time_lookup(
    mode: str, transport: str, connect: Connect, search: SearchTools | None, params: CatalogParams
) -> list[Timing]:
    cold_runs = min(params.runs, params.stdio_starts) if transport == "stdio" else params.runs
    tool = catalog()[1]

    async def run(session: Session, started: float) -> tuple[float, bool]:
        client = Client(session, await session.list_tools(), search)
        # Any search finds a tool by its own description. Recall is measured elsewhere.
        arrived = (await client.look_up(tool.description or "", tool)).arrived
        return time.perf_counter() - started, arrived is not None and all(arrived.values())

    cold, warm = [], []
    for number in range(1, cold_runs + 1):
        started = time.perf_counter()
        async with connect() as session:
            cold.append(await run(session, started))
            if number == cold_runs:
                warm = [await run(session, time.perf_counter()) for _ in range(params.runs)]
    return [_timing(mode, transport, "cold", cold), _timing(mode, transport, "warm", warm)]


def _timing(mode: str, transport: str, start: str, runs: list[tuple[float, bool]]) -> Timing:
    median, p95 = np.percentile([1_000 * seconds for seconds, _ in runs], [50, 95])
    return Timing(
        mode=mode,
        transport=transport,
        start=start,
        runs=len(runs),
        median_ms=median,
        p95_ms=p95 if len(runs) >= RUNS_FOR_P95 else None,
        fidelity=fmean(intact for _, intact in runs),
    )


@asynccontextmanager
async def _target(mode: str, transport: Transport) -> AsyncIterator[object]:
    if transport == "stdio":
        # A stdio server inherits almost no variables, so it is told where the model is.
        env = {embedding.FOLDER_VARIABLE: str(embedding.folder())}
        yield Stdio(sys.executable, ["-m", servers.__name__, mode], env)
        return
    async with servers.open_server(mode) as server:
        if transport == "memory":
            yield server
        else:
            async with serve_http(server) as url:
                yield Http(url)
