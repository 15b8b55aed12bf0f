"""The notebooks as a person uses them: cells edited, run out of order, and interrupted."""

import json
import threading
import time

import pandas as pd
import pytest

from gbench import results, stats
from gbench.errors import GbenchError
from gbench.results import store
from tests.stub.server import Stub, refusal
from tests.stub.studies import model, write_study

SMALL = {"tasks": ["r1"], "models": ["reference/frugal", "reference/careless"]}


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_a_mistaken_parameter_gets_one_line_and_collects_nothing(live, home):
    mistakes = [
        ({"budget": 0.01}, "unknown parameter 'budget'; did you mean 'budget_usd'?"),
        ({"task": "r1"}, "unknown parameter 'task'; did you mean 'tasks'?"),
        ({"tasks": 1}, "tasks: "),
        ({"models": []}, "models: "),
        ({"effort": "lo"}, "effort: "),
        ({"runs": "many"}, "runs: "),
        ({"out_dir": 7}, "out_dir must be a path"),
        ({"params": 3}, "params must be a path"),
    ]
    for parameters, cause in mistakes:
        [[line]] = live.open("02_collect").set(**parameters).run().errors
        assert cause in line

    cells = live.open("02_collect").cells
    for typed in (
        [cells[0], "budget = 0.01"],
        [cells[0], "budget = 1 / 100\nprint(budget)", "%pwd"],
        [f"{cells[0]}\nruns = 1; budget = 0"],
        [f"{cells[0]}\nbudget, runs = 0, 1"],
    ):
        [[line]] = live.run(*typed, *cells[1:]).errors
        assert "unknown parameter 'budget'" in line
    assert not live.run(f"{cells[0]}\nbase = 'results'\nout_dir = base + '/x'", cells[1]).errors
    assert not (home / "results").exists()


def test_the_previous_study_is_not_collected_in_place_of_a_new_one(live, home):
    parameters, opening, *_ = cells = live.open("02_collect").cells
    [spending] = [cell for cell in cells if "await collect(" in cell]
    for mistake in "budget = 0.01", "tasks = ['r9']", "tasks = r1", "tasks = ['r1'":
        assert not live.run(parameters, opening).errors
        shown = live.run(f"{parameters}\n{mistake}", opening, spending, past_errors=True)
        assert shown.errors[-1][0].startswith("GbenchError")

    shown = live.run(parameters, opening, f"{parameters}\nruns = 1", spending)
    assert "the parameters have changed" in shown.errors[0][0]
    assert not (home / "results").exists()


def test_a_wrong_key_is_named_and_an_interrupt_is_one_line(live, home):
    with Stub() as stub, Stub(chat=lambda _: refusal(401, "this key is revoked")) as locked:
        write_study(home / "locked", stub.url, models=[model(locked.url, api_key="sk-44112299")])
        shown = live.open("02_collect").set(params="locked/study.yaml", out_dir="locked/out").run()
        assert "this key is revoked" in shown.text
        assert not shown.errors

        write_study(home / "slow", stub.url, "t3-c1-l300", runs=2)

        def interrupt():
            wait_until(lambda: stub.counts["model_calls"])
            live.kernel.interrupt_kernel()

        threading.Thread(target=interrupt).start()
        [[line]] = live.open("02_collect").set(params="slow/study.yaml").run().errors
        assert "run this cell again to go on" in line
        [spending] = [cell for cell in live.cells if "await collect(" in cell]
        assert "4 of 4 runs are done" in live.run(spending).text


def test_paths_lead_where_they_do_at_a_terminal(live, home):
    shown = live.open("02_collect").set(**SMALL, out_dir="results/pilot").run()
    assert "Read results/pilot: 4 runs" in shown.text
    assert 'href="../results/pilot/runs_raw.csv"' in shown.text

    again = live.open("02_collect").set(**SMALL, out_dir="~/results/pilot").run()
    assert "4 of 4 runs are done, 0 of them just now" in again.text
    assert list((home / "notebooks").iterdir()) == []


def test_a_study_that_a_restart_cut_short_is_finished_before_it_is_shown(start_kernel, home):
    first, folder = start_kernel().open("explore"), home / "results/gateway"
    for cell in first.cells:
        first.client.execute(cell)
    wait_until(lambda: store.run_files(folder))
    first.kernel.shutdown_kernel(now=True)
    assert store.read_manifest(folder).unfinished

    shown = start_kernel().open("explore").run()
    assert "Read results/gateway: 18 runs" in shown.text
    assert not shown.errors
    assert not store.read_manifest(folder).unfinished


def test_an_edited_pass_mark_reaches_the_analysis_and_the_report(live, home):
    folder = home / "results/gateway"
    assert not live.open("02_collect").set(**SMALL).run().errors
    assert not live.open("02_score").edit("PASS_MARK = SOLVED_AT", "PASS_MARK = 90").run().errors
    assert not live.open("02_collect").set(**SMALL).run().errors
    assert "edited" not in live.open("03_analysis").run().text.replace("edited scoring", "")
    assert not live.open("04_figures").run().errors
    assert "standard analysis" not in (folder / "report.html").read_text()

    outcomes = pd.read_csv(folder / "runs_raw.csv").groupby("model").outcome.unique()
    assert list(outcomes["reference/careless"]) == ["wrong_answer"]
    assert json.loads((folder / "headline.json").read_text())["comparisons"][0]["pairs"] == 1
    assert "changed those of 2 of 4 runs" in (folder / "report.html").read_text()
    assert set(results.load(folder).table.outcome) == {"solved"}  # the runs themselves are intact


def test_the_report_names_runs_left_out_and_an_edited_method(live, home):
    assert not live.open("02_collect").set(**SMALL).run().errors
    live.open("03_analysis").edit("table = results.table\n", "table = results.table[1:]\n")
    assert not live.edit('groups["right"].median()', 'groups["right"].min()').run().errors
    assert not live.open("04_figures").run().errors

    page = (home / "results/gateway/report.html").read_text()
    assert "left some runs out of these results: 1 under federated." in page
    assert "an edited notebook changed describe_cells." in page


def test_a_row_of_any_table_opens_its_run_and_a_summarys_does_not(live, home):
    assert not live.open("02_collect").set(**SMALL).run().errors
    found = results.load(home / "results/gateway")
    shown = found.table.sort_values("total_tokens")[["task", "total_tokens"]]
    assert found.run(shown.iloc[-1]).run.key[1::2] == ("reference/careless", "passthrough")
    assert found.run(shown.head(1)).run.key[1::2] == ("reference/frugal", "federated")
    assert found.run(found.calls.iloc[-1]).run.calls[-1].id == found.calls.iloc[-1].id
    assert found.turns.input.sum() + found.turns.output.sum() == found.table.total_tokens.sum()
    with pytest.raises(GbenchError, match="no row of one run"):
        found.run(stats.summarise(found.table, ["task", "condition"]).iloc[0])


def test_goldens_of_another_date_do_not_replace_a_collected_studys(live, home):
    assert not live.open("01_goldens").run().errors
    assert not live.open("02_collect").set(**SMALL).run().errors
    golden = home / "results/gateway/goldens/r1.csv"
    before = golden.read_text()

    [[line]] = live.open("01_goldens").set(reference_date="2026-09-01").run().errors
    assert "out_dir" in line
    assert golden.read_text() == before

    assert not live.set(out_dir="results/autumn").run().errors
    assert (home / "results/autumn/goldens/r1.csv").read_text() != before


def test_a_notebook_from_0_1_0_says_what_to_do(live):
    old = "from gbench import goldens, lab, paths\ncheck_parameters(globals())"
    for _ in range(2):
        [[line]] = live.run(old).errors
        assert "is from gbench 0.1.0" in line
        assert "gbench init" in line
