"""Measures a user's gateways: each tool's size, and lookups too if ours are behind it."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

from pydantic import BaseModel

from gbench import worlds
from gbench.errors import BrokenRunError, GbenchError, MissingVariableError
from gbench.gateway import endpoints
from gbench.gateway import session as gateway
from gbench.gateway.layers.find_run.calls import FIND_RUN
from gbench.gateway.layers.find_run.session import as_record, find_run
from gbench.gateway.layers.hide_tools import Hiding
from gbench.gateway.protocols import Session, Stdio, members
from gbench.messages import say
from gbench.models import tokens
from gbench.study import secrets
from gbench.study.tasks import load_task
from gbench_lab.defaults import REFERENCE_DATE
from gbench_lab.studies.catalog import sizes
from gbench_lab.studies.catalog.latency import Timing, time_lookup
from gbench_lab.studies.catalog.measure import Row, measure_session
from gbench_lab.studies.catalog.params import FULL_SIZE, CatalogParams
from gbench_lab.studies.catalog.requests import Request


class ToolSize(BaseModel):
    tool: str
    bytes: int
    tokens: int
    model_tokens: int  # name, description and input schema: the part that a model is sent


class Survey(BaseModel):
    condition: str
    catalog_bytes: int
    catalog_tokens: int
    instructions_tokens: int
    tools: list[ToolSize]  # the largest first
    row: Row | None = None
    timings: list[Timing] = []


async def survey_all(params: CatalogParams, requests: list[Request]) -> list[Survey]:
    """Measure each gateway under `conditions:`. One whose key is not set is left out.

    >>> surveys = await survey_all(study, asked)  # doctest: +SKIP
    """
    secrets.load_env(params.folder)
    surveys = []
    for name in params.conditions:
        try:
            surveys.append(found := await survey(name, params, requests))
        except MissingVariableError as error:
            say(f"{name} is left out: {error}")
        except (BrokenRunError, GbenchError) as error:
            raise GbenchError(f"{name}: {error}") from None
        else:
            say(f"{name}: {len(found.tools):,} tools, {found.catalog_tokens:,} tokens")
    if params.conditions and not surveys:
        raise GbenchError("no condition is left")
    return surveys


async def survey(name: str, params: CatalogParams, requests: list[Request]) -> Survey:
    condition = params.conditions[name]
    search = FIND_RUN if condition.find_run else condition.search

    @asynccontextmanager
    async def connect() -> AsyncIterator[Session]:
        async with gateway.connect(target) as opened, AsyncExitStack() as stack:
            session: Session = Hiding(opened, condition.hide_tools)
            if condition.find_run:
                session = await stack.enter_async_context(find_run(session))
            yield session

    async with _target(name, params) as target:
        async with connect() as session:
            found = await _list(name, session)
            if not condition.fronts_catalog:
                return found
            if search and search.find not in {size.tool for size in found.tools}:
                raise GbenchError(f"it lists no tool {search.find}; name its tools under `search:`")
            found.row = await measure_session(name, FULL_SIZE, session, search, requests)
        if not found.row.recall_in_two:
            raise GbenchError(
                "it offers none of the tools of `gbench serve catalog`. "
                "If it hides them behind a search, name its two tools under `search:`"
            )
        transport = "stdio" if any(isinstance(s, Stdio) for s in members(target)) else "http"
        found.timings = await time_lookup(name, transport, connect, search, params)
        return found


async def _list(name: str, session: Session) -> Survey:
    tools = await session.list_tools()
    each = [
        ToolSize(
            tool=secrets.redact(tool.name),
            bytes=sizes.size(descriptor := sizes.tool_json(tool)),
            tokens=tokens.count(descriptor),
            model_tokens=tokens.count_tools([as_record(tool)]),
        )
        for tool in tools
    ]
    return Survey(
        condition=name,
        catalog_bytes=sizes.size(listing := sizes.catalog_json(tools)),
        catalog_tokens=tokens.count(listing),
        instructions_tokens=tokens.count(session.instructions),
        tools=sorted(each, key=lambda size: -size.tokens),
    )


@asynccontextmanager
async def _target(name: str, params: CatalogParams) -> AsyncIterator[object]:
    condition = params.conditions[name]
    if condition.remote:
        yield endpoints.target(condition, params.folder)
        return
    # A lab surface's tools depend on the task.
    task = load_task((condition.tasks or worlds.default().default_tasks)[0])
    async with (
        endpoints.Endpoints(params.folder, None, REFERENCE_DATE) as opened,
        (await opened.open(condition)).set_up(task) as setup,
    ):
        yield setup.target
