"""The scaling study: one budget over all points, and where a surface stops fitting."""

import numpy as np
import pandas as pd
import pytest

from gbench import results
from gbench.cells import definitions
from gbench.errors import GbenchError
from gbench.report import save_figure
from gbench.report.document import to_html
from gbench.results import store
from gbench.results.ledger import Budget
from gbench.study.params import Study
from gbench_lab.studies.scaling import report as words
from gbench_lab.studies.scaling import sweep as scaling
from tests.stub.server import Stub
from tests.stub.studies import model

notebook = definitions("scaling", bundled=True)


def study(**changes):
    return Study.model_validate(
        {
            "tasks": ["r1"],
            "models": [{"id": "reference/frugal"}],
            "conditions": {"federated": {"lab": "federated"}},
            "sweep": {"accounts": [120], "result_chars": [8_000, 300]},
        }
        | changes
    )


def series(*cells):
    """Each cell is (accounts, correct runs, capped runs, peak tokens), of three runs."""
    frame = pd.DataFrame(cells, columns=["accounts", "exact_runs", "capped_runs", "peak_tokens"])
    labels = dict(zip(scaling.SERIES, [False, "m", "default", "r1", "c", 8_000], strict=True))
    return frame.assign(runs=3, overflows=0, **labels)


def found(summary, limit):
    breaks = notebook.breaking_points(summary, [100_000]).set_index("limit")
    return breaks.loc[[limit], ["fits_at", "exceeded_at", "estimate"]].iloc[0].tolist()


def test_a_window_is_crossed_between_the_sizes_that_were_run():
    summary = series((100, 3, 0, 1e3), (1_000, 3, 0, 1e4), (100_000, 3, 0, 1e6))
    assert found(summary, 100_000) == [1_000, 100_000, 10_000]
    assert found(summary, scaling.TURN_CAP) == pytest.approx([100_000, np.nan, np.nan], nan_ok=True)


def test_a_run_that_gave_up_does_not_fit():
    summary = series((100, 3, 0, 1e3), (1_000, 0, 0, 500), (10_000, 0, 2, 2e5))
    for limit in 100_000, scaling.TURN_CAP:
        assert found(summary, limit) == pytest.approx([100, 10_000, np.nan], nan_ok=True)


@pytest.mark.anyio
async def test_points_are_collected_once_and_a_turn_cap_shows(tmp_path):
    capped = study(limits={"turns": 3})
    assert await scaling.collect_sweep(capped, tmp_path) is None
    points = scaling.points(capped, tmp_path)
    files = {path: path.read_bytes() for p in points for path in store.run_files(p.folder)}
    await scaling.collect_sweep(capped, tmp_path)
    assert len(files) == 2 and all(path.read_bytes() == held for path, held in files.items())

    table = scaling.read_sweep(capped, tmp_path)
    assert {tmp_path / name for name in table["run_file"]} == set(files)
    table.to_csv(tmp_path / "runs_raw.csv", index=False)
    with pytest.raises(GbenchError, match="must not be pooled"):
        results.load(tmp_path)
    summary = notebook.summarise(table).set_index("result_chars", drop=False).rename_axis(None)
    assert summary["exact_runs"].to_dict() == {300: 0, 8_000: 1}
    assert np.isnan(summary["tokens"][300])
    (limits,) = words.limit_tables(notebook.breaking_points(summary, []))
    assert [row[-1] for row in limits.rows] == ["by 120", "fits at 120"]

    cells = summary.assign(label=words.labels)
    figure = notebook.draw(cells, "turns", words.titles(cells)["turns"], {"federated": "red"}, {})
    assert "none correct" in save_figure(figure, tmp_path, "turns").read_text()
    report = words.compose(
        capped, tmp_path, summary, notebook.breaking_points(summary, []), [], None
    )
    page = to_html(report)
    assert "What was run" in page and "queryData" in page


@pytest.mark.anyio
async def test_all_points_share_one_budget_over_resumes(tmp_path):
    with Stub() as stub:
        settings = {"models": [model(stub.url, "t1-c1-l0")], "runs": 1}
        # The first run's one call is paid for, and uses this up.
        spent = study(**settings, budget_usd=1e-6)
        for _ in range(2):
            assert "point 2 of 2" in await scaling.collect_sweep(spent, tmp_path)
            assert len(stub.requests) == 1
        assert await scaling.collect_sweep(study(**settings), tmp_path) is None
    table = scaling.read_sweep(spent, tmp_path)
    assert len(stub.requests) == len(table) == 2
    assert Budget(10, tmp_path).spent == pytest.approx(table["cost_usd"].sum(), abs=1e-5)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"sweep": None}, "needs `sweep"),
        ({"data": "mine"}, "generates its data"),
        ({"conditions": {"far": {"url": "http://127.0.0.1:1/mcp"}}}, "behind far"),
        ({"sweep": {"accounts": [120], "result_chars": [0]}}, "result_chars"),
        ({"sweep": {"accounts": [120, 10**6], "result_chars": [8_000]}}, "accounts must be"),
    ],
)
@pytest.mark.anyio
async def test_a_sweep_that_cannot_run_is_refused_before_any_run(tmp_path, changes, cause):
    with pytest.raises(GbenchError, match=cause):
        await scaling.collect_sweep(study(**changes), tmp_path)
    assert not list(tmp_path.glob("*/runs"))
