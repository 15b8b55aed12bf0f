import pandas as pd
import pytest

from gbench.report.document import to_html
from gbench_lab.studies.catalog import CatalogParams, figures, report, tools
from gbench_lab.studies.catalog.findings import Findings
from gbench_lab.studies.catalog.measure import measure
from gbench_lab.studies.catalog.payoff import break_even
from gbench_lab.studies.catalog.requests import Request
from gbench_lab.studies.catalog.survey import Survey, ToolSize


@pytest.mark.anyio
async def test_the_files_and_the_report_with_a_listed_gateway(tmp_path):
    requests = [Request("find a client", tools.catalog()[0])]
    modes = "direct", "find_run", "find_run_plain", "fastmcp"
    rows = [await measure(mode, 192, requests) for mode in modes]
    theirs = [ToolSize(tool="=<b>x", bytes=90, tokens=20, model_tokens=18)]
    sizes = {"catalog_bytes": 102, "catalog_tokens": 24, "instructions_tokens": 0}
    findings = Findings(
        name="mine",
        requests="mine.csv",
        rows=rows,
        timings=[],
        payoff=break_even(rows, lambda row, *_: row.workflow_tokens, CatalogParams()),
        conditions=[Survey(condition="theirs", tools=theirs, **sizes)],
    )
    findings.write(tmp_path)

    table = pd.read_csv(tmp_path / "catalog.csv").set_index("mode")
    assert {"tools", "workflow_bytes", "workflow_tokens", "recall", "fidelity"} <= set(table)
    assert table.loc["theirs", "catalog_bytes"] == 102
    assert table.loc["find_run", "workflow_bytes"] == rows[1].workflow_bytes
    assert pd.read_csv(tmp_path / "catalog_tools.csv")["tool"].tolist() == ["'=<b>x"]
    assert Findings.model_validate_json((tmp_path / "catalog.json").read_bytes()) == findings

    drawn = dict.fromkeys(["workflow", "growth", "payoff"], figures.workflow(findings, tmp_path))
    page = to_html(report.document(findings, drawn, tmp_path))
    assert "=&lt;b&gt;x" in page
    assert "No tool was called" in page
