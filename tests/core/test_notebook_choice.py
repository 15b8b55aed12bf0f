"""Which notebooks `gbench run` and `gbench report` execute."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import pandas as pd
import pytest
from typer.testing import CliRunner

from gbench import paths
from gbench.cli import app, notebooks
from gbench.gateway.endpoints import describe
from gbench.results import store
from gbench.results.manifest import ConditionRecord
from gbench.study.params import load_study
from tests.stub.studies import write_study

STANDARD = ["02_score", "03_analysis", "04_figures"]


@pytest.fixture(autouse=True)
def _isolated(tmp_path, monkeypatch):
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.delenv("GBENCH_RESULTS", raising=False)


@pytest.fixture
def folder(tmp_path):
    """A results folder from 0.1.0."""
    return shutil.copytree(Path(__file__).parent / "format_1", tmp_path / "results")


def record(folder, **fields):
    store.write_manifest(folder, store.read_manifest(folder).model_copy(update=fields))


def write_notebook(path, source="source = None"):
    path.parent.mkdir(parents=True, exist_ok=True)
    cell = nbformat.v4.new_code_cell(source, metadata={"tags": ["parameters"]})
    kernel = {"name": "python3", "display_name": "Python", "language": "python"}
    nbformat.write(nbformat.v4.new_notebook(cells=[cell], metadata={"kernelspec": kernel}), path)
    return path


def stems(found):
    return [path.stem for path in found]


def reporting(source):
    return stems(notebooks.for_results(source, None))


def test_a_study_always_scores_and_has_goldens_only_for_tasks_over_the_lab(tmp_path):
    collecting = ["01_goldens", "02_collect", "02_score"]
    assert stems(notebooks.for_study(load_study(), report=False)) == collecting
    own = load_study(write_study(tmp_path, "http://127.0.0.1"))
    assert stems(notebooks.for_study(own, report=True)) == ["01_questions", "02_collect", *STANDARD]
    own.notebooks = ["02_collect", "03_analysis", "04_figures"]  # as listed for 0.1.0
    assert stems(notebooks.for_study(own, report=True)) == ["02_collect", *STANDARD]


def test_a_report_executes_the_recorded_notebooks_that_have_a_source(folder):
    write_notebook(Path("notebooks/spends.ipynb"), "params = None")
    write_notebook(Path("notebooks/mine.ipynb"))
    record(folder, notebooks=["02_collect", "spends", "03_analysis", "mine"])
    assert reporting(folder) == ["02_score", "03_analysis", "mine"]


def test_a_studys_own_notebook_is_found_in_its_project_from_anywhere(folder, tmp_path):
    mine = write_notebook(tmp_path / "project/notebooks/mine.ipynb")
    study = load_study(write_study(tmp_path / "project", "http://127.0.0.1", notebooks=["mine"]))
    notebooks.remember(notebooks.for_study(study, report=True), folder)
    record(folder, notebooks=["mine"])
    assert notebooks.for_results(folder, None)[-1] == mine


def test_no_notebook_in_a_results_folder_is_executed(folder, monkeypatch, capsys):
    theirs = write_notebook(folder / "notebooks/theirs.ipynb")
    write_notebook(folder / "notebooks/04_figures.ipynb")
    record(folder, notebooks=[str(theirs), "../../results/notebooks/theirs", "theirs"])
    bundled = [paths.BUNDLED / f"notebooks/{name}.ipynb" for name in STANDARD]
    assert notebooks.for_results(folder, None) == bundled
    assert "notebook 'theirs' is left out" in capsys.readouterr().err
    monkeypatch.chdir(folder)
    assert notebooks.for_results(folder, None) == bundled


def test_an_older_folder_is_known_by_its_executed_notebooks(folder):
    assert reporting(folder) == STANDARD
    for name in ("ablation", "01_goldens", "02_collect", "03_analysis"):
        write_notebook(folder / f"notebooks/{name}.ipynb")
    assert reporting(folder) == ["02_score", "03_analysis", "ablation"]


@pytest.mark.parametrize(
    ("params", "last"),
    [
        ("ablation", "ablation"),
        ("toolkits", "toolkits"),
        ("cdata-toolkits", "toolkits"),
        ("cdata-gateway", "04_figures"),
        ("find-run", "04_figures"),
    ],
)
def test_or_else_by_its_endpoints_whatever_they_are_called(folder, monkeypatch, params, last):
    study = load_study(params)
    for variable in re.findall(r"\$\{(\w+)\}", paths.find(params, "params", ".yaml").read_text()):
        monkeypatch.setenv(variable, "http://127.0.0.1" if "URL" in variable else "none")
    conditions = {
        f"guarded{n or ''}": ConditionRecord(endpoint=describe(condition, study.folder))
        for n, condition in enumerate(study.conditions.values())
    }
    record(folder, conditions=conditions)
    assert reporting(folder) == ["02_score", "03_analysis", last]
    assert study.notebooks[-1] == last


def test_a_csv_has_its_own_report_only_if_its_runs_are_the_published_ones(published, tmp_path):
    gateway = pd.read_csv(published / "gateway_runs.csv")
    # The second file is not at hand, so these runs are given its length and its first counts.
    toolkits = gateway[:423].copy()
    toolkits.loc[:2, "total_tokens"] = [14_857, 15_180, 14_756]
    for table, last in [
        (gateway.replace({"connect_ai_gateway": "guarded"}), "04_figures"),
        (toolkits, "toolkits"),
        (toolkits[1:], "04_figures"),
    ]:
        table.to_csv(tmp_path / "toolkit.csv", index=False)
        assert reporting(tmp_path / "toolkit.csv") == ["03_analysis", last]


def test_a_notebook_copied_from_the_first_release_is_refused_before_anything_runs(tmp_path):
    write_notebook(Path("notebooks/04_figures.ipynb"), "check_parameters(globals())")
    params = write_study(Path.cwd(), "http://127.0.0.1")
    done = CliRunner().invoke(app, ["run", str(params)])
    assert "notebooks/04_figures.ipynb is from gbench 0.1.0" in str(done.exception)
    assert not Path("results").exists()


def test_a_plan_and_unwrapping_need_no_mcp():
    code = "import sys, gbench.collect, gbench.gateway.layers; print('mcp' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
