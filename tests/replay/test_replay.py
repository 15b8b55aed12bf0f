import asyncio
import errno
import json
import shutil
import sqlite3
import subprocess
import sys
from collections import defaultdict
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest
from markdown_it import MarkdownIt
from typer import Exit

from gbench import notebook, results, stats
from gbench.cli import report
from gbench.collect import collect
from gbench.collect.replay import replay
from gbench.errors import GbenchError
from gbench.gateway.content import text_result
from gbench.gateway.layers.write_guard.session import KnownReads
from gbench.report import gate, replay_gate
from gbench.report.document import Bullets, Table
from gbench.report.plain import to_markdown
from gbench.report.replayed import replay_report
from gbench.results import store
from gbench.study.params import load_study
from tests.collect.conftest import _isolated  # noqa: F401
from tests.replay.shop import Shop, as_csv, each
from tests.stub import sql_server
from tests.stub.server import Stub, calls, turn_of
from tests.stub.studies import write_study

OLD, NEW = Path("old"), Path("new")


def record(path):
    asyncio.run(collect(load_study(path), OLD.resolve()))


def replayed(old=OLD, new=NEW, **flags):
    asyncio.run(replay(load_study("study.yaml", **flags), old, new))
    return replay_gate.compare(new, old)


@pytest.fixture
def shop(tmp_path):
    with Shop() as shop:
        record(shop.study(tmp_path))
        yield shop


def test_no_change_gives_exactly_none_with_no_model_and_with_new_cursors(shop, tmp_path):
    asked = shop.counts["model_calls"]
    shop.study(tmp_path, models=[{"id": "nobody/unpriced", "api_key": "${UNSET_KEY}"}])
    found = replayed()
    assert {check.rises for check in found.checks} == {(0, 0)} and not found.worse
    table = results.load(NEW).table
    assert table.replayed.all() and table.exact.all() and table.cached_input.gt(0).all()
    assert table.total_tokens.eq(table.recorded_tokens).all()
    assert shop.counts["model_calls"] == asked
    assert {check.rises for check in replayed(NEW, Path("third")).checks} == {(0, 0)}


def test_a_rise_is_measured_again_and_blamed_on_its_cause(shop):
    assert not replayed().worse
    shop.tools["open_orders"] += " It is a fine tool." * 10
    assert (found := replayed()).worse
    assert [(c.kind, c.tool) for c in found.checks[0].causes] == [("definition", "open_orders")]
    shop.instructions += " Be good." * 50
    shop.write = as_csv
    kinds = [(c.kind, c.tokens > 0) for c in replayed().checks[0].causes]
    assert kinds == [("instructions", True), ("definition", True), ("results", False)]


def test_each_kind_of_loss_says_why(shop):
    shop.change = each(amount=None)
    assert {c.task for c in replayed().checks if c.worse} == {None, "sum", "top"}
    view = results.load(NEW).run(task="sum")
    assert view.score.outcome == "lost" and "'amount'" in view.score.explanation.notes[0]
    shop.fault = "the disk is full"
    assert replayed().checks[0].losses == ["a call to read_orders now fails"]
    assert results.load(NEW).table.replay_loss.str.endswith(": the disk is full").all()
    del shop.tools["read_orders"]
    assert replayed().checks[0].losses == ["the tool read_orders is gone"]


def test_a_replay_that_cannot_be_saved_stops_and_is_no_pass(shop, monkeypatch):
    def refuse(folder, run):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(store, "write_run", refuse)
    with pytest.raises(OSError, match="No space left"):
        replayed()
    assert store.read_manifest(NEW).unfinished


def test_replays_never_join_real_runs(shop):
    replayed()
    with pytest.raises(GbenchError, match="holds replays"):
        asyncio.run(collect(load_study("study.yaml"), NEW.resolve()))
    with pytest.raises(GbenchError, match="holds real runs"):
        replayed(NEW, OLD)
    with pytest.raises(GbenchError, match="is the recording"):
        replayed(OLD, OLD)
    with pytest.raises(GbenchError, match="never against"):
        gate.compare(OLD, NEW)
    with pytest.raises(GbenchError, match="partly replays"):
        stats.analyse(pd.concat([results.load(each).table for each in (OLD, NEW)]), "shop")


def test_a_changed_question_and_another_recording_are_refused(shop):
    Path("day.yaml").write_text("prompt: Another question?\nanswer: 1\n")
    with pytest.raises(GbenchError, match=r"did not check day under shop.*question has changed"):
        replayed()
    shutil.rmtree(OLD)
    record(shop.study(Path.cwd()))
    with pytest.raises(GbenchError, match="another recording"):
        replay_gate.compare(NEW, OLD)


def test_a_gate_passes_without_a_task_only_if_it_was_narrowed_on_purpose(tmp_path, capsys):
    with Shop() as shop:
        both = {name: {"url": f"{shop.url}/mcp"} for name in ("a", "b")}
        record(shop.study(tmp_path, conditions=both))
        assert "narrowed" not in replayed(conditions=["a", "b"]).verdict
        found = replayed(conditions=["a"], tasks=["sum", "top"])
        assert found.verdict.startswith("PASS") and found.notes == []
        assert "--task to sum and top and --condition to a, which left 6" in found.verdict
        assert "lacks" not in capsys.readouterr().err
        shop.study(tmp_path, conditions={"a": both["a"]})
        with pytest.raises(GbenchError, match=r"check sum under b\..*lacks the condition b"):
            replayed(tasks=["sum"])
        shop.study(tmp_path, conditions=both, tasks=["sum.yaml", "top.yaml"])
        with pytest.raises(GbenchError, match=r"did not check count and day under a\."):
            replayed(conditions=["a"])
        shop.change = each(amount=None)
        found = replayed(conditions=["a"])
        assert found.worse and "of count and day under a" in found.notes[0]


def test_a_stray_write_that_was_allowed_is_not_sent_again(tmp_path):
    with Shop() as shop:
        shop.tools["delete_order"] = "Delete an order."
        shop.script.insert(0, ("delete_order", {}))
        record(shop.study(tmp_path, {"allow_writes": ["delete_order"]}))
        assert shop.seen.count("delete_order") == 4
        assert not replayed().worse
        assert shop.seen.count("delete_order") == 4


def test_only_what_is_known_to_read_is_sent(tmp_path):
    with Shop() as shop:
        shop.tools["log_visit"] = "Log a visit."
        shop.script.insert(0, ("log_visit", {}))
        record(shop.study(tmp_path))
        for marks in {}, {"log_visit": False}:
            shop.marks |= marks
            found = replayed()
            assert not found.worse and "4 calls (log_visit) kept" in found.notes[0]
        assert (shop.seen.count("log_visit"), shop.seen.count("read_orders")) == (4, 8 + 4)
        del shop.marks["log_visit"]
        shop.study(tmp_path, {"read_tools": ["log_*"]})
        assert replayed().notes == [] and shop.seen.count("log_visit") == 8


@pytest.mark.parametrize(
    ("name", "arguments", "is_sent"),
    [
        ("execute", {"sql": "SELECT 1"}, True),
        ("execute", {"sql": "DELETE FROM a"}, False),
        ("execute", {"code": "db.run('SELECT 1'); tidy()"}, False),
        ("bookmark", {"sql": "SELECT 1"}, False),
        ("call_tool", {"name": "get_hive", "arguments": {}}, True),
        ("call_tool", {"name": "log_visit", "arguments": {}}, False),
    ],
)
def test_a_general_tool_is_known_by_what_it_is_given(name, arguments, is_sent):
    class Server:
        instructions = ""

        async def call(self, name, arguments):
            return text_result("sent")

    assert asyncio.run(KnownReads(Server()).call(name, arguments)).is_error != is_sent


def test_no_data_is_in_a_report_or_a_comment(shop, capsys):
    shop.change, day = each(placed=None), shop.rows[3]["placed"]
    replayed()
    replay_report(results.load(NEW), NEW)
    for form in report.Format:
        with pytest.raises(Exit):
            report.command(str(NEW), against=str(OLD), form=form)
    for shown in capsys.readouterr().out, (NEW / "report.html").read_text():
        assert "on day under shop" in shown and "placed" in shown and day not in shown
    assert day in (NEW / "runs_raw.csv").read_text()
    with pytest.raises(GbenchError):
        report.command(str(NEW), against=str(NEW), form=report.Format.MARKDOWN)
    assert "compared with itself" in capsys.readouterr().out


def test_an_unread_answer_was_no_success_to_lose(tmp_path, monkeypatch):
    with Shop() as shop:
        path = shop.study(tmp_path)
        monkeypatch.setattr("tests.replay.shop.answers", lambda _: defaultdict(lambda: "1 or 2"))
        record(path)
        shop.fault = "the disk is full"
        assert not replayed().worse
    outcomes = [set(results.load(folder).table.outcome) for folder in (OLD, NEW)]
    assert outcomes[0] == outcomes[1] and "unread" in outcomes[0]
    assert results.load(NEW).table.replay_loss.isna().all()


def test_a_write_replays_onto_a_private_copy_and_nothing_else(tmp_path):
    sql = "INSERT INTO notes VALUES ('tea')"
    with closing(sqlite3.connect("shop.db")) as db:
        db.executescript("CREATE TABLE notes (body TEXT)")
    Path("add.yaml").write_text(f"prompt: Note tea.\nsql: {sql}\n")

    program = sql_server.__file__

    def study(database, program=program):
        server = {"command": sys.executable, "args": [program, database]}
        more = {"tasks": ["add.yaml"], "database": "shop.db", "conditions": {"a": server}}
        return write_study(tmp_path, stub.url, **more)

    def chat(request):
        return {"content": "Done."} if turn_of(request) else calls(("query", {"sql": sql}))

    with Stub(chat) as stub:
        record(study("{database}"))
    assert not replayed().worse
    assert store.read_run(store.run_files(NEW)[0]).end_state.difference
    assert list(results.load(NEW).table.outcome) == ["clean"]
    # The changed server forgets to write, then dies in a call, and then does not start.
    forgetful = "import shutil, sys, runpy; sys.argv[1] = shutil.copy(sys.argv[1], 'other.db'); "
    Path("server.py").write_text(f"{forgetful}runpy.run_path({program!r}, run_name='__main__')")
    study("{database}", str(tmp_path / "server.py"))
    assert replayed().checks[0].lost_successes == 1
    assert list(results.load(NEW).table.replay_loss) == ["what it writes is now graded no_writes"]
    replay_report(results.load(NEW), NEW, report=False)
    assert json.loads((NEW / "replay.json").read_text())["checks"][0]["lost_successes"] == 1
    dies = "import os, runpy, sqlite3, types; dead = types.SimpleNamespace(); "
    dies += "dead.execute = lambda sql: os._exit(1); sqlite3.connect = lambda *a, **k: dead; "
    Path("server.py").write_text(f"{dies}runpy.run_path({program!r}, run_name='__main__')")
    with pytest.raises(GbenchError, match=r"1 replay broke.*the call to query failed"):
        replayed()
    Path("server.py").write_text("raise SystemExit('boom')")
    with pytest.raises(GbenchError, match="boom"):
        asyncio.run(notebook.replay(load_study("study.yaml"), OLD, NEW))
    study("shop.db")
    with pytest.raises(GbenchError, match="no private copy"):
        replayed()
    with closing(sqlite3.connect("shop.db")) as db:
        assert db.execute("SELECT * FROM notes").fetchall() == []


def test_the_command_line_replays_an_archive_and_prints_each_format(shop):
    def gbench(line):
        program = Path(sys.executable).with_name("gbench")
        return subprocess.run([program, *line.split()], capture_output=True, text=True, check=False)

    shutil.make_archive("kept", "xztar", OLD)
    shop.tools["@all"] = "Never called. " * 30
    done = gbench("run study.yaml --replay kept.tar.xz")
    assert done.returncode == 0 and "This is a replay" in done.stdout, done.stderr
    assert "This is a replay" in Path("results/study-replay/report.html").read_text()
    done = gbench("report results/study-replay --against kept.tar.xz --format markdown")
    assert done.returncode == 3 and "the definition of `@all`" in done.stdout
    done = gbench("report results/study-replay --against old --format json --tolerance 90")
    assert done.returncode == 0 and json.loads(done.stdout)["checks"][0]["new_tokens"]
    done = gbench("report results/study-replay/runs_raw.csv --out-dir csv --format json")
    assert json.loads(done.stdout)["replay"], done.stderr
    assert json.loads(gbench("report old --format json").stdout)["ranking"]
    assert "| shop |" in gbench("report old --format markdown").stdout


def test_names_stay_text_in_markdown_that_fits_a_comment():
    names = [
        "@team",
        "#12",
        "<img src=x>",
        "[a](b)",
        "a|b",
        r"a\|<b>",
        "`*x*",
        "www.a.io",
        "x\n# y",
    ]
    blocks = [Table(["a", "b"], [[name, "1"] for name in names]), Bullets(names * 2000)]
    markdown = to_markdown("@title", blocks)
    tokens = MarkdownIt().enable("table").parse(markdown)
    inline = [child for token in tokens for child in token.children or ()]
    assert {child.type for child in inline} == {"text", "code_inline"}
    assert not any(set("@#<[") & set(child.content) for child in inline if child.type == "text")
    assert len(markdown) < 65_536
