"""Outside agents in all that reads runs: nothing pools them, and their overhead is set apart."""

import random

import pandas as pd
import pytest
from playwright.sync_api import expect

from gbench import stats
from gbench.errors import GbenchError
from gbench.formats import dollars
from gbench.records import Ending
from gbench.report import ReportData, Table, compose, gate, verdict_of
from gbench.report.document import first_page, to_html
from gbench.report.plain import to_text
from gbench.report.verdict import verdict
from gbench.results import load
from gbench.results.analysis import analyse
from gbench.results.breakdown import split_tokens
from gbench.results.runs import AGENT_COLUMNS
from tests.report import made_up_folder, outside
from tests.report.outside import DEFINED, OPENING, OWN, call, held, side, turn


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    return load(made_up_folder.write(tmp_path_factory.mktemp("mixed"), list(outside.study())))


@pytest.fixture(scope="module")
def analysis(mixed):
    return analyse(mixed)


def parts(*turns):
    return split_tokens(outside.run(list(turns))).parts


def test_a_side_request_is_all_the_clients_wherever_it_falls():
    found = parts(side(300), turn(held(), call(500)), side(9_000, 2), turn(held(500, 20)))
    assert found["client"] == 2 * OWN + 310 + 9_010
    assert (found["tool_results"], found["own_output"]) == (500, 3 * 20)
    assert found["tool_definitions"] == 2 * DEFINED


def test_a_call_to_its_own_tool_is_the_clients_and_no_call_of_the_conditions():
    turns = [turn(held(), call(100, own=True)), turn(held(0, 20, 100), call(500))]
    split = split_tokens(outside.run([*turns, turn(held(500, 40, 100))]))
    assert split.parts["client"] == 3 * OWN + 20 + 2 * 120
    assert split.by_tool == {"query": pytest.approx(500)}


def test_what_the_tokenizer_cannot_see_goes_to_what_is_new():
    found = parts(turn(held(), call(9)), turn(held(4, 5), sent=OPENING + 20 + 1_500))  # an image
    assert (found["tool_results"], found["client"]) == (1_500, 2 * OWN)


def test_a_summary_replaces_the_history_and_leaves_the_opening_whole():
    found = parts(
        turn(held(), call(5_000)),
        turn(held(5_000, 20), call(400)),
        side(6_000),
        turn(held(400, 20, 150)),
    )
    assert (found["tool_results"], found["tool_definitions"]) == (5_000 + 400, 3 * DEFINED)
    assert found["client"] == pytest.approx(3 * OWN + 6_010 + 150, abs=20)


def test_a_result_that_went_only_to_the_summary_is_not_counted_again():
    found = parts(turn(held(), call(50_000)), side(51_000), turn(held(client=150)))
    assert (found["tool_results"], found["client"]) == (0, 2 * OWN + 51_010 + 150)


def test_pruning_shrinks_only_the_history():
    found = parts(turn(held(), call(5_000)), turn(held(5_000, 20), call(400)), turn(held(480, 40)))
    assert (found["client"], found["tool_definitions"]) == (3 * OWN, 3 * DEFINED)
    assert found["tool_results"] == pytest.approx(5_000 + 480, abs=1)


@pytest.mark.parametrize("seed", range(20))
def test_any_run_adds_up_with_no_negative_part(seed):
    rng, turns = random.Random(seed), []
    for _ in range(rng.randrange(1, 25)):
        thread = rng.choice([0, 0, 0, 1, 2])
        calls = [call(rng.randrange(5, 900), own=rng.random() < 0.3) for _ in range(thread % 2 + 1)]
        aside = [None, "sub-agent", "side request"][thread]
        size, output = rng.choice([0, 90, 4_000, rng.randrange(20_000)]), rng.randrange(300)
        holds, calls = held(*rng.choices([0, 30, 9_000], k=3)), calls[: rng.randrange(3)]
        turns.append(turn(holds, *calls, sent=size, output=output, thread=thread, aside=aside))
    found = parts(*turns)
    assert sum(found.values()) == sum(each.usage.total for each in turns)
    assert min(found.values()) >= 0


def test_what_was_not_measured_is_never_zero(tmp_path):
    turns = [turn({}, call(9, full_chars=500_000), sent=900), turn({}, sent=990)]
    results = load(made_up_folder.write(tmp_path, [outside.run(turns, results={"unchecked": 1})]))
    unknown = results.table.filter(regex="^tokens_|^results_(cut|struc|doub)|structured_dropped")
    assert unknown.shape == (1, 10) and unknown.isna().all(axis=None)
    text = to_text(compose(ReportData(analyse(results))).blocks)
    assert "1 result is not checked" in text
    assert not any(said in text for said in ("cut no result", "0 of 0", "It added", "Per call"))


def test_the_first_page_sets_the_agents_side_by_side(analysis, tmp_path):
    document = compose(ReportData(analysis))
    document.record(tmp_path)
    (table,) = [block for block in first_page(tmp_path).blocks if isinstance(block, Table)]
    assert table.columns == ["Agent", "Model", "Tasks", "lean", "baseline", "Cheapest"]
    for row, each in zip(table.rows, analysis.headline.agents, strict=True):
        best = each.ranking[0]
        assert row[1] == "m1" and row[-1].startswith(f"{best.condition}: ")
        assert row[table.columns.index(best.condition)] == f"{dollars(best.per_correct)} (100%)"
    assert to_text([table]) in verdict(tmp_path) and to_text([table]) in verdict_of(
        analysis.headline
    )


def test_a_broken_runs_unsafe_write_is_in_the_verdict(mixed):
    table = mixed.table.query("agent == 'codex' and condition == 'lean'")[:1]
    table = table.assign(error="boom", outcome=None, correctness=None, unauthorized_rows=15)
    assert "1 of 1 write runs under lean (15 rows)" in verdict_of(stats.analyse(table, "lean"))


def test_the_method_of_a_study_without_a_score_is_still_gbenchs(tmp_path):
    broken = outside.run([turn(held())]).model_copy(
        update={"ending": Ending.ERROR, "error": "boom"}
    )
    data = ReportData(analyse(load(made_up_folder.write(tmp_path, [broken]))))
    assert "compared with a golden" in to_text(compose(data).blocks)


def test_turns_and_calls_name_their_agent(mixed):
    assert set(mixed.turns["agent"]) == set(mixed.calls["agent"]) == {"", "codex"}
    assert mixed.run(mixed.calls.iloc[-1]).run.agent == mixed.calls["agent"].iloc[-1]


def test_each_agent_has_its_own_verdict(analysis):
    loop, codex = analysis.headline.agents
    assert (loop.agent, loop.models, loop.ranking[0].condition) == ("", ["m1"], "lean")
    assert (codex.models, codex.ranking[0].condition) == (["m1 via codex"], "baseline")
    did = codex.conditions["lean"].client
    assert (did.instructions_dropped, did.results_structured, did.results_cut) == (5, 5, 0)
    assert did.own_tokens_per_turn == OWN + 310 / 2
    said = verdict_of(analysis.headline)
    assert "under lean in gbench's loop; under baseline in codex." in said
    assert "codex (5 of 10 results) cut tool results" in said
    assert list(analysis.by_task["pairs"]) == [1, 1]  # a criterion each


def test_an_agents_result_is_what_it_would_be_alone(mixed, analysis):
    alone = stats.analyse(mixed.table.query("agent == 'codex'"), "baseline")
    assert alone.comparisons == analysis.headline.other_agents[0].comparisons
    assert list(stats.summarise(mixed.table, ["condition"])["runs"]) == [5] * 4
    with pytest.raises(GbenchError, match="one agent's runs"):
        stats.plan(mixed.table, "lean", "baseline")


@pytest.mark.parametrize("plain_ids", [False, True])
def test_the_table_read_back_gives_the_same_headline(mixed, analysis, tmp_path, plain_ids):
    path = mixed.save_scores(tmp_path)[0]
    if plain_ids:
        path.write_text(path.read_text().replace("m1 via codex", "m1"))
    back = analyse(load(path))
    assert back.headline.other_agents == analysis.headline.other_agents
    assert back.headline.comparisons == analysis.headline.comparisons
    assert "The agent codex (version 0.10) ran m1." in to_html(compose(ReportData(back)))


@pytest.mark.parametrize(("agents", "expected"), [("xyxy", ["x", "y"]), ("xxyy", [None])])
def test_another_harnesss_agents_are_apart_unless_they_are_the_conditions(agents, expected):
    runs = {"task": "t", "condition": list("aabb"), "Agent": list(agents), "success": True}
    headline = stats.analyse(pd.DataFrame(runs | {"tokens": [1, 2, 3, 4]}))
    assert [each.agent for each in headline.agents] == expected


def test_a_study_without_an_agent_shows_no_trace_of_them(tmp_path):
    results = load(made_up_folder.write(tmp_path, [r for r in outside.study() if not r.agent]))
    assert not set(AGENT_COLUMNS) & set(results.table)
    written = analyse(results).headline.model_dump_json() + (tmp_path / "study.json").read_text()
    assert not any(f'"{key}"' in written for key in ("agent", "agents", "other_agents", "client"))


def test_a_gain_in_one_agent_hides_no_loss_in_another(mixed, tmp_path):
    runs = list(outside.study())
    for run in runs:
        for each in run.conversation.turns if run.condition == "lean" else ():
            each.usage.uncached_input = int(each.usage.uncached_input * (0.3 if run.agent else 4))
    found = gate.compare(made_up_folder.write(tmp_path, runs), mixed.folder)
    assert {check.subject for check in found.checks if check.status == "WORSE"} == {"lean"}
    assert "lean via codex" in {check.subject for check in found.checks}


def test_the_report_keeps_advice_and_tools_to_one_agent(analysis):
    data = ReportData(analysis)
    (codex,) = data.other_agents
    assert codex.advice is None and set(data.runs["model"]) == {"m1"}
    assert codex.token_parts["total"].tolist() == pytest.approx(
        codex.in_order(codex.runs).groupby("condition", sort=False)["total_tokens"].mean().tolist()
    )
    blocks = compose(data).blocks
    tools = [b for b in blocks if isinstance(b, Table) and "Per call" in b.columns]
    assert [[row[2] for row in table.rows] for table in tools] == [["5", "5"]] * 2
    text = to_text(blocks)
    assert "loop, and not for codex" in text and "gbench's limits cut" not in text


def test_the_page_lists_and_opens_an_agents_runs(browser, analysis, tmp_path):
    (page_file,) = compose(ReportData(analysis)).write(tmp_path, with_pdf=False)
    with browser.new_page() as page:
        page.goto(page_file.as_uri())
        page.locator("tr", has_text="dropped in 5 of 5").get_by_role("link").click()
        expect(page.locator("#found")).to_have_text("5 of 20 runs")
        page.locator("#list tbody button").first.click()
        opened = page.locator("#opened")
        expect(opened).to_contain_text("m1 via codex")
        expect(opened).to_contain_text("Turn 1: side request")
        expect(opened).to_contain_text("which dropped the server's instructions")
        opened.get_by_text("codex's own prompt").click()
        expect(opened).to_contain_text("Mind the user's files <b>always</b>.")
