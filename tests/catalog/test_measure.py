import pandas as pd
import pytest

from gbench.gateway import session as gateway
from gbench_lab.studies.catalog import sizes, time_all, tools
from gbench_lab.studies.catalog.measure import look_up, open_client
from gbench_lab.studies.catalog.params import CatalogParams
from gbench_lab.studies.catalog.requests import at_size, read_requests
from gbench_lab.studies.catalog.servers import open_server
from tests.catalog.studies import BUNDLED, lookups_of, modes_of, notebook, request

pytestmark = pytest.mark.anyio

EASY = request("refund a payment", "billing_refund_payment")
HOPELESS = request("refund a payment", "git_blame_file")
HALF = request("refund a payment", "billing_refund_payment", "git_blame_file")


def test_the_catalog_is_the_published_size():
    assert len(BUNDLED) == len({tool.description for tool in BUNDLED.values()}) == 192
    assert sizes.size(sizes.catalog_json(tools.catalog())) == pytest.approx(78_424, rel=0.05)
    assert len({tool.name for tool in tools.catalog(3_072)}) == 3_072


async def test_find_run_takes_half_the_published_bytes_on_the_requests_kept_aside():
    modes = modes_of(await lookups_of(read_requests()))
    direct, selected, hidden = (modes.loc[mode] for mode in ("direct", "selected", "find_run"))
    assert hidden.workflow_bytes <= 2_442
    assert hidden.recall >= 0.78  # 0.80 as measured. The aim of 0.9 is not met
    for name in "recall", "recall_at_5", "workflow_bytes", "workflow_tokens":
        assert hidden[f"{name}_low"] < hidden[name] < hidden[f"{name}_high"]
    assert (modes.fidelity == 1).all()
    # A call and its result are no smaller than the published ones.
    assert direct.workflow_bytes - direct.catalog_bytes >= 78_816 - 78_424
    assert selected.catalog_bytes == pytest.approx(413, rel=0.05)
    assert direct.proxy_error == direct.workflow_bytes / 4 / direct.workflow_tokens - 1


async def test_every_message_of_a_miss_is_counted():
    row = modes_of(await lookups_of([HOPELESS])).loc["find_run"]
    async with open_server("find_run", tools.catalog()) as server, gateway.connect(server) as own:
        sent = [sizes.catalog_json(await own.list_tools())]
        args = {"path": "example-value", "repo": "example-value"}
        for name, arguments in [
            ("find", {"query": HOPELESS.text}),
            ("find", {"query": HOPELESS.text, "page": 2}),
            ("run", {"tool": "git_blame_file", "args": args}),
        ]:
            result = await own.call(name, arguments)
            sent += [sizes.request_json(name, arguments), sizes.result_json(result)]
    assert (row.recall, row.searches, pd.isna(row.fidelity)) == (0, 2, True)
    assert row.workflow_bytes == len("".join(sent).encode())


async def test_recall_is_the_mean_share_of_each_requests_tools():
    lookups = await lookups_of([EASY, HALF, HOPELESS, HOPELESS])
    modes = modes_of(lookups)
    for mode in "find_run", "fastmcp", "fastmcp_markdown":
        assert modes.loc[mode, ["recall", "recall_at_5", "searches"]].tolist() == [
            0.375,
            0.375,
            1.75,
        ]
    assert modes.recall["direct"] == 1
    missed = notebook.misses_of(lookups).query("mode == 'find_run'")
    assert missed[["tool", "missed", "asked"]].to_numpy().tolist() == [["git_blame_file", 3, 3]] * 3
    assert (missed["rank"] > 5).all()
    assert missed.instead.str.startswith("billing_refund_payment").tolist() == [False, True, True]


async def test_fastmcp_is_measured_as_it_answers_unchanged():
    async with (
        open_client("fastmcp", tools.catalog()) as quick,
        open_server("fastmcp", tools.catalog()) as server,
        gateway.connect(server) as unchanged,
    ):
        assert quick.listed == await unchanged.list_tools()
        for each in [*read_requests()[::20], request("zzz", "git_blame_file")]:
            done = await quick.look_up(each)
            name, arguments, result = done.searches[0]
            assert sizes.result_json(result) == sizes.result_json(
                await unchanged.call(name, arguments)
            )
            assert done.offered == [tool["name"] for tool in result.structured_content["result"]]


async def test_the_stand_in_checks_a_calls_arguments():
    async with open_client("direct", tools.catalog(2)) as client:
        assert (await client.session.call("crm_get_account", {"account_id": 5})).is_error
        [row] = await look_up("direct", client, tools.catalog(2), [request("x", "crm_get_account")])
    assert row["changed"] == [set()]


def test_requests_follow_the_size():
    assert at_size([EASY], 12) == []
    for text, needs in at_size([HALF] * 10, 200 + 192):
        site = text.partition(":")[0].lower()
        assert [tool.name for [tool] in needs] == [
            f"{site}_billing_refund_payment",
            f"{site}_git_blame_file",
        ]
        assert all(tool in tools.catalog(392) for [tool] in needs)


async def test_each_transport_is_timed_cold_and_warm():
    timings = notebook.latency(await time_all(CatalogParams(runs=2)))
    own = timings[timings["mode"] == "find_run"]
    assert own.transport.tolist() == ["memory", "memory", "http", "http", "stdio", "stdio"]
    assert own.runs.tolist() == [2, 2, 2, 2, 1, 2]
    assert (timings.fidelity == 1).all()
    assert timings.p95_ms.isna().all()


async def test_a_requests_own_tools_did_not_come_instead():
    lookups = (await lookups_of([HALF])).query("mode == 'find_run'")
    found, missed = notebook.ranks_of(lookups).itertuples()
    assert (found.rank, found.step, missed.rank > 5) == (1, 1, True)
    [instead] = notebook.misses_of(lookups).instead
    assert found.offered.startswith("billing_refund_payment")
    assert "billing_refund_payment" not in instead


async def test_no_interval_goes_below_the_catalog_or_off_the_figure():
    lookups = await lookups_of([EASY, HOPELESS])
    lookups.loc[lookups.searches == 2, ["workflow_bytes", "workflow_tokens"]] *= 50
    modes = modes_of(lookups)
    assert modes.workflow_bytes_low["fastmcp"] == modes.catalog_bytes["fastmcp"]
    assert modes.workflow_tokens_low["fastmcp"] == modes.catalog_tokens["fastmcp"]
    ax = notebook.draw_workflow(modes, dict.fromkeys(modes.index, "black")).axes[0]
    left, right = ax.get_xlim()
    assert left < modes.workflow_bytes_low.min() < modes.workflow_bytes_high.max() < right
    assert ax.get_title() + ax.get_title("left") == "Bytes (log scale)"
