"""Looks up every request in one mode at one size, which gives a row of catalog.csv."""

import asyncio
from collections.abc import Iterable
from statistics import fmean

from anyio import to_process
from mcp import types
from pydantic import BaseModel

from gbench.formats import compact_json
from gbench.gateway import session as gateway
from gbench.gateway.layers.find_run.calls import SearchTools
from gbench.gateway.layers.find_run.session import as_record
from gbench.gateway.protocols import Session
from gbench.models import tokens
from gbench.stats.intervals import rate_interval
from gbench_lab.studies.catalog import sizes
from gbench_lab.studies.catalog.params import FULL_SIZE, MODES, MODES_AT_EVERY_SIZE
from gbench_lab.studies.catalog.requests import Request, at_size
from gbench_lab.studies.catalog.servers import open_server
from gbench_lab.studies.catalog.workflow import SEARCH_OF, Client, Exchange, Lookup

BYTES_PER_TOKEN = 4  # the published proxy


class Row(BaseModel):
    """Sizes are means over the requests. docs/catalog.md explains each column."""

    mode: str
    tools: int
    requests: int
    catalog_bytes: float
    workflow_bytes: float
    workflow_tokens: float
    recall: float
    fidelity: float | None
    recall_low: float | None
    recall_high: float | None
    recall_in_two: float
    searches: float
    catalog_tokens: float
    proxy_tokens: float
    proxy_error: float
    changed: str
    # As a model is sent them, or writes them: no JSON around text, no image, nothing twice.
    model_catalog_tokens: float
    model_query_tokens: float
    model_found_tokens: float
    model_call_tokens: float

    @property
    def model_tokens(self) -> float:
        """All that a model reads and writes, up to its call of the tool."""
        searching = self.searches * (self.model_query_tokens + self.model_found_tokens)
        return self.model_catalog_tokens + searching + self.model_call_tokens


async def measure_all(sizes: list[int], requests: list[Request]) -> list[Row]:
    """Look up every request in each mode, at each size of catalog.

    >>> rows = await measure_all([12, 192], asked)  # doctest: +SKIP
    """
    cells = [(m, n) for n in sizes for m in (MODES if n == FULL_SIZE else MODES_AT_EVERY_SIZE)]
    # FastMCP's modes are the slowest, so they get a process of their own.
    apart = [(mode, size) for mode, size in cells if mode.startswith("fastmcp")]
    theirs, ours = await asyncio.gather(
        to_process.run_sync(_measure_apart, apart, requests, cancellable=True),
        _measure_each([cell for cell in cells if cell not in apart], requests),
    )
    return sorted(ours + theirs, key=lambda row: cells.index((row.mode, row.tools)))


def _measure_apart(cells: list[tuple[str, int]], requests: list[Request]) -> list[Row]:
    return asyncio.run(_measure_each(cells, requests))


async def _measure_each(cells: list[tuple[str, int]], requests: list[Request]) -> list[Row]:
    return [row for mode, size in cells if (row := await measure(mode, size, requests))]


async def measure(mode: str, size: int, requests: list[Request]) -> Row | None:
    """None if no request is about the first `size` tools."""
    if not (requests := at_size(requests, size)):
        return None
    async with open_server(mode, size) as server, gateway.connect(server) as session:
        return await measure_session(mode, size, session, SEARCH_OF.get(mode), requests)


async def measure_session(
    mode: str, size: int, session: Session, search: SearchTools | None, requests: list[Request]
) -> Row:
    listed = await session.list_tools()
    client = Client(session, listed, search)
    lookups = [await client.look_up(text, tool) for text, tool in requests]
    catalogs = [[lookup.tool] for lookup in lookups] if mode == "selected" else [listed]
    return _summarise(mode, size, catalogs, lookups)


def _summarise(
    mode: str, size: int, catalogs: list[list[types.Tool]], lookups: list[Lookup]
) -> Row:
    listings = [sizes.catalog_json(tools) for tools in catalogs]
    messages = ["".join(step.json for step in [*each.searches, each.call]) for each in lookups]
    catalog_bytes = fmean(map(sizes.size, listings))
    catalog_tokens = fmean(map(tokens.count, listings))
    workflow_bytes = catalog_bytes + fmean(map(sizes.size, messages))
    workflow_tokens = catalog_tokens + fmean(map(tokens.count, messages))

    searches = [search for lookup in lookups for search in lookup.searches]
    found = sum(lookup.found_at_once for lookup in lookups)
    low, high = rate_interval(found, len(lookups)) if searches else (None, None)
    checks = [lookup.arrived for lookup in lookups if lookup.arrived]
    changed = {part for check in checks for part, same in check.items() if not same}
    return Row(
        mode=mode,
        tools=size,
        requests=len(lookups),
        catalog_bytes=catalog_bytes,
        workflow_bytes=workflow_bytes,
        workflow_tokens=workflow_tokens,
        recall=found / len(lookups),
        fidelity=fmean(all(check.values()) for check in checks) if checks else None,
        recall_low=low,
        recall_high=high,
        recall_in_two=len(checks) / len(lookups),
        searches=len(searches) / len(lookups),
        catalog_tokens=catalog_tokens,
        proxy_tokens=workflow_bytes / BYTES_PER_TOKEN,
        proxy_error=workflow_bytes / BYTES_PER_TOKEN / workflow_tokens - 1,
        changed=" ".join(sorted(changed)),
        model_catalog_tokens=fmean(
            tokens.count_tools([as_record(tool) for tool in tools]) for tools in catalogs
        ),
        model_query_tokens=_mean(map(_written, searches)),
        model_found_tokens=_mean(tokens.count(gateway.flatten(s.result)) for s in searches),
        model_call_tokens=fmean(_written(lookup.call) for lookup in lookups),
    )


def _written(exchange: Exchange) -> int:
    return tokens.count(exchange.name) + tokens.count(compact_json(exchange.arguments))


def _mean(values: Iterable[float]) -> float:
    return fmean(list(values) or [0])
