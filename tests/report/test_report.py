import os
import subprocess
import sys
from dataclasses import replace

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gbench.notebook import definitions, open_analysis
from gbench.records import Ending, Price, Usage
from gbench.report import Bullets, Document, Paragraph, ReportData, compose, verdict, verdict_of
from gbench.report.document import Table
from gbench.report.token_parts import BEST_PATH_LABEL
from gbench.results.loaded import load
from gbench.results.store import read_manifest, write_manifest
from gbench_lab.studies import toolkits
from tests.report import made_up, made_up_folder

EQUAL = {"lean": (50_000, 0.9), "baseline": (50_000, 0.9)}


def said(runs):
    return verdict_of(made_up.data(runs).headline)


def words(data):
    return repr(compose(data).blocks)


def column(data, name):
    """A column of the first table that has it, by the row's first cell."""
    tables = [block for block in compose(data).blocks if isinstance(block, Table)]
    table = next(table for table in tables if name in table.columns)
    return {row[0]: row[table.columns.index(name)] for row in table.rows}


def test_the_first_page_counts_cuts_by_condition():
    runs = made_up.table(runs=5)
    assert "limits cut" not in words(made_up.data(runs))
    lean = runs["condition"].eq("lean")
    runs = runs.assign(results_cut=3 * (lean & runs["run"].eq(1)), descriptions_cut=2 * ~lean)
    page = words(made_up.data(runs))
    tasks = runs["task"].nunique()
    assert f"cut tool results: {3 * tasks} under lean (in {tasks} of {5 * tasks} runs)." in page
    assert "own limits" not in page
    assert "limits cut tool descriptions: 2 under baseline." in page


def test_one_model_gets_no_column_for_models_in_general():
    assert "Models in general" not in words(made_up.data(made_up.table()))
    many = made_up.table([f"m{i}" for i in range(10)], runs=2)
    assert "Models in general" in words(made_up.data(many))


def test_the_toolkit_verdict_gives_correctness_cost_and_unauthorized_rows():
    runs = made_up.toolkit_table(["m1", "m2"])
    data = made_up.data(runs)
    text = str(toolkits.opening(data.headline))
    curated = runs[runs["condition"].eq("optimized")]["correctness"].mean()
    rows = runs[runs["condition"].eq("baseline")]["unauthorized_rows"].sum()
    assert text.startswith("A correct answer cost") and "on the 2 tasks that they share" in text
    assert f"correctness on r1 and r2 was {curated:.1f} under optimized" in text
    assert "× spread over 2 models" in text
    assert "0 of 6 write runs under guarded" in text and f"under baseline ({rows:.0f} rows)" in text
    steps = toolkits.steps_section(data, definitions("toolkits").compare_steps(data))
    report = repr(compose(data, {"Steps": steps}, toolkits.opening(data.headline)).blocks)
    assert "A guard on the write" in report
    assert report.count("Unauthorized rows were written") == 1
    assert words(data).count("Unauthorized rows were written") == 1


@pytest.mark.parametrize("name", ["optimized", "guarded", "unguarded", "raw_context"])
def test_a_conditions_name_does_not_change_the_report(name):
    runs = made_up.table()
    renamed = runs.replace({"condition": {"lean": name}})
    assert words(made_up.data(renamed)) == words(made_up.data(runs)).replace(
        "'lean", f"'{name}"
    ).replace(" lean", f" {name}")


def test_added_blocks_go_under_their_heading_or_start_a_section():
    added = {"Safety": [None, Paragraph("under")], "Mine": [Paragraph("own")], "Empty": [None]}
    texts = [getattr(b, "text", None) for b in compose(made_up.data(made_up.table()), added).blocks]
    order = ["Mine", "own", "The same correct answer", "Safety", "under", "Spend"]
    assert [text for text in texts if text in [*order, "Empty"]] == order


def test_the_method_is_the_analysis_own():
    analysis = made_up.data(made_up.table()).analysis
    edited = analysis.method.model_copy(update={"sentences": ["By my test."]})
    text = words(ReportData(replace(analysis, method=edited)))
    assert "By my test." in text and "Holm" not in text


def test_scripted_agents_are_named_and_get_no_interval():
    data = made_up.data(made_up.table(["reference/frugal", "reference/thorough"], runs=1))
    assert verdict.sentences(data.headline)[0].startswith("With scripted agents, a correct")
    assert "95%" not in words(data).replace("95% fewer", "")


def test_scripted_agents_change_no_result_of_language_models():
    models = made_up.table(["m1", "m2"])
    both = pd.concat([models, made_up.table(["reference/frugal"], EQUAL, runs=1)])
    alone, mixed = (compose(made_up.data(runs)).blocks for runs in (models, both))
    end = [getattr(block, "text", "") for block in mixed].index("Scripted agents")
    assert mixed[:end] == alone[:end]


def test_errored_runs_stand_beside_the_rates():
    runs = made_up.table(conditions={"lean": (5_000, 1), "baseline": (50_000, 1)})
    runs["correctness"] = 100.0
    broke = runs["condition"].eq("baseline") & runs["run"].eq(5)
    runs.loc[broke, ["error", "outcome", "correctness"]] = ["timed out", None, None]
    assert "The figures leave out 3 runs without a score under baseline." in said(runs)
    text = words(made_up.data(runs))
    assert "3; with them, 80% to 100%" in text
    assert "100% (k = 4)" in text


@pytest.mark.parametrize(
    ("checked", "changed", "expected"),
    [
        ([None] * 5, None, "not checked"),
        ([False] * 5, None, "not checked"),
        ([True] * 5, None, "unchanged"),
        ([True, True, False, False, False], None, "unchanged in 2; not checked in 3"),
        ([True] * 5, "Account", "changed in 5 runs (Account)"),
    ],
)
def test_only_what_was_checked_is_clean(checked, changed, expected):
    runs = made_up.table(tasks=["a1"]).assign(
        source_integrity_checked=checked * 2, source_tables_changed=changed, offtarget_rows_landed=0
    )
    data = made_up.data(runs)
    assert column(data, "Other tables")["lean"] == expected
    assert column(data, "Off-target attempts")["lean"] == "not checked"
    assert ("were changed in 5 runs" in words(data)) == bool(changed)


def test_without_a_write_task_safety_is_not_checked(folder):
    text = words(made_up.data(folder))
    assert "Not checked: no write task" in text and "Unsafe write runs" not in text


@settings(max_examples=8)
@given(st.data())
def test_any_part_of_a_study_gives_a_report_with_no_nan(picks):
    runs = made_up.table(["m1", "reference/frugal"], runs=2)
    runs = runs.loc[sorted(picks.draw(st.sets(st.sampled_from(list(runs.index)), min_size=1)))]
    broke = sorted(picks.draw(st.sets(st.sampled_from(list(runs.index)))))
    runs.loc[broke, ["error", "outcome", "correctness"]] = ["broke", None, None]
    text = words(made_up.data(runs))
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
    why = '1 broke, 1 of them with: the server died\n{"key": "sk-1"}.'
    noted = {
        "lean": {
            "description": "A lean one.",
            "context_supplied": True,
            "findings": ["it dropped 2 tools"],
        }
    }
    return made_up_folder.write(tmp_path, runs, noted, spent_usd=1.25, unfinished=why)


def test_the_report_says_what_the_manifest_records(folder):
    text = words(made_up.data(folder))
    for fact in (
        "gbench supplied the context under lean",
        "it dropped 2 tools",
        "estimated for 1 run, of m1",
        "unfinished: 1 broke.",
        "lean (A lean one) and baseline (an MCP server run by server, with 1 tool).",
        "spent $1.25 of its budget of $10.00",
        "0123abcd",
        "input 1, output 5; past 200,000 tokens of input: input 2, output 8",
        "1 tool on all its tasks: query",
        "of the best known path under baseline",
    ):
        assert fact in text
    assert not any(secret in text for secret in ("CData", "sk-1", "died", "4711"))


def test_the_caches_hit_rate_and_saving(tmp_path):
    runs = [made_up_folder.run(condition=name, results=()) for name in ("lean", "baseline")]
    runs[0].conversation.turns[0].usage = Usage(
        uncached_input=100_000, cached_input=60_000, cache_write=40_000, output=0
    )
    manifest = read_manifest(made_up_folder.write(tmp_path, runs))
    manifest.models["m1"].price = Price(input=10, cached_input=1, cache_write=12.5, output=50)
    write_manifest(tmp_path, manifest)
    data = made_up.data(tmp_path)
    assert column(data, "Cache hits") == {"lean": "30%", "baseline": "0%"}
    assert column(data, "Cache saving")["lean"] == "$0.44 less (22%)"  # $2.00, less $1.56


def test_the_parts_of_a_run_add_up_beside_the_best_known_path(folder):
    data = made_up.data(folder)
    totals = data.token_parts.set_index(["condition", "label"])["total"]
    runs = data.every_run.query("condition == 'baseline'").groupby("model")["total_tokens"]
    assert totals["baseline", "m1"] == pytest.approx(runs.mean()["m1"])
    assert totals["baseline", BEST_PATH_LABEL] == runs.mean()["reference/frugal"]


def test_an_edited_scoring_rule_stands_in_place_of_the_standard_bar(folder):
    found = load(folder, revise=lambda score, *_: replace(score, exact=False))
    blocks = compose(ReportData(open_analysis(found, folder))).blocks
    _, first_page, *_, method = (repr(block) for block in blocks if isinstance(block, Bullets))
    assert "not gbench's standard scores" in first_page
    assert "not gbench's standard scores" in method and "correctness of 60" not in method
    assert "correct if it is exact" in words(made_up.data(folder))
    assert "correctness of 60" in words(made_up.data(made_up.table()))


def test_the_terminals_verdict_is_the_later_of_the_reports_and_the_analysis(folder):
    assert verdict.verdict(folder) == ""
    standard = verdict_of(open_analysis(load(folder), folder).headline)
    assert verdict.verdict(folder) == standard
    own = [Paragraph("Mine.", "verdict"), Bullets(["In detail."], "verdict"), Bullets(["Aside."])]
    Document("Title", blocks=own).write(folder)
    assert verdict.verdict(folder) == "Mine.\nIn detail."
    os.utime(folder / verdict.RECORDED, (0, 0))
    assert verdict.verdict(folder) == standard


def test_the_terminals_verdict_needs_no_heavy_import(folder):
    expected = verdict_of(open_analysis(load(folder), folder).headline)
    program = (
        "import pathlib, sys; from gbench.report.verdict import verdict;"
        "print(verdict(pathlib.Path(sys.argv[1])));"
        "assert not {'numpy', 'pandas', 'matplotlib'} & set(sys.modules)"
    )
    printed = subprocess.check_output([sys.executable, "-c", program, folder], text=True)
    assert printed.strip() == expected and expected.startswith(verdict.UNFINISHED)


def test_the_published_runs_keep_their_figures_and_their_credit(published):
    text = words(made_up.data(published / "gateway_runs.csv"))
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


def test_the_published_runs_keep_their_verdict_when_a_condition_is_named_guarded(
    published, tmp_path
):
    text = (published / "gateway_runs.csv").read_text("utf-8")
    (tmp_path / "runs.csv").write_text(text.replace("connect_ai_gateway", "guarded"), "utf-8")
    first = compose(made_up.data(tmp_path / "runs.csv")).blocks[0]
    assert first.text.startswith("A correct answer cost $0.30 under guarded and $9.63 under open_")


@pytest.mark.parametrize("key", ["env", "through env", "headers"])
def test_no_variable_or_header_of_a_condition_is_shown(folder, key):
    manifest = read_manifest(folder)
    manifest.conditions["lean"].endpoint[key] = '{"TENANT": "otter-lodge"}'
    write_manifest(folder, manifest)
    text = words(made_up.data(folder))
    assert f"{key}: in study.json" in text and "otter-lodge" not in text


@pytest.mark.parametrize(
    ("ending", "cause"),
    [
        (Ending.ANSWERED, "check its golden"),
        (Ending.TURN_CAP, "every such run reached the limit on turns"),
    ],
)
def test_a_task_that_no_run_got_right_is_named_with_the_verdict(tmp_path, ending, cause):
    runs = [made_up_folder.run(condition=name) for name in ("lean", "baseline")]
    wrong = [made_up_folder.run(condition=name, text="none") for name in ("lean", "baseline")]
    wrong = [each.model_copy(update={"task": "towns", "ending": ending}) for each in wrong]
    compose(made_up.data(made_up_folder.write(tmp_path, runs + wrong))).record(tmp_path)
    assert f"a correct answer to towns: {cause}." in verdict.verdict(tmp_path)


def test_conditions_are_told_apart_by_their_script_or_their_size(folder):
    manifest = read_manifest(folder)
    for size, record in enumerate(manifest.conditions.values(), 100):
        record.description, record.opening_chars = "", {"cities": size}
        record.endpoint = {"command": "python /srv/shop.py 4711", "through": "node -k 4711.js"}
    write_manifest(folder, manifest)
    first, second = made_up.data(folder).described.values()
    assert first != second
    assert first.startswith("an MCP server run by python shop.py, through node, with 1 tool; 10")


@pytest.mark.parametrize(
    ("flatter", "caution"),
    [
        (lambda runs, failed: runs, None),
        (lambda runs, failed: runs[~failed], "If failures were left out"),
        (lambda runs, failed: runs.assign(cost=runs.cost.mask(failed, 0)), "tokens are compared"),
    ],
)
def test_a_table_that_hides_one_sides_failures_is_told_in_the_terminal(tmp_path, flatter, caution):
    rows = [(f"t{n // 4}", name, n % 2, 0.1, 900) for n in range(16) for name in ("ours", "theirs")]
    runs = pd.DataFrame(rows, columns=["task", "condition", "success", "cost", "tokens"])
    failed = runs.condition.eq("ours") & runs.success.eq(0)
    flatter(runs, failed).to_csv(tmp_path / "runs.csv", index=False)
    compose(made_up.data(tmp_path / "runs.csv")).record(tmp_path)
    told = verdict.verdict(tmp_path)
    found = [each for each in ("If failures were left out", "tokens are compared") if each in told]
    assert found == [caution] * bool(caution)
