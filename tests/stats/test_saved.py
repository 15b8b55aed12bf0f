"""The analysis that one notebook saves and the next reads."""

import json

import nbformat
import pandas as pd
import pytest
from nbclient import NotebookClient

from gbench import paths, results, stats
from gbench.notebook import open_analysis
from gbench.stats.gate import gate
from tests.stats.tables import BROKE, FAILED, cell, table, usual

RUNS = table(usual(), cell("new", [FAILED, BROKE], "other"))


def read(tmp_path, runs=RUNS):
    runs.to_csv(tmp_path / "mine.csv", index=False)
    return results.load(tmp_path / "mine.csv")


def test_an_analysis_is_made_once_and_then_read_back(tmp_path, capsys):
    made = open_analysis(read(tmp_path), tmp_path / "out", "old")
    assert "There was no saved analysis" in capsys.readouterr().err
    again = open_analysis(results.load(tmp_path / "out" / "runs_raw.csv"), tmp_path / "out")
    assert not capsys.readouterr().err
    assert (again.headline, again.method) == (made.headline, made.method)
    assert again.headline.baseline == "old" and again.method.min_models == 8
    for name in "pairs", "by_model", "by_task":
        pd.testing.assert_frame_equal(getattr(again, name), getattr(made, name))


def test_other_runs_or_another_baseline_replace_it_and_say_so(tmp_path, capsys):
    open_analysis(read(tmp_path), tmp_path / "out", "old")
    assert open_analysis(read(tmp_path), tmp_path / "out", "new").headline.baseline == "new"
    assert "not of this baseline" in capsys.readouterr().err
    changed = open_analysis(read(tmp_path, usual(250)), tmp_path / "out", "old")
    assert round(changed.headline.comparison("new").token_reduction.estimate, 2) == 0.75
    assert "not of these very runs" in capsys.readouterr().err


def edited(name, folder, *changes):
    """A bundled notebook with some of its text replaced, as a user's copy in `folder`."""
    notebook = nbformat.read(paths.BUNDLED / "notebooks" / f"{name}.ipynb", as_version=4)
    for old, new in changes:
        (found,) = (each for each in notebook.cells if old in each.source and "outputs" in each)
        found.source = found.source.replace(old, new)
    (folder / "notebooks").mkdir(exist_ok=True)
    return notebook


def execute(notebook, folder):
    NotebookClient(notebook, resources={"metadata": {"path": folder / "notebooks"}}).execute()


def test_cells_edited_in_a_live_kernel_change_the_headline_and_the_report(tmp_path):
    """The edited notebook is never saved, so only what its kernel computed can reach the report."""
    savers = [usual(100 if n < 5 else 900, model=f"m{n}") for n in range(8)]
    runs = table(*savers, usual(5_000, model="left-out"))
    read(tmp_path, runs)
    given = [("source = None", 'source = "mine.csv"'), ("out_dir = None", 'out_dir = "out"')]
    changes = [
        ("baseline = None  #", 'baseline = "old"  #'),
        ("table = results.table", "table = results.table.query(\"model != 'left-out'\")"),
        ('OVER_PAIRS = "median"', 'OVER_PAIRS = "mean"'),
        ("ALPHA = 0.05", "ALPHA = 0.001"),
    ]
    execute(edited("03_analysis", tmp_path, *given, *changes), tmp_path)
    written = (tmp_path / "out" / "headline.json").read_text()
    tokens = json.loads(written)["comparisons"][0]["token_reduction"]
    assert tokens["estimate"] == pytest.approx((5 * 0.9 + 3 * 0.1) / 8, abs=1e-3)
    assert tokens["p"] < 0.05 and tokens["low"] > 0 and tokens["verdict"] == "no_difference_shown"

    execute(edited("04_figures", tmp_path, *given), tmp_path)
    assert (tmp_path / "out" / "headline.json").read_text() == written
    report = (tmp_path / "out" / "report.html").read_text()
    assert "the mean over pairs" in report and "p is below 0.001" in report
    assert "60% fewer" in report and "left-out" not in report


def test_a_saved_edit_serves_the_report_but_not_the_python_api(tmp_path, monkeypatch):
    notebook = edited("03_analysis", tmp_path, ("ALPHA = 0.05", "ALPHA = 1e-99"))
    nbformat.write(notebook, tmp_path / "notebooks" / "03_analysis.ipynb")
    monkeypatch.chdir(tmp_path)
    found = read(tmp_path)
    theirs = open_analysis(found, tmp_path / "out", "old").headline
    own = stats.analyse(found.table, "old")
    verdicts = [
        each.comparison("new").token_reduction.these_models.verdict for each in (theirs, own)
    ]
    assert verdicts == ["no_difference_shown", "better"]
    assert gate(usual(2_000), usual()).worse
