from itertools import product

import pandas as pd
import pytest

from gbench.cells import definitions
from gbench.report import save_figure, style
from gbench.report.document import to_html
from gbench_lab.studies.catalog import report, tools
from gbench_lab.studies.catalog.findings import Findings
from gbench_lab.studies.catalog.measure import measure
from gbench_lab.studies.catalog.params import CatalogParams
from gbench_lab.studies.catalog.requests import Request
from gbench_lab.studies.catalog.survey import Survey, ToolSize

notebook = definitions("catalog", bundled=True)


def payoff(sizes):
    """Listing costs a dollar a tool, and each find 10.5."""
    index = pd.MultiIndex.from_tuples(
        product(*notebook.SCENARIOS.values()), names=notebook.SCENARIOS
    )
    saved = [
        [size - 10.5 * (1 if finds == "once" else calls) for size in sizes]
        for _, finds, calls in index
    ]
    return notebook.payoff_table(pd.DataFrame(saved, index, sizes))


def test_a_cached_conversation_writes_each_token_once():
    turns = notebook.conversation(1_000, [(20, 80)], "own")
    assert [(t["cached_input"], t["cache_write"]) for t in turns] == [(0, 1_000), (1_000, 100)]


@pytest.mark.anyio
async def test_the_break_even_is_where_the_costs_cross():
    row = await measure("direct", 192, [Request("find a client", tools.catalog()[0])])
    rows = [row.model_copy(update={"tools": size}) for size in (12, 48, 192)]
    found = Findings.of(CatalogParams(), rows, [], payoff([12, 48, 192]), []).payoff
    _, always, *_ = report.size_table(found).rows
    assert always == ["none", "every call", "≤ 12", "22", "53", "106", "> 192", "> 192"]
    once, always, *_ = report.calls_table(found).rows
    assert (once[2:], always[2:]) == (["all"] * 3, ["1 only", "1 to 4", "1 to 18"])


@pytest.mark.anyio
async def test_the_files_and_the_report_with_a_listed_gateway(tmp_path):
    requests = [Request("find a client", tools.catalog()[0])]
    modes = "direct", "find_run", "find_run_plain", "fastmcp"
    rows = [await measure(mode, 192, requests) for mode in modes]
    theirs = [ToolSize(tool="=<b>x", bytes=90, tokens=20, model_tokens=18)]
    sizes = {"catalog_bytes": 102, "catalog_tokens": 24, "instructions_tokens": 0}
    findings = Findings.of(
        CatalogParams(),
        rows,
        [],
        payoff([192]),
        [Survey(condition="theirs", tools=theirs, **sizes)],
    )
    findings.write(tmp_path)

    table = pd.read_csv(tmp_path / "catalog.csv").set_index("mode")
    assert {"tools", "workflow_bytes", "workflow_tokens", "recall", "fidelity"} <= set(table)
    assert table.loc["theirs", "catalog_bytes"] == 102
    assert table.loc["find_run", "workflow_bytes"] == rows[1].workflow_bytes
    assert pd.read_csv(tmp_path / "catalog_tools.csv")["tool"].tolist() == ["'=<b>x"]
    assert Findings.model_validate_json((tmp_path / "catalog.json").read_bytes()) == findings

    full = pd.DataFrame(map(dict, rows)).set_index("mode")
    figure = notebook.draw_workflow(full, style.colors(modes))
    page = to_html(report.compose(findings, {"workflow": save_figure(figure, tmp_path, "x")}))
    assert "=&lt;b&gt;x" in page
    assert "No tool was called" in page
