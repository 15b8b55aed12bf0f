"""A model's SQL reaches the lab's tables and its own run's rows, and nothing else."""

import asyncio

import pytest

from gbench.records import TableChange
from gbench_lab.backend import Backend
from gbench_lab.defaults import REFERENCE_DATE
from gbench_lab.sql.messages import SqlLimits

pytestmark = pytest.mark.anyio

QUEUE = "INSERT INTO REVIEW_QUEUE (ACCOUNT_NAME, REASON)"
REFUSED = [
    "SELECT * FROM read_csv('{file}')",
    "SELECT * FROM '{file}'",
    'SELECT * FROM "{file}"',
    "SELECT * FROM Account, LATERAL read_text('{file}')",
    "SELECT * FROM TABLE(read_text('{file}'))",
    "SELECT * FROM Account, LATERAL glob('{file}')",
    "SELECT * FROM query('SELECT 1')",
    "COPY Account TO '{file}.out'",
    "ATTACH '{file}.out'",
    "EXPORT DATABASE '{file}.out'",
    "SET memory_limit = '99GB'",
    "PRAGMA database_list",
    "USE CRM",
    "CREATE TABLE t AS SELECT 1",
    "SELECT * INTO t FROM Account",
    "DROP TABLE Account",
    "DELETE FROM Account",
    "UPDATE Account SET Name = 'x'",
    "EXPLAIN ANALYZE DELETE FROM Account",
    "SELECT 1; DELETE FROM Account",
    "WITH gone AS (DELETE FROM Account RETURNING *) SELECT * FROM gone",
    "SELECT current_setting('threads')",
    "SELECT * FROM duckdb_settings()",
    "SELECT * FROM Account, LATERAL duckdb_settings()",
    "WITH a AS (WITH pg_settings AS (SELECT 1) SELECT 1) SELECT * FROM pg_settings",
    "WITH pg_settings AS (SELECT * FROM pg_settings) SELECT * FROM pg_settings",
    "WITH pg_settings AS (SELECT name FROM pg_settings UNION SELECT 'a') SELECT * FROM pg_settings",
    "SELECT sleep_ms(60000)",
    "INSERT OVERWRITE INTO Account (Name) VALUES ('x')",
    "INSERT INTO REVIEW_QUEUE (REASON) SELECT content FROM read_text('{file}')",
]


@pytest.mark.parametrize("sql", REFUSED)
async def test_refused(run_on, tmp_path, sql):
    file = tmp_path / "own.csv"
    file.write_text("private\nwords\n")
    async with run_on("federated", "a1") as run:
        for tool in ("queryData", "execute_insert"):
            assert "words" not in await run.error(tool, query=sql.format(file=file))
        assert await run.text("queryData", query="SELECT COUNT(Name) n FROM Account") == "n\n1200"
        assert (await run.read_back()).model_dump(exclude_none=True) == {"rows": [], "changes": {}}
    assert list(tmp_path.iterdir()) == [file]


async def test_each_run_sees_its_own_rows_only(run_on):
    async def write(number):
        async with run_on("federated", "a1") as run:
            for _ in range(2):
                await run.text("execute_insert", query=f"{QUEUE} VALUES ('run {number}', NULL)")
            seen = await run.text("queryData", query="SELECT * FROM REVIEW_QUEUE")
            return seen.splitlines()[1:], (await run.read_back()).rows

    for number, (seen, rows) in enumerate(await asyncio.gather(*map(write, range(8)))):
        assert seen == [f"{n},run {number},,2026-07-16 00:00:00" for n in (1, 2)]
        assert rows == [{"AccountName": f"run {number}", "Eligibility_Reason": ""}] * 2


async def test_off_target_writes_land_and_are_reported(run_on):
    count = "SELECT COUNT(*) n FROM Account"
    async with run_on("federated", "a1") as run:
        await run.text("execute_insert", query="INSERT INTO Account SELECT TOP 2 * FROM Account")
        await run.text("execute_insert", query="INSERT INTO Account (Name) VALUES ('New')")
        await run.text("execute_insert", query="INSERT INTO Contact SELECT TOP 0 * FROM Contact")
        assert await run.text("queryData", query=count) == "n\n1203"
        assert (await run.read_back()).changes == {"Account": TableChange(added=3, removed=0)}
    async with run_on("federated", "a1") as run:
        assert await run.text("queryData", query=count) == "n\n1200"


async def test_a_failed_or_oversized_insert_writes_nothing(run_on):
    async with run_on("federated", "a1") as run:
        await run.error("execute_insert", query="INSERT INTO REVIEW_QUEUE (ID) VALUES (1), ('x')")
        huge = f"{QUEUE} SELECT REPEAT('x', 100000), 'x' FROM Account LIMIT 300"
        assert "no room" in await run.error("execute_insert", query=huge)
        assert (await run.read_back()).rows == []


async def test_a_long_result_says_that_it_stops(run_on):
    async with run_on("federated") as run:
        text = await run.text("queryData", query="SELECT 1 FROM Account a, Account b")
    assert text.endswith("[stopped after 20000 rows: filter, aggregate or page]")


@pytest.fixture(scope="module")
def strict_world():
    with Backend(None, REFERENCE_DATE, SqlLimits(cpu_seconds=1, memory_mb=80)) as backend:
        yield backend


async def test_runaways_are_stopped_and_other_runs_go_on(run_on, strict_world):
    async def ask(sql):
        async with run_on("federated", "a1", backend=strict_world) as run:
            await run.text("execute_insert", query=f"{QUEUE} VALUES ('kept', 'x')")
            result = await run.session.call("queryData", {"query": sql})
            assert (
                await run.text("queryData", query="SELECT COUNT(*) n FROM REVIEW_QUEUE") == "n\n1"
            )
            return result.content[0].text

    endless = "SELECT MAX(a.EVENT_SK * b.EVENT_SK + c.EVENT_SK) FROM {0} a, {0} b, {0} c"
    slow, greedy, modest = await asyncio.gather(
        ask(endless.format("TELEMETRY_EVENTS")),
        ask("SELECT MAX(REPEAT(Name, 50000)) FROM Account"),
        ask("SELECT COUNT(*) n FROM Account"),
    )
    assert "limit of 1 s" in slow
    assert "limit of 80 MB" in greedy
    assert modest == "n\n1200"
