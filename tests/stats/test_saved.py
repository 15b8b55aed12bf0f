"""The analysis that one notebook saves and the next reads."""

import pandas as pd

from gbench import results
from gbench.notebook import open_analysis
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
