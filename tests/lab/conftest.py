import json
from contextlib import asynccontextmanager
from pathlib import Path

import pytest

from gbench.gateway import session as gateway
from gbench.score import derive_golden
from gbench.study.tasks import load_task
from gbench_lab.backend import Backend
from gbench_lab.dataset import read_dataset
from gbench_lab.defaults import REFERENCE_DATE
from gbench_lab.surfaces import open_surface


class Client:
    """A run's view of a surface, through a real MCP session."""

    def __init__(self, session, read_back):
        self.session, self.read_back = session, read_back

    async def text(self, tool, /, **arguments):
        result = await self.session.call(tool, arguments)
        assert not result.is_error, gateway.flatten(result)
        return gateway.flatten(result)

    async def json(self, tool, /, **arguments):
        return json.loads(await self.text(tool, **arguments))

    async def error(self, tool, /, **arguments):
        result = await self.session.call(tool, arguments)
        assert result.is_error, gateway.flatten(result)
        return gateway.flatten(result)

    async def tools(self):
        return {tool.name: tool for tool in await self.session.list_tools()}


@pytest.fixture(scope="session")
def backend():
    with Backend(None, REFERENCE_DATE) as backend:
        yield backend


@pytest.fixture(scope="session")
def lab_tasks():
    return {name: load_task(name) for name in ("r1", "r2", "a1")}


@pytest.fixture(scope="session")
def lab_goldens(lab_tasks):
    return {name: derive_golden(task, None, REFERENCE_DATE) for name, task in lab_tasks.items()}


@pytest.fixture(scope="session")
def dataset():
    return read_dataset(None)


@pytest.fixture
def run_through(lab_tasks):
    @asynccontextmanager
    async def start(endpoint, task="r1"):
        async with (
            endpoint.set_up(lab_tasks[task]) as setup,
            gateway.connect(setup.target) as session,
        ):
            yield Client(session, setup.read_back)

    return start


@pytest.fixture
def run_on(backend, run_through):
    @asynccontextmanager
    async def start(spec, task="r1", folder=Path(), backend=backend):
        async with (
            open_surface(spec, backend, folder) as surface,
            run_through(surface, task) as run,
        ):
            yield run

    return start
