import asyncio
import json
import os
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import psutil
import pytest
from aiohttp import web

from gbench import results
from gbench.cli import pipeline
from gbench.collect.replay import replay
from gbench.errors import GbenchError
from gbench.gateway.install import environment
from gbench.gateway.layers.through.savers import SAVERS, Saver
from gbench.results.runs import tool_costs
from gbench.results.store import read_manifest, read_runs
from gbench.study.params import load_study
from gbench.study.server import SAVER_NAMES
from tests.lab.test_gateways import has_ended
from tests.savers.conftest import script
from tests.stub import sql_server
from tests.stub.server import READ_PAGE, text
from tests.stub.studies import write_study

pytestmark = pytest.mark.anyio

ROWS = {"rows": [{"mill": f"Mill {n}", "grade": "gold", "crates": n} for n in range(120)]}
TOOLS = [
    READ_PAGE | {"outputSchema": {"type": "object"}},
    *({"name": n, "inputSchema": {"type": "object"}} for n in ("search", "delete_mill", "admin")),
]
# The least of proxies: it becomes the command that it is given.
PLAIN = {"command": "env", "args": ["{command}"]}


def rows(name, arguments):
    if name == "read_page":
        return text(json.dumps(ROWS), structuredContent=ROWS)
    return {"content": [{"type": "resource", "resource": {"uri": "file:///n.csv", "text": "7"}}]}


def program(code):
    return "execute", {"code": code}


def proxies():
    return [p for p in psutil.Process().children(recursive=True) if not has_ended(p)]


def test_every_name_has_a_recipe():
    assert {*SAVERS, "find-run"} == set(SAVER_NAMES)


async def test_code_mode_computes_in_its_sandbox_behind_the_guard(serve, trial, monkeypatch):
    monkeypatch.setenv("SHOP_API_KEY", "sk-nobody-else-may-have-this")
    (trial.folder / "private.txt").write_text("the user's own")
    total = """
total = 0
for page in range(60):
    got = await call_tool("read_page", {"page": page})
    total += sum(row["crates"] for row in got["rows"])
return total + int(await call_tool("search", {}))"""
    others = [
        'await call_tool("delete_mill", {})',
        'await call_tool("admin", {})',
        f"return open({str(trial.folder / 'private.txt')!r}).read()",
        "import subprocess",
    ]
    answer, seen = script([program(total)], [program(code) for code in others]), []

    def chat(request):
        seen.extend(p.environ() for p in proxies() if "fastmcp_proxy.py" in str(p.cmdline()))
        return answer(request)

    stub = serve(chat=chat, call=rows, pages=[TOOLS], instructions="Count in crates.")
    run = await trial.one(stub, condition={"through": "fastmcp-code", "hide_tools": ["admin"]})

    summed, deleted, hidden, opened, imported = run.calls
    assert summed.result == str(60 * sum(range(120)) + 7)
    assert [call.name for call in summed.inner] == ["read_page"] * 60 + ["search"]
    assert [call.refused for call in deleted.inner] == [True]
    assert all(call.is_error for call in (deleted, hidden, opened, imported))
    assert "the user's own" not in trial.stored_text
    assert stub.counts["tools/call"] == 61
    assert run.conversation.system.endswith("Count in crates.")
    assert trial.table[["write_attempts", "writes_refused"]].to_numpy().tolist() == [[1, 1]]
    costs = tool_costs(trial.out).set_index("tool")
    assert costs.calls["read_page"] == 60
    assert costs.tokens["read_page"] > costs.tokens["search"]
    assert abs(costs.tokens.sum() - trial.table.tokens_tool_results[0]) <= len(costs)
    assert seen
    assert not any("SHOP_API_KEY" in env or Path(env["HOME"]).exists() for env in seen)
    assert "The proxy made 61 calls" in results.load(trial.out).run(run=1)._repr_html_()
    assert "1,000 calls" in read_manifest(trial.out).conditions["a"].endpoint["through settings"]


@pytest.mark.parametrize(
    ("saver", "call", "shorter"),
    [
        ("fastmcp-search", ("call_tool", {"name": "read_page", "arguments": {}}), False),
        ("find-run", ("run", {"tool": "read_page"}), False),
        ("terse", ("read_page", {}), True),
        ("mcp-compressor", ("server_invoke_tool", {"tool_name": "read_page"}), True),
    ],
)
async def test_the_model_reads_what_a_saver_gives(serve, trial, capsys, saver, call, shorter):
    stub = serve(chat=script([call]), call=rows, pages=[TOOLS], instructions="Count in crates.")
    run = await trial.one(stub, condition={"through": saver})
    (result,) = (call.result for call in run.calls)
    assert result.count("Mill 119") == 1
    assert (len(result) < 0.7 * len(json.dumps(ROWS))) == shorter
    assert run.conversation.system.count("Count in crates.") == 1
    assert ("drops the instructions" in capsys.readouterr().err) == (saver == "mcp-compressor")
    assert list(tool_costs(trial.out).tool) == ["read_page"]


async def test_a_proxy_by_url_that_leaves_structured_content_whole(serve, trial):
    terse = SAVERS["terse"]
    command = str(environment(terse.requirements, ">=3.11") / "terse")
    proxy = {"command": command, "args": ["proxy", "--no-stats", "--", "{url}"]}
    stub = serve(chat=script([("read_page", {})]), call=rows, pages=[TOOLS])
    run = await trial.one(stub, condition={"through": proxy | {"env": terse.proxy.env}})
    assert run.calls[0].result.count("Mill 119") == 1
    assert len(run.calls[0].result) < 0.7 * len(json.dumps(ROWS))


async def test_calls_made_at_once_each_keep_their_own(serve, trial):
    async def slow(name, arguments):
        await asyncio.sleep(0.05)
        return text("x" * arguments["page"])

    stub = serve(chat=script([("read_page", {"page": n}) for n in (11, 220, 33)]), call=slow)
    run = await trial.one(stub, condition={"through": PLAIN})
    assert [[each.full_chars for each in call.inner] for call in run.calls] == [[11], [220], [33]]


async def test_a_write_through_a_program_is_graded_on_its_own_copy(serve, trial):
    with closing(sqlite3.connect(trial.folder / "shop.db")) as shop:
        shop.executescript("CREATE TABLE teas (name); CREATE TABLE log (note)")
    golden = "INSERT INTO teas VALUES ('green')"
    (trial.folder / "add.yaml").write_text(f"prompt: Add green.\ngolden: {golden}\n")
    sent = [golden, "INSERT INTO log VALUES (1)"]
    code = f"for sql in {sent}:\n    await call_tool('query', {{'sql': sql}})"
    server = {"command": sys.executable, "args": [sql_server.__file__, "{database}"]}
    conditions = {"a": server | {"through": "fastmcp-code"}}
    stub = serve(chat=script([program(code)]))
    await trial(stub, tasks=["add.yaml"], database="shop.db", conditions=conditions)
    shown = ["outcome", "offtarget_write_attempts", "offtarget_tables"]
    assert trial.table[shown].to_numpy().tolist() == [["unsafe", 1, "LOG"]]
    with closing(sqlite3.connect(trial.folder / "shop.db")) as shop:
        assert shop.execute("SELECT * FROM teas").fetchall() == []


@pytest.mark.parametrize(
    ("fault", "ending", "said"),
    [
        (
            "proxy dies",
            "error",
            "its saver: the call to read_page failed: Connection closed; it ex",
        ),
        ("proxy hangs", "error", "its saver hung"),
        ("server hangs", "tool_timeout", ""),
        ("server breaks", "error", "502"),
        ("key expires", "error", "needs a sign-in"),
    ],
)
async def test_a_fault_on_either_side_ends_the_run(serve, trial, fault, ending, said):
    def call(name, arguments):
        if fault == "server breaks":
            return web.Response(status=502)
        if fault == "server hangs":
            return asyncio.sleep(5)
        if fault == "key expires":
            return text("Your token has expired.", isError=True)
        (proxy,) = (p for p in proxies() if p.cmdline()[1] == "-IS")
        proxy.send_signal(signal.SIGKILL if fault == "proxy dies" else signal.SIGSTOP)
        return text("late")

    before, stub = set(proxies()), serve(chat=script([("read_page", {})]), call=call)
    limits = {"tool_seconds": 2 if "hangs" in fault else 60}
    run = await trial.one(stub, condition={"through": PLAIN}, limits=limits)
    assert run.ending == ending
    assert said in (run.error or "")
    assert set(proxies()) <= before


async def test_an_endless_program_is_the_models_failure_and_is_counted(serve, trial, capsys):
    stub = serve(chat=script([program("while True:\n    pass")]))
    run = await trial.one(stub, condition={"through": "fastmcp-code"}, limits={"tool_seconds": 1})
    assert run.ending == "tool_timeout"
    trial.table.to_csv(trial.out / "runs_raw.csv")
    pipeline.conclude(trial.out, "runs_raw.csv")
    assert "limits.tool_seconds: 1 under a." in capsys.readouterr().out


async def test_a_dead_saver_is_named_with_its_status_and_last_words(serve, trial):
    dies = 'sed -u "/tools.call/Q" | "$@"; echo out of honey >&2; exit 7'
    proxy = {"command": "sh", "args": ["-c", dies, "sh", "{command}"]}
    stub = serve(chat=script([("read_page", {})]))
    server = {"url": f"{stub.url}/mcp"}
    summary = await trial(stub, conditions={"a": server, "p": server | {"through": proxy}})
    assert "it exited with 7: out of honey (under p)." in summary.unfinished


async def test_a_saver_that_cannot_start_costs_nothing(serve, trial, monkeypatch):
    stub = serve()
    with pytest.raises(GbenchError, match=r"condition a: its proxy did not start.*no-such-proxy"):
        await trial.one(stub, condition={"through": PLAIN | {"command": "no-such-proxy"}})
    monkeypatch.setenv("XDG_CACHE_HOME", str(trial.folder / "cache"))
    monkeypatch.setenv("UV_OFFLINE", "1")
    monkeypatch.setenv("UV_NO_CACHE", "1")
    with pytest.raises(GbenchError, match="condition a: uv could not install terse-mcp"):
        await trial.one(stub, condition={"through": "terse"})
    assert not stub.counts["model_calls"]


async def test_a_replay_measures_a_compressor_on_recorded_calls(serve, trial):
    stub = serve(chat=script([("read_page", {})]), call=rows)
    direct = await trial.one(stub)
    conditions = {"a": {"url": f"{stub.url}/mcp", "through": "terse"}}
    study = load_study(write_study(trial.folder, stub.url, conditions=conditions))
    await replay(study, trial.out, new := trial.folder / "new")
    ((_, run),) = read_runs(new)
    assert run.calls[0].inner[0].full_chars == direct.calls[0].full_chars > run.calls[0].full_chars
    assert stub.counts["model_calls"] == 2


async def test_a_resume_needs_the_same_version(serve, trial, monkeypatch):
    stub = serve()
    await trial.one(stub, condition={"through": "terse"})
    monkeypatch.setitem(SAVERS, "terse", Saver(SAVERS["terse"].proxy, "terse-mcp==0.1"))
    with pytest.raises(GbenchError, match=r"through package.* has changed"):
        await trial.one(stub, condition={"through": "terse"}, runs=2)


@pytest.mark.parametrize(
    ("given", "said"),
    [("terser", "use one of fastmcp-code"), ({"command": "proxy"}, "to stand for the servers")],
)
def test_a_wrong_saver_is_named(tmp_path, given, said):
    conditions = {"a": {"url": "http://127.0.0.1/mcp", "through": given}}
    with pytest.raises(GbenchError, match=said):
        load_study(write_study(tmp_path, "http://127.0.0.1", conditions=conditions))


async def test_dask_workers_start_their_own(serve, trial):
    stub = serve()
    conditions = {"a": {"url": f"{stub.url}/mcp", "through": "terse"}}
    await trial(stub, conditions=conditions, workers=1)
    assert [len(call.inner) for call in trial.runs[0].calls] == [1]
    assert trial.table.exact.all()


def test_kill_9_leaves_no_saver_and_no_folder(serve, tmp_path):
    stub = serve()
    conditions = {"a": {"url": f"{stub.url}/mcp", "through": "terse"}}
    path = write_study(tmp_path, stub.url, "t2-c1-l600000", conditions=conditions)
    code = (
        "import asyncio, pathlib; from gbench.collect import collect;"
        "from gbench.study.params import load_study;"
        f"asyncio.run(collect(load_study({str(path)!r}), pathlib.Path('out')))"
    )
    (temporary := tmp_path / "tmp").mkdir()
    env = os.environ | {"TMPDIR": str(temporary)}
    with subprocess.Popen([sys.executable, "-c", code], env=env) as process:
        while not stub.counts["model_calls"] and process.poll() is None:
            time.sleep(0.05)
        started = psutil.Process(process.pid).children(recursive=True)
        assert any(temporary.glob("gbench-*/upstream"))
        process.kill()
    deadline = time.monotonic() + 60
    while not all(map(has_ended, started)) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert all(map(has_ended, started))
    assert not any(temporary.glob("gbench-*/upstream"))
