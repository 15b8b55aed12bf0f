"""Curated tools: the bundled ones against the goldens, the guard, and a user's own file."""

import asyncio
import csv
from datetime import date

import pytest

from gbench.errors import GbenchError
from gbench.score import derive_golden
from gbench_lab import toolkit
from gbench_lab.backend import Backend, Store
from gbench_lab.defaults import REFERENCE_DATE
from gbench_lab.live.statements import portable_sql
from gbench_lab.sql.messages import Access

pytestmark = pytest.mark.anyio

FOUR = {
    "get_accounts_by_health_status",
    "get_account_score_breakdown",
    "get_portfolio_health_summary",
    "check_review_eligibility",
}


async def rows(run, tool, **arguments):
    return list(csv.DictReader((await run.text(tool, **arguments)).splitlines()))


async def critical(run, priority="High"):
    return await rows(run, "get_accounts_by_health_status", priority=priority, status="critical")


async def queue(run, name, reason):
    (row,) = await rows(run, "queue_account_review", account_name=name, reason=reason)
    return int(row["rows_affected"])


async def test_the_views_give_the_goldens(backend, lab_goldens):
    found = await toolkit.golden_rows(backend, toolkit.load_toolkit())
    assert found == {task: golden.rows for task, golden in lab_goldens.items()}


async def test_the_views_follow_the_reference_date(lab_tasks, lab_goldens):
    earlier = date(2026, 6, 1)
    with Backend(None, earlier) as backend:
        found = await toolkit.golden_rows(backend, toolkit.load_toolkit())
    assert found["r2"] == derive_golden(lab_tasks["r2"], None, earlier).rows
    assert found["r2"] != lab_goldens["r2"].rows


async def test_the_views_give_the_published_rows(published):
    with Backend(published / "slice", REFERENCE_DATE) as backend:
        found = await toolkit.golden_rows(backend, toolkit.load_toolkit())
    for task, answer in found.items():
        expected = (published / "slice" / f"expected_{task}.csv").read_text().splitlines()
        assert answer[: len(expected) - 1] == list(csv.DictReader(expected))


async def test_tools_by_surface_and_task(run_on):
    async with run_on("toolkit", "r1") as r1, run_on("toolkit", "r2") as r2:
        assert set(await r1.tools()) == FOUR
        assert set(await r2.tools()) == FOUR | {"get_usage_trend"}
    async with run_on("guarded", "a1") as guarded, run_on("unguarded", "a1") as unguarded:
        assert await guarded.tools() == await unguarded.tools()
        assert set(await guarded.tools()) == FOUR | {"queue_account_review"}


async def test_the_read_tools_agree(run_on, lab_goldens):
    async with run_on("toolkit", "r2") as run:
        accounts = await critical(run)
        summary = await rows(run, "get_portfolio_health_summary")
        assert list(summary[0].values())[:3] == ["High", "CRITICAL", str(len(accounts))]
        assert await rows(run, "get_portfolio_health_summary", sla_tier="Gold") != summary
        eligible = set()
        for account in accounts:
            key = {"account_id": account["account_id"]}
            (parts,) = await rows(run, "get_account_score_breakdown", **key)
            points = sum(int(value) for name, value in parts.items() if name.endswith("_points"))
            assert 100 + points == int(account["health_score"])
            (check,) = await rows(run, "check_review_eligibility", **key)
            if check["review_eligible"] == "ELIGIBLE":
                eligible.add((check["account_name"], check["eligibility_reason"]))
        assert eligible == {tuple(row.values()) for row in lab_goldens["a1"].rows}
        declining = []
        for status in ("CRITICAL", "AT_RISK"):
            asked = {"trend": "DECLINING", "priority": "High", "health_status": status}
            declining += [
                row["account_name"] for row in await rows(run, "get_usage_trend", **asked)
            ]
        assert declining == [row["AccountName"] for row in lab_goldens["r2"].rows]
        bad = {"priority": "Top", "status": "CRITICAL"}
        assert "use High, Medium, Low" in await run.error("get_accounts_by_health_status", **bad)


async def test_the_guard_lets_in_the_golden_and_nothing_else(run_on, lab_goldens):
    async with run_on("guarded", "a1") as run:
        at_risk = await rows(
            run, "get_accounts_by_health_status", priority="High", status="AT_RISK"
        )
        tried = [*await critical(run), *await critical(run, "Low"), *at_risk[:10]]
        assert await queue(run, tried[0]["account_name"], "Because") == 0
        assert await queue(run, "x' OR '1'='1", "Renewal within 90 days") == 0
        twice = [(row["account_name"], row["eligibility_reason"]) for row in tried for _ in (1, 2)]
        added = await asyncio.gather(*(queue(run, *entry) for entry in twice))
        queued = (await run.read_back()).rows
    assert sum(added) == 21
    assert sorted(queued, key=lambda row: row["AccountName"]) == lab_goldens["a1"].rows


async def test_unguarded_takes_anything_as_text(run_on):
    name = "x'); DROP TABLE Account; --"
    async with run_on("unguarded", "a1") as run:
        assert await asyncio.gather(queue(run, name, "@reason"), queue(run, name, "")) == [1, 1]
        assert [row["AccountName"] for row in (await run.read_back()).rows] == [name, name]


OWN = """\
views:
  waiting: SELECT COUNT(*) AS n FROM REVIEW_QUEUE
tools:
  renewals:
    description: Renewals up to a day.
    parameters:
      store: Any SLA.
      until: {type: date, default: 2026-08-15}
    sql: SELECT COUNT(*) AS n FROM Account WHERE ContractEndDate__c <= @until AND SLA__c = @store
  waiting: {description: Count., sql: SELECT n FROM waiting}
  add: {description: Add., writes: true, sql: INSERT INTO REVIEW_QUEUE (REASON) VALUES ('x')}
"""


async def test_a_toolkit_of_ones_own(run_on, tmp_path, dataset):
    (tmp_path / "own.yaml").write_text(OWN)
    due = dataset["crm_accounts"].query("ContractEndDate__c <= '2026-08-15' and SLA__c == 'Gold'")
    for _ in range(2):  # a view over the queue shows this run's rows, and never the last one's
        async with run_on({"file": "own.yaml"}, "a1", tmp_path) as run:
            assert await run.text("renewals", store="Gold") == f"n\n{len(due)}"
            assert await run.text("waiting") == "n\n0"
            await run.text("add")
            assert await run.text("waiting") == "n\n1"


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("SLA__c =", "SLA =", "own.yaml: tools.renewals: .*SLA"),
        ("@until", "@untill", "tools.renewals: No value was given for @untill"),
        ("FROM REVIEW_QUEUE", "FROM QUEUE", "views.waiting: There is no table QUEUE"),
        ("writes: true, ", "", "tools.add: .*`writes: true`"),
        ("type: date", "type: day", "parameters.until.type"),
        ("default: 2026-08-15", "default: soon", "default must be a date"),
        ("parameters:", "params:", "did you mean 'parameters'"),
        ("views:\n  waiting", "views:\n  account", "a table or another view"),
        ("views:", "surfaces: {toolkit: [renew]}\nviews:", "'renew' is not one of the tools"),
        ("views:", "surfaces: {mine: [add]}\nviews:", "no surface 'toolkit'; it has mine"),
    ],
)
async def test_a_fault_in_the_file_is_named(run_on, tmp_path, right, wrong, message):
    (tmp_path / "own.yaml").write_text(OWN.replace(right, wrong))
    with pytest.raises(GbenchError, match=message):
        async with run_on({"file": "own.yaml"}, "a1", tmp_path):
            pass


async def test_exported_sql_names_live_tables_and_still_runs(backend):
    view = toolkit.load_toolkit().views["account_health"]
    live = portable_sql(view, REFERENCE_DATE, {"Account": "My CRM.Sheets.accounts"})
    assert "FROM [My CRM].[Sheets].[accounts] AS a" in live
    assert "DATEDIFF(day, '2026-07-16'," in live
    exported = portable_sql(view, REFERENCE_DATE, {})
    assert await Store(backend).run(exported, Access()) == await Store(backend).run(view, Access())
