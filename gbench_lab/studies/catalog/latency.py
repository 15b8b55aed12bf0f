"""One fixed lookup, timed cold (connecting included) and warm (on a session that is open)."""

import sys
import time
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from functools import partial
from itertools import count

from gbench.gateway import session as gateway
from gbench.gateway.layers.find_run import embedding
from gbench.gateway.protocols import Http, Session, Stdio
from gbench.gateway.serving import serve_http
from gbench.paths import cache_folder
from gbench_lab.studies.catalog import servers, sizes
from gbench_lab.studies.catalog.client import Lookup
from gbench_lab.studies.catalog.measure import Record, open_client
from gbench_lab.studies.catalog.params import CatalogParams
from gbench_lab.studies.catalog.requests import Request
from gbench_lab.studies.catalog.tools import catalog

# Any search finds a tool by its own description. Recall is measured elsewhere.
TIMED = Request(catalog()[1].description or "", [[catalog()[1]]])

_numbers = count()

Connect = Callable[[], AbstractAsyncContextManager[Session]]


async def time_all(study: CatalogParams) -> list[Record]:
    """A record for each timed run of the bundled tools, in each mode and over each transport.

    >>> timed = await time_all(study)  # doctest: +SKIP
    """
    timed = []
    for mode in ("direct", "find_run", "fastmcp") if study.transports and not study.tools else ():
        async with open_client(mode, catalog()) as client:
            done = await client.look_up(TIMED)
        async with servers.open_server(mode, catalog()) as server, serve_http(server) as url:
            # A stdio server inherits almost no variables, so it is told where our files are.
            env = {embedding.FOLDER_VARIABLE: str(embedding.folder())}
            env["XDG_CACHE_HOME"] = str(cache_folder().parent)
            stdio = Stdio(sys.executable, ["-m", servers.__name__, mode], env)
            targets = {"memory": server, "http": Http(url), "stdio": stdio}
            for transport in study.transports:
                if (mode, transport) != ("fastmcp", "stdio"):  # each start takes seconds
                    connect = partial(gateway.connect, targets[transport])
                    timed += await time_lookup(mode, transport, done, connect, study)
    return timed


async def time_lookup(
    mode: str, transport: str, done: Lookup, connect: Connect, study: CatalogParams
) -> list[Record]:
    """Sends the messages of a lookup that is `done` again and again."""
    if done.changed == [None]:  # it is not on offer, and so may not be called
        return []

    async def run(session: Session, start: str, began: float) -> Record:
        await session.list_tools()
        for name, arguments, _ in done.searches:  # numbered, so that no cache has the answer
            query = f"{next(_numbers)} {TIMED.text}"
            numbered = {key: query for key in arguments if arguments[key] == TIMED.text}
            await session.call(name, arguments | numbered)
        result = await session.call(*done.calls[0][:2])
        ms = 1_000 * (time.perf_counter() - began)
        intact = not (done.changed[0] or sizes.changed(done.calls[0].result, result))
        return {"mode": mode, "transport": transport, "start": start, "ms": ms, "intact": intact}

    timed = []
    starts = min(study.runs, study.stdio_starts) if transport == "stdio" else study.runs
    for number in range(1, starts + 1):
        began = time.perf_counter()
        async with connect() as session:
            timed.append(await run(session, "cold", began))
            for _ in range(study.runs if number == starts else 0):
                timed.append(await run(session, "warm", time.perf_counter()))
    return timed
