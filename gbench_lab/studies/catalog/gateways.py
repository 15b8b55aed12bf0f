"""A user's servers: their tools, and lookups too if the bundled ones are behind them."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path
from typing import Any

from mcp import types

from gbench import worlds
from gbench.collect.databases import Databases
from gbench.errors import BrokenRunError, GbenchError, MissingVariableError
from gbench.gateway import layers
from gbench.gateway import session as gateway
from gbench.gateway.endpoints import Endpoints
from gbench.gateway.layers.find_run.calls import FIND_RUN
from gbench.gateway.layers.write_guard.layer import WriteGuard
from gbench.gateway.protocols import Session, Stdio, members
from gbench.messages import say
from gbench.models import tokens
from gbench.score import derive_goldens
from gbench.study import secrets
from gbench.study.params import Condition, Study, load_study
from gbench.study.tasks import load_task
from gbench_lab.defaults import REFERENCE_DATE
from gbench_lab.studies.catalog.client import Client
from gbench_lab.studies.catalog.latency import TIMED, Connect, time_lookup
from gbench_lab.studies.catalog.measure import Survey, look_up, tool_table
from gbench_lab.studies.catalog.params import CatalogParams, OfStudy
from gbench_lab.studies.catalog.requests import Request
from gbench_lab.studies.catalog.tools import catalog


async def list_tools(source: Condition | OfStudy, folder: Path) -> list[types.Tool]:
    """What a condition's servers list, before any saver or search hides it. None is called."""
    study = None
    if isinstance(source, OfStudy):
        file = folder / Path(source.study).expanduser()
        study = load_study(file if file.is_file() else source.study, conditions=[source.condition])
        source, folder = study.conditions[source.condition], study.folder
    source = source.model_copy(update={"through": None, "find_run": False})
    secrets.load_env(folder)
    async with _opened("tools", source, folder, study) as (connect, _), connect() as session:
        return await session.list_tools()


async def survey_all(study: CatalogParams, requests: list[Request]) -> list[Survey]:
    """Measure each gateway under `conditions:`. One whose key is not set is left out.

    >>> surveys = await survey_all(study, asked)  # doctest: +SKIP
    """
    secrets.load_env(study.folder)
    surveys = []
    for name in study.conditions:
        try:
            surveys.append(found := await _survey(name, study, requests))
        except MissingVariableError as error:
            say(f"{name} is left out: {str(error).removeprefix(f'{name}: ')}")
        else:
            size = found.lookups[0]["catalog_tokens"]
            say(f"{name}: {len(found.tools):,} tools, {size:,} tokens")
    if study.conditions and not surveys:
        raise GbenchError("no condition is left")
    return surveys


async def _survey(name: str, study: CatalogParams, requests: list[Request]) -> Survey:
    condition = study.conditions[name]
    search = FIND_RUN if condition.find_run or condition.through == "find-run" else condition.search
    async with _opened(name, condition, study.folder) as (connect, transport):
        async with connect() as session:
            listed = await session.list_tools()
            found = Survey(name, tokens.count(session.instructions), tool_table(listed), [], [])
            client = Client(session, listed, search, gateway=True)
            if not condition.fronts_catalog:
                return found._replace(lookups=await look_up(name, client, listed, []))
            if search and search.find not in {tool.name for tool in listed}:
                raise GbenchError(f"it lists no tool {search.find}; name its tools under `search:`")
            lookups = await look_up(name, client, catalog(), requests)
            done = await client.look_up(TIMED)
        if not any(step for lookup in lookups for step in lookup["step"]):
            raise GbenchError(
                "it offers none of the tools of `gbench serve catalog`. "
                "If it hides them behind a search, name its two tools under `search:`"
            )
        timed = await time_lookup(name, transport, done, connect, study)
        return found._replace(lookups=lookups, timed=timed)


@asynccontextmanager
async def _opened(
    name: str, condition: Condition, folder: Path, study: Study | None = None
) -> AsyncIterator[tuple[Connect, str]]:
    """A way to connect to a condition, and its transport. An error in its use is given `name`."""
    # A world's tools depend on the task, and so does a study's {database}.
    if study:
        task = min(study.load_tasks().values(), key=lambda task: task.is_write)
    else:
        task = load_task((condition.tasks or worlds.default().default_tasks)[0])
    day = study.reference_date if study else REFERENCE_DATE
    own = [layer(condition, folder, day) for layer in layers.LAYERS if layer is not WriteGuard]

    @asynccontextmanager
    async def connect(target: Any) -> AsyncIterator[Session]:
        async with gateway.connect(target) as direct, layers.wrap(direct, own, task) as session:
            yield session

    try:
        async with Endpoints(folder, study.data if study else None, day) as opened:
            endpoint = await opened.open(condition)
            if study:
                copies = Databases(study, lambda t: derive_goldens(study, {t.name: t})[t.name])
                [own_name] = study.conditions
                endpoint = await opened.enter_context(copies).open(own_name, endpoint, [task])
            async with endpoint.set_up(task) as setup:
                is_stdio = any(isinstance(each, Stdio) for each in members(setup.target))
                yield partial(connect, setup.target), "stdio" if is_stdio else "http"
    except (BrokenRunError, GbenchError) as error:
        kind = MissingVariableError if isinstance(error, MissingVariableError) else GbenchError
        raise kind(f"{name}: {error}") from None
