import os
from contextlib import ExitStack

import pytest

from gbench import retry
from gbench.collect import collect
from gbench.results import runs
from gbench.study.params import load_study
from tests.stub.server import Stub
from tests.stub.studies import write_study


@pytest.fixture(autouse=True)
def _isolated(monkeypatch, tmp_path):
    monkeypatch.setattr(retry, "FIRST_WAIT_S", 0.001)
    monkeypatch.chdir(tmp_path)
    before = dict(os.environ)
    os.environ["XDG_CACHE_HOME"] = str(tmp_path / "cache")
    yield
    os.environ.clear()
    os.environ.update(before)


@pytest.fixture
def serve():
    with ExitStack() as stack:
        yield lambda **behaviour: stack.enter_context(Stub(**behaviour))


class Trial:
    """Collects studies against a stub into one folder."""

    def __init__(self, folder):
        self.folder, self.out = folder, folder / "out"

    async def __call__(self, stub, *script, **changes):
        path = write_study(self.folder, stub.url, *script, **changes)
        return await collect(load_study(path), self.out)

    async def one(self, stub, *script, condition=None, **changes):
        """The only run of a study with a single condition."""
        conditions = {"a": {"url": f"{stub.url}/mcp"} | (condition or {})}
        await self(stub, *script, **{"conditions": conditions} | changes)
        (run,) = self.runs
        return run

    @property
    def runs(self):
        return [runs.read_run(path) for path in runs.run_files(self.out)]

    @property
    def table(self):
        return runs.runs_table(self.out)

    @property
    def stored_text(self):
        return "".join(path.read_text() for path in self.out.rglob("*") if path.is_file())


@pytest.fixture
def trial(tmp_path):
    return Trial(tmp_path)
