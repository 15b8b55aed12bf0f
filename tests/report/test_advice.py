"""What to change: which changes are named, which never are, and how they are priced."""

import csv
import json
import random

import pytest

from gbench import results, stats
from gbench.models import tokens
from gbench.records import Call, Conversation, Price, Tool, Turn, Usage
from gbench.report import viewer
from gbench.results import advice, rulings
from gbench.results.advice import payloads
from gbench.results.advice.bill import Bill
from gbench.results.store import read_manifest, write_manifest
from tests.report import made_up_folder
from tests.report.made_up_folder import CITIES, answer

PRICE = Price(input=3, output=15, cached_input=0.3, cache_write=3.75)
WORDS = "Gives every row that fits, and says more about it than anybody needs to know. "


def tool(name, sentences=1):
    return Tool(name=name, description=WORDS * sentences, parameters={})


def call(result="ok", name="query", arguments="{}", **more):
    return Call(id="c", name=name, arguments=arguments, result=result, executed=True, **more)


def run(*calls, tools=None, warm=False, text=None, system="", prompt="List the cities.", **fields):
    """A turn for each call. Each reads the last one's input from the cache; `warm`, the tools."""
    talk = Conversation(system=system, prompt=prompt, tools=tools or [tool("query")])
    cached = tokens.count_tools(talk.tools) if warm else 0
    for each in [*calls, None]:
        turn = Turn(usage=Usage(uncached_input=0, output=0))
        turn.calls, turn.text = ([each], "") if each else ([], text or answer(CITIES))
        size, output = tokens.count_input(talk), tokens.count_output(turn)
        turn.usage = Usage(
            uncached_input=0, cached_input=cached, cache_write=size - cached, output=output
        )
        talk.turns.append(turn)
        cached = size
    return made_up_folder.run(conversation=talk, instructions_chars=len(system), **fields)


def write(folder, runs):
    for number, each in enumerate(runs, 1):
        each.run = number
    manifest = read_manifest(made_up_folder.write(folder, runs))
    for name, model in manifest.models.items():
        model.price = Price(input=0, output=0) if name == "free" else PRICE
    write_manifest(folder, manifest)
    return folder


def advice_on(folder, measure="usd"):
    loaded = results.load(folder)
    table = stats.marked(loaded.table)
    found = advice.advise(table[~table["errored"]], table, folder, loaded.manifest, measure)
    return {row.kind: row for row in found[::-1].itertuples()}


@pytest.fixture
def advise(tmp_path):
    return lambda *runs, **more: advice_on(write(tmp_path, runs), **more)


def rows(**more):
    rng = random.Random(0)
    return [
        {"city": city, "country": country, "href": f"https://x.test/{rng.getrandbits(200):x}"}
        | {name: make(index) for name, make in more.items()}
        for index, (city, country) in enumerate([*CITIES.items()] * 5)
    ]


@pytest.mark.parametrize("warm", [False, True])
def test_an_unused_tool_is_priced_by_the_cache_that_the_run_had(advise, warm):
    lean, wide = [tool("query")], [tool("query"), tool("export", 30)]
    before, after = (run(call(), tools=each, warm=warm) for each in (wide, lean))
    found = advise(before, run(call(), tools=wide, warm=warm, text="No idea."))["unused_tools"]
    saved = before.cost(PRICE) - after.cost(PRICE)
    assert found.saving_per_run == pytest.approx(saved, rel=0.1)
    assert found.saving_per_correct == pytest.approx(2 * found.saving_per_run)
    assert (found.tools, found.runs, found.tasks) == ("export", 2, 1)


def test_the_pieces_of_a_bill_add_up_to_the_run_s_cost():
    rng = random.Random(1)
    for _ in range(50):
        made = run(*(call("row " * rng.randrange(900)) for _ in range(rng.randrange(5))))
        for turn in made.conversation.turns:
            turn.usage.cached_input = rng.randrange(5_000)
            turn.usage.uncached_input = rng.randrange(300_000)
        for price in PRICE, made_up_folder.PRICE:
            bill = Bill(made, price)
            sent = sum(v for (part, _), v in bill.pieces.items() if part != "own_output")
            replies = sum(map(bill.reply, range(len(bill.turns))))
            assert sent + replies == pytest.approx(made.cost(price))


def test_what_one_cheap_run_outside_the_sample_used_is_kept(advise, monkeypatch):
    monkeypatch.setattr(advice, "SAMPLE_RUNS", 1)
    tools = [tool("query"), tool("rare", 150), tool("idle", 150)]
    data = rows(mirror=lambda n: f"https://y.test/{'a1b2' * 20}{n}")
    many = [run(call(json.dumps(data)), tools=tools, warm=True) for _ in range(80)]
    asks = call(name="rare", arguments=json.dumps({"url": data[0]["mirror"]}))
    broken = run(call(json.dumps(data[:1])), asks, tools=tools, ending="error", error="lost")
    found = advise(*many, broken)
    assert (found["unused_tools"].tools, found["unquoted_fields"].fields) == ("idle", "href")
    assert found["format"].sampled
    assert found["format"].runs_examined == advice.LEAST_RUNS


def test_a_sample_gives_nearly_the_saving_of_all_runs(tmp_path, monkeypatch):
    rng = random.Random(2)
    sizes = [int(rng.lognormvariate(1.5, 1.2)) + 1 for _ in range(300)]
    write(tmp_path, [run(call(json.dumps((rows() * 9)[:size], indent=2))) for size in sizes])
    whole = advice_on(tmp_path)["format"]
    monkeypatch.setattr(advice, "SAMPLE_RUNS", 1)
    part = advice_on(tmp_path)["format"]
    assert (whole.sampled, part.sampled) == (False, True)
    assert part.share == pytest.approx(whole.share, rel=0.05)


@pytest.mark.parametrize(
    ("make", "prompt"),
    [
        (lambda n: n * 1234.5, ""),
        (lambda n: f"${n},000.50", ""),
        (lambda n: f"2026-03-{n + 1:02}T10:00:00Z", ""),
        (lambda n: n % 2 == 0, ""),
        (lambda n: ["open", "shut"][n % 2], ""),
        (lambda n: "flagged" if n % 2 else None, ""),
        (lambda n: ["capital"], ""),
        (lambda n: {"size": n} if n % 2 else None, ""),
        (lambda n: WORDS + "It has a harbour." * (n % 2), "Only those with a harbour."),
        (lambda n: WORDS * (n + 1), "Go by the extras."),
    ],
)
def test_a_field_that_could_have_chosen_the_rows_or_given_a_figure_is_kept(advise, make, prompt):
    result = json.dumps({"items": rows(extra=make)})
    empty = call('{"items": []}', arguments='{"page": 2}')
    found = advise(run(call(result), empty, prompt=f"List the cities. {prompt}"))
    assert found["unquoted_fields"].fields == "href"
    assert "never quoted" in found["unquoted_fields"].change


def test_a_key_that_joins_two_results_is_kept(advise):
    data = rows(ref=lambda n: f"{'abcdef' * 6}{n}")
    other = json.dumps([{"city": "Oslo", "owner": row["ref"]} for row in data])
    found = advise(run(call(json.dumps(data)), call(other, name="owners")))
    assert found["unquoted_fields"].fields == "href"


@pytest.mark.parametrize(
    "write",
    [
        json.dumps,
        str,
        lambda data: json.dumps(data, indent=2),
        lambda data: "\n".join(json.dumps(row, indent=2) for row in data),
        payloads.as_csv,
        lambda data: (
            "| city | country | href |\n|--|--|--|\n"
            + "\n".join(f"| {' | '.join(row.values())} |" for row in data)
        ),
    ],
)
def test_rows_are_read_from_each_format_also_when_cut(write):
    text = write(rows())
    whole = payloads.read(call(text, full_chars=len(text)), 100_000)
    cut = payloads.read(call(text[:900] + "\n[result cut]", full_chars=len(text)), 900)
    assert whole.records[:20] == rows()
    assert cut.records[:5] == rows()[:5]


@pytest.mark.parametrize(
    "text", ["", "Done, thanks.\nBye.", "[see above]", "{", "[" * 9_999, "{1}"]
)
def test_other_text_gives_no_advice(advise, text):
    assert advise(run(call(text))) == {}


@pytest.mark.parametrize("kind", ["failed_calls", "repeated_calls"])
def test_a_wasted_call_costs_its_turn(advise, kind):
    good = call("row " * 300)
    wasted = call("bad " * 50, is_error=True) if kind == "failed_calls" else good.model_copy()
    before, after = run(wasted, good), run(good)
    found = advise(before)[kind]
    assert found.saving_per_correct == pytest.approx(
        before.cost(PRICE) - after.cost(PRICE), rel=0.03
    )
    assert "query" in found.change
    assert "1 of 2 calls" in found.change


def test_a_poll_and_an_error_that_was_the_answer_are_no_waste(advise):
    polls = [call(state) for state in ("waiting", "waiting", "done")]
    assert advise(run(*polls, call("No such city.", "look_up", is_error=True))) == {}


def test_a_search_s_own_tools_stay_and_the_tool_behind_it_is_named(advise):
    through = call(json.dumps(rows(), indent=2), "run", '{"tool": "atlas", "args": {}}')
    found = advise(run(through, tools=[tool("find", 5), tool("run", 5)]))
    assert "unused_tools" not in found
    assert found["format"].tools == "atlas"


def test_a_saver_s_tools_are_not_the_user_s_to_change(tmp_path):
    write(tmp_path, [run(call(json.dumps(rows())), tools=[tool("query"), tool("get_schema", 30)])])
    assert "unused_tools" in advice_on(tmp_path)
    manifest = read_manifest(tmp_path)
    manifest.conditions["lean"].endpoint["through"] = "fastmcp-code"
    write_manifest(tmp_path, manifest)
    assert advice_on(tmp_path) == {}


def test_tools_in_a_changing_order_break_the_cache(tmp_path):
    tools = [tool("query", 40), tool("other", 40)]
    orders = [tools, tools[::-1]] * 2
    cold = [run(call(), tools=each) for each in orders]
    found = advice_on(write(tmp_path / "cold", cold))["cache"]
    saved = 3 * (cold[0].cost(PRICE) - run(call(), tools=tools, warm=True).cost(PRICE))
    assert found.saving_per_correct == pytest.approx(saved / 4, rel=0.03)
    assert "order of the tools" in found.change
    steady = [run(call(), tools=tools) for _ in orders]
    assert "cache" not in advice_on(write(tmp_path / "steady", steady))
    assert "cache" not in advice_on(tmp_path / "cold", "tokens")


def test_with_no_correct_run_nothing_is_called_unused(advise):
    tools = [tool("query"), tool("export", 30)]
    found = advise(run(call(json.dumps(rows(), indent=2)), tools=tools, text="No idea."))
    assert list(found) == ["format"]
    assert found["format"].saving_per_correct is None
    assert found["format"].saving_per_run > 0


def test_each_model_s_runs_are_at_its_own_price(advise):
    runs = [run(call(), system=WORDS * 40, model=model) for model in ("m1", "free")]
    saved = runs[0].cost(PRICE) - run(call(), system=WORDS * 20).cost(PRICE)
    found = advise(*runs)["instructions"]
    assert found.saving_per_correct == pytest.approx(saved / 2, rel=0.03)
    assert found.model == ["m1"]


def test_the_page_the_csv_and_json_have_the_advice_and_no_result(tmp_path, capsys):
    from gbench.cli import report

    tools = [tool("query"), tool("=<b>idle", 30)]
    result = call(json.dumps(rows(), indent=2))
    write(tmp_path, [run(result, tools=tools, condition=name) for name in ("a", "baseline")])
    report.command(str(tmp_path), form=report.Format.JSON)
    printed = json.loads(capsys.readouterr().out)["advice"]
    page, written = ((tmp_path / name).read_text() for name in ("report.html", "advice.csv"))
    listed = list(csv.DictReader(written.splitlines()))
    assert list(listed[0]) == advice.COLUMNS
    assert [row["change"] for row in printed] == [row["change"] for row in listed]
    assert "'=<b>idle" in [row["tools"] for row in listed]
    assert all((tmp_path / "runs" / row["run_file"]).is_file() for row in listed)
    assert page.count("Remove or hide =&lt;b&gt;idle") == 2
    assert "x.test" not in page + written


def test_the_page_scores_no_run_again(tmp_path, monkeypatch):
    loaded = results.load(write(tmp_path, [run(call()), run(call(), text="No idea.")]))
    with monkeypatch.context() as patch:
        patch.delattr(rulings, "score_run")
        kept = viewer.list_runs(loaded)
    viewer.explained.clear()
    assert viewer.list_runs(loaded) == kept
