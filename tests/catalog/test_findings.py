import json

import pandas as pd
import pytest

from gbench.report.document import Table, to_html
from gbench_lab.studies.catalog import Findings, compose, tool_table, tools
from gbench_lab.studies.catalog.measure import Survey
from gbench_lab.studies.catalog.params import CatalogParams
from tests.catalog.studies import lookups_of, notebook, request

pytestmark = pytest.mark.anyio

SIZES = [12, 48, 192]
NO_FIGURES = dict.fromkeys(f"catalog_{name}" for name in ("workflow", "growth", "payoff"))


def test_a_cached_conversation_writes_each_token_once():
    turns = notebook.conversation(1_000, [(20, 80)], "own")
    assert [(t["cached_input"], t["cache_write"]) for t in turns] == [(0, 1_000), (1_000, 100)]


@pytest.fixture
async def findings():
    """Listing costs a dollar a tool, and each find 10.5. One gateway is only listed."""
    index = pd.MultiIndex.from_product(notebook.SCENARIOS.values(), names=notebook.SCENARIOS)
    saved = [
        [n - 10.5 * (1 if finds == "once" else calls) for n in SIZES] for _, finds, calls in index
    ]
    own = await lookups_of([request("find a client", "crm_search_accounts")])
    listed = {"mode": "theirs", "tools": 1, "catalog_bytes": 102, "catalog_tokens": 24}
    lookups = pd.concat(
        [*(own.assign(tools=n) for n in SIZES), pd.DataFrame([listed])], ignore_index=True
    )
    theirs = tool_table([tools.catalog()[0].model_copy(update={"name": "=<b>x"})])
    return Findings(
        CatalogParams(conditions={"theirs": {"url": "x"}}),
        tool_table(tools.catalog()),
        notebook.measure(lookups),
        notebook.ranks_of(own),
        notebook.misses_of(own),
        notebook.payoff_table(pd.DataFrame(saved, index, SIZES)),
        notebook.latency([]),
        [Survey("theirs", 0, theirs, [listed], [])],
    )


def report_of(findings):
    return compose(findings, findings.measured.query("tools == 192").set_index("mode"), NO_FIGURES)


async def test_the_break_even_is_where_the_costs_cross(findings):
    tables = [block for block in report_of(findings).blocks if isinstance(block, Table)]
    by_calls, by_size = (table for table in tables if table.columns[0] == "Conversation")
    assert list(by_calls.rows[1]) == [
        "No cache, a search for each call",
        "≤ 12",
        "22",
        "53",
        "106",
        "> 192",
        "> 192",
    ]
    once, always, *_ = by_size.rows
    assert once[1:] == ["always"] * 3
    assert always[1:] == ["1 call only", "1 to 4 calls", "1 to 18 calls"]


async def test_the_files_and_the_report_with_a_listed_gateway(findings, tmp_path):
    findings.write(tmp_path)
    table = pd.read_csv(tmp_path / "catalog.csv").set_index("mode")
    assert table.loc["theirs", "catalog_bytes"] == 102
    assert pd.read_csv(tmp_path / "catalog_tools.csv")["tool"].tolist() == ["'=<b>x"]
    written = json.loads((tmp_path / "catalog.json").read_bytes())
    assert len(written["rows"]) == len(table) - 1
    assert [(each["catalog_bytes"], each["row"]) for each in written["conditions"]] == [(102, None)]

    page = to_html(report_of(findings))
    assert "=&lt;b&gt;x" in page
    assert "No tool was called" in page


async def test_a_tool_found_far_down_or_with_no_description_is_named(findings):
    findings.ranks["rank"] = 7
    findings.tools.loc[1, "described"] = False
    page = to_html(report_of(findings))
    assert "1 time, a tool ranked below the first five" in page
    assert "only the name and parameters of crm_get_account to go by" in page
