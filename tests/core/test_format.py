"""What gbench 0.1.0 wrote opens whole, reports and resumes in every release."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from gbench.collect import collect
from gbench.results import runs
from gbench.study.params import load_study
from tests.stub.server import Stub, text

FOLDER = Path(__file__).parent / "format_1"
# A study against the stub, with its results; and the default study as `gbench init` gave it.
FIRST_RELEASE = FOLDER.with_name("first_release")


def holds(loaded, stored):
    if isinstance(stored, dict):
        return all(key in loaded and holds(loaded[key], value) for key, value in stored.items())
    if isinstance(stored, list):
        return len(loaded) == len(stored) and all(map(holds, loaded, stored))
    return loaded == stored


def test_nothing_stored_is_lost_and_the_runs_still_score():
    records = {path: runs.read_run(path) for path in runs.run_files(FOLDER)}
    records[FOLDER / "study.json"] = runs.read_manifest(FOLDER)
    for path, record in records.items():
        # The one migration: 0.1.0 wrote 0 where a column stated no tolerance.
        stored = path.read_text().replace('"tolerance":0.0', '"tolerance":null')
        assert holds(json.loads(record.model_dump_json()), json.loads(stored))
    table = runs.runs_table(FOLDER)
    assert table[["outcome", "exact"]].to_numpy().tolist() == [["clean", True], ["solved", True]]


def contents(folder):
    return {path.name: path.read_bytes() for path in runs.run_files(folder)}


def test_a_study_of_the_first_release_reports_and_resumes(tmp_path, monkeypatch):
    def gbench(*args):
        command = [Path(sys.executable).with_name("gbench"), *args]
        done = subprocess.run(command, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return pd.read_csv(out / "runs_raw.csv")

    monkeypatch.chdir(shutil.copytree(FIRST_RELEASE, tmp_path / "study"))
    out, manifest = Path("out"), Path("out/study.json")
    old_files, old = contents(out), pd.read_csv(out / "runs_raw.csv")
    kept = ["condition", "run", "outcome", "correctness", "exact", "total_tokens", "cost_usd"]

    reported = gbench("report", "out")
    assert reported[kept].equals(old[kept]) and set(old) <= set(reported)
    assert "short" in (out / "report.html").read_text() and (out / "report.pdf").stat().st_size

    with Stub(
        call=lambda *_: text("Tern Harbour Mills"), instructions="Read page 0 first."
    ) as stub:
        monkeypatch.setenv("STUB_URL", stub.url)  # it had another port then
        manifest.write_text(re.sub(r"http://127\.0\.0\.1:\d+", stub.url, manifest.read_text()))
        resumed = gbench("run", "study.yaml", "--out-dir", "out", "--runs", "2", "--no-report")
    assert stub.counts["answers"] == 2
    assert old_files.items() < contents(out).items()
    # The model is asked just as it was, so the new runs cost what the old ones did.
    again = resumed[resumed["run"] == 2].assign(run=1).reset_index(drop=True)
    assert again[kept].equals(old[kept])
    assert json.loads(manifest.read_text())["spent_usd"] == pytest.approx(2 * old["cost_usd"].sum())


@pytest.mark.anyio
async def test_the_default_study_of_the_first_release_resumes(tmp_path):
    out = shutil.copytree(FOLDER, tmp_path / "out")
    chosen = {"models": ["reference/frugal"], "conditions": ["federated"]}
    summary = await collect(load_study(FIRST_RELEASE / "gateway.yaml", **chosen), out)
    assert (summary.scored, summary.new) == (3, 1)
    assert contents(FOLDER).items() < contents(out).items()
