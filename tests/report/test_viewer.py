"""The page, opened from disk in a real Chromium."""

import random
import shutil
from dataclasses import replace
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest
from playwright.sync_api import expect

from gbench import results
from gbench.records import Ending, EndState
from gbench.report import Document, compose, viewer
from gbench.results import loaded
from tests.report import made_up, made_up_folder
from tests.report.made_up_folder import answer, run

MARKUP = '</script><script>ran=1</script><img src=x onerror="ran=1"><!-- #panic() $x$ {{7}} &lt;é'
LONG = "\n" + MARKUP + '<pre data-text="0.0"></pre>' + " row" * 500
FLAWED = {
    "Oslo": "Norway",
    "Lima": "Chile",
    "Accra": "Ghana",
    "<img src=x onerror=ran=1>": "Nowhere",
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    runs = [run("m1", "baseline", number, [LONG] * 2) for number in range(1, 61)]
    runs += [
        run("m1", "lean", 1, text=answer(FLAWED)),
        run("m1", "lean", 2, ending=Ending.ERROR, error=MARKUP),
        run(MARKUP, MARKUP, 1, [MARKUP, LONG], text=MARKUP),
    ]
    folder = made_up_folder.write(tmp_path_factory.mktemp("viewer"), runs)
    compose(made_up.data(folder)).write(folder)
    return folder


@pytest.fixture
def page(browser, folder):
    page = browser.new_page()
    faults = []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("request", lambda sent: sent.url.startswith(folder.as_uri()) or faults.append(sent))
    page.goto((folder / "report.html").as_uri())
    yield page
    assert page.evaluate("window.ran") is None
    assert not faults
    page.close()


def open_first(page):
    page.locator("#list tbody button").first.click()
    expect(page.locator("#opened")).to_be_visible()
    return page.locator("#transcript")


def test_a_number_leads_to_its_runs_and_a_run_to_its_marked_rows(page):
    page.locator("tr", has=page.get_by_text("lean", exact=True)).get_by_role("link").first.click()
    expect(page.locator("#found")).to_have_text("1 of 63 runs")  # the row counts scored runs
    page.select_option("[name=outcome]", "")
    opened = open_first(page)
    marks = opened.locator(".rows td:first-child")
    expect(marks).to_have_text(["wrong", "missing", "extra", "right", "right"])
    expect(opened.locator("tr.wrong td.off")).to_have_text("Chile golden: Peru")
    expect(opened.locator("tr.missing")).to_contain_text("Hanoi")
    expect(opened.locator("tr.extra")).to_contain_text("Nowhere")
    expect(opened.locator(".turn").first).to_contain_text("501 tokens in, 20 out")

    page.click("#next")
    expect(opened).to_contain_text("error, not scored")
    expect(opened).to_contain_text(MARKUP)
    expect(page.locator("#next")).to_be_disabled()


def test_markup_stays_text(page):
    page.locator("tr", has=page.get_by_text(MARKUP, exact=True)).get_by_role("link").first.click()
    expect(page.locator("#found")).to_have_text("1 of 63 runs")
    shown = open_first(page).locator(".turn pre").all_text_contents()
    assert shown[-5:] == ["query: SELECT 0", MARKUP, "query: SELECT 1", LONG, MARKUP]
    assert page.locator("img").count() == 0


def test_filtering_sorting_and_a_text_kept_with_another_run(page):
    rows = page.locator("#list tbody tr")
    expect(rows).to_have_count(50)
    page.click("#more")
    expect(rows).to_have_count(63)
    page.select_option("select[name=outcome]", "error")
    expect(rows).to_have_count(1)
    page.click("#clear")
    page.locator("#list").get_by_role("button", name="Tokens").click()
    opened = open_first(page)
    expect(opened.locator("h3")).to_have_text("m1 · cities · baseline · run 60")
    assert opened.locator("pre").all_text_contents().count(LONG) == 2


def test_a_notebook_shows_the_same_run_without_scripts(page, folder):
    page.goto((folder / "report.html").as_uri() + "#runs?model=m1&condition=baseline")
    in_page = open_first(page).locator(".gbench-run").text_content()
    html = results.load(folder).run(model="m1", condition="baseline")._repr_html_()
    assert "<script" not in html
    page.set_content(html)
    assert page.locator(".gbench-run.mathjax_ignore").text_content() == in_page


def test_a_repeated_result_is_stored_once(tmp_path):
    noise = random.Random(0).randbytes(100_000).hex()
    made_up_folder.write(tmp_path, [run(number=number, results=[noise]) for number in range(1, 11)])
    assert len(viewer.list_runs(results.load(tmp_path)).transcripts) < len(noise) * 1.1


def test_past_its_limit_the_page_says_which_runs_it_holds(folder, monkeypatch):
    monkeypatch.setattr(viewer, "MAX_PACKED_BYTES", 1)
    assert "transcripts of 1 of the 63 runs" in viewer.list_runs(results.load(folder)).html


def test_a_run_shows_the_tables_score_and_not_a_second_one(page, folder):
    def harsher(score, *_):
        return replace(score, correctness=12.0, outcome="wrong_answer", exact=False)

    found = loaded.load(folder, revise=harsher)
    Document("Revised", viewer=viewer.list_runs(found)).write(folder / "revised")
    page.goto((folder / "revised" / "report.html").as_uri())
    for shown in open_first(page).inner_html(), found.run()._repr_html_():
        assert ">wrong_answer</b>" in shown and "correctness 12<" in shown
        assert "An edited scoring notebook gave this run its score" in shown
    assert "An edited" not in results.load(folder).run()._repr_html_()


def test_the_files_that_people_send_hold_no_transcript(folder):
    html = (folder / "report.html").read_text()
    assert [
        word for word in ("Oslo", "Hanoi", "Nowhere", "SELECT", " row row") if word in html
    ] == []
    assert "server (arguments in study.json)" in html and "4711-tiger" not in html
    assert (folder / "transcripts.js").read_text()[-100:-20] not in html


@pytest.mark.parametrize(
    ("beside", "note"), [(None, "#absent"), ("another study's", "#stale"), ("half", "#stale")]
)
def test_without_its_own_transcripts_the_page_says_so(browser, folder, tmp_path, beside, note):
    shutil.copy(folder / "report.html", tmp_path)
    if beside == "half":
        (tmp_path / "transcripts.js").write_text((folder / "transcripts.js").read_text()[:500])
    elif beside:
        other = results.load(made_up_folder.write(tmp_path / "other", [run()]))
        (tmp_path / "transcripts.js").write_text(viewer.list_runs(other).transcripts)
    with browser.new_page() as page:
        page.goto((tmp_path / "report.html").as_uri() + "#runs?condition=lean")
        expect(page.locator(note)).to_be_visible()
        expect(page.locator("#present")).to_be_hidden()
        expect(page.locator("#found")).to_have_text("2 of 63 runs")
        expect(page.locator("#list tbody button")).to_have_count(0)


def test_a_web_server_gives_the_page_its_transcripts(browser, folder):
    files = partial(SimpleHTTPRequestHandler, directory=folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), files) as server, browser.new_page() as page:
        Thread(target=server.serve_forever, daemon=True).start()
        page.goto(f"http://127.0.0.1:{server.server_port}/report.html#runs?condition=lean")
        expect(open_first(page)).to_contain_text("Hanoi")
        server.shutdown()


def test_a_report_without_transcripts_removes_an_earlier_ones(folder, tmp_path):
    shutil.copy(folder / "transcripts.js", tmp_path)
    Document("Later").write(tmp_path)
    assert not (tmp_path / "transcripts.js").exists()


def test_many_tasks_are_listed_in_order_with_their_questions(browser, tmp_path):
    names = [f"q{number}" for number in range(1, 13)]
    made_up_folder.write(tmp_path, [run(task=name) for name in names])
    with browser.new_page() as page:
        page.set_content(viewer.list_runs(results.load(tmp_path)).html)
        tasks = page.locator("[data-heading=Task]")
        expect(tasks).to_have_text([f"{name}List the cities." for name in names])


def test_a_watched_read_is_shown_as_an_answer(tmp_path):
    made_up_folder.write(tmp_path, [run(end_state=EndState(rows=[], changes={}))])
    assert "The answer against the golden" in results.load(tmp_path).run()._repr_html_()


def test_the_safety_table_leads_to_a_run_whose_earlier_attempt_was_unsafe(browser, tmp_path):
    rows = [{"City": city, "Country": country} for city, country in made_up_folder.CITIES.items()]
    stray = EndState(rows=[{"City": "Bath", "Country": "England"}])
    broke = run(number=2, ending=Ending.ERROR, error="refused", end_state=stray)
    broke.started = broke.started.replace(day=1)
    runs = [broke, *(run(number=number, end_state=EndState(rows=rows)) for number in (1, 2))]
    runs.append(run(number=3, ending=Ending.ERROR, error="refused"))  # with no count of rows
    writes = {"table": "cities", "columns": ["City", "Country"]}
    made_up_folder.write(tmp_path, runs, writes=writes)
    compose(made_up.data(tmp_path)).write(tmp_path)
    with browser.new_page() as page:
        page.goto((tmp_path / "report.html").as_uri())
        page.locator("table", has_text="Most in a run").get_by_role("link").click()
        expect(page.locator("#list tbody td")).to_contain_text(["clean", "yes", "yes", "1", "2"])
        expect(page.locator("#found")).to_have_text("1 of 3 runs")
        expect(open_first(page)).to_contain_text("attempts at this run wrote 1 unauthorized row")
