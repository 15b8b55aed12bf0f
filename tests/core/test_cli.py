"""The commands as a user runs them: a real process, real notebooks, a real kernel."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import nbformat
import pandas as pd
import pytest
from aiohttp import web

from gbench import paths
from gbench.results import store
from tests.stub.server import Stub, refusal
from tests.stub.studies import model, write_study

BIN = Path(sys.executable).parent


@pytest.fixture
def gbench(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("GBENCH_RESULTS", raising=False)
    return lambda *args: subprocess.run([BIN / "gbench", *args], capture_output=True, text=True)


def test_the_default_study_in_a_working_folder_leaves_the_whole_output(gbench, tmp_path):
    assert gbench("init", ".").returncode == 0
    task = tmp_path / "tasks/r2.yaml"
    task.write_text(task.read_text().replace("irrelevant: [", "irrelevant: [mine, "))
    assert gbench("init", ".").returncode == 0  # and keeps the edit

    done = gbench("run")
    assert done.returncode == 0, done.stderr
    assert "scripted" in done.stdout.lower()
    assert "warning" not in done.stderr.lower()
    out = tmp_path / "results/gateway"
    assert store.read_manifest(out).tasks["r2"].task.irrelevant[0] == "mine"
    names = {
        "runs_raw.csv",
        "matrix.csv",
        "pairs.csv",
        "headline.json",
        "report.pdf",
        "report.html",
        "transcripts.js",
    }
    assert names <= {path.name for path in out.iterdir()}
    assert {path.suffix for path in (out / "figures").iterdir()} == {".png", ".svg"}
    assert len(list((out / "notebooks").iterdir())) == 5
    frugal = pd.read_csv(out / "runs_raw.csv").query("model == 'reference/frugal'")
    assert frugal[["correctness", "exact"]].to_numpy().tolist() == [[100, True]] * 6
    committed = paths.BUNDLED / "report/gateway/headline.json"
    headlines = [json.loads(path.read_text()) for path in (out / "headline.json", committed)]
    assert headlines[0] == headlines[1], "the committed report is out of date: make refresh"


def test_after_kill_9_the_same_command_goes_on_and_fails_only_for_unscored_runs(gbench, tmp_path):
    with Stub() as stub, Stub(chat=lambda _: refusal(401, "key sk-live-4411 is wrong")) as locked:
        models = [model(stub.url, "t2-c1-l200"), model(locked.url, api_key="sk-live-4411")]
        params = write_study(tmp_path, stub.url, runs=4, concurrency=2, models=models)
        out, args = tmp_path / "out", ["run", params, "--out-dir", "out", "--no-report"]
        (scratch := tmp_path / "scratch").mkdir()
        quietly = {"stderr": subprocess.DEVNULL, "env": os.environ | {"TMPDIR": str(scratch)}}
        with subprocess.Popen([BIN / "gbench", *args], **quietly) as killed:
            while stub.counts["model_calls"] < 6 and killed.poll() is None:
                time.sleep(0.01)
            os.kill(killed.pid, signal.SIGKILL)
        finished = {p: p.read_bytes() for p in store.run_files(out) if not store.read_run(p).error}

        done = gbench(*args)
    assert finished and not list(scratch.iterdir())
    assert all(path.read_bytes() == content for path, content in finished.items())
    assert done.returncode == 1
    assert "8 of 16 planned runs have no score" in done.stderr
    assert pd.read_csv(out / "runs_raw.csv").correctness.count() == 8
    assert not (out / "report.html").exists()
    stored = [path.read_text() for path in out.rglob("*") if path.is_file()]
    assert "sk-live-4411" not in "".join([done.stderr, *stored])


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (["run", "gatway"], "gatway is neither a file nor one of the params"),
        (["run", "--task", "r9"], "task 'r9' is not in the study"),
        (["run", "--effort", "extreme"], "effort"),
        (["run", "--data", "nowhere"], "nowhere"),
        (["run", paths.BUNDLED / "tasks/r1.yaml"], "is a task, not a study"),
        (["run", "catalog", "--model", "x/y"], "calls no model"),
    ],
)
def test_a_mistake_gets_a_line_and_no_traceback(gbench, args, cause):
    done = gbench(*args)
    assert done.returncode == 1
    assert cause in done.stderr
    assert len(done.stderr.splitlines()) <= 2


def test_an_unknown_model_gets_the_nearest_id_and_a_price_line_to_paste(gbench):
    done = gbench("run", "--model", "claude-haiku-4.5", "--dry-run")
    cause, _, line = done.stderr.splitlines()
    assert done.returncode == 1
    assert cause.endswith("did you mean 'anthropic/claude-haiku-4-5'?")
    assert line.startswith("  price: {input:")


def test_a_gateway_that_refuses_the_key_gets_a_line_and_no_traceback(gbench, tmp_path):
    @web.middleware
    async def locked(request, handler):
        return web.Response(status=401)

    stub = Stub()
    stub.app.middlewares.append(locked)
    with stub:
        done = gbench("run", write_study(tmp_path, stub.url, models=[{"id": "reference/frugal"}]))
    assert (done.returncode, done.stderr.splitlines()) == (
        1,
        [
            "gbench: condition a: could not connect: HTTP 401 Unauthorized; "
            "check this condition's key or sign-in"
        ],
    )


def test_executed_copies_never_replace_a_users_notebooks(gbench, tmp_path):
    gbench("init", ".")
    before = (tmp_path / "notebooks/02_collect.ipynb").read_bytes()
    done = gbench("run", "--out-dir", ".")
    assert (done.returncode, "would replace your notebooks/" in done.stderr) == (1, True)
    assert (tmp_path / "notebooks/02_collect.ipynb").read_bytes() == before


def test_a_notebook_imports_the_users_modules_and_has_none_of_the_last_ones_variables(
    gbench, tmp_path
):
    (tmp_path / "mine.py").write_text("WORD = 'tern'\n")
    (tmp_path / "zmq.py").write_text("raise SystemExit\n")  # the kernel must not take it for pyzmq
    (tmp_path / "notebooks").mkdir()
    cells = {
        "one": "import mine; kept = 1; open('one.txt', 'w').write(mine.WORD)",
        "two": "open('two.txt', 'w').write(str('kept' in dir()))",
    }
    kernel = {"kernelspec": {"name": "python3", "language": "python", "display_name": ""}}
    for name, code in cells.items():
        notebook = nbformat.v4.new_notebook(
            cells=[nbformat.v4.new_code_cell(code)], metadata=kernel
        )
        nbformat.write(notebook, tmp_path / f"notebooks/{name}.ipynb")
    with Stub() as stub:
        done = gbench("run", write_study(tmp_path, stub.url, notebooks=list(cells)))
    assert done.returncode == 0, done.stderr
    assert [(tmp_path / f"{name}.txt").read_text() for name in cells] == ["tern", "False"]


def test_papermill_refuses_a_misspelt_parameter(tmp_path):
    notebook = paths.BUNDLED / "notebooks/02_collect.ipynb"
    command = [BIN / "papermill", notebook, "out.ipynb", "-p", "modles", "x"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode
    assert "unknown parameter 'modles'; did you mean 'models'?" in done.stderr
