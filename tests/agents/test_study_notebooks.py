"""The studies' notebooks in a live kernel, with cells edited as a user would edit them."""

import nbformat
import pandas as pd
import pytest
import yaml
from nbclient import NotebookClient

from gbench import paths
from tests.stub.server import Stub, refusal
from tests.stub.studies import model


def run_all(name, project, *edits):
    """The errors of Run All, which goes on past them here. Each edit is (old text, new text)."""
    notebook = nbformat.read(paths.BUNDLED / "notebooks" / f"{name}.ipynb", 4)
    for old, new in edits:
        cell = next(c for c in notebook.cells if c.cell_type == "code" and old in c.source)
        cell.source = cell.source.replace(old, new, 1)
    (project / "notebooks").mkdir(exist_ok=True)
    where = {"metadata": {"path": project / "notebooks"}}
    NotebookClient(notebook, allow_errors=True, resources=where).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    return [output for output in outputs if output.output_type == "error"]


def sweep(project, *models):
    content = {
        "tasks": ["r1"],
        "runs": 1,
        "models": list(models),
        "conditions": {"federated": {"lab": "federated"}},
        "sweep": {"accounts": [120], "result_chars": [8_000]},
    }
    (project / "mine.yaml").write_text(yaml.safe_dump(content))
    return 'params = "scaling"', 'params = "mine.yaml"'


@pytest.mark.parametrize(
    ("edit", "says"),
    [
        (("budget_usd = None", "budget = 0.01"), "did you mean 'budget_usd'"),
        (("windows = [32_000, ", "windows = ['32k', "), "whole numbers of tokens"),
    ],
)
def test_a_refused_parameter_of_the_scaling_study_spends_nothing(tmp_path, edit, says):
    with Stub() as stub:
        first, *_ = run_all("scaling", tmp_path, sweep(tmp_path, model(stub.url)), edit)
    assert says in first.evalue and len(first.traceback) == 1
    assert not stub.requests


def test_an_edited_cell_of_the_scaling_study_changes_what_is_written(tmp_path):
    params = sweep(tmp_path, {"id": "reference/frugal"})
    edits = ("out_dir = None", 'out_dir = "here"'), ('"tokens": tokens,', '"tokens": 1234.0,')
    assert not run_all("scaling", tmp_path, params, *edits)
    assert pd.read_csv(tmp_path / "here" / "scaling.csv")["tokens"].tolist() == [1234]
    assert "120 accounts: 1,234 under federated" in (tmp_path / "here" / "report.html").read_text()


def test_a_sweep_whose_runs_all_break_still_gets_its_report(tmp_path):
    with Stub() as stub:
        stub.chat = lambda request: refusal(400)
        params = sweep(tmp_path, model(stub.url))
        errors = run_all("scaling", tmp_path, params, ("out_dir = None", 'out_dir = "here"'))
    assert [error.ename for error in errors] == ["GbenchError"]
    assert "No run has a score" in (tmp_path / "here" / "report.html").read_text()


def test_a_catalog_folder_of_the_wrong_type_gives_one_line(tmp_path):
    first, *_ = run_all("catalog", tmp_path, ("out_dir = None", "out_dir = 5"))
    assert first.evalue == "out_dir must be a path in quotes, not 5" and len(first.traceback) == 1
