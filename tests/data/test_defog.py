"""A sample of defog's questions through `gbench run`, as `benchmarks.defog` runs them all."""

import csv
import shutil

import pytest

from benchmarks.defog.__main__ import run
from tests.stub.postgres import INITDB


@pytest.fixture(scope="module")
def answers(published, tmp_path_factory):
    if not (INITDB and shutil.which("npm")):
        pytest.skip("it needs PostgreSQL and npm")
    folder, files = tmp_path_factory.mktemp("defog"), []
    for path in sorted((published / "defog").glob("*.csv")):
        with path.open(encoding="utf-8", newline="") as file:
            header, *rows = csv.reader(file)
        files.append(folder / path.name)
        with files[-1].open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([header, *rows[:2]])
    return run(files, published / "defog/db", folder)[1]


def test_in_the_asked_form_right_answers_are_exact_and_spoiled_ones_are_not(answers):
    closing = [a for a in answers if a["style"].startswith("closing")]
    assert sum(a["expected"] for a in closing) == 16 < len(closing)
    assert [a["answer"] for a in closing if a["exact"] != a["expected"]] == []


def test_no_spoiled_answer_is_exact_in_any_wording(answers):
    assert [a["answer"] for a in answers if a["exact"] and not a["expected"]] == []
