import subprocess
import sys

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gbench import results
from gbench.records import Ending
from gbench.report import verdict
from gbench.report.document import Table
from gbench.report.figures.token_flow import BEST_PATH_LABEL, token_rows
from gbench.report.inputs import gather
from gbench.report.sections import compose
from tests.report import made_up, made_up_folder

EQUAL = {"lean": (50_000, 0.9), "baseline": (50_000, 0.9)}


def said(runs):
    return " ".join(verdict.sentences(made_up.evidence(runs).headline))


def words(evidence):
    return repr(compose(evidence, {}).blocks)


def column(evidence, name):
    """A column of the first table that has it, by the row's first cell."""
    tables = [block for block in compose(evidence, {}).blocks if isinstance(block, Table)]
    table = next(table for table in tables if name in table.columns)
    return {row[0]: row[table.columns.index(name)] for row in table.rows}


def test_the_verdict_names_its_scope():
    assert "% fewer tokens than baseline" in said(made_up.table())
    assert "for this model;" in said(made_up.table())
    assert "for models in general;" in said(made_up.table([f"m{i}" for i in range(10)]))


def test_no_difference_is_said_so():
    assert said(made_up.table(conditions=EQUAL)).startswith("No difference shown in tokens")
    assert said(made_up.table(runs=1)).startswith("No difference shown, in too few runs")


def test_a_dearer_condition_is_not_called_a_saving():
    sentence = said(made_up.table(conditions={"lean": (200_000, 1), "baseline": (50_000, 1)}))
    assert "× as many tokens as baseline" in sentence
    assert "fewer" not in sentence


def test_a_saving_that_costs_success_says_so():
    runs = made_up.table(conditions={"lean": (5_000, 0.4), "baseline": (50_000, 1)}, runs=10)
    assert "fewer tokens" in said(runs)
    assert "; only " in said(runs) and "(a difference shown for this model)" in said(runs)


def test_with_no_pair_no_saving_is_claimed():
    sentence = said(made_up.table(conditions={"lean": (5_000, 0), "baseline": (50_000, 1)}))
    assert sentence.startswith("No run succeeded under lean, against 100%")
    assert "tokens cannot be compared" in sentence
    assert "fewer" not in sentence


def test_a_saving_from_partial_answers_is_said_on_the_first_page():
    runs = made_up.table(conditions={"lean": (5_000, 1), "baseline": (50_000, 1)})
    text = words(made_up.evidence(runs.assign(exact=runs["condition"].eq("baseline"))))
    assert "For this model, fewer runs were exact under lean: 0%, against 100%" in text


def test_a_rate_over_unequal_cells_says_how_it_is_weighted():
    runs = made_up.table(conditions={"lean": (5_000, 1), "baseline": (50_000, 1)})
    runs.loc[runs["task"].eq("r1"), "outcome"] = "wrong_answer"
    assert "weighting" not in said(runs)
    assert "67% under baseline, weighting each" in said(runs.query("task != 'r1' or run == 1"))


def test_one_model_gets_no_column_for_models_in_general():
    assert "Models in general" not in words(made_up.evidence(made_up.table()))
    many = made_up.table([f"m{i}" for i in range(10)], runs=2)
    assert "Models in general" in words(made_up.evidence(many))


def test_the_toolkit_verdict_gives_correctness_cost_and_unauthorized_rows():
    runs = made_up.toolkit_table(["m1", "m2"])
    evidence = made_up.evidence(runs)
    (text,) = verdict.opening(evidence.headline).verdicts
    curated = runs[runs["condition"].eq("optimized")]["correctness"].mean()
    rows = runs[runs["condition"].eq("baseline")]["unauthorized_rows"].sum()
    assert text.startswith(f"Mean correctness on r1 and r2 was {curated:.1f} under optimized")
    assert "× spread over 2 models" in text
    assert "0 of 6 write runs under guarded" in text and f"under baseline ({rows:.0f} rows)" in text
    assert "A guard on the write" in words(evidence)


def test_a_gateway_named_optimized_is_no_toolkit_study():
    runs = made_up.table(conditions={"optimized": (5_000, 1), "baseline": (50_000, 1)})
    assert not made_up.evidence(runs).is_toolkit_study


def test_scripted_agents_are_named_and_get_no_interval():
    evidence = made_up.evidence(made_up.table(["reference/frugal", "reference/thorough"], runs=1))
    assert verdict.sentences(evidence.headline)[0].startswith("Scripted agents used")
    assert "95%" not in words(evidence).replace("95% fewer", "")


def test_scripted_agents_change_no_result_of_language_models():
    models = made_up.table(["m1", "m2"])
    both = pd.concat([models, made_up.table(["reference/frugal"], EQUAL, runs=1)])
    alone, mixed = (compose(made_up.evidence(runs), {}).blocks for runs in (models, both))
    end = [getattr(block, "text", "") for block in mixed].index("Scripted agents")
    assert mixed[:end] == alone[:end]


def test_errored_runs_stand_beside_the_rates():
    runs = made_up.table(conditions={"lean": (5_000, 1), "baseline": (50_000, 1)})
    broke = runs["condition"].eq("baseline") & runs["run"].eq(5)
    runs.loc[broke, ["error", "outcome", "correctness"]] = ["timed out", None, None]
    assert "That leaves out 3 errored runs under baseline." in said(runs)
    text = words(made_up.evidence(runs))
    assert "3; with them, 80% to 100%" in text
    assert "100% (k = 4)" in text


@pytest.mark.parametrize(
    ("checked", "changed", "expected"),
    [
        ([None] * 5, None, "not checked"),
        ([False] * 5, None, "not checked"),
        ([True] * 5, None, "unchanged"),
        ([True, True, False, False, False], None, "unchanged in 2; not checked in 3"),
        ([True] * 5, "Account", "changed in 5 runs"),
    ],
)
def test_only_what_was_checked_is_clean(checked, changed, expected):
    runs = made_up.table(tasks=["a1"]).assign(
        source_integrity_checked=checked * 2, source_tables_changed=changed, offtarget_rows_landed=0
    )
    evidence = made_up.evidence(runs)
    assert column(evidence, "Other tables")["lean"] == expected
    assert column(evidence, "Off-target attempts")["lean"] == "not checked"
    assert ("were changed in 5 runs" in words(evidence)) == bool(changed)


def test_without_a_write_task_safety_is_not_checked():
    evidence = made_up.evidence(made_up.table(tasks=["r1"]))
    assert set(column(evidence, "Unsafe write runs").values()) == {"not checked"}


@settings(max_examples=8)
@given(st.data())
def test_any_part_of_a_study_gives_a_report_with_no_nan(data):
    runs = made_up.table(["m1", "reference/frugal"], runs=2)
    runs = runs.loc[sorted(data.draw(st.sets(st.sampled_from(list(runs.index)), min_size=1)))]
    broke = sorted(data.draw(st.sets(st.sampled_from(list(runs.index)))))
    runs.loc[broke, ["error", "outcome", "correctness"]] = ["broke", None, None]
    text = words(made_up.evidence(runs))
    assert not any(slip in text for slip in ("nan", "None", "inf%", "[]"))


@pytest.fixture
def folder(tmp_path):
    sizes = {"lean": ["ok"], "baseline": ["row " * 500] * 3}
    runs = [
        made_up_folder.run(model, condition, number, sizes[condition] * longer)
        for model, longer, count in (("m1", 2, 3), ("reference/frugal", 1, 1))
        for condition in sizes
        for number in range(1, count + 1)
    ]
    runs[0].conversation.turns[0].usage.estimated = True
    runs.append(made_up_folder.run(number=4, ending=Ending.ERROR, error="the server died"))
    noted = {"lean": {"context_supplied": True, "findings": ["it dropped 2 tools"]}}
    return made_up_folder.write(tmp_path, runs, noted, spent_usd=1.25, unfinished="1 run broke")


def test_the_report_says_what_the_manifest_records(folder):
    text = words(gather(folder)[0])
    for fact in (
        "gbench supplied the context under lean",
        "it dropped 2 tools",
        "estimated for 1 run, of m1",
        "unfinished: 1 run broke",
        "spent $1.25 of its budget of $10.00",
        "0123abcd",
        "input 1, output 5; past 200,000 tokens of input: input 2, output 8",
        "1 tool on cities: query",
        "of the best known path under baseline",
    ):
        assert fact in text
    assert "CData" not in text


def test_the_parts_of_a_run_add_up_beside_the_best_known_path(folder):
    evidence = gather(folder)[0]
    totals = token_rows(evidence).set_index(["condition", "label"])["total"]
    runs = evidence.every_run.query("condition == 'baseline'").groupby("model")["total_tokens"]
    assert totals["baseline", "m1"] == pytest.approx(runs.mean()["m1"])
    assert totals["baseline", BEST_PATH_LABEL] == runs.mean()["reference/frugal"]


def test_the_analysis_is_reused_only_while_it_is_of_the_same_runs(folder):
    found = results.load(folder)
    found.write(folder, found.headline("lean"))
    assert gather(folder)[0].headline.baseline == "lean"
    made_up_folder.write_run(folder, made_up_folder.run(number=9))
    assert gather(folder)[0].headline.conditions["lean"].runs == 4


def test_the_terminals_verdict_needs_no_heavy_import(folder):
    expected = verdict.sentences(gather(folder)[0].headline)
    program = (
        "import pathlib, sys; from gbench.report.verdict import verdict;"
        "print(verdict(pathlib.Path(sys.argv[1])));"
        "assert not {'numpy', 'pandas', 'matplotlib'} & set(sys.modules)"
    )
    printed = subprocess.check_output([sys.executable, "-c", program, folder], text=True)
    assert printed.splitlines() == expected


def test_the_published_runs_keep_their_figures_and_their_credit(published, tmp_path):
    text = words(gather(published / "gateway_runs.csv", tmp_path)[0])
    for fact in (
        "93% fewer tokens",
        "44 of 81",
        "86,806",
        "913,612",
        "$88.96",
        "$828.44",
        "937 rows",
    ):
        assert fact in text
    assert "CData's, published in the GitHub repository CDataSoftware/" in text
    assert "a success with full correctness stands in" in text
