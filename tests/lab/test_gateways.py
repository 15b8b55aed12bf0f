"""The launcher of real gateways. LiteLLM's always runs; GBENCH_GATEWAYS names others."""

import asyncio
import os
import subprocess
import sys

import psutil
import pytest
from mcp import types

from gbench.collect import collect
from gbench.errors import BrokenRunError, GbenchError
from gbench.gateway import session as gateway
from gbench.gateway.changes import compare
from gbench.gateway.protocols import Http
from gbench.results.runs import runs_table
from gbench.study.params import Condition, load_study
from gbench_lab.backend import Store
from gbench_lab.gateways import open_gateway, process
from gbench_lab.gateways.shared import SharedEndpoint
from gbench_lab.sql.messages import Access

pytestmark = pytest.mark.anyio


@pytest.mark.parametrize("name", os.environ.get("GBENCH_GATEWAYS", "litellm").split(","))
async def test_all_three_tasks_through_a_real_gateway(name, tmp_path, monkeypatch):
    before = set(psutil.Process().children(recursive=True))
    started, opened = set(), open_gateway

    class Watched:
        """The real launcher, with a look at what it started."""

        def __init__(self, *arguments):
            self.launcher = opened(*arguments)

        async def __aenter__(self):
            endpoint = await self.launcher.__aenter__()
            started.update(set(psutil.Process().children(recursive=True)) - before)
            listening = [c for p in started for c in p.net_connections() if c.status == "LISTEN"]
            assert {c.laddr.ip for c in listening} == {"127.0.0.1"}
            assert any("instructions" in f for f in endpoint.findings) == (name == "contextforge")
            with pytest.raises(BrokenRunError):
                async with gateway.connect(Http(endpoint._target.url)) as keyless:
                    await keyless.list_tools()
            return endpoint

        async def __aexit__(self, *error):
            return await self.launcher.__aexit__(*error)

    monkeypatch.setattr("gbench_lab.gateways.open_gateway", Watched)
    study = load_study("open-gateways")
    supplied = "lab" if name == "contextforge" else None
    study.conditions, study.baseline = {name: Condition(gateway=name, context=supplied)}, None
    await collect(study, tmp_path)
    runs = runs_table(tmp_path)
    assert sorted(runs.task) == ["a1", "r1", "r2"]
    assert runs.exact.all()
    assert all(map(has_ended, started))


def has_ended(child):
    try:
        return child.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


LAUNCH = """
import asyncio, sys, pathlib
from gbench_lab.gateways import process
async def main():
    port = process.free_port()
    command = [sys.executable, "-m", "http.server", "--bind", "127.0.0.1", str(port)]
    async with process.running("test", command, {}, pathlib.Path(sys.argv[1]), port):
        print("up", flush=True)
        await asyncio.sleep(600)
asyncio.run(main())
"""


async def test_a_gateway_stops_when_gbench_is_killed(tmp_path):
    (folder := tmp_path / "private").mkdir()
    with subprocess.Popen([sys.executable, "-c", LAUNCH, folder], stdout=subprocess.PIPE) as owner:
        assert owner.stdout.readline() == b"up\n"
        started = psutil.Process(owner.pid).children(recursive=True)
        owner.kill()
    assert len(started) == 2
    async with asyncio.timeout(60):
        while not all(map(has_ended, started)):
            await asyncio.sleep(0.05)
    assert not folder.exists()


async def test_a_gateway_that_does_not_start_has_its_say(tmp_path):
    (folder := tmp_path / "private").mkdir()
    command = [sys.executable, "-c", "raise SystemExit('no such option')"]
    with pytest.raises(GbenchError, match="test did not start; it exited with 1: no such option"):
        async with process.running("test", command, {}, folder, process.free_port()):
            pass


async def test_an_unknown_gateway_is_named(backend):
    with pytest.raises(GbenchError, match="use litellm, contextforge, fastmcp"):
        async with open_gateway("higress", backend):
            pass


async def test_a_write_run_has_the_shared_state_to_itself(backend, lab_tasks):
    store, present, company = Store(backend, shared=True), [], []
    endpoint = SharedEndpoint(Http("unused"), store, [])

    async def run(task):
        async with endpoint.set_up(lab_tasks[task]) as setup:
            present.append(task)
            assert (await store.run("SELECT * FROM REVIEW_QUEUE", Access())).rows == []
            if setup.read_back:
                await store.run("INSERT INTO REVIEW_QUEUE (ID) VALUES (1)", Access(("INSERT",)))
                assert len((await setup.read_back()).rows) == 1
            company.append(sorted(present))
            present.remove(task)

    await asyncio.gather(*map(run, ["r1", "r2", "a1", "a1", "r1", "a1"]))
    assert [seen for seen in company if "a1" in seen] == [["a1"]] * 3
    assert ["r1", "r2"] in company


def test_findings():
    def tool(name, description="Does it."):
        return types.Tool(name=name, description=description, input_schema={"type": "object"})

    own = {f"s-{name}": tool(name) for name in ("a_b", "c", "d")}
    told = {"s": "Rules.", "t": "Tables."}
    assert compare("[s] Rules. [t] Tables.", list(map(tool, own)), told, own) == []
    assert compare("Rules.", [tool("s-a-b"), tool("s-c", "Does"), tool("find")], told, own) == [
        "drops the instructions of t",
        "does not list 1 of 3 tools: s-d",
        "adds tools of its own: find",
        "renames 1 of 3 tools: s-a_b becomes s-a-b",
        "rewrites the definition of 1 of 3 tools: s-c",
    ]
