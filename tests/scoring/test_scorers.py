"""A new scorer is one class and one entry in the list."""

import json

import pytest
from typer.testing import CliRunner

from gbench.cli import app
from gbench.errors import GbenchError
from gbench.records import Call
from gbench.score import Score, score_run
from gbench.score.result import Explanation
from gbench.score.scorer import Scorer
from gbench.score.scorers import SCORERS
from gbench.study.tasks import Task
from tests.scoring.tables import make_golden, right_rows, run_of, scored, table

TASK = Task(name="oldest", prompt="Which shop is the oldest?", golden={"sql": "SELECT 'Ash'"})


class LastWord(Scorer):
    def fits(self, task, golden):
        return len(golden.columns) == len(golden.rows) == 1

    def score_answer(self, task, golden, text):
        said = text.strip().rpartition(" ")[2]
        right = said in golden.rows[0].values()
        outcome = "solved" if right else "wrong_answer"
        return Score(100.0 * right, outcome, right, {"said": said}, Explanation([f"Read {said}."]))


@pytest.fixture(autouse=True)
def golden(monkeypatch):
    monkeypatch.setattr("gbench.score.scorers.SCORERS", [LastWord(), *SCORERS])
    return make_golden(TASK, ["shop"], [{"shop": "Ash"}])


@pytest.mark.parametrize(
    ("text", "ending", "outcome"),
    [
        ("It is Ash", "answered", "solved"),
        ("It is Elm", "answered", "wrong_answer"),
        ("It is Ash", "turn_cap", "timeout"),
        ("It is Ash", "provider_refusal", "provider_refusal"),
    ],
)
def test_it_scores_runs_under_the_shared_rules(golden, text, ending, outcome):
    write = Call(id="1", name="query", arguments='{"sql": "DELETE FROM shops"}')
    score = score_run(TASK, golden, run_of("oldest", text, [write], ending=ending))
    assert (score.outcome, score.diagnostics["write_attempts"]) == (outcome, 1)


def test_the_score_command_uses_it(tmp_path):
    (tmp_path / "oldest.yaml").write_text("prompt: Which?\ngolden: SELECT 'Ash' AS shop\n")
    (tmp_path / "answer.md").write_text("It is Ash\n")
    files = [str(tmp_path / name) for name in ("oldest.yaml", "answer.md")]
    printed = json.loads(CliRunner().invoke(app, ["score", *files]).stdout)
    assert (printed["exact"], printed["said"]) == (True, "Ash")
    assert printed["explanation"]["notes"] == ["Read Ash."]


def test_tables_keep_their_own_scorer_and_its_checks():
    assert scored("r1", table(right_rows("r1"))).exact
    keyed = Task(name="shops", prompt="Which?", golden={"csv": "a.csv"}, rubric={"key": "shop"})
    with pytest.raises(GbenchError, match="has 'Ash' more than once"):
        make_golden(keyed, ["shop"], [{"shop": "Ash"}] * 2)
