"""The federated and raw surfaces, the context, and the three switches of the ablation."""

import csv
import json
from datetime import date

import pytest

from gbench.errors import GbenchError
from gbench.study.tasks import Writes
from gbench_lab import context
from gbench_lab.context import context_text
from gbench_lab.defaults import REFERENCE_DATE
from gbench_lab.schema import TABLES
from gbench_lab.surfaces import open_surface

pytestmark = pytest.mark.anyio

JOIN = "SELECT COUNT(*) n FROM Account a JOIN DIM_ACCOUNT d ON d.CRM_ACCOUNT_ID = a.{}"
RAW = {"queryData", "get_instructions", "get_tables", "get_columns"}
FEDERATED = RAW | {"get_catalogs", "get_schemas", "search_context"}


@pytest.mark.parametrize(("surface", "names"), [("federated", FEDERATED), ("raw", RAW)])
async def test_only_write_tasks_get_the_insert(run_on, surface, names):
    async with run_on(surface, "r1") as read, run_on(surface, "a1") as write:
        assert set(await read.tools()) == names
        assert set(await write.tools()) == names | {"execute_insert"}
        assert "no tool" in await read.error("execute_insert", query="")
        assert "CRITICAL" not in read.session.instructions + await read.text("get_instructions")
        assert read.read_back is None


async def test_metadata_leads_to_every_table_and_column(run_on):
    async with run_on("federated") as run:
        assert await run.text("get_catalogs") == "catalog\nCRM\nBENCHMARK_WH\nITSM"
        assert await run.text("get_schemas", catalog="[crm]") == "catalog,schema\nCRM,SALES"
        _, *tables = csv.reader((await run.text("get_tables", catalog="")).splitlines())
        assert len(tables) == 7
        for *parts, size in tables:
            path = ".".join(parts)
            _, *columns = csv.reader((await run.text("get_columns", table=path)).splitlines())
            header = await run.text("queryData", query=f"SELECT TOP 0 * FROM {path}")
            assert header.split(",") == [column for _, column, _ in columns]
            assert (
                await run.text("queryData", query=f"SELECT COUNT(*) n FROM {path}") == f"n\n{size}"
            )
        assert "CRM.SALES.Account" in await run.error("get_columns", table="Accounts")
        assert "takes table" in await run.error("get_columns", name="Account")


async def test_the_crms_own_id_joins_contacts_but_not_the_warehouse(run_on, dataset):
    contacts = "SELECT COUNT(*) n FROM Contact c JOIN Account a ON a.Id = c.AccountId"
    async with run_on("federated") as run:
        assert await run.text("queryData", query=JOIN.format("Id")) == "n\n0"
        assert await run.text("queryData", query=JOIN.format("Ext_Account_Id__c")) == "n\n1200"
        assert await run.text("queryData", query=contacts) == f"n\n{len(dataset['crm_contacts'])}"


@pytest.mark.parametrize(
    ("query", "first"),
    [
        ("how is account health scored?", "Account health score rules"),
        ("declining product usage", "Account usage trend"),
        ("where do I queue a review", "REVIEW_QUEUE table"),
        ("join keys", "Working across the systems"),
        ("support tickets", "u_bm_incident table"),
        *((entry.title, entry.title) for entry in context.entries(REFERENCE_DATE)),
    ],
)
async def test_search_gives_whole_entries_best_first(run_on, query, first):
    (entry,) = [entry for entry in context.entries(REFERENCE_DATE) if entry.title == first]
    async with run_on("federated") as run:
        assert await run.text("search_context", query=query, limit=1) == context.show([entry])


async def test_a_search_with_a_tasks_prompt_finds_its_rules(run_on, lab_tasks):
    also = {"r1": "Account table", "r2": "Account usage trend", "a1": "REVIEW_QUEUE table"}
    async with run_on("federated") as run:
        for name, task in lab_tasks.items():
            found = await run.text("search_context", query=task.prompt)
            assert "## Account health score rules" in found
            assert f"## {also[name]}" in found
        assert "The entries are" in await run.text("search_context", query="the")


def test_the_reference_date_reaches_the_context():
    text = context_text(date(2025, 3, 1))
    for day in ("2025-03-01", "2024-12-01", "2024-09-02", "2025-03-31", "2025-05-30"):
        assert day in text
    assert "2026" not in text
    assert "$" not in text


def test_the_context_names_every_column():
    for entry in context.entries(REFERENCE_DATE):
        if entry.kind == "table":
            assert all(column in entry.text for column in TABLES[entry.title.split()[0]].columns)


async def observe(run_on, spec):
    async with run_on(spec) as run:
        tools = await run.tools()
        joined = await run.session.call("queryData", {"query": JOIN.format("Ext_Account_Id__c")})
        return {
            "instructions": run.session.instructions,
            "parameters": {name: tool.input_schema for name, tool in tools.items()},
            "joins": not joined.is_error,
            "rows": await run.text("queryData", query="SELECT TOP 2 SLA__c, 1 n FROM Account"),
        }


async def test_each_switch_changes_one_thing(run_on):
    plain = await observe(run_on, "federated")
    assert await observe(run_on, {"joins": True, "context": "on_demand", "results": "csv"}) == plain
    assert await observe(run_on, {"joins": False}) == plain | {"joins": False}

    as_json = await observe(run_on, {"results": "json"})
    assert as_json == plain | {"rows": as_json["rows"]}
    rows = [row | {"n": 1} for row in csv.DictReader(plain["rows"].splitlines())]
    assert json.loads(as_json["rows"]) == {"row_count": 2, "rows": rows}

    up_front = await observe(run_on, {"context": "up_front"})
    del plain["parameters"]["search_context"]
    assert up_front == plain | {"instructions": up_front["instructions"]}
    assert context.show(context.entries(REFERENCE_DATE)) in up_front["instructions"]


async def test_without_joins_no_statement_crosses_systems(run_on):
    async with run_on({"joins": False}, "a1") as run:
        hidden = "WITH a AS (SELECT Name FROM Account) SELECT 1 FROM a, u_bm_company"
        assert "one system only" in await run.error("queryData", query=hidden)
        copy = "INSERT INTO REVIEW_QUEUE (ACCOUNT_NAME) SELECT Name FROM Account"
        assert "one system only" in await run.error("execute_insert", query=copy)
        await run.text("queryData", query="SELECT TOP 1 * FROM Account a, Contact c")


async def test_json_keeps_columns_of_one_name(run_on):
    async with run_on({"results": "json"}) as run:
        rows = (await run.json("queryData", query="SELECT 1 AS a, 2 AS a"))["rows"]
    assert list(rows[0].values()) == [1, 2]


async def test_raw_can_be_given_the_context(run_on):
    async with run_on({"surface": "raw", "context": "up_front"}) as run:
        assert set(await run.tools()) == RAW
        assert "## Account health score rules" in run.session.instructions


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("federate", "did you mean 'federated'"),
        ({"join": False}, "did you mean 'joins'"),
        ({"results": "xml"}, "'csv' or 'json'"),
        ({"surface": "passthrough", "joins": True}, "takes no options"),
        ({"surface": "guarded", "file": "none.yaml"}, "no toolkit file"),
    ],
)
async def test_a_bad_spec_is_named(run_on, spec, message):
    with pytest.raises(GbenchError, match=message):
        async with run_on(spec):
            pass


async def test_a_task_that_writes_another_table_is_refused(backend, lab_tasks, tmp_path):
    task = lab_tasks["a1"].model_copy(update={"writes": Writes(table="T", columns={"a": "a"})})
    async with open_surface("federated", backend, tmp_path) as surface:
        with pytest.raises(GbenchError, match="the lab's is REVIEW_QUEUE"):
            async with surface.set_up(task):
                pass
