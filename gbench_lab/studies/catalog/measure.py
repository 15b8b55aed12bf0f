"""Looks up every request in each mode, and counts what each lookup sent and found."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from typing import Any, NamedTuple

import pandas as pd
from mcp import types

from gbench.formats import compact_json
from gbench.gateway import session as gateway
from gbench.gateway.layers.find_run.calls import FASTMCP, FIND_RUN
from gbench.gateway.layers.find_run.session import as_record, find_run
from gbench.gateway.served import server_of
from gbench.models import tokens
from gbench_lab.servers import mcp_server
from gbench_lab.studies.catalog import sizes
from gbench_lab.studies.catalog.client import Client, Exchange
from gbench_lab.studies.catalog.fastmcp_search import Unchanging, fastmcp_server
from gbench_lab.studies.catalog.params import CatalogParams
from gbench_lab.studies.catalog.requests import Request, at_size, label, own_name
from gbench_lab.studies.catalog.servers import NAME, StandIn, open_server
from gbench_lab.studies.catalog.tools import catalog

Record = dict[str, Any]
# The columns of `look_up_all`. Those from `tool` on hold a list, with an item for each need.
COLUMNS = """mode tools request catalog_bytes catalog_tokens model_catalog_tokens message_bytes
message_tokens searches query_tokens found_tokens call_tokens offered instead
tool server step rank changed""".split()  # noqa: SIM905


class Survey(NamedTuple):
    """What was measured at a user's gateway."""

    condition: str
    instructions_tokens: int
    tools: pd.DataFrame  # as `tool_table` gives
    lookups: list[Record]
    timed: list[Record]


def tool_table(tools: list[types.Tool]) -> pd.DataFrame:
    """Each tool's descriptor and its size. `model_tokens` is the part that a model is sent.

    >>> int(tool_table(catalog(12)).bytes.sum())
    4992
    """
    rows = [
        (
            *(server_of(tool), own_name(tool), tool.name, bool((tool.description or "").strip())),
            *(text, sizes.size(text), tokens.count(text), _model_tokens([tool])),
        )
        for tool, text in zip(tools, map(sizes.tool_json, tools), strict=True)
    ]
    names = ["server", "tool", "listed_as", "described"]
    return pd.DataFrame(rows, columns=[*names, "descriptor", "bytes", "tokens", "model_tokens"])


async def look_up_all(
    study: CatalogParams,
    tools: list[types.Tool],
    requests: list[Request],
    surveys: Sequence[Survey] = (),
) -> pd.DataFrame:
    """A row for each request in each mode and survey, and for the bundled tools at each size.

    >>> lookups = await look_up_all(study, tools, asked)  # doctest: +SKIP
    """

    async def measure(mode: str, tools: list[types.Tool], asked: list[Request]) -> list[Record]:
        # With no request, nothing is indexed: a search lists the same two tools whatever it hides.
        served = tools if asked or mode == "direct" else []
        async with open_client(mode, served) as client:
            client.may_call = not study.tools
            rows = await look_up(mode, client, tools, asked)
        if mode == "direct" and asked:  # `selected` sends the same calls after a shorter list
            handed = (_listing([need[0] for need in request.needs]) for request in asked)
            rows += [row | next(handed) | {"mode": "selected"} for row in rows]
        return rows

    catalogs = [(tools, requests)]
    if not study.tools:
        catalogs = [(catalog(n), asked) for n in study.sizes if (asked := at_size(requests, n))]
    modes = "direct", "find_run", "fastmcp", "fastmcp_markdown"
    each = [
        measure(mode, own, asked)
        for own, asked in catalogs
        for mode in (modes if len(own) == len(tools) else modes[:-1])
    ]
    found = [*await asyncio.gather(*each), *(survey.lookups for survey in surveys)]
    return pd.DataFrame([row for rows in found for row in rows], columns=COLUMNS)


@asynccontextmanager
async def open_client(mode: str, tools: list[types.Tool]) -> AsyncIterator[Client]:
    if mode == "direct":
        async with open_server(mode, tools) as server, gateway.connect(server) as session:
            yield Client(session, await session.list_tools())
    elif mode == "find_run":
        async with find_run(StandIn(tools)) as hidden:
            listed = await hidden.list_tools()
            async with gateway.connect(mcp_server(NAME, "", listed, hidden.call)) as session:
                yield Client(session, listed, FIND_RUN, hidden.ranking)
    else:
        peer = Unchanging(markdown=mode == "fastmcp_markdown")
        server = fastmcp_server(NAME, tools, StandIn(tools).call, peer)
        async with gateway.connect(server) as session:
            yield Client(session, await session.list_tools(), FASTMCP, peer.ranking)


async def look_up(
    mode: str, client: Client, tools: list[types.Tool], requests: list[Request]
) -> list[Record]:
    """With no request there is one row, which has only the catalog's size."""
    labels = {tool.name: label(tool) for tool in tools}
    # Several at once, since find's model runs in threads. A user's gateway gets them in turn.
    at_once = asyncio.Semaphore(1 if client.gateway else 4)

    async def one(request: Request) -> Record:
        async with at_once:
            done = await client.look_up(request)
        messages = "".join(
            sizes.request_json(name, arguments) + sizes.result_json(result)
            for name, arguments, result in done.searches + done.calls
        )
        wanted = {tool.name for need in request.needs for tool in need}
        return {
            "request": request.text,
            "message_bytes": sizes.size(messages),
            "message_tokens": tokens.count(messages),
            "searches": len(done.searches),
            # As a model writes or reads them: no JSON around text, no image, nothing twice.
            "query_tokens": sum(map(_written, done.searches)),
            "found_tokens": sum(tokens.count(gateway.flatten(s.result)) for s in done.searches),
            "call_tokens": sum(map(_written, done.calls)) / len(done.calls),
            "offered": [labels[name] for name in done.offered],
            "instead": [labels[name] for name in done.offered if name not in wanted],
            "tool": [own_name(need[0]) for need in request.needs],
            "server": ["; ".join(map(server_of, need)) for need in request.needs],
            "step": done.steps,
            "rank": done.ranks,
            "changed": done.changed,
        }

    whole = {"mode": mode, "tools": len(tools)} | _listing(client.listed)
    return [whole | row for row in await asyncio.gather(*map(one, requests)) or [{}]]


def _listing(tools: list[types.Tool]) -> Record:
    text = sizes.catalog_json(tools)
    return {
        "catalog_bytes": sizes.size(text),
        "catalog_tokens": tokens.count(text),
        "model_catalog_tokens": _model_tokens(tools),
    }


def _model_tokens(tools: list[types.Tool]) -> int:
    return tokens.count_tools([as_record(tool) for tool in tools])


def _written(call: Exchange) -> int:
    return tokens.count(call.name) + tokens.count(compact_json(call.arguments))
