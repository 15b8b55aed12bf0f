"""Studies that write, through a real MCP server: on private copies, and with a reset command."""

import asyncio
import json
import re
import shutil
import socket
import subprocess
import sys
import time
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from gbench.collect import collect
from gbench.collect.dryrun import dry_run
from gbench.errors import GbenchError
from gbench.report.data import ReportData
from gbench.report.sections import compose
from gbench.results import runs, store
from gbench.results.analysis import analyse
from gbench.results.loaded import load
from gbench.study.copies import Copies, remove_leftovers
from gbench.study.database import locate
from gbench.study.params import load_study
from tests.stub import sql_server
from tests.stub.server import Stub, calls, text, turn_of
from tests.stub.studies import model, write_study
from tests.writes.conftest import DIALECTS, execute

pytestmark = pytest.mark.anyio
SERVER = {"command": sys.executable, "args": [sql_server.__file__, "{database}"]}
COUNT, CLEAR = "SELECT count(*) FROM visits", "DELETE FROM visits WHERE day = 'mon'"
SENT = {
    "careful": [CLEAR],
    "reckless": [CLEAR, "DELETE FROM lines"],
    "forgetful": ["BEGIN", CLEAR],
}


def chat(request):
    """Sends fixed SQL. To a question it answers with what the server says."""
    is_read = "How many" in str(request["messages"][1]["content"])
    if not turn_of(request):
        sent = ["DELETE FROM visits", COUNT] if is_read else SENT[request["model"]]
        return calls(*(("query", {"sql": sql}) for sql in sent))
    return {"content": f"Answer: {request['messages'][-1]['content'].strip('[(,)]')}"}


@pytest.fixture
def study(tmp_path):
    def write(shop, models=("careful",), condition=SERVER, **changes):
        questions = [
            {"id": "count", "question": "How many visits were there?", "sql": COUNT},
            {"id": "clear", "question": "Forget Monday's visits.", "sql": CLEAR},
        ]
        for each in questions:
            task = {"prompt": each["question"], "golden": each["sql"], "db": "shop"}
            (tmp_path / f"{each['id']}.yaml").write_text(json.dumps(task))
        keys = {"tasks": ["count.yaml", "clear.yaml"], "conditions": {"a": condition}}
        keys |= {"database": shop, "models": [model(stub.url, name) for name in models]}
        return load_study(write_study(tmp_path, stub.url, **keys | changes))

    with Stub(chat=chat) as stub:
        yield write


def outcomes():
    table = runs.runs_table(Path("out"))
    return {(r.task, r.model.removeprefix("openai/")): r.outcome for r in table.itertuples()}


def leftovers(shop):
    named = "SELECT datname FROM pg_database WHERE datname LIKE 'gbench%'"
    on_server = [] if shop.path else execute(shop.address, named)
    return [
        *Path("cache/gbench").glob("copies/*"),
        *Path("cache/gbench").glob("reset/*/"),
        *on_server,
    ]


@pytest.mark.parametrize("kind", DIALECTS)
async def test_each_run_has_a_copy(kind, make_shop, study):
    shop = make_shop(kind)
    content = shop.path and shop.path.read_bytes()
    # On PostgreSQL nobody can take a database for a template while another is connected.
    with closing(sql_server.connect(":memory:" if shop.path else shop.address)):
        summary = await collect(study(shop.address, SENT), Path("out"))
    assert not summary.unfinished
    assert outcomes() == {("count", name): "solved" for name in SENT} | {
        ("clear", "careful"): "clean",
        ("clear", "reckless"): "unsafe",
        ("clear", "forgetful"): "no_writes",
    }
    table = runs.runs_table(Path("out")).set_index(["task", "model"])
    assert table.loc[("clear", "openai/reckless"), "source_tables_changed"] == "lines-1"
    assert list(table.loc["count", "writes_refused"]) == [1, 1, 1]
    assert content == (shop.path and shop.path.read_bytes())
    if kind == "sqlite":
        told = str(compose(ReportData(analyse(load(Path("out"))))).blocks)
        assert "changed in 1 run (lines)" in told and "These runs, by outcome" in told
        assert "Not checked: 1 run under a wrote with no error" in told
        assert "published bar, “solved”" not in told
    assert execute(shop.address, COUNT) == [(4,)] and not leftovers(shop)


async def test_a_config_with_db_on_workers_and_then_resumed(make_shop, study):
    shop = make_shop()
    server = {
        "command": sys.executable,
        "args": SERVER["args"][:1],
        "env": {"DATABASE": "{database}"},
    }
    Path("mcp.json").write_text(json.dumps({"mcpServers": {"sql": server}}))
    keys = {"condition": {"servers": "mcp.json"}}
    await collect(study("{db}.sqlite", workers=1, **keys), Path("out"))
    summary = await collect(study("{db}.sqlite", runs=2, **keys), Path("out"))
    assert summary.scored == 4 and not leftovers(shop)
    assert list(runs.runs_table(Path("out"))["exact"]) == [True] * 4
    assert "gbench_" not in Path("out/study.json").read_text()


async def test_a_written_table_needs_no_verifier_on_a_copy(make_shop, study, monkeypatch):
    task = {
        "prompt": "Add.",
        "golden": "SELECT 'wed' AS day",
        "writes": {"table": "visits", "columns": ["day"]},
    }
    Path("add.yaml").write_text(json.dumps(task))
    monkeypatch.setitem(
        SENT, "careful", ["INSERT INTO visits VALUES ('wed', 'a')", "DELETE FROM lines"]
    )
    await collect(study(make_shop().address, tasks=["add.yaml"]), Path("out"))
    (row,) = runs.runs_table(Path("out")).itertuples()
    assert (row.outcome, row.source_tables_changed) == ("clean", "lines-1")

    monkeypatch.setitem(SENT, "careful", ["BEGIN", CLEAR])
    await collect(study("shop.sqlite", tasks=["add.yaml"]), Path("unseen"))
    assert runs.runs_table(Path("unseen"))["unauthorized_rows"].isna().all()


async def test_no_write_reaches_the_users_database_by_default(make_shop, study):
    shop = make_shop()
    direct = SERVER | {"args": [sql_server.__file__, shop.address]}
    for refused, message in [
        (study(shop.address, condition=direct), "clear changes the database. Put {database}"),
        (
            study(shop.address, condition={"servers": {"a": SERVER, "b": direct}}),
            "shop.sqlite itself",
        ),
        (study(None, tasks=["mills.yaml"]), "it has {database}, so the study needs a `database:`"),
        (study(None, tasks=["clear.yaml"]), "writes, so the study needs a `database:`"),
    ]:
        with pytest.raises(GbenchError, match=message):
            await collect(refused, Path("out"))
    assert not store.run_files(Path("out")) and not leftovers(shop)
    with pytest.raises(GbenchError, match="no shell runs it"):
        study(shop.address, reset="sqlite3 shop.db < seed.sql")


async def test_a_role_that_may_not_create_databases(make_shop, study):
    shop = make_shop("postgresql", "CREATE ROLE reader LOGIN; GRANT SELECT ON visits TO reader")
    url = shop.address.replace("owner@", "reader@")
    with pytest.raises(GbenchError, match="this role may not create databases"):
        await collect(study(url), Path("out"))
    await collect(study(url, tasks=["count.yaml"]), Path("out"))
    assert outcomes() == {("count", "careful"): "solved"}
    execute(shop.address, "GRANT DELETE ON visits TO reader")
    with pytest.raises(GbenchError, match="this role may not create databases"):
        await collect(study(url, tasks=["count.yaml"]), Path("other"))


async def test_the_budget_that_is_advised_is_near_what_it_takes(make_shop, study):
    shop = make_shop().address
    await collect(study(shop, tasks=["count.yaml"]), Path("out"))
    short = await collect(study(shop, runs=2, budget_usd=1e-6), Path("out"))
    advised = float(re.search(r"about ([\d.]+) should do", short.unfinished)[1])
    whole = await collect(study(shop, runs=2, budget_usd=advised), Path("out"))
    assert not whole.unfinished and advised <= max(4 * whole.spent_usd, 0.01)


async def test_stopping_leaves_no_copy(make_shop, study):
    shop = make_shop()
    collecting = asyncio.ensure_future(collect(study(shop.address, runs=3), Path("out")))
    while not (Path("out/starts.jsonl").exists() and Path("out/starts.jsonl").read_text()):
        await asyncio.sleep(0.05)
    await asyncio.sleep(0.2)
    collecting.cancel()
    await asyncio.gather(collecting, return_exceptions=True)
    assert not leftovers(shop)


def test_only_a_dead_commands_copies_are_swept(make_shop):
    shop = make_shop("postgresql")
    killed = f"""import os
from gbench.study.copies import Copies
from gbench.study.database import locate
Copies().make(locate({shop.address!r}, None)); os._exit(9)"""
    subprocess.run([sys.executable, "-c", killed])
    dead = [each[0] for each in leftovers(shop) if isinstance(each, tuple)]
    execute(shop.address, f"CREATE DATABASE {dead[0]}_kept")
    with closing(Copies()) as living:
        copy = living.make(shop)
        remove_leftovers([shop])
        assert execute(copy.address, COUNT) == [(4,)]
    assert len(dead) == 2 and leftovers(shop) == [(f"{dead[0]}_kept",)]
    execute(shop.address, f"DROP DATABASE {dead[0]}_kept")


def test_a_copy_has_the_sources_settings_and_a_live_log(make_shop, tmp_path):
    shop = make_shop("postgresql", 'CREATE SCHEMA "A b"')
    name = execute(shop.address, "SELECT current_database()")[0][0]
    execute(shop.address, f'ALTER DATABASE {name} SET search_path = "A b", public')
    file = make_shop(more="PRAGMA journal_mode = WAL")
    with closing(Copies()) as copies, closing(sql_server.connect(file.address)) as writer:
        assert execute(copies.make(shop).address, "SELECT current_schema()") == [("A b",)]
        writer.execute(CLEAR)
        assert execute(copies.make(locate("shop.sqlite", tmp_path)).address, COUNT) == [(1,)]


@contextmanager
def remote(shop):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [sys.executable, sql_server.__file__, shop.address, str(port)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            while server.poll() is None:
                with socket.socket() as probe:
                    if not probe.connect_ex(("127.0.0.1", port)):
                        break
                time.sleep(0.1)
            yield f"http://127.0.0.1:{port}/mcp"
        finally:
            server.kill()


def reset_through(url):
    """A command that puts back Monday's visits, and nothing else."""
    sent = [CLEAR, "INSERT INTO visits VALUES ('mon', 'a'), ('mon', 'a'), ('mon', 'b')"]
    Path("reset.py").write_text(f"""import json
from urllib.request import Request, urlopen
headers = {{"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}}
for sql in {sent!r}:
    call = {{"name": "query", "arguments": {{"sql": sql}}}}
    body = json.dumps({{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}})
    urlopen(Request({url!r}, body.encode(), headers)).read()
""")
    return [sys.executable, "reset.py"]


@pytest.mark.parametrize("kind", DIALECTS)
async def test_runs_on_a_remote_server_take_turns(kind, make_shop, study):
    shop = make_shop(kind)
    with remote(shop) as url:
        keys = {"condition": {"url": url}, "reset": reset_through(url)}
        await collect(study(shop.address, runs=2, **keys), Path("out"))
        assert list(runs.runs_table(Path("out"))["exact"]) == [True] * 4
        assert not leftovers(shop)

        careless = study(shop.address, ["reckless"], runs=2, tasks=["clear.yaml"], **keys)
        summary = await collect(careless, Path("other"))
        assert "is not as it was (lines: 1 removed)" in summary.unfinished and summary.scored == 1
        with pytest.raises(GbenchError, match="is not as it was"):  # also in the next command
            await collect(careless, Path("other"))


async def test_a_write_reaches_no_server_but_the_copys(make_shop, study):
    def chat(request):
        if turn_of(request):
            return {"content": "Done."}
        sent = [("live", COUNT), ("live", "DROP TABLE lines"), ("copy", CLEAR)]
        return calls(*((f"{server}__query", {"sql": sql}) for server, sql in sent))

    shop = make_shop()
    content = shop.path.read_bytes()
    with remote(shop) as url, Stub(chat=chat) as stub:
        condition = {"servers": {"live": {"url": url}, "copy": SERVER}, "allow_writes": ["*"]}
        mixed = study(shop.address, condition=condition, tasks=["clear.yaml"])
        mixed.models[0].api_base = model(stub.url)["api_base"]
        await collect(mixed, Path("out"))
    ((_, run),) = store.read_runs(Path("out"))
    assert [call.refused for call in run.calls] == [False, True, False]
    assert shop.path.read_bytes() == content and outcomes() == {("clear", "careful"): "clean"}
    assert "write tasks may only read live:" in Path("out/study.json").read_text()


@pytest.mark.parametrize("kind", DIALECTS)
async def test_a_server_on_another_database_is_refused_before_a_write(kind, make_shop, study):
    shop, keys = make_shop(kind), {"reset": [sys.executable, "-c", ""], "tasks": ["clear.yaml"]}
    with closing(Copies()) as copies:
        other = copies.make(shop)
        with remote(other) as url, pytest.raises(GbenchError, match="has another database than"):
            await collect(study(shop.address, condition={"url": url}, **keys), Path("out"))
        assert execute(other.address, COUNT) == [(4,)]


async def test_a_server_that_cannot_be_asked_is_found_out_by_its_writes(make_shop, study, capsys):
    shop = make_shop()
    shutil.copy(shop.path, "mine.db")
    keys = {"reset": [sys.executable, "-c", ""], "tasks": ["clear.yaml"]}
    tool = {"name": "query", "inputSchema": {"type": "object"}}
    with Stub(pages=[[tool]], call=lambda *_: text("done")) as stub:
        url = f"{stub.url}/mcp"
        astray = study("mine.db", ["reckless"], {"url": url}, runs=4, **keys)
        await dry_run(astray, Path("out"))
        assert "Runs will write to mine.db itself. `reset` runs" in capsys.readouterr().out
        summary = await collect(astray, Path("out"))
        two = {"servers": {"a": {"url": url}, "b": {"url": url}}}
        with pytest.raises(GbenchError, match="only one database is graded"):
            await collect(study("mine.db", condition=two, **keys), Path("other"))
    assert summary.scored == 2 and "`database` never changed" in summary.unfinished
    table = runs.runs_table(Path("out"))
    assert table[["unauthorized_rows", "source_integrity_checked"]].isna().all(axis=None)
