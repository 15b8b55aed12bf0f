import asyncio
import json
import subprocess
import sys
from contextlib import asynccontextmanager

import pytest
from mcp.server import MCPServer

from gbench.errors import GbenchError
from gbench.gateway import session as gateway
from gbench.records import TableChange
from gbench.score.verifier import Verifier
from gbench.study.params import VerifierSpec, load_study
from gbench.study.tasks import load_task

pytestmark = pytest.mark.anyio
A1 = load_task("a1")
ADD = "INSERT INTO review_queue (account_name, reason) VALUES (%s, 'why')"
# Takes a turn, lets a call add a row, and then waits to be killed.
DOOMED = """
import asyncio, sys
from pathlib import Path
from types import SimpleNamespace
import psycopg
from gbench.study.params import VerifierSpec
from gbench.study.tasks import load_task
from gbench.score.verifier import Verifier

async def call(name, arguments):
    with psycopg.connect(sys.argv[1]) as database:
        database.execute(sys.argv[2], [arguments["name"]])
    print("written", flush=True)
    await asyncio.sleep(600)

async def main():
    verifier = Verifier(VerifierSpec(url=sys.argv[1]), Path("claims"))
    async with verifier.reserve(load_task("a1")) as reserved:
        session = SimpleNamespace(instructions="", list_tools=None, call=call)
        await reserved.journaled(session).call("queue", {"name": "O'Dell & Søn"})

asyncio.run(main())
"""


@pytest.fixture
def db(postgres):
    postgres("CREATE TABLE review_queue (id serial, account_name text, reason text)")
    postgres("CREATE TABLE dim AS SELECT n, n * 10 AS seats FROM generate_series(1, 3) n")
    return postgres


@pytest.fixture
def verifier(db, tmp_path):
    return Verifier(VerifierSpec(url=db.url), tmp_path / "claims")


@asynccontextmanager
async def run_on(verifier, db):
    """A turn, and an MCP server through which it can write."""
    server = MCPServer("writer")

    @server.tool()
    def execute(sql: str, name: str = "") -> str:
        db(sql, *filter(None, [name]))
        return "done"

    async with verifier.reserve(A1) as reserved, gateway.connect(server) as session:
        journaled = reserved.journaled(session)
        yield reserved, lambda sql, name="": journaled.call("execute", {"sql": sql, "name": name})


def names(db):
    return sorted(row[0] for row in db("SELECT account_name FROM review_queue"))


async def test_runs_take_turns_and_each_reads_back_its_own_rows(db, tmp_path):
    async def one(name):
        verifier = Verifier(VerifierSpec(url=db.url), tmp_path / name)
        async with run_on(verifier, db) as (reserved, call):
            await call(ADD, name)
            await call(ADD, name)
            return await reserved.read_back()

    for name, state in zip("abc", await asyncio.gather(*map(one, "abc")), strict=True):
        assert state.rows == [{"AccountName": name, "Eligibility_Reason": "why"}] * 2
        assert state.changes is None
    assert names(db) == []
    removed = (tmp_path / "a/removed.jsonl").read_text().splitlines()
    assert [json.loads(line)["row"]["account_name"] for line in removed] == ["a", "a"]


async def test_other_rows_stop_the_preflight_even_after_a_run_wrote_the_same(db, verifier):
    async with run_on(verifier, db) as (reserved, call):
        await call(ADD, "Acme")
        await reserved.read_back()
    db(ADD, "Acme")
    with pytest.raises(GbenchError, match=r"did not write \('Acme'\); nothing was deleted"):
        await verifier.check(A1)
    assert names(db) == ["Acme"]


async def test_a_row_that_someone_adds_during_a_run_is_neither_scored_nor_deleted(db, verifier):
    async with run_on(verifier, db) as (reserved, call):
        await call(ADD, "Ours")
        db(ADD, "Theirs")
        with pytest.raises(GbenchError, match="'Theirs'"):
            await reserved.read_back()
    assert names(db) == ["Ours", "Theirs"]
    db("DELETE FROM review_queue WHERE account_name = 'Theirs'")
    await verifier.check(A1)
    assert names(db) == []


async def test_rows_that_a_statement_or_a_tool_works_out_are_the_runs_own(db, verifier):
    async with run_on(verifier, db) as (_, call):
        await call("INSERT INTO review_queue (account_name) SELECT md5(n::text) FROM dim")
        assert len(names(db)) == 3
    assert names(db) == []
    db("CREATE PROCEDURE fill() LANGUAGE SQL AS $$" + ADD % "'Unseen'" + "$$")
    async with run_on(verifier, db) as (reserved, call):
        await call("CALL fill()")
        assert [row["AccountName"] for row in (await reserved.read_back()).rows] == ["Unseen"]
    assert names(db) == []


async def test_another_process_waits_and_resumes_after_a_kill(db, verifier):
    command = [sys.executable, "-c", DOOMED, db.url, ADD]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as doomed:
        try:
            assert doomed.stdout.readline() == b"written\n"
            waiting = asyncio.ensure_future(verifier.check(A1))
            await asyncio.sleep(0.3)
            assert not waiting.done()
            db(ADD, "Added since")
        finally:
            doomed.kill()
    with pytest.raises(GbenchError, match=r"holds a row that .*'Added since'"):
        await waiting
    assert names(db) == ["Added since", "O'Dell & Søn"]
    db("DELETE FROM review_queue WHERE account_name = 'Added since'")
    await verifier.check(A1)
    assert names(db) == []


async def test_a_change_to_a_watched_table_is_seen_though_its_row_count_is_the_same(db, tmp_path):
    verifier = Verifier(VerifierSpec(url=db.url, watch=["public.DIM"]), tmp_path)
    async with run_on(verifier, db) as (reserved, call):
        assert (await reserved.read_back()).changes == {}
        await call("UPDATE dim SET seats = 0 WHERE n = 2")
        assert (await reserved.read_back()).changes == {
            "public.DIM": TableChange(added=1, removed=1)
        }


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ({"table": "nowhere"}, 'cannot read nowhere: relation "nowhere" does not exist'),
        ({"table": "dim"}, "dim has no column ACCOUNT_NAME, only n, seats"),
        ({"table": "dim; DROP TABLE dim"}, "is not a table's path"),
        ({"watch": ["missing"]}, "cannot read missing"),
        ({"url": "review.db"}, "neither a database's"),
    ],
)
async def test_faulty_settings_are_named(db, tmp_path, spec, message):
    with pytest.raises(GbenchError, match=message):
        await Verifier(VerifierSpec(**{"url": db.url} | spec), tmp_path).check(A1)


async def test_a_login_that_cannot_delete_is_refused_before_any_run(db, tmp_path):
    db("CREATE ROLE reader LOGIN; GRANT SELECT ON review_queue TO reader")
    spec = VerifierSpec(url=db.url, basic={"user": "reader", "password": "unused-password"})
    with pytest.raises(GbenchError, match="cannot delete from REVIEW_QUEUE: permission denied"):
        await Verifier(spec, tmp_path).check(A1)


async def test_a_quoted_path_keeps_its_case(db, tmp_path):
    db('CREATE SCHEMA "Ops 1"; CREATE TABLE "Ops 1"."My.Queue" ("Account_Name" text, reason text)')
    verifier = Verifier(VerifierSpec(url=db.url, table='"Ops 1"."My.Queue"'), tmp_path)
    async with run_on(verifier, db) as (reserved, call):
        await call("""INSERT INTO "Ops 1"."My.Queue" VALUES ('Acme'), (NULL)""")
        assert [row["AccountName"] for row in (await reserved.read_back()).rows] == ["Acme", ""]
    assert db('SELECT * FROM "Ops 1"."My.Queue"') == []


async def test_through_the_query_api(connect_ai, tmp_path, monkeypatch):
    queue, spec = "Snowflake_WH.WH_DATA.REVIEW_QUEUE", load_study("cdata-gateway").verifier
    statuses = [503, 429]
    connect_ai.before = lambda sql: statuses and statuses.pop()
    verifier = Verifier(spec, tmp_path)
    await verifier.check(A1)
    async with run_on(verifier, connect_ai) as (reserved, call):
        await call(f"INSERT INTO {queue} (ACCOUNT_NAME, REASON) VALUES ('Acme', 'why')")
        await call("INSERT INTO Snowflake_WH.WH_DATA.DIM_ACCOUNT (ACCOUNT_SK) VALUES (1)")
        state = await reserved.read_back()
    assert state.rows == [{"AccountName": "Acme", "Eligibility_Reason": "why"}]
    assert state.changes == {"Snowflake_WH.WH_DATA.DIM_ACCOUNT": TableChange(added=1, removed=0)}
    assert connect_ai(f"FROM {queue}") == []

    connect_ai(f"DROP TABLE {queue}")
    with pytest.raises(GbenchError, match="does not exist"):  # that comes with status 200
        await verifier.check(A1)
    monkeypatch.setenv("CDATA_ACCESS_TOKEN", "expired-token-123")
    with pytest.raises(GbenchError, match="refused the e-mail address and access token"):
        await Verifier(spec, tmp_path).check(A1)
