"""A sample of defog's questions through `gbench run`, as `benchmarks.defog` runs them all."""

import csv
import shutil

import pytest

from benchmarks.defog.__main__ import run
from tests.stub.postgres import INITDB


@pytest.mark.skipif(not (INITDB and shutil.which("npm")), reason="it needs PostgreSQL and npm")
def test_right_answers_are_exact_and_spoiled_ones_are_not(published, tmp_path):
    files = []
    for path in sorted((published / "defog").glob("*.csv")):
        with path.open(encoding="utf-8", newline="") as file:
            header, *rows = csv.reader(file)
        files.append(tmp_path / path.name)
        with files[-1].open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([header, *rows[:2]])
    asked, answers = run(files, published / "defog/db", tmp_path)
    closing = [a for a in answers if a["expected"] and a["style"].startswith("closing")]
    spoiled = [a for a in answers if not a["expected"]]
    assert [a["exact"] for a in closing] == [True] * 2 * asked
    assert len(spoiled) > 100
    assert [a["answer"] for a in spoiled if a["exact"]] == []
