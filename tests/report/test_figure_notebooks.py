"""The figure notebooks in a live kernel, with cells edited as a user would edit them."""

import re

import pandas as pd

from gbench import paths
from gbench.report.verdict import verdict
from tests.agents.test_study_notebooks import run_all
from tests.report import made_up

SOURCE = "source = None", 'source = "runs.csv"'


def test_an_edited_figure_and_the_docs_new_one_reach_the_report(tmp_path):
    made_up.table().assign(wall_s=3.5).to_csv(tmp_path / "runs.csv", index=False)
    page = (paths.BUNDLED / "docs" / "notebooks.md").read_text("utf-8")
    example = re.search(r"```python\n(figure, .*?)```", page, re.DOTALL)[1]
    edits = [
        ("the median run {medians}", "my run {medians}"),
        ("saved = save_figures", f"{example}saved = save_figures"),
        ("added = {", 'added = {"Time": [saved["seconds"]],'),
    ]
    assert not run_all("04_figures", tmp_path, SOURCE, *edits)
    report = (tmp_path / "results/runs/report.html").read_text("utf-8")
    assert 'alt="My run was ' in report
    assert re.search(r'>Time</h2>\s*<figure>\s*.*\s*.*<img alt="How long a run took"', report)


def test_toolkits_reports_on_a_csv_with_the_steps_baseline_and_name_given(tmp_path):
    made_up.toolkit_table(["m1", "m2"]).to_csv(tmp_path / "runs.csv", index=False)
    edits = [
        ("baseline = None", 'baseline = "unguarded"'),
        ("name = None", 'name = "my runs"'),
        ("STEPS = [", 'STEPS = [("All at once", "baseline", "guarded"),'),
    ]
    assert not run_all("toolkits", tmp_path, SOURCE, *edits)
    folder = tmp_path / "results/runs"
    assert list(pd.read_csv(folder / "steps.csv").step) == ["All at once", "A guard on the write"]
    assert verdict(folder).startswith("A correct answer cost")
    report = (folder / "report.html").read_text("utf-8")
    assert "my runs · 2 language models" in report and "as given: unguarded" in report
