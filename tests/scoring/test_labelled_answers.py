"""Model-written, model-labelled answers to everyday questions: the scorer must not fall back."""

import gzip
import json
from collections import Counter
from pathlib import Path

import pytest

from gbench.records import Golden
from gbench.score import score_answer
from gbench.study.tasks import Task

FOLDER = Path(__file__).parent / "model_written" / "questions"


def is_exact(case):
    rows = [dict(zip(case["columns"], row, strict=True)) for row in case["rows"]]
    golden = Golden(rows=rows, **{key: case[key] for key in ("columns", "ordered", "unanswerable")})
    task = Task(name="q", prompt=case["question"], golden={"sql": "SELECT 1"})
    return score_answer(task, golden, case["answer"]).exact


# Disagreements in the asked form; in free prose, right answers refused and wrong ones accepted.
@pytest.mark.parametrize(
    ("name", "asked", "refused", "accepted"),
    [("kept_aside.jsonl", 0, 38, 10), ("tuning.jsonl.gz", 2, 130, 3)],
)
def test_no_more_verdicts_differ_from_the_labels(name, asked, refused, accepted):
    with (gzip.open if name.endswith(".gz") else open)(FOLDER / name, "rb") as file:
        cases = [json.loads(line) for line in file]
    differ = Counter((c["form"], c["right"]) for c in cases if is_exact(c) != c["right"])
    assert differ["asked", True] + differ["asked", False] <= asked
    assert differ["free", True] <= refused
    assert differ["free", False] <= accepted
