"""The bundled recording, and a study that names one."""

import re
import subprocess
import sys
import tarfile
from collections import Counter
from pathlib import Path

import pandas as pd
import pytest

from gbench import results
from gbench.errors import GbenchError
from gbench.results import store
from gbench.results.recording import copy_recording
from gbench.study.params import load_study
from tools import relay


def gbench(*words):
    command = [Path(sys.executable).with_name("gbench"), *words]
    return subprocess.run(command, capture_output=True, text=True)


def test_the_recording_has_every_drawn_run_and_no_path(tmp_path):
    study = load_study("savers")
    drawn = relay.draw([*study.load_tasks().values()], 21, 1)
    folder = copy_recording(study, tmp_path / "copy")
    runs = [run for _, run in store.read_runs(folder)]
    expected = Counter((task.name, name) for task in drawn for name in study.conditions)
    assert Counter((run.task, run.condition) for run in runs) == expected
    assert all(run.ending.scored and not run.replay for run in runs)
    prompts = {task.name: task.prompt for task in drawn}
    assert all(run.conversation.prompt == prompts[run.task] for run in runs)
    with tarfile.open(study.recording) as archive:
        for member in filter(tarfile.TarInfo.isfile, archive):
            content = archive.extractfile(member).read()
            assert not re.search(rb"/(tmp|home|root|work)/", content)
            assert member.name == "study.json" or (folder / member.name).read_bytes() == content


def test_a_copy_replaces_only_a_copy(tmp_path):
    folder = copy_recording(load_study("savers"), tmp_path / "copy")
    copy_recording(load_study("savers", tasks=["most-seats"], conditions=["federated"]), folder)
    ((path, run),) = store.read_runs(folder)
    store.write_run(folder, run.model_copy(update={"run": 2}))
    with pytest.raises(GbenchError, match="holds other results"):
        copy_recording(load_study("savers"), folder)
    assert path.exists() and len(store.run_files(folder)) == 2
    with pytest.raises(GbenchError, match="no run of these tasks"):
        copy_recording(load_study("savers", tasks=["value-by-industry"]), tmp_path / "other")


def test_without_a_model_it_reports_on_the_recording_and_keeps_the_replays_apart(tmp_path):
    done = gbench("run", "savers", "--task", "queue-many-urgent", "--out-dir", "out")
    assert done.returncode == 0, done.stderr
    assert "none of the 3 recorded runs differ" in done.stdout
    recorded = results.load(tmp_path / "out")
    assert "replayed" not in recorded.table and len(recorded.table) == 3
    assert results.load(tmp_path / "out/replay").table["replayed"].all()

    costs = pd.read_csv(tmp_path / "out/costs.csv").query("kind == 'all'")
    assert set(costs["condition"][costs["replayed"]]) == {"terse", "mcp-compressor"}
    costs = costs.set_index(["condition", "cache"])["per_correct"]
    turns = recorded.turns.query("condition == 'passthrough'")
    sent, output = turns["input"].to_list(), 15 * turns["output"].sum()
    assert costs["passthrough", "no_cache"] == pytest.approx((3 * sum(sent) + output) / 1e6)
    cached = 0.3 * sum(sent[:-1]) + 3.75 * sent[-1]  # each token is written once
    assert costs["passthrough", "cache"] == pytest.approx((cached + output) / 1e6)


def test_a_flag_for_a_model_needs_one(tmp_path):
    done = gbench("run", "savers", "--effort", "low")
    assert done.returncode == 1 and "need a --model" in done.stderr
    assert not list(tmp_path.iterdir())
