"""What a run's view says of each kind of answer."""

import re
import sqlite3
from contextlib import closing
from dataclasses import replace
from datetime import date
from html import unescape

import pytest

from gbench.difference import keeping
from gbench.records import EndState, Golden
from gbench.results.manifest import TaskRecord
from gbench.results.run_view import RunView, preformatted
from gbench.score import score_run
from gbench.score.change.golden import apply, change_golden
from gbench.score.result import Explanation, Mark, MarkedRow
from gbench.study.copies import Copies
from gbench.study.database import locate
from gbench.study.goldens import definition
from gbench.study.tasks import Task
from tests.report.made_up_folder import run

TASK = Task(name="cities", prompt="List the cities.", golden={"sql": "SELECT 1"})


def column(*values, **fields):
    return Golden(columns=["name"], rows=[{"name": value} for value in values], **fields)


def said(golden, made, task=TASK):
    view = RunView(made, TaskRecord(task=task, golden=golden), None, {})
    view = replace(view, row=score_run(task, golden, made).columns())
    return " ".join(unescape(re.sub("<.*?>", " ", view.render(preformatted))).split())


@pytest.mark.parametrize(
    ("golden", "text", "expected"),
    [
        (column("59"), "Answer: 58", "Read as: 58 The right answer: 59"),
        (column(), "Answer: Oslo", "Read as: Oslo The right answer: none"),
        (column(), "Answer: none", "The right answer: none The answer as it was written Answer:"),
        (column(unanswerable=True), "Answer: 4", "The right answer: cannot be answered"),
        (column("Oslo", alternatives=[column("7")]), "Answer: 7", "answer: Oslo Also right: 7"),
        (column("Oslo"), "It could be Oslo, or perhaps Lima.", "could not tell what this answer"),
        (column("Oslo", "Lima", ordered=True), "Answer: Lima", "2 rows, in this order name Oslo"),
    ],
)
def test_a_run_shows_its_question_and_the_right_answer(golden, text, expected):
    shown = said(golden, run(text=text))
    assert "The question List the cities." in shown and expected in shown
    assert ("Missing rows" in shown) == (len(golden.rows) > 1)


def test_the_number_of_rows_is_said_plainly():
    task = Task(**TASK.model_dump(include={"name", "prompt", "golden"}), rubric={"key": "name"})
    made = run(text="| name |\n|---|\n| Oslo |\n| Lima |\n| Bath |")
    assert "Rows expected: 2. Rows given: 3." in said(column("Oslo", "Lima"), made, task)


def test_the_right_answer_is_the_one_that_held_when_the_run_was_made():
    made = run(text="Answer: 6", goldens={definition(TASK): column("6")})
    assert "Read as: 6 The right answer: 6" in said(column("5"), made)


def test_a_row_is_shown_whole_though_the_golden_lacks_its_columns(monkeypatch):
    golden, made = column("Oslo", "Lima"), run()
    rows = [MarkedRow(Mark.EXTRA, "k", {"note": "stray"}), MarkedRow(Mark.EXTRA, "only a key", {})]
    score = replace(score_run(TASK, golden, made), explanation=Explanation([], ["name"], [], rows))
    monkeypatch.setattr(RunView, "score", score)
    assert "Mark name note extra stray extra only a key" in said(golden, made)


def test_a_change_to_a_database_is_shown_with_its_faults_first(tmp_path):
    with closing(sqlite3.connect(tmp_path / "shop.db")) as shop:
        shop.executescript(
            "CREATE TABLE stock (id INTEGER PRIMARY KEY, units); CREATE TABLE log (line);"
            "INSERT INTO stock VALUES (1, 5), (2, 5)"
        )
    task = Task(name="cities", prompt="Empty it.", golden={"sql": "UPDATE stock SET units = 0"})
    sent = "UPDATE stock SET units = id - 1; INSERT INTO log VALUES ('done')"
    source = locate("shop.db", tmp_path)
    with closing(Copies()) as copies:
        golden = change_golden(task, source, date(2026, 7, 16), copies)
        made, _ = apply(sent, "the run", source, copies, keeping(golden.difference))
    shown = said(golden, run(end_state=EndState(rows=[], difference=made)), task)
    assert "wrong updated in stock 2 5 → 1 golden: 0 extra added to log done right" in shown
    assert "The right change: 2 rows" in shown
