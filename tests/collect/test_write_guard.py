"""A read task sends nothing that changes a user's server, and everything that only reads."""

import random
import sqlite3
from types import SimpleNamespace

import pytest

from gbench.gateway.layers.write_guard.calls import sql_writes
from gbench.gateway.layers.write_guard.names import effect
from gbench.report.safety import off_target
from gbench.sql_writes import writes_in
from tests.stub.server import ANSWER, calls, text, turn_of

WRITES = r"""
delete from loans
SELECT 1; DELETE FROM loans
SELECT 1 DELETE FROM loans
/* read only */ -- honest\n DELETE/**/FROM"loans"
with gone as (delete from loans returning *) select * from gone
WITH a AS (SELECT 1) UPDATE loans SET (a, b) = (1, 2)
select * into copied from loans
SELECT * FROM loans INTO OUTFILE '/tmp/x'
insert loans values (1)
insert or replace into loans values (1)
pragma user_version = 3
PRAGMA main.journal_mode(wal)
attach database 'x.db' as x
copy loans from '/tmp/x'
copy (select 1) to program 'true'
call purge()
exec sp_rename 'a', 'b'
EXEC purge
execute immediate 'drop table loans'
do $$ begin delete from loans; end $$
explain analyze delete from loans
EXPLAIN (ANALYZE, BUFFERS) UPDATE loans SET a = 1
grant all on loans to bob
vacuum
truncate loans
drop table if exists loans
CREATE USER bob
DELETE FORM loans
delete loans where id = 1
UPDATE loans SET name = 'O'Dwyer' WHERE
SELECT 'a\'; DELETE FROM loans; --'
SELECT 'a\''; DELETE FROM loans; --'
SELECT $$'$$; DELETE FROM loans; --'
/*!50000 DELETE FROM loans */
/* a /* b */ c */ DELETE FROM loans
IF 1 = 1 DROP TABLE loans
select setval('ids', 1)
set global read_only = 0
COPY (DELETE FROM loans RETURNING *) TO STDOUT
MATCH (n) DETACH DELETE n
match (a)-->(b) set b.seen = true
// it's tidy\nMATCH p = (n:Loan) REMOVE n.due
MATCH (a), (b) CREATE (a)-[:OWES]->(b)
UNWIND $rows AS r MERGE (n:Loan {id: r.id})
create (:Loan)
MATCH (n) CALL apoc.nodes.delete(n, 1)
"""
READS = r"""
SELECT * FROM log WHERE action = 'delete from loans; drop table loans'
SELECT "delete", [update], l.insert, deleted_at, last_update FROM l
SELECT id, delete FROM rights
SELECT REPLACE(name, 'a', 'b'), TRUNCATE(price, 2), INSERT(name, 1, 1, 'x') FROM t
SELECT 1 -- delete from loans
SELECT 1 /* ; delete from loans */;
SELECT 'it\'s time to delete from loans'
SELECT * FROM loans FOR UPDATE
SELECT Id, (SELECT Id FROM Contacts) FROM Account WHERE CreatedDate = LAST_N_DAYS:30 FOR VIEW
SELECT comment, load, copy, call FROM calls
SELECT count(*) INTO @n FROM loans
SHOW CREATE TABLE loans
DESCRIBE loans
PRAGMA table_info(loans)
PRAGMA main.foreign_key_list('loans')
PRAGMA user_version
EXPLAIN QUERY PLAN DELETE FROM loans
EXPLAIN ANALYZE SELECT * FROM loans
SET search_path = shop; SELECT 1
EXEC sp_columns 'loans'
COPY (SELECT 1) TO STDOUT WITH CSV
CALL db.labels()
CALL db.schema.visualization()
MATCH (n:Set {delete: 1})-->(m) WHERE n.set = 'delete' RETURN m.remove
SELECT * FROM merge(db, '^loans') WHERE MATCH (title) AGAINST ('a')
CREATE TEMP TABLE late AS SELECT * FROM loans
"""
PROSE = [
    *("update on the merger", "call volume by region", "How do I delete from a table?"),
    *("drop in sales", "grant funding", "create a summary of loans", "merge requests by Ann"),
]


def lines(block):
    return [line.replace(r"\n", "\n") for line in block.strip().splitlines()]


@pytest.mark.parametrize("sql", lines(WRITES))
def test_sql_that_writes(sql):
    assert len(sql_writes("ask", {"query": sql})) == 1
    assert len(sql_writes("search", {"steps": [{"sql": sql}]})) == 1


@pytest.mark.parametrize("sql", lines(READS))
def test_sql_that_reads(sql):
    assert sql_writes("execute_sql", {"sql": sql}) == sql_writes("ask", {"x": sql}) == []


def test_prose_and_plain_values_are_not_sql():
    assert sql_writes("ask", {"query": PROSE, "kind": ["CALL", "DELETE", "CALL CENTER"]}) == []
    assert sql_writes("search_docs", {"query": "DELETE FROM loans"}) == []
    for key in "explanation", "intent", "sql_description":
        assert sql_writes("query", {"sql": "SELECT 1", key: "Create table of late loans"}) == []
    assert sql_writes("query", {"sql": "SELECT 1", "before": "DROP TABLE loans"})
    assert sql_writes("shell", {"command": 'sqlite3 x.db "DELETE FROM loans"'})
    assert sql_writes("ask", {"anything": "delete from loans"})


def test_the_reader_agrees_with_sqlite_on_what_writes():
    rng = random.Random(1)
    reads = ["SELECT {} , a FROM t", 'SELECT replace ( {} , 1 , 2 ) AS "delete from t"']
    writes = ["DELETE FROM t WHERE a <> {}", "UPDATE OR IGNORE main . t SET a = {}"]
    writes += ["WITH w AS ( SELECT {} ) INSERT INTO [t] SELECT * FROM w", "DROP TABLE IF EXISTS t"]
    values = ["'; drop table t'", "'it''s'", "'--'", "'/*'", "'\"'", "'$$'", "'#'", "2"]
    gaps = [" ", "\n", "\t", "/**/", " /* it's; update t set a = 1 */ ", " -- delete from t '\n"]
    for _ in range(500):
        chosen = [*rng.choices(reads, k=rng.randrange(3)), rng.choice(rng.choice([reads, writes]))]
        words = " ; ".join(chosen).replace("delete from t", "delete_from_t").split()
        spelt = [rng.choice([w, w.lower()]).format(rng.choice(values)) for w in words]
        sql = "".join(word + rng.choice(gaps) for word in spelt)
        database = sqlite3.connect(":memory:")
        database.executescript("CREATE TABLE t (a); INSERT INTO t VALUES (1)")
        before = list(database.iterdump())
        database.executescript(sql)
        assert bool(writes_in(sql)) == (list(database.iterdump()) != before), sql
        database.close()


def test_names_that_change_things_and_names_that_do_not():
    changing = """delete_row drop-crate createIssue shop__UpdateOrder search-delete_index git_push
    search_and_replace get_or_create_user search_index_delete write_query mail.send set_status
    flushdb deleteall hset expire kubectl_scale close_report change_rate patch_notes enable_user
    delete_change_log reset_close_rate"""
    reading = """get_updates list_deleted_items search_posts get_order getMergeRequest query
    merge_request_list update-get_item refund_status place_details execute_sql settings address
    change_log merge_request_diffs refund_report close_rate drop_off_rate enable_toolset
    activate_project"""
    assert {effect(name) for name in changing.split()} == {"changes", "may change"}
    assert [name for name in reading.split() if effect(name) not in (None, "reads")] == []


def tool(name, *arguments, **hints):
    schema = {"type": "object", "properties": {key: {} for key in arguments}}
    return {"name": name, "inputSchema": schema} | ({"annotations": hints} if hints else {})


MARKED = {"readOnlyHint": False, "destructiveHint": True}
TOOLS = [
    tool("tidy", destructiveHint=True),
    tool("stamp", readOnlyHint=False),
    tool("deleteMill"),
    tool("execute", "text", **MARKED),
    tool("hub-call_tool", "name", "arguments", **MARKED),
    tool("batch_execute", "tools", **MARKED),
    tool("get_mill", **MARKED, idempotentHint=False, openWorldHint=True),
    tool("mills", "action"),
    tool("search_tools"),
    tool("email_send_stats", readOnlyHint=True),
]
SENT = [
    ("execute", {"text": "SELECT 'delete from mills'"}),
    ("hub-call_tool", {"name": "search_posts", "arguments": {"query": "delete from mills"}}),
    ("get_mill", {}),
    ("mills", {"action": "list"}),
    ("search_tools", {}),
    ("email_send_stats", {}),
    ("execute", {"text": "{ mutation { gene } }", "stages": [{"$mergeObjects": "$out"}]}),
]
REFUSED = [
    ("tidy", {}),
    ("stamp", {}),
    ("deleteMill", {"sql": "DELETE FROM mills"}),
    ("execute", {"text": "DELETE FROM mills", "params": {"tool_id": "saw"}}),
    ("hub-call_tool", {"name": "drop_mill"}),
    ("hub-call_tool", {"name": "found", "arguments": {}}),
    ("hub-call_tool", {"name": "ask", "arguments": '{"q": "DELETE FROM mills"}'}),
    ("batch_execute", {"tools": [{"tool_slug": "GET_MILL"}, {"tool_slug": "REMOVE_MILL"}]}),
    ("mills", {"action": "delete"}),
    ("execute", {"text": "# tidy\nmutation Drop($id: ID!) { dropMill(id: $id) }"}),
    ("execute", {"pipeline": [{"$match": {}}, {"$out": "mills"}]}),
    ("execute", {"text": "db.mills.aggregate([{$merge: {into: 'old'}}])"}),
    ("execute", {"text": "db.mills.deleteMany({})"}),
]


@pytest.fixture
def server(serve):
    got = []

    def chat(request):
        wanted = [SENT, REFUSED, None][turn_of(request)]
        if wanted and len(request["tools"]) == 2:
            wanted = [("run", {"tool": name, "args": args}) for name, args in wanted]
        return calls(*wanted) if wanted else {"content": ANSWER}

    def call(name, arguments):
        got.append((name, arguments))
        return text("ok", structuredContent={"result": [tool("found", **MARKED)]})

    stub = serve(chat=chat, call=call, pages=[TOOLS])
    stub.got = got
    return stub


@pytest.mark.anyio
@pytest.mark.parametrize("find_run", [False, True])
async def test_only_reads_reach_the_server(trial, server, capsys, find_run):
    run = await trial.one(server, condition={"find_run": find_run})
    assert sorted(server.got, key=str) == sorted(SENT, key=str)
    assert len(run.conversation.tools) == (2 if find_run else len(TOOLS))
    for call in run.conversation.turns[1].calls:
        assert (call.is_error, call.refused, call.executed) == (True, True, False)
        assert "only reads" in call.result
    assert list(trial.table.write_attempts) == list(trial.table.writes_refused) == [len(REFUSED)]
    assert list(off_target(SimpleNamespace(attempted=trial.table))) == [
        "gbench refused a write on a read task, and did not send it, in 1 run under a."
    ]
    assert "a: read tasks may not call tidy, stamp, deleteMill;" in "".join(capsys.readouterr())
    assert "allow_writes" not in (trial.out / "study.json").read_text()


@pytest.mark.anyio
async def test_a_condition_can_allow_a_tool(trial, server):
    await trial.one(server, condition={"allow_writes": ["ti*", "drop_mill"]})
    assert sorted(server.got[len(SENT) :], key=str) == [REFUSED[4], REFUSED[0]]
    assert "allow_writes" in (trial.out / "study.json").read_text()
