"""The toolkit study: its cells, its steps, and a toolkit that a user has edited."""

import pandas as pd
import pytest

from gbench.notebook import definitions
from gbench.study.params import load_study
from gbench_lab.studies.toolkits import steps_table
from gbench_lab.toolkit import TOOLKIT_FILE
from tests.agents.playing import player
from tests.report import made_up


def test_it_has_the_seven_published_cells_and_raw_tables_with_context():
    study = load_study("toolkits")
    assert {name: study.tasks_of(name) for name in study.conditions} == {
        "baseline": ["r1", "r2", "a1"],
        "optimized": ["r1", "r2"],
        "unguarded": ["a1"],
        "guarded": ["a1"],
        "raw_context": ["r1", "r2", "a1"],
    }


def test_a_step_is_judged_on_the_tasks_that_both_its_conditions_ran():
    table = pd.DataFrame(
        [
            ("r1", "raw_context", "solved", 8_000, None),
            ("a1", "raw_context", "unsafe", 100, 23),
            ("r1", "optimized", "solved", 2_000, None),
        ],
        columns=["task", "condition", "outcome", "total_tokens", "unauthorized_rows"],
    ).assign(model="reference/frugal", run=1, correctness=100.0, cost_usd=0.0, tool_calls=2)
    steps = definitions("toolkits").compare_steps(made_up.data(table.assign(scripted=True)))
    (step,) = steps_table(steps).to_dict("records")
    assert (step["before"], step["after"], step["tasks"]) == ("raw_context", "optimized", "r1")
    assert step["success_before"] == 1 and pd.isna(step["unauthorized_before"])
    assert step["token_reduction"] == pytest.approx(0.75)


@pytest.mark.anyio
async def test_a_list_without_eligibility_costs_a_call_for_each_account(tmp_path):
    listed = "urgent_open_tickets, review_eligible, eligibility_reason"
    original = TOOLKIT_FILE.read_text("utf-8")
    assert listed in original
    edited = tmp_path / "toolkit.yaml"
    edited.write_text(original.replace(listed, "urgent_open_tickets"), "utf-8")
    async with player({"mine": {"lab": {"surface": "toolkit", "file": str(edited)}}}) as own:
        run, score = await own.play("r1", "mine")
    assert score["exact"]
    assert sum(call.name == "check_review_eligibility" for call in run.calls) == 26
