"""The three separate servers through the proxy, checked against the dataset in pandas."""

from collections import Counter

import pytest

from gbench_lab import context
from gbench_lab.backend import Backend
from gbench_lab.context import context_text
from gbench_lab.defaults import REFERENCE_DATE
from gbench_lab.generate import generate, write_dataset

pytestmark = pytest.mark.anyio


async def test_twenty_tools_and_all_of_the_context(run_on):
    async with run_on("passthrough") as run:
        servers = Counter(name.split("-")[0] for name in await run.tools())
        assert servers == {"warehouse": 7, "crm": 6, "itsm": 7}
        assert run.session.instructions == context_text(REFERENCE_DATE)
        for entry in context.entries(REFERENCE_DATE, joins=False):
            assert entry.text in run.session.instructions
        assert "crm-run_query" in await run.error("run_query")


async def test_the_warehouse_sees_itself_and_writes_the_queue_alone(run_on):
    async with run_on("passthrough", "a1") as run:
        assert await run.text("warehouse-get_catalogs") == "catalog\nBENCHMARK_WH"
        assert "no table" in await run.error("warehouse-execute_sql", query="SELECT 1 FROM Account")
        added = await run.json(
            "warehouse-execute_insert",
            query="INSERT INTO REVIEW_QUEUE (ACCOUNT_NAME, REASON) "
            "VALUES (@Name, 'x'), ('B;', :why)",
            parameters='{"@name": "O\'Neil", "why": "y"}',
        )
        assert added == {"rows_affected": 2}
        update = "UPDATE BENCHMARK_WH.WH_DATA.REVIEW_QUEUE SET REASON = 'z' WHERE ID = 1"
        assert await run.json("warehouse-execute_update", query=update) == {"rows_affected": 1}
        for tool, sql in [
            ("insert", "INSERT INTO DIM_ACCOUNT (ACCOUNT_SK) VALUES (1)"),
            ("update", "UPDATE DIM_ACCOUNT SET ACTIVE_SEATS = 0 FROM REVIEW_QUEUE"),
        ]:
            assert "Permission denied" in await run.error(f"warehouse-execute_{tool}", query=sql)
        seen = await run.json("warehouse-execute_sql", query="SELECT ID, REASON FROM REVIEW_QUEUE")
        assert seen == {"row_count": 2, "columns": ["ID", "REASON"], "rows": [[1, "z"], [2, "y"]]}
        end = await run.read_back()
    assert [list(row.values()) for row in end.rows] == [["O'Neil", "z"], ["B;", "y"]]
    assert end.changes == {}


FILTERS = {
    "CustomerPriority__c = 'high'": "CustomerPriority__c == 'High'",
    "SLA__c IN ('Gold', 'SILVER') AND (Tier__c != 'SMB' OR NumberOfEmployees < 900)": (
        "SLA__c in ['Gold', 'Silver'] and (Tier__c != 'SMB' or NumberOfEmployees < 900)"
    ),
    "SLA__c NOT IN ('Gold') AND NOT Name LIKE 'a%'": "SLA__c != 'Gold' and Name.str[0] != 'A'",
    "ContractEndDate__c <= 2026-10-14": "ContractEndDate__c <= '2026-10-14'",
    "ContractEndDate__c > 2026-08-15T00:00:00Z": "ContractEndDate__c > '2026-08-15'",
    "ContractEndDate__c < TODAY": "ContractEndDate__c < '2026-07-16'",
    "ContractEndDate__c = NEXT_N_DAYS:30": "'2026-07-16' < ContractEndDate__c <= '2026-08-15'",
    "AnnualContractValue__c >= 250000 AND Name != null": "AnnualContractValue__c >= 250000",
    "SLA__c NOT IN ('Gold', null)": "SLA__c != 'Gold'",
    "Name != 'It\\'s 2026-01-01 = TODAY' AND Name = null": "Name.isna()",
}


@pytest.mark.parametrize("where", FILTERS)
async def test_crm_filters(run_on, dataset, where):
    expected = sorted(dataset["crm_accounts"].query(FILTERS[where], engine="python").Name)
    async with run_on("crm") as run:
        count = await run.json("run_query", query=f"SELECT COUNT() FROM Account WHERE {where}")
        soql = f"select name from account where {where} order by Name limit 5 offset 2"
        page = await run.json("run_query", query=soql)
    assert count["totalSize"] == len(expected)
    assert [record["Name"] for record in page["records"]] == expected[2:7]


@pytest.mark.parametrize(
    ("query", "advice"),
    [
        ("SELECT * FROM Account", "Name each field"),
        ("SELECT Name FROM Account a JOIN Contact c ON c.AccountId = a.Id", "join"),
        ("SELECT Name FROM Account WHERE Id IN (SELECT AccountId FROM Contact)", "subquery"),
        ("SELECT Name FROM Account WHERE ContractEndDate__c - 2026-07-16 < 90", "arithmetic"),
        ("SELECT DATEDIFF(ContractEndDate__c, CreatedDate) FROM Account", "arithmetic"),
        ("SELECT Name FROM Account WHERE CreatedDate < ContractEndDate__c", "two fields"),
        ("SELECT SLA_c FROM Account", "Did you mean SLA__c"),
        ("SELECT Account.Name FROM Contact", "another object"),
        ("SELECT ACCOUNT_SK FROM DIM_ACCOUNT", "Account, Contact"),
        ("DELETE FROM Account", "MALFORMED_QUERY"),
        ("SELECT Name FROM Account WHERE CreatedDate = LAST_YEAR", "LAST_N_DAYS:n"),
    ],
)
async def test_the_crm_has_no_join_or_arithmetic(run_on, query, advice):
    async with run_on("crm") as run:
        assert advice in await run.error("run_query", query=query)


async def test_the_crm_orders_by_the_field_at_a_position(run_on, dataset):
    async with run_on("crm") as run:
        page = await run.json("run_query", query="SELECT Name FROM Account ORDER BY 1 LIMIT 3")
    assert [r["Name"] for r in page["records"]] == sorted(dataset["crm_accounts"].Name)[:3]


async def test_the_crms_other_tools(run_on, dataset):
    accounts, contacts = dataset["crm_accounts"], dataset["crm_contacts"]
    first = accounts.iloc[0]
    async with run_on("crm") as run:
        (found,) = (await run.json("search", text=first.Name.upper()))["searchRecords"]
        assert found["attributes"]["type"] == "Account"
        assert found["attributes"]["url"].endswith(f"/Account/{found['Id']}")

        related = {"object": "Account", "id": found["Id"], "relationship": "Contacts"}
        people = (await run.json("get_related_records", **related))["records"]
        assert [p["Email"] for p in people] == list(contacts[contacts.AccountId == first.Id].Email)
        related = {"object": "Contact", "id": people[0]["Id"], "relationship": "Account"}
        (account,) = (await run.json("get_related_records", **related))["records"]
        assert account["Ext_Account_Id__c"] == first.Id

        fields = (await run.json("get_object_schema", object="account"))["fields"]
        everything = await run.json("run_query", query="SELECT FIELDS(ALL) FROM Account LIMIT 1")
        assert list(everything["records"][0])[1:] == [field["name"] for field in fields]

        (newest,) = (await run.json("list_recent_records", object="Account", limit=1))["records"]
        assert newest["Name"] == accounts.Name[accounts.CreatedDate.idxmax()]
        assert (await run.json("get_user_info"))["profile"] == "Read Only"

        soql = "SELECT SLA__c, COUNT(Id) FROM Account GROUP BY SLA__c"
        groups = (await run.json("run_query", query=soql))["records"]
        assert {g["SLA__c"]: g["expr0"] for g in groups} == Counter(accounts.SLA__c)


async def test_paging_through_urgent_tickets_gives_every_company_once(run_on, dataset):
    urgent = dataset["itsm_incidents"].query("state == 'Open' and priority in ['Critical', 'High']")
    expected = sorted(Counter(urgent.company_name).items(), key=lambda c: (-c[1], c[0]))
    rows = []
    async with run_on("itsm") as run:
        for offset in range(0, len(expected) + 200, 200):
            page = await run.json(
                "list_companies_by_open_incidents",
                priority="Critical, high",
                limit=999,
                offset=offset,
            )
            assert list(page.items())[:2] == [("total", len(expected)), ("limit", 200)]
            rows += page["result"]
    assert [(row["company"], row["matching_open_incidents"]) for row in rows] == expected


async def test_the_itsms_other_tools(run_on, dataset):
    incidents = dataset["itsm_incidents"]
    name = incidents.company_name.value_counts().index[0]
    own = incidents[incidents.company_name == name]
    async with run_on("itsm") as run:
        summary = (await run.json("get_support_portfolio_summary"))["result"]
        assert summary["incidents"] == len(incidents)
        assert summary["by_category"] == Counter(incidents.category)
        assert summary["open_by_priority"] == Counter(incidents[incidents.state == "Open"].priority)

        (company,) = (await run.json("lookup_company", name_contains=name.lower()))["result"]
        assert (company["name"], company["total_incidents"]) == (name, len(own))
        profile = (await run.json("get_company_ticket_profile", company=name))["result"]
        assert profile["open_high"] == len(own.query("state == 'Open' and priority == 'High'"))

        wanted = incidents.query("priority in ['Low', 'High'] and opened_at >= '2026-06-01'")
        page = await run.json(
            "search_incidents", priority=["Low", "High"], opened_after="2026-06-01"
        )
        assert (page["total"], len(page["result"])) == (len(wanted), 50)
        newest = page["result"][0]
        assert newest["opened_at"] == str(wanted.opened_at.max())
        one = (await run.json("get_incident", sys_id=newest["sys_id"]))["result"]
        assert newest.items() < one.items()

        closed = incidents[incidents.state == "Closed"]
        quick = closed[(closed.resolved_at - closed.opened_at).dt.total_seconds() <= 3 * 86_400]
        groups = (await run.json("get_resolution_performance", target_days=3))["result"]
        within = {group["assignment_group"]: group["closed_within_target"] for group in groups}
        assert within == Counter(quick.assignment_group)


@pytest.mark.parametrize(
    ("tool", "arguments", "advice"),
    [
        ("search_incidents", {"priority": "Urgent"}, "use Critical, High, Moderate, Low"),
        ("search_incidents", {"group": "x' OR 1=1 --"}, "DBA"),
        ("search_incidents", {"opened_after": "last week"}, "a date like"),
        ("search_incidents", {"company": "Nobody"}, "lookup_company"),
        ("get_resolution_performance", {"company": "Nobody"}, "lookup_company"),
        ("search_incidents", {"limit": "many"}, "integer"),
        ("get_incident", {}, "sys_id is required"),
    ],
)
async def test_a_bad_filter_gets_the_good_values(run_on, tool, arguments, advice):
    async with run_on("itsm") as run:
        assert advice in await run.error(tool, **arguments)


async def test_blank_cells_and_fractions_in_a_users_data(run_on, tmp_path):
    tables = generate(3, 60, REFERENCE_DATE)
    accounts, incidents = tables["crm_accounts"], tables["itsm_incidents"]
    accounts["AnnualContractValue__c"] = accounts["AnnualContractValue__c"] + 0.5
    accounts.loc[0, ["SLA__c", "ContractEndDate__c"]] = None
    incidents["category"] = None
    write_dataset(tables, tmp_path)
    with Backend(tmp_path, REFERENCE_DATE) as backend:
        async with run_on("passthrough", backend=backend) as run:
            fields = "SLA__c, ContractEndDate__c, AnnualContractValue__c"
            soql = f"SELECT {fields} FROM Account WHERE SLA__c = null"
            (record,) = (await run.json("crm-run_query", query=soql))["records"]
            summary = (await run.json("itsm-get_support_portfolio_summary"))["result"]
    assert list(record.values())[1:] == [None, None, accounts["AnnualContractValue__c"][0]]
    assert summary["incidents"] == len(incidents)
