import shutil
from datetime import date

import pytest
from typer.testing import CliRunner

from benchmarks.simulation import checks as simulated
from benchmarks.simulation.worlds import Studies, World
from gbench.cli import app
from gbench.errors import GbenchError
from gbench.report import gate as regression
from gbench.results import store
from gbench.stats.gate import Status, gate
from tests.stats.tables import BROKE, FAILED, around, cell, table, usual

OLD = usual()
COST = "usd per correct"


def worse(new, old=OLD, tolerance=0.0):
    checks = gate(new, old, tolerance).checks
    return {(check.subject, check.measure) for check in checks if check.status is Status.WORSE}


def failing(runs, rows):
    return runs.assign(outcome=runs.outcome.mask(rows, "wrong_answer"))


@pytest.mark.parametrize("tokens", [500, 510, 200])
def test_the_same_or_better_passes(tokens):
    assert not worse(usual(tokens))


def test_one_model_is_enough_to_show_more_tokens():
    assert worse(usual(700)) == {("new", COST)}


def test_a_tolerance_moves_the_test_and_not_the_figure():
    assert not worse(usual(700), tolerance=0.35)
    assert gate(usual(700), OLD, 0.35).checks[0].change.estimate == pytest.approx(0.4)


def test_one_task_that_stops_succeeding_fails_though_tokens_fall():
    new = failing(usual(100), OLD.condition.eq("new") & OLD.task.eq("r2"))
    assert worse(new) == {("new", "exact")}


def test_answers_that_are_solved_but_no_longer_exact_fail():
    assert worse(OLD.assign(exact=OLD.condition.eq("old"))) == {("new", "exact")}


@pytest.mark.parametrize("runs", [1, 2, 5])
def test_a_collapse_that_leaves_no_pair_fails_however_few_the_runs(runs):
    assert ("c", "exact") in worse(cell("c", [FAILED] * runs), cell("c", around(100)[:runs]))


def test_from_ten_tasks_one_run_each_is_enough_and_effects_that_cancel_pass():
    runs = Studies(World("same", 1, errors=0, odds=(30, 30)), 1, 40).table()
    new, old = (runs[runs.condition == name].assign(condition="c") for name in ("new", "baseline"))
    assert not worse(new, old)
    assert worse(new.assign(cost_usd=new.cost_usd * 2), old) == {("c", COST)}
    assert ("c", "exact") in worse(failing(new, new.task < "t015"), old)
    swings = [3, 1 / 3] * 20
    assert not worse(table(*[new.assign(cost_usd=new.cost_usd * swings)] * 5), table(*[old] * 5))


def many(tasks, runs=5):
    return table(*(cell("c", around(100)[:runs], task=f"q{n}") for n in range(tasks)))


@pytest.mark.parametrize(("tasks", "runs"), [(10, 5), (60, 4), (200, 5)])
def test_one_task_among_many_that_wholly_breaks_fails(tasks, runs):
    old = many(tasks, runs)
    assert worse(failing(old, old.task == "q7"), old) == {("c, q7", "exact")}


def test_a_broken_task_that_could_be_chance_is_named_and_passes():
    old = many(20, 3)
    found = gate(failing(old, old.task == "q7"), old)
    assert not found.worse and found.checks[-1].subject == "c, q7"


def test_tasks_that_are_right_half_the_time_seldom_look_broken():
    world = World("coin", 5, errors=0, odds=(0, 0), ability_spread=(0, 0))
    assert simulated.power(Studies(world, 1, 20, 400, "tasks"))["gate"] <= 0.05


def test_a_gate_that_checked_little_does_not_just_pass():
    old = many(60).assign(total_tokens=None)
    with pytest.raises(GbenchError, match="no cost_usd above zero"):
        gate(old.assign(cost_usd=0), old)
    with pytest.raises(GbenchError, match="only 2 of its 60 tasks"):
        gate(old[:10], old)
    found = gate(old, table(old, old.assign(condition="gw")))
    assert regression.verdict(found).endswith("not checked, for want of new runs: gw.")


def test_dearer_failures_fail_though_successes_cost_the_same():
    old = table(*(cell("c", [*around(50_000), FAILED, FAILED], task=task) for task in "abcd"))
    new = old.assign(cost_usd=old.cost_usd.where(old.exact, old.cost_usd * 20))
    assert worse(new, old) == {("c", COST)}


def test_without_a_price_on_both_sides_tokens_are_compared():
    assert worse(usual(700, price=0)) == {("new", "tokens per correct")}


def scripted(r1, r2):
    return table(cell("c", [r1], "reference/frugal"), cell("c", [r2], "reference/frugal", "r2"))


def test_any_worsening_of_a_scripted_agent_fails_whatever_is_gained_elsewhere():
    old = scripted(1_000, 1_000)
    assert not worse(old, old)
    assert worse(scripted(10, 1_001), old) == {("c, reference/frugal, r2", COST)}
    assert not worse(scripted(10, 1_001), old, tolerance=0.01)
    assert ("c, reference/frugal, r1", "exact") in worse(scripted(FAILED, 10), old)


def test_a_model_that_repeats_itself_is_judged_as_a_script_is():
    assert worse(cell("c", [101] * 3), cell("c", [100] * 3)) == {("c", COST)}


def test_what_is_not_compared_is_said():
    old = table(OLD, cell("new", [BROKE])).assign(unfinished=True)
    assert gate(OLD[OLD.task != "r2"], old).notes == [
        "Not compared, as only the old runs have them: m on r2 under new and 1 more.",
        f"Left out for an error: 1 of the {len(old)} old runs.",
    ]


def test_new_runs_that_broke_never_pass_but_the_others_may_fail():
    old = cell("c", around(100))
    with pytest.raises(GbenchError, match="could hide a regression"):
        gate(cell("c", [*around(100), BROKE]), old)
    assert worse(cell("c", [*around(500), BROKE]).assign(unfinished=True), old) == {("c", COST)}


def test_runs_that_another_model_answered_are_refused_and_a_new_spelling_is_not():
    old = OLD.assign(answered_by="small")
    assert not worse(OLD.assign(answered_by="host/small"), old)
    rerouted = OLD.assign(answered_by="large", served_otherwise="answered by large")
    assert not worse(rerouted, rerouted)
    with pytest.raises(GbenchError, match="answered by large, and was by small"):
        gate(rerouted, old)


@pytest.mark.parametrize(
    ("new", "old", "cause"),
    [
        (usual(model="other"), OLD, "no model in common: the new runs have other, the old m"),
        (cell("renamed", [1]), OLD, "no condition in common"),
        (table(OLD[5:], cell("new", [BROKE] * 5)), OLD, "every new run of m on r1 under new has"),
        (cell("c", [5_000]), cell("c", [100]), "one run a cell"),
        (cell("c", [100, 110]), cell("c", [FAILED] * 2), "no exact success"),
        (cell("c", [100, 110]), cell("c", [BROKE]), "no model has scored runs"),
    ],
)
def test_a_gate_that_could_not_fail_is_refused(new, old, cause):
    with pytest.raises(GbenchError, match=cause):
        gate(new, old)


@pytest.mark.parametrize(("tokens", "code", "last"), [(500, 0, "PASS"), (1_000, 3, "FAIL")])
def test_the_command_prints_its_checks_and_exits_by_them(tmp_path, tokens, code, last):
    OLD.to_csv(tmp_path / "old.csv")
    usual(tokens).to_csv(tmp_path / "new.csv")
    arguments = ["report", str(tmp_path / "new.csv"), "--against", str(tmp_path / "old.csv")]
    result = CliRunner().invoke(app, arguments)
    assert result.exit_code == code
    assert result.output.splitlines()[-1].startswith(last)
    assert ("+100%" in result.output) == bool(code)
    assert "does not record its data" in result.output


def test_folders_must_hold_the_same_data_and_tasks(collected, tmp_path):
    new = shutil.copytree(collected, tmp_path / "new")
    assert not regression.compare(new, collected).worse
    with pytest.raises(GbenchError, match="with itself"):
        regression.compare(new, new)

    def changed(change):
        manifest = store.read_manifest(collected)
        change(manifest)
        store.write_manifest(new, manifest)
        return regression.compare(new, collected)

    for cause, change in {
        "data": lambda study: setattr(study, "data_hash", "other"),
        "reference date": lambda study: setattr(study, "reference_date", date(2020, 1, 1)),
        "task r1": lambda study: study.tasks["r1"].golden.rows.pop(),
    }.items():
        with pytest.raises(GbenchError, match=f"differ in {cause}"):
            changed(change)

    def reprice(study):
        model = study.models["reference/frugal"]
        price = model.price.model_copy(update={"input": 9.0})
        study.models["reference/frugal"] = model.model_copy(update={"price": price})

    assert "different prices" in changed(reprice).notes[0]
    limits = store.read_manifest(collected).limits.model_copy(update={"turns": 7})
    assert changed(lambda study: setattr(study, "limits", limits)).notes == [
        "The limits differ: turns."
    ]
