"""Outside agents in all that reads runs: nothing pools them, and their overhead is set apart."""

import random

import pandas as pd
import pytest
from playwright.sync_api import expect

from gbench import stats
from gbench.errors import GbenchError
from gbench.report import ReportData, Table, compose, gate, verdict_of
from gbench.report.document import to_html
from gbench.report.plain import to_text
from gbench.results import load
from gbench.results.analysis import analyse
from gbench.results.breakdown import results_cut, split_tokens
from gbench.results.runs import AGENT_COLUMNS
from tests.report import made_up_folder, outside
from tests.report.outside import DEFINED, OPENING, OWN, call, side, turn


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    return load(made_up_folder.write(tmp_path_factory.mktemp("mixed"), list(outside.study())))


@pytest.fixture(scope="module")
def analysis(mixed):
    return analyse(mixed)


def parts(*turns):
    return split_tokens(outside.run(list(turns))).parts


def test_a_side_request_is_all_the_clients_wherever_it_falls():
    found = parts(side(300), turn(OPENING, call(500)), side(9_000, 2), turn(OPENING + 520))
    assert found["client"] == 2 * OWN + 310 + 9_010
    assert (found["tool_results"], found["own_output"]) == (500, 3 * 20)
    assert found["tool_definitions"] == 2 * DEFINED


def test_a_call_to_its_own_tool_is_the_clients_and_no_call_of_the_conditions():
    turns = [turn(OPENING, call(100, own=True)), turn(OPENING + 120, call(500))]
    split = split_tokens(outside.run([*turns, turn(OPENING + 640)]))
    assert split.parts["client"] == 3 * OWN + 20 + 2 * 120
    assert split.by_tool == {"query": pytest.approx(500)}


def test_a_sub_agents_input_grows_on_its_own():
    sub = {"thread": 1, "aside": "sub-agent"}
    found = parts(
        turn(OPENING, call(30, own=True)),
        turn(1_000, call(700), **sub),
        turn(1_720, **sub),
        turn(OPENING + 50),
    )
    assert (found["tool_results"], found["tool_definitions"]) == (700, 4 * DEFINED)
    assert found["client"] == 2 * OWN + 2 * (1_000 - DEFINED) + 20 + 50


def test_a_summary_replaces_the_history_and_leaves_the_opening_whole():
    found = parts(
        turn(OPENING, call(5_000)),
        turn(OPENING + 5_020, call(400)),
        side(6_000),
        turn(OPENING + 150 + 420),
    )
    assert (found["tool_results"], found["tool_definitions"]) == (5_000 + 400, 3 * DEFINED)
    assert found["client"] == 3 * OWN + 6_010 + 150


def test_a_result_that_went_only_to_the_summary_is_not_counted_again():
    found = parts(turn(OPENING, call(50_000)), side(51_000), turn(OPENING + 150))
    assert (found["tool_results"], found["client"]) == (0, 2 * OWN + 51_010 + 150)


def test_pruning_shrinks_only_the_history():
    found = parts(turn(OPENING, call(5_000)), turn(OPENING + 5_020, call(400)), turn(OPENING + 520))
    assert (found["client"], found["tool_definitions"]) == (3 * OWN, 3 * DEFINED)
    assert found["tool_results"] == pytest.approx(5_000 + 400 + 100, abs=1)


@pytest.mark.parametrize("seed", range(20))
def test_any_run_adds_up_with_no_negative_part(seed):
    rng, turns = random.Random(seed), []
    for _ in range(rng.randrange(1, 25)):
        thread = rng.choice([0, 0, 0, 1, 2])
        calls = [call(rng.randrange(5, 900), own=rng.random() < 0.3) for _ in range(thread % 2 + 1)]
        aside = [None, "sub-agent", "side request"][thread]
        size, output = rng.choice([0, 90, 4_000, rng.randrange(20_000)]), rng.randrange(300)
        turns.append(
            turn(size, *calls[: rng.randrange(3)], output=output, thread=thread, aside=aside)
        )
    found = parts(*turns)
    assert sum(found.values()) == sum(each.usage.total for each in turns)
    assert min(found.values()) >= 0


def test_only_what_the_client_cut_counts_as_cut():
    calls = [call(9, full_chars=500_000), call(9, cut_by_client=True), call(9, own=True)]
    assert results_cut(outside.run([turn(OPENING, *calls)])) == 1


def test_each_agent_has_its_own_verdict(analysis):
    loop, codex = analysis.headline.agents
    assert (loop.agent, loop.models, loop.ranking[0].condition) == ("", ["m1"], "lean")
    assert (codex.models, codex.ranking[0].condition) == (["m1 via codex"], "baseline")
    did = codex.conditions["lean"].client
    assert (did.instructions_dropped, did.results_structured, did.results_cut) == (5, 5, 0)
    assert did.own_tokens_per_turn == OWN + 310 / 2
    said = verdict_of(analysis.headline)
    assert "under lean in gbench's loop and baseline in codex." in said
    assert "cut tool results under baseline (5 of 5 results)" in said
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
