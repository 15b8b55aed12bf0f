"""The advice's forecasts, against what a replay saves once the change is made."""

import csv
import io
import json

import pytest
import yaml

from gbench import results, stats
from gbench.cli import report
from gbench.collect import collect
from gbench.collect.replay import replay
from gbench.models import tokens
from gbench.results.advice import advise
from gbench.study.params import load_study
from tests.stub.server import ANSWER, READ_PAGE, Stub, calls, text, turn_of
from tests.stub.studies import model, write_study

pytestmark = pytest.mark.anyio

PRICE = {"input": 3, "output": 15, "cached_input": 0.3}
SENTENCE = "Every figure is as of the last night, and amounts are in the customer's currency.\n"


def forecasts(folder):
    """Dollars per correct answer, by kind of change."""
    loaded = results.load(folder)
    table = stats.marked(loaded.table)
    return advise(table, table, folder, loaded.manifest, "usd")


async def per_correct(study, recording, folder):
    await replay(load_study(study), recording, folder)
    table = results.load(folder).table
    assert table["exact"].all()
    return table["cost_usd"].mean()


def check(kind, forecast, saved):
    print(f"{kind}: forecast ${forecast:.6f}, saved ${saved:.6f}")
    assert saved == pytest.approx(forecast, rel=0.1)


async def test_three_changes_in_the_lab(tmp_path):
    def study(results="json", sentences=30, **more):
        (tmp_path / "notes.txt").write_text(SENTENCE * sentences)
        condition = {"lab": {"results": results}, "context": "notes.txt"} | more
        agent = {"id": "reference/frugal", "price": PRICE}
        content = {"tasks": ["r1", "r2"], "runs": 1, "models": [agent]}
        path = tmp_path / "study.yaml"
        path.write_text(yaml.safe_dump(content | {"conditions": {"own": condition}}))
        return path

    recording, folder = tmp_path / "recording", tmp_path / "replay"
    await collect(load_study(study()), recording)
    found = forecasts(recording)
    before = await per_correct(study(), recording, folder)
    changes = {
        "unused_tools": {"hide_tools": found.set_index("kind")["tools"]["unused_tools"].split(";")},
        "instructions": {"sentences": 14},  # the server's own are as long as two sentences
        "format": {"results": "csv"},  # for all its tools at once
    }
    for kind, change in changes.items():
        after = await per_correct(study(**change), recording, folder)
        check(kind, found["saving_per_correct"][found["kind"].eq(kind)].sum(), before - after)


async def test_three_changes_to_another_server_with_a_cache(tmp_path, capsys):
    rows = [
        {"name": name, "looms": 7 * n, "href": f"https://files.test/{n * 7919**9:x}/view"}
        for n, name in enumerate(["Tern Harbour Mills", *(f"Works {n}" for n in range(60))], 1)
    ]
    seen = {"input": 0}

    def chat(request):
        """A provider that counts the request as it was sent, and caches the last one."""
        turn = turn_of(request)
        size = tokens.count(json.dumps(request["tools"], separators=(",", ":")))
        size += sum(tokens.count(each.get("content") or "") + 6 for each in request["messages"])
        cached, seen["input"] = seen["input"] if turn else 0, size
        usage = {"prompt_tokens": size, "completion_tokens": 12}
        usage["prompt_tokens_details"] = {"cached_tokens": cached}
        reply = calls(("read_page", {"page": turn})) if turn < 3 else {"content": ANSWER}
        return reply | {"usage": usage}

    def as_csv(data):
        out = io.StringIO()
        csv.writer(out, lineterminator="\n").writerows([data[0], *(row.values() for row in data)])
        return out.getvalue()

    def serve(write=lambda data: json.dumps(data, indent=2), without="", sentences=40):
        kept = [{name: cell for name, cell in row.items() if name != without} for row in rows]
        stub.call = lambda _, given: text(write(kept[given["page"] :: 3]))
        stub.pages = [[READ_PAGE | {"description": SENTENCE * sentences}]]

    with Stub(chat=chat) as stub:
        conditions = {"own": {"url": f"{stub.url}/mcp"}}
        models = [model(stub.url, price=PRICE)]
        study = write_study(tmp_path, stub.url, conditions=conditions, models=models)
        recording, folder = tmp_path / "recording", tmp_path / "replay"
        serve()
        await collect(load_study(study), recording)
        found = forecasts(recording).set_index("kind")
        before = await per_correct(study, recording, folder)
        changes = {
            "format": {"write": as_csv},
            "unquoted_fields": {"without": found["fields"]["unquoted_fields"]},
            "description": {"sentences": 20},
        }
        for kind, change in changes.items():
            serve(**change)
            after = await per_correct(study, recording, folder)
            check(kind, found["saving_per_correct"][kind], before - after)

    report.command(str(folder), form=report.Format.MARKDOWN)  # of the last replay
    assert "Return the rows of read_page as CSV" in capsys.readouterr().out
    assert "What to change" in (folder / "report.html").read_text()
