"""The page's address, filters and layout, in a real Chromium. One page serves them all."""

import io

import pandas as pd
import pytest
from PIL import Image
from playwright.sync_api import expect

from gbench.records import Ending
from gbench.report import Figure, ReportData, compose, new_figure, save_figure
from gbench.results import load
from gbench.results.analysis import analyse
from gbench.results.rulings import Case, Ruling, Rulings
from gbench.results.store import read_manifest
from tests.report import made_up, made_up_folder
from tests.report.made_up_folder import CITIES, answer, run

MODEL = "openrouter/some-laboratory/a-model-with-a-long-name-2026-07-16"
WIDE = "behind_the_companys_gateway_with_tool_search"


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    runs = [run(MODEL, "baseline", number, ["row " * 900]) for number in range(1, 56)]
    runs += [run(MODEL, WIDE, number) for number in (1, 2)]
    runs.insert(0, run(MODEL, WIDE, 3, text="The usual four, each in its own land."))
    runs += [
        run(MODEL, WIDE, 4, text=answer(CITIES | {"Lima": "Chile " + "x" * 9_000})),
        run(MODEL, WIDE, 5, text="It is hard to put into words."),
        run(MODEL, WIDE, 6, ending=Ending.ERROR, error="refused"),
    ]
    runs += [run("reference/frugal", name, 1) for name in ("baseline", WIDE)]
    folder = made_up_folder.write(tmp_path_factory.mktemp("page"), runs)
    record = read_manifest(folder).tasks["cities"]
    case = Case.of(record.task, record.golden, runs[0]).key
    Rulings(folder).add(Ruling(case=case, judge="j", settings="", right=True, reason="All there."))
    figure, _ = new_figure("A figure")
    added = {"Spend": [Figure(save_figure(figure, folder, "f"))]}
    return compose(made_up.data(folder), added).write(folder)[0].as_uri()


@pytest.fixture(scope="module")
def loaded(browser, url):
    with browser.new_page() as page:
        page.goto(url)
        yield page


@pytest.fixture
def page(loaded, url):
    faults = []
    loaded.on("pageerror", lambda error: faults.append(error))
    loaded.set_viewport_size({"width": 1280, "height": 800})
    loaded.goto(url + "#top")
    yield loaded
    assert not faults


def count(page, query):
    page.evaluate("query => { location.hash = '#runs?' + query }", query)
    return expect(page.locator("#found"))


def test_back_closes_a_run_and_then_returns_to_the_table(page):
    link = page.locator("table", has_text="Median calls").get_by_role("link").first
    link.scroll_into_view_if_needed()
    at = page.evaluate("scrollY")
    link.click()
    expect(page.locator("#runs")).to_be_in_viewport()
    listed = page.url
    page.locator("#list tbody button").first.click()
    page.click("#next")
    expect(page.locator("#transcript h3")).to_contain_text("run 2")

    page.go_back()
    expect(page.locator("#opened")).to_be_hidden()
    assert page.url == listed
    page.go_back()
    page.wait_for_function("at => scrollY === at", arg=at)
    expect(link).to_be_in_viewport()
    page.go_forward()
    expect(page.locator("#runs")).to_be_in_viewport()
    page.go_forward()
    expect(page.locator("#opened[open] h3")).to_contain_text("run 2")
    page.keyboard.press("Escape")
    page.wait_for_url(lambda now: now == listed)


def test_a_reload_shows_the_same_filters_order_and_run(page):
    page.select_option("[name=condition]", "baseline")
    page.locator("#list").get_by_role("button", name="Tokens").click()
    page.click("#more")
    rows = page.locator("#list tbody").inner_text()
    page.locator("#list tbody button").nth(52).click()
    expect(page.locator("#opened[open] h3")).to_contain_text("run 3")

    page.reload()
    expect(page.locator("#opened[open] h3")).to_contain_text("run 3")
    page.click("#close")
    page.wait_for_url(lambda now: now.endswith("#runs?condition=baseline&sort=-total_tokens"))
    assert page.locator("#list tbody").inner_text() == rows
    expect(page.locator("[aria-sort=descending]")).to_have_text("Tokens")

    count(page, f"open=cities {MODEL} default {WIDE} 6")  # as someone was sent it
    expect(page.locator("#opened[open]")).to_contain_text("error, not scored")
    page.click("#close")
    page.wait_for_url(lambda now: now.endswith("#runs?"))


def test_a_filter_lists_what_it_says(page):
    for query, said in {
        "exact=no": "2 of 63 runs",
        "outcome=error": "1 of 63 runs",
        "outcome=scored": "62 of 63 runs",
        "outcome=error&outcome=solved&scripted=yes": "2 of 63 runs",
        "condition=nope": "0 of 63 runs. No run has condition “nope”.",
        "outcome=constructor": "0 of 63 runs. No run has outcome “constructor”.",
        "colour=red": "0 of 63 runs. There is no filter “colour”.",
        "sort=colour": "63 of 63 runs. There is no column “colour” to sort by.",
        "open=gone": "63 of 63 runs. There is no run “gone”.",
    }.items():
        count(page, query).to_have_text(said)
    count(page, "condition=nope")
    expect(page.locator("[name=condition]")).to_have_value("nope")
    page.click("#clear")
    page.select_option("[name=outcome]", "failed")
    outcomes = page.locator("#list [data-heading=Outcome]").all_inner_texts()
    assert outcomes == ["wrong_answer", "unread"]
    page.select_option("[name=outcome]", "unread")
    expect(page.locator("#found")).to_have_text("1 of 63 runs")


def test_a_row_lists_just_the_runs_that_it_counts(page):
    cells = page.locator('[data-heading="Scored runs"]').all()
    assert sorted(int(cell.inner_text()) for cell in cells) == [1, 1, 5, 55]  # two are scripted
    for cell in cells:
        cell.locator("..").get_by_role("link").click()
        expect(page.locator("#found")).to_have_text(f"{cell.inner_text()} of 63 runs")


def test_a_judges_ruling_is_marked_as_one(page):
    count(page, "judged=yes").to_have_text("1 of 63 runs")
    page.get_by_text("solved (judged)").click()
    for said in "by the judge", "ruled it right: All there.", "The usual four", "Hanoi":
        expect(page.locator("#opened[open]")).to_contain_text(said, use_inner_text=True)


def overflowing(page, selector):
    wider = "all => all.filter(each => each.scrollWidth > each.clientWidth).map(each => each.id)"
    return page.eval_on_selector_all(selector, wider)


@pytest.mark.parametrize("width", [1280, 390])
def test_nothing_is_cut(page, width):
    page.set_viewport_size({"width": width, "height": 800})
    assert overflowing(page, "html, .scroll, td") == []
    if width < 700:
        page.get_by_label("Enlarge").check()
    # A figure is drawn 576 points wide, with labels of 8.5.
    assert page.locator("figure img").bounding_box()["width"] * 8.5 / 576 > 10
    count(page, f"open=cities {MODEL} default {WIDE} 4")
    expect(page.locator("#opened[open] td.off")).to_contain_text("Chile")
    assert overflowing(page, "#opened") == []
    assert page.locator(".rows table").bounding_box()["width"] < max(width, 450)


def test_the_dark_theme_reaches_the_figures(page):
    def lightness():
        shot = Image.open(io.BytesIO(page.locator("figure").screenshot())).convert("L")
        return pd.Series(list(shot.tobytes())).quantile([0.1, 0.9])

    assert lightness().min() > 240
    page.emulate_media(color_scheme="dark")
    assert lightness().max() < 30
    page.emulate_media(color_scheme="light")


def test_failed_lists_a_run_that_is_solved_but_not_correct(browser, tmp_path):
    runs = {"task": ["a", "b", "c"], "condition": "gw", "correctness": [100, 80, 0], "cost": 1}
    table = pd.DataFrame(runs | {"outcome": ["solved", "solved", "wrong_answer"]})
    html, *_ = compose(ReportData(analyse(load(table)))).write(tmp_path, with_pdf=False)
    with browser.new_page() as page:
        page.goto(f"{html.as_uri()}#runs?outcome=failed&scripted=no")
        expect(page.locator("#list [data-heading=Task]")).to_have_text(["b", "c"])
        expect(page.locator("[name=scripted]")).to_be_hidden()
        assert "unnamed" not in page.locator("main").inner_text()
