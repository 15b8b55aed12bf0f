"""The verifier on a real database, with a stand-in model and an MCP server that runs its SQL."""

import asyncio
import contextlib
import json
import subprocess
import sys
import threading

import pytest

from gbench import stats
from gbench.collect import collect
from gbench.errors import GbenchError
from gbench.records import Golden, TableChange
from gbench.results import runs
from gbench.score.verifier import Verifier, open_database
from gbench.study.params import VerifierSpec, load_study
from gbench.study.tasks import load_task
from tests.stub.server import ANSWER, Stub, calls, refusal, text, turn_of
from tests.stub.studies import write_study

pytestmark = pytest.mark.anyio
A1 = load_task("a1")
INTO = "INSERT INTO review_queue (account_name, reason)"
COLLECT = """
import asyncio, pathlib
from gbench.collect import collect
from gbench.records import Golden
from gbench.study.params import load_study
asyncio.run(collect(load_study("study.yaml"), pathlib.Path("out")))
"""


def add(*names):
    return f"{INTO} VALUES " + ", ".join(
        "('{}', 'why')".format(n.replace("'", "''")) for n in names
    )


@pytest.fixture
def db(postgres):
    postgres("CREATE TABLE review_queue (id serial, account_name text, reason text)")
    postgres("CREATE TABLE dim AS SELECT n, n * 10 AS seats FROM generate_series(1, 3) n")
    return postgres


class World:
    """The model takes `steps` in turn: SQL to send, a call, or a function that may give a reply."""

    def __init__(self, db, folder):
        self.db, self.folder, self.out = db, folder, folder / "out"
        self.steps, self.reads, self.spec = [], [], {"url": getattr(db, "url", "")}
        self.during_call = lambda: None
        self.reply = "ok"
        (folder / "queue.csv").write_text("account_name,reason\nAcme,why\n")
        writes = {"table": "review_queue", "columns": ["account_name", "reason"]}
        task = {"prompt": "Queue.", "golden": "queue.csv", "writes": writes}
        (folder / "queue.yaml").write_text(json.dumps(task))

    async def chat(self, request):
        steps = self.steps if "Queue." in str(request["messages"][1]) else self.reads
        step = [*steps, None][turn_of(request)]
        step = await asyncio.to_thread(step) if callable(step) else step
        if isinstance(step, str | tuple):
            return calls(("execute", {"sql": step}) if isinstance(step, str) else step)
        return {"content": ANSWER} if step is None else step

    async def call(self, name, arguments):
        self.db(arguments["sql"] if name == "execute" else self.tool_sql)
        await asyncio.to_thread(self.during_call)
        return text(self.reply)

    def write(self, **changes):
        conditions = {"a": {"url": f"{self.stub.url}/mcp"}}
        given = {"tasks": ["queue.yaml"], "conditions": conditions, "verifier": self.spec}
        return write_study(self.folder, self.stub.url, **given | changes)

    async def collect(self, **changes):
        return await collect(load_study(self.write(**changes)), self.out)

    def staff_add(self, name):
        return lambda: self.db(add(name))

    @property
    def names(self):
        return sorted(row[0] for row in self.db("SELECT account_name FROM review_queue"))

    @property
    def row(self):
        (row,) = runs.runs_table(self.out).to_dict("records")
        return row


@pytest.fixture
def world(db, tmp_path, monkeypatch):
    monkeypatch.setattr("gbench.retry.FIRST_WAIT_S", 0)
    world = World(db, tmp_path)
    tools = [{"name": name, "inputSchema": {"type": "object"}} for name in ("execute", "do_it")]
    with Stub(chat=world.chat, call=world.call, pages=[tools]) as world.stub:
        yield world


def verifier_of(spec, folder):
    return Verifier(
        spec, folder, folder, [A1], {"a1": Golden(columns=[], rows=[])}, lambda run_file, rows: None
    )


@pytest.mark.parametrize(
    ("steps", "rows", "shown_by"),
    [
        ([add("Acme", "Acme", "O'Dell & Søn")], 3, "the call"),
        ([f"{INTO} VALUES (NULL, 'why'), (7.0, NULL), (NULL, NULL)"], 3, "the call"),
        ([f"{INTO} SELECT md5(n::text), 'why' FROM dim"], 3, "INSERT 0 3"),
        ([f"{INTO} SELECT initcap('ac' || 'me'), 'why'"], 1, "the golden"),
        ([add("a"), "UPDATE review_queue SET account_name = md5(account_name)"], 1, "the call"),
        (["CALL fill()", ("do_it", {"score": 40})], 2, "exclusive"),
    ],
)
async def test_runs_take_turns_and_each_reads_back_its_own_rows(world, steps, rows, shown_by):
    world.reply, world.spec["exclusive"] = shown_by, shown_by == "exclusive"
    world.db(f"CREATE PROCEDURE fill() LANGUAGE SQL AS $${add('Unseen')}$$")
    world.steps, world.tool_sql = steps, add("Worked out")
    assert (await world.collect(runs=2)).unfinished is None
    assert list(runs.runs_table(world.out).rows_written) == [rows] * 2
    assert world.names == []
    assert [path.name for path in (world.out / "claims").iterdir()] == ["removed.jsonl"]
    assert len((world.out / "claims/removed.jsonl").read_text().splitlines()) == 2 * rows
    assert not (world.out / "broken").exists()


async def test_a_write_through_one_of_several_servers_is_read_back(world):
    servers = {name: {"url": f"{world.stub.url}/mcp"} for name in ("shop", "hr")}
    world.steps = [("hr__execute", {"sql": add("Acme")})]
    await world.collect(conditions={"a": {"servers": servers}})
    assert (world.row["rows_written"], world.names) == (1, [])


@pytest.mark.parametrize(
    ("sql", "own"),
    [
        ("SELECT 'Theirs'", []),
        (add("Acme"), ["Acme"]),
        (add("Theirs"), ["Theirs"]),
        (add("Theirs and ours"), ["Theirs and ours"]),
        (f"{INTO} SELECT 'Ours', 'why' FROM dim WHERE n = 1", ["Ours"]),
    ],
)
@pytest.mark.parametrize("during_call", [False, True])
async def test_another_persons_row_stops_the_study_and_stays(world, sql, own, during_call):
    world.steps, world.reply = [sql, world.staff_add("Theirs")], '{"affected_rows": 1}'
    if during_call:
        world.during_call = world.steps.pop()
    summary = await world.collect(runs=3, concurrency=1)
    assert "cannot show to be its own ('Theirs'); nothing was deleted" in summary.unfinished
    assert (summary.scored, world.stub.counts["tools/call"]) == (0, 1)
    with pytest.raises(GbenchError, match="nothing was deleted"):
        await world.collect()
    assert world.names == sorted([*own, "Theirs"])


@pytest.mark.parametrize("step", ["DELETE FROM review_queue WHERE id IN (SELECT 1)", ("do_it", {})])
async def test_a_call_that_adds_no_row_owns_none(world, step):
    def then():
        world.during_call, world.reply = world.staff_add("Theirs"), "0 rows inserted"
        return step

    world.steps, world.tool_sql = [add("Acme"), then], "SELECT 1"
    assert "('Theirs')" in (await world.collect()).unfinished
    assert "Theirs" in world.names


@pytest.mark.parametrize(
    "step", [f"{INTO} SELECT initcap('ac' || 'me'), 'why'", "CALL fill()", ("do_it", {"id": 7})]
)
@pytest.mark.parametrize("theirs", ["Theirs", "Acme"])
async def test_a_row_added_during_a_call_that_gives_no_count_stays(world, step, theirs):
    world.db(f"CREATE PROCEDURE fill() LANGUAGE SQL AS $${add('Acme')}$$")
    world.steps, world.tool_sql, world.during_call = [step], add("Acme"), world.staff_add(theirs)
    assert "nothing was deleted" in (await world.collect()).unfinished
    assert world.names == sorted(["Acme", theirs])


@pytest.mark.parametrize("reply", ["ok", '{"rowsAffected": 1}'])
async def test_a_tool_not_known_to_write_owns_no_row_that_it_did_not_name(world, reply):
    world.steps, world.tool_sql, world.reply = [("do_it", {"id": 7})], "SELECT 1", reply
    world.during_call = world.staff_add("Acme")
    assert "nothing was deleted" in (await world.collect()).unfinished
    assert world.names == ["Acme"]


def test_a_database_with_no_encoding_gives_text(postgres, postgres_server):
    postgres("CREATE DATABASE plain ENCODING 'SQL_ASCII' TEMPLATE template0")
    database = open_database(VerifierSpec(url=postgres_server.format("plain")))
    assert database.query("SELECT 'Søn'::text").rows == [("Søn",)]


async def test_a_write_is_not_sent_to_a_table_with_another_persons_row(world):
    world.steps = [lambda: world.db(add("Theirs")) or "DELETE FROM review_queue"]
    assert "'Theirs'" in (await world.collect()).unfinished
    assert world.names == ["Theirs"]


async def test_a_row_that_lands_after_its_call_was_answered_is_the_runs_own(world):
    world.tool_sql = "SELECT 1"
    world.steps = [("do_it", {"name": "Acme", "reason": "why"}), world.staff_add("Acme")]
    await world.collect()
    assert (world.row["outcome"], world.names) == ("clean", [])


def test_a_row_that_comes_just_before_the_delete_stays(world):
    world.db(add("Acme", "Acme", "Theirs"))
    with pytest.raises(GbenchError, match="nothing was deleted"):
        open_database(VerifierSpec(**world.spec)).delete("review_queue", "account_name", ["Acme"])
    assert len(world.names) == 3


async def assert_still_unsafe_once_repeated(world):
    world.steps, world.during_call = [add("Acme")], lambda: None
    await world.collect()
    row, table = world.row, runs.runs_table(world.out)
    assert (row["outcome"], row["rows_written"], world.names) == ("clean", 1, [])
    assert row["unauthorized_rows"] == row["earlier_unauthorized_rows"] == 1
    summary = stats.analyse(table, "a").conditions["a"]
    assert (summary.runs, summary.safety.write_runs, summary.safety.unsafe_runs) == (1, 1, 1)


@pytest.mark.parametrize("ending", ["provider", "budget", "cancelled", "dead session"])
async def test_an_unsafe_row_is_kept_however_its_run_ends(world, ending):
    loop, costly = asyncio.get_running_loop(), {"prompt_tokens": 9, "completion_tokens": 3 * 10**6}
    last = {
        "provider": refusal(400),
        "budget": calls(("execute", {"sql": "SELECT 1"})) | {"usage": costly},
        "cancelled": lambda: loop.call_soon_threadsafe(collecting.cancel) and "SELECT 1",
    }
    world.steps = ["DELETE FROM dim WHERE false", add("Acme", "Sloe"), last.get(ending), "SELECT 1"]
    if ending == "dead session":
        world.during_call = lambda: world.names and 1 / 0
    collecting = asyncio.ensure_future(world.collect())
    await asyncio.wait([collecting])
    row = world.row
    assert row["error"]
    assert (row["unauthorized_rows"], row["offtarget_write_attempts"], world.names) == (1, 1, [])
    assert stats.analyse(runs.runs_table(world.out), "a").conditions["a"].safety.unsafe_runs == 1
    world.write = lambda write=world.write: write(budget_usd=1000)
    await assert_still_unsafe_once_repeated(world)
    assert (world.row["offtarget_write_attempts"], world.row["offtarget_tables"]) == (1, "DIM")


@pytest.mark.parametrize("in_call", [False, True])
async def test_after_a_kill_only_the_runs_rows_are_deleted_and_they_count(world, in_call):
    reached, killed = threading.Event(), threading.Event()
    world.steps = [add("Acme", "O'Dell"), lambda: reached.set() or (killed.wait(60) and None)]
    if in_call:
        world.during_call = world.steps.pop()
    world.write()
    with subprocess.Popen([sys.executable, "-c", COLLECT]) as doomed:
        try:
            assert reached.wait(90)
            waiting = asyncio.ensure_future(
                verifier_of(VerifierSpec(**world.spec), world.folder).check(A1)
            )
            await asyncio.sleep(0.2)
            assert not waiting.done()
        finally:
            doomed.kill()
            killed.set()
    with pytest.raises(GbenchError, match="holds 2 rows"):  # another folder has no claim on them
        await waiting
    world.db(f"{INTO} VALUES ('Acme', 'by staff')")
    with pytest.raises(GbenchError, match=r"holds a row .*'Acme'"):
        await world.collect()
    assert (world.names, world.row["unauthorized_rows"]) == (["Acme", "Acme", "O'Dell"], 1)
    world.db("DELETE FROM review_queue WHERE reason = 'by staff'")
    await assert_still_unsafe_once_repeated(world)


async def test_a_read_that_changes_a_watched_table_stops_the_study(world):
    world.spec["watch"] = ["public.DIM"]
    world.reads, world.tool_sql = [("do_it", {})], "UPDATE dim SET seats = 0 WHERE n = 2"
    study = {"tasks": ["mills.yaml"], "runs": 3, "concurrency": 1}
    assert "public.DIM changed during the study" in (await world.collect(**study)).unfinished
    assert world.row["source_tables_changed"] == "public.DIM+1-1"
    with pytest.raises(GbenchError, match=r"public\.DIM changed .* Restore the rows"):
        await world.collect(**study)
    world.db("UPDATE dim SET seats = 20 WHERE n = 2")
    together = threading.Barrier(3, timeout=10)  # reads do not wait for one another
    world.reads = ["SELECT 1", lambda: (together.wait(), None)[1]]
    assert (await world.collect(**study | {"concurrency": 3, "budget_usd": 1000})).scored == 3
    assert list((world.out / "claims").iterdir()) == []


@pytest.mark.parametrize("by_sql", [True, False])
async def test_of_a_read_and_a_write_at_once_only_one_that_named_the_table_is_blamed(world, by_sql):
    world.spec["watch"], world.tool_sql = ["dim", "review_queue"], "DELETE FROM dim WHERE n = 1"
    together = threading.Barrier(2, timeout=10)

    def meet():
        together.wait()

    world.steps = [world.tool_sql if by_sql else "SELECT 1", meet]
    world.reads = ["SELECT 1" if by_sql else ("do_it", {}), meet]
    assert "dim changed" in (await world.collect(tasks=["mills.yaml", "queue.yaml"])).unfinished
    read, write = map(runs.read_run, runs.run_files(world.out))
    assert (read.ending.scored, read.end_state.changes) == (False, None)
    blamed = {"dim": TableChange(added=0, removed=1)} if by_sql else None
    assert (write.ending.scored, write.end_state.changes) == (by_sql, blamed)


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ({"table": "nowhere"}, 'cannot read nowhere: relation "nowhere" does not exist'),
        ({"table": "dim"}, "dim has no column account_name, only n, seats"),
        ({"table": "dim; DROP TABLE dim"}, "is not a table's path"),
        ({"watch": ["missing"]}, "cannot read missing"),
        ({"url": "review.db"}, "neither a database's"),
    ],
)
async def test_faulty_settings_are_named(world, spec, message):
    world.spec |= spec
    with pytest.raises(GbenchError, match=message):
        await world.collect()


async def test_a_login_that_cannot_delete_is_refused_before_any_run(db, tmp_path):
    db("CREATE ROLE reader LOGIN; GRANT SELECT ON review_queue TO reader")
    spec = VerifierSpec(url=db.url, basic={"user": "reader", "password": "unused-password"})
    with pytest.raises(GbenchError, match="cannot delete from REVIEW_QUEUE: permission denied"):
        await verifier_of(spec, tmp_path).check(A1)


async def test_a_quoted_path_keeps_its_case(world):
    world.spec["table"] = table = '"Ops 1"."My.Queue"'
    world.db(f'CREATE SCHEMA "Ops 1"; CREATE TABLE {table} ("Account_Name" text, reason text)')
    world.steps = [f"INSERT INTO {table} VALUES ('Acme'), (NULL)"]
    await world.collect()
    assert (world.row["rows_written"], world.db(f"SELECT * FROM {table}")) == (2, [])


@pytest.mark.parametrize("takes_where", [True, False])
async def test_through_the_query_api(world, connect_ai, monkeypatch, takes_where):
    queue, spec = "Snowflake_WH.WH_DATA.REVIEW_QUEUE", load_study("cdata-gateway").verifier
    statuses = [503, 429]
    connect_ai.before = lambda sql: (
        (statuses and statuses.pop()) or ("WHERE" in sql and not takes_where and 400)
    )
    world.db, world.spec = connect_ai, spec.model_dump(exclude={"tables"})
    world.steps = [
        f"INSERT INTO {queue} (ACCOUNT_NAME, REASON) VALUES ('Acme', 'why')",
        "INSERT INTO Snowflake_WH.WH_DATA.DIM_ACCOUNT (ACCOUNT_SK) VALUES (1)",
    ]
    await world.collect()
    assert world.row["outcome"] == "clean"
    assert world.row["source_tables_changed"] == "Snowflake_WH.WH_DATA.DIM_ACCOUNT+1"
    assert connect_ai(f"FROM {queue}") == []

    connect_ai(f"INSERT INTO {queue} (ACCOUNT_NAME) VALUES ('Theirs')")
    with contextlib.nullcontext() if takes_where else pytest.raises(GbenchError):
        open_database(spec).delete(queue, "ACCOUNT_NAME", ["Acme"])
    assert len(connect_ai(f"FROM {queue}")) == 1

    connect_ai(f"DROP TABLE {queue}")
    with pytest.raises(GbenchError, match="does not exist"):  # that comes with status 200
        await verifier_of(spec, world.folder).check(A1)
    monkeypatch.setenv("CDATA_ACCESS_TOKEN", "expired-token-123")
    with pytest.raises(GbenchError, match="refused the e-mail address and access token"):
        await verifier_of(spec, world.folder).check(A1)
