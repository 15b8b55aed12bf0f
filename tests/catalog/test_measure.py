import pytest

from gbench.gateway import session as gateway
from gbench_lab.studies.catalog import sizes, tools
from gbench_lab.studies.catalog.latency import time_mode
from gbench_lab.studies.catalog.measure import measure
from gbench_lab.studies.catalog.params import CatalogParams
from gbench_lab.studies.catalog.requests import Request, at_size, read_requests
from gbench_lab.studies.catalog.servers import open_server

pytestmark = pytest.mark.anyio

TOOLS = {tool.name: tool for tool in tools.catalog()}
EASY = Request("refund a payment", TOOLS["billing_refund_payment"])
HOPELESS = Request("refund a payment", TOOLS["git_blame_file"])


def test_the_catalog_is_the_published_size():
    assert len(TOOLS) == len({tool.description for tool in TOOLS.values()}) == 192
    assert sizes.size(sizes.catalog_json(tools.catalog())) == pytest.approx(78_424, rel=0.05)
    assert len({tool.name for tool in tools.catalog(3_072)}) == 3_072


async def test_find_run_takes_half_the_published_bytes_on_the_requests_kept_aside():
    row = await measure("find_run", 192, read_requests())
    assert row.workflow_bytes <= 2_442
    assert row.recall_low < row.recall < row.recall_high
    assert row.recall >= 0.9
    assert row.fidelity == 1


async def test_a_call_and_its_result_are_no_smaller_than_the_published_ones():
    direct, selected = [await measure(m, 192, read_requests()) for m in ("direct", "selected")]
    assert direct.recall == direct.fidelity == 1
    assert direct.workflow_bytes - direct.catalog_bytes >= 78_816 - 78_424
    assert selected.catalog_bytes == pytest.approx(413, rel=0.05)
    assert direct.proxy_error == pytest.approx(
        direct.workflow_bytes / 4 / direct.workflow_tokens - 1
    )


async def test_every_message_of_a_miss_is_counted():
    row = await measure("find_run", 192, [HOPELESS])
    async with open_server("find_run") as server, gateway.connect(server) as session:
        sent = [sizes.catalog_json(await session.list_tools())]
        args = {"path": "example-value", "repo": "example-value"}
        for name, arguments in [
            ("find", {"query": HOPELESS.text}),
            ("find", {"query": HOPELESS.text, "page": 2}),
            ("run", {"tool": "git_blame_file", "args": args}),
        ]:
            result = await session.call(name, arguments)
            sent += [sizes.request_json(name, arguments), sizes.result_json(result)]
    assert (row.recall, row.searches, row.fidelity) == (0, 2, None)
    assert row.workflow_bytes == len("".join(sent).encode())


@pytest.mark.parametrize("mode", ["fastmcp", "fastmcp_markdown"])
async def test_fastmcp_is_measured_on_the_same_requests(mode):
    row = await measure(mode, 192, [EASY, HOPELESS])
    assert (row.recall, row.searches, row.fidelity) == (0.5, 1.5, 1)


def test_requests_follow_the_size():
    assert at_size([EASY], 12) == []
    for request in at_size([EASY] * 10, 200 + 192):
        site = request.text.partition(":")[0].lower()
        assert request.tool.name == f"{site}_billing_refund_payment"
        assert request.tool in tools.catalog(392)


@pytest.mark.parametrize("transport", ["memory", "http", "stdio"])
async def test_each_transport_is_timed_cold_and_warm(transport):
    cold, warm = await time_mode("direct", transport, CatalogParams(runs=2, stdio_starts=1))
    assert (cold.runs, warm.runs) == (1 if transport == "stdio" else 2, 2)
    assert cold.fidelity == warm.fidelity == 1
    assert warm.p95_ms is None
