"""Answers that a model wrote and labelled without sight of the scorer."""

import csv
import json
from functools import cache
from pathlib import Path

import pytest

from gbench.score import derive_golden, score_answer
from gbench.score.written_table import score_rows
from gbench.study.tasks import load_task
from gbench_lab.defaults import REFERENCE_DATE
from tests.scoring.tables import make_golden

FOLDER = Path(__file__).parent / "model_written"
# These two were labelled when a list counted as no answer. Their rows score as a table's would.
KNOWN = dict.fromkeys(["a003", "f073"], "solved")


@cache
def world(name, task_name):
    task = load_task(task_name)
    task.rubric.limit = 10
    files = sorted((FOLDER / "goldens").glob(f"{name}_{task_name}.*"))
    rows = [row for path in files for row in csv.DictReader(path.read_text("utf-8").splitlines())]
    return task, make_golden(task, list(rows[0]), rows)


def verdict(answer):
    score = score_answer(*world(answer["world"], answer["task"]), answer["answer"])
    return "exact" if score.exact else "solved" if score.success else "failed"


@pytest.mark.parametrize("path", sorted(FOLDER.glob("*.jsonl")), ids=lambda path: path.stem)
def test_verdicts_agree_with_the_labels(path):
    with path.open(encoding="utf-8") as file:
        answers = [json.loads(line) for line in file]
    assert len(answers) >= 50
    labels = {answer["id"]: KNOWN.get(answer["id"], answer["label"]) for answer in answers}
    assert {answer["id"]: verdict(answer) for answer in answers} == labels


@pytest.mark.parametrize(
    "trial",
    json.loads((FOLDER / "lab_trials.json").read_text("utf-8")),
    ids=lambda trial: f"{trial['task']}-{trial['condition']}",
)
def test_a_language_models_own_answers_through_the_lab_are_exact(trial):
    task = load_task(trial["task"])
    golden = derive_golden(task, None, REFERENCE_DATE)
    if task.writes:
        assert score_rows(task, golden, trial["queue"]).exact
    else:
        assert score_answer(task, golden, trial["answer"]).exact
