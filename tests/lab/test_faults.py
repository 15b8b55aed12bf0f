"""A fault of the lab's or of a gateway's breaks the run. A bad call is the model's to mend."""

from contextlib import asynccontextmanager

import pytest
from mcp import types
from mcp.server import Server

from gbench.collect import collect
from gbench.errors import BrokenRunError
from gbench.gateway import session as gateway
from gbench.gateway.session import text_result
from gbench.results.runs import runs_table
from gbench.study.params import load_study
from gbench_lab.backend import Store
from gbench_lab.gateways.shared import SharedEndpoint
from gbench_lab.servers.passthrough import passthrough_server
from gbench_lab.sql.pool import Worker

pytestmark = pytest.mark.anyio


async def test_a_worker_that_dies_leaves_a_read_run_unscored(tmp_path, monkeypatch):
    ask = Worker.ask

    def die_under_the_runs_query(worker, *messages):
        if "ContractEndDate__c" in messages[-1].sql:
            worker.process.kill()
        return ask(worker, *messages)

    monkeypatch.setattr(Worker, "ask", die_under_the_runs_query)
    study = load_study("gateway")
    study.tasks, study.models, study.baseline = ["r1"], study.models[:1], None
    study.conditions = {"federated": study.conditions["federated"]}
    await collect(study, tmp_path)
    (error,) = runs_table(tmp_path).error
    assert "SQL worker" in error


CALL_TOOL = types.Tool(
    name="call_tool",
    input_schema={"type": "object", "properties": {"name": {}, "arguments": {"type": "object"}}},
)
GOOD = {"query": "SELECT COUNT() FROM Account"}


@pytest.fixture
def through_gateway(backend, lab_tasks):
    """A gateway that forwards calls or, if it is not `working`, fails on each by itself."""

    @asynccontextmanager
    async def start(working):
        store = Store(backend, shared=True)
        async with passthrough_server(store) as servers, gateway.connect(servers) as behind:

            async def list_tools(*_):
                return types.ListToolsResult(tools=[*await behind.list_tools(), CALL_TOOL])

            async def call_tool(_, call):
                if not working:
                    return text_result("Error: pool exhausted", is_error=True)
                result = await behind.call(call.name, call.arguments)
                return text_result("Reworded.", is_error=result.is_error)

            front = Server("front", on_list_tools=list_tools, on_call_tool=call_tool)
            async with (
                SharedEndpoint(front, store, []).set_up(lab_tasks["r1"]) as setup,
                gateway.connect(setup.target) as session,
            ):
                yield setup.watch(session)

    return start


@pytest.mark.parametrize(
    "call", [("crm-run_query", GOOD), ("call_tool", {"name": "crm_run_query", "arguments": GOOD})]
)
async def test_a_gateway_that_fails_on_a_good_call_breaks_the_run(through_gateway, call):
    async with through_gateway(working=False) as session:
        with pytest.raises(BrokenRunError, match=r"gateway failed on crm.run_query: .* exhausted"):
            await session.call(*call)


async def test_a_bad_call_goes_back_to_the_model(through_gateway):
    async with through_gateway(working=True) as session:
        assert not (await session.call("crm-run_query", GOOD)).is_error
        assert (await session.call("crm-run_query", {"query": "SELECT *"})).is_error
    async with through_gateway(working=False) as session:
        for call in [
            ("crm-run_query", {}),
            ("crm-run_query", {"query": 1}),
            ("crm-run_query", GOOD | {"limit": 5}),
            ("call_tool", {"name": "crm-run_query", "arguments": GOOD}),
            ("call_tool", {"name": "crm_run_query", "arguments": {}}),
            ("call_tool", {"name": "call_tool"}),
            ("call_tool", {"name": "crm_get_user_info", "args": {}}),
        ]:
            assert (await session.call(*call)).is_error
