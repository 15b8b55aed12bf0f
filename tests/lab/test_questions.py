import json
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

import pandas as pd
import pytest

from gbench.score import derive_goldens, score_answer
from gbench.study.params import load_study
from gbench_lab.generate import generate, write_dataset
from tools import relay


def table(columns, rows):
    lines = [columns, ["---"] * len(columns), *(row.values() for row in rows)]
    return "Answer:\n" + "\n".join(f"| {' | '.join(line)} |" for line in lines)


@pytest.mark.parametrize(("seed", "accounts"), [(1, 40), (2, 41), (3, 300), (4, 1_200)])
def test_the_questions_hold_on_any_dataset(seed, accounts, tmp_path):
    write_dataset(generate(seed, accounts), tmp_path)
    study = load_study("savers", data=tmp_path)
    tasks = study.load_tasks()
    goldens = derive_goldens(study, tasks)
    assert len(goldens) == 40
    for name, task in tasks.items():
        golden = goldens[name]
        if task.kind in ("write", "no answer"):
            assert bool(golden.rows) == (task.kind == "write"), name
        empty = "Answer: cannot be answered" if golden.unanswerable else "Answer: none"
        right = table(golden.columns, golden.rows) if golden.rows else empty
        assert score_answer(task, golden, right).exact, name
        assert not score_answer(task, golden, "Answer: -7").exact, name
        for tied in golden.ties:
            other = table(golden.columns, [*golden.rows[:-1], tied])
            assert score_answer(task, golden, other).exact, name


def test_a_draw_takes_each_kind_in_proportion():
    tasks = [*load_study("savers").load_tasks().values()]
    drawn = relay.draw(tasks, 21, 5)
    assert drawn == relay.draw(tasks, 21, 5) != relay.draw(tasks, 21, 6)
    taken = Counter(task.kind for task in drawn)
    for kind, count in Counter(task.kind for task in tasks).items():
        assert abs(taken[kind] - count * 21 / 40) < 1


def test_an_agent_with_a_shell_makes_a_scored_run(tmp_path):
    (tmp_path / "q.csv").write_text("question,answer\nHow many accounts are there?,1200\n")
    study = "{tasks: [q.csv], models: [{id: openai/x}], conditions: {crm: {lab: crm}}}"
    (tmp_path / "s.yaml").write_text(study)
    folder = tmp_path / "blind"

    def act(verb="", typed=""):
        return subprocess.check_output([folder / "act", "1", verb], input=typed, text=True)

    command = [sys.executable, Path(relay.__file__), "serve", tmp_path / "s.yaml", folder]
    with subprocess.Popen([*command, "--port=0"]) as serving:
        while not (folder / "tickets.json").exists() and serving.poll() is None:
            time.sleep(0.1)
        opening, malformed = act(), act("call", "SELECT")
        call = {"name": "run_query", "arguments": {"query": "SELECT Name FROM Account LIMIT 400"}}
        first, early, rest = act("call", json.dumps(call)), act("answer", "Answer: 1"), act("more")
        last = act("answer", "Answer: 1,200")
    assert "How many accounts" in opening
    assert all(text.startswith("Error: not sent") for text in (malformed, early))
    result = first.split("\n")[1] + rest
    assert len(json.loads(result)["records"]) == 400
    assert (last, serving.returncode) == (f"{relay.OVER}\n", 0)
    (row,) = pd.read_csv(folder / "results" / "runs_raw.csv").itertuples()
    assert (row.outcome, row.turns, row.usage_estimated) == ("solved", 2, True)
