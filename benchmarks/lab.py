"""How long the lab takes to make a run's private state, and to answer a tool call.

Calls go through a real MCP session. Each is timed with a statement that the lab has not seen.
"""

import asyncio
import statistics
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from gbench.gateway import session as gateway
from gbench.study.tasks import load_task
from gbench_lab.backend import Backend
from gbench_lab.defaults import REFERENCE_DATE
from gbench_lab.generate import generate, write_dataset
from gbench_lab.surfaces import open_surface

SIZES = (1_200, 12_000)
REPEATS = 15
STATE_MS, CALL_MS = 50, 10

SCORES = """
    WITH urgent AS (
        SELECT u_company, COUNT(*) AS n FROM [ITSM].[SUPPORT].[u_bm_incident]
        WHERE u_state = 'Open' AND u_priority IN ('Critical', 'High') GROUP BY u_company)
    SELECT TOP {top} a.Name, 100 - LEAST(5 * COALESCE(u.n, 0), 25)
        - CASE WHEN d.MONTHLY_JOBS_L90 < 41 THEN 25 ELSE 0 END
        - CASE WHEN DATEDIFF(day, GETDATE(), a.ContractEndDate__c) <= 30 THEN 25 ELSE 0 END AS score
    FROM Account a JOIN DIM_ACCOUNT d ON d.CRM_ACCOUNT_ID = a.Ext_Account_Id__c
    LEFT JOIN urgent u ON u.u_company = a.Name
    WHERE a.CustomerPriority__c = 'High' ORDER BY score, a.Name"""
SESSIONS = """
    SELECT ACCOUNT_SK, SUM(SESSION_COUNT) FROM TELEMETRY_EVENTS
    WHERE EVENT_TIMESTAMP >= '2026-04-17' GROUP BY 1 ORDER BY 1 LIMIT {top}"""
ACCOUNTS = """
    SELECT Name, SLA__c, ContractEndDate__c FROM Account
    WHERE CustomerPriority__c = 'High' ORDER BY Name LIMIT {top}"""
INSERT = "INSERT INTO REVIEW_QUEUE (ACCOUNT_NAME, REASON) VALUES ('Account {top}', 'Why')"
CALLS: dict[str, dict[str, dict[str, Any]]] = {
    "federated": {
        "search_context": {"query": "poor health {top}"},
        "get_columns": {"table": "Account"},
        "queryData": {"query": SCORES},
        "execute_insert": {"query": INSERT},
    },
    "passthrough": {
        "crm-run_query": {"query": ACCOUNTS},
        "warehouse-execute_sql": {"query": SESSIONS},
        "itsm-list_companies_by_open_incidents": {"priority": "Critical,High", "offset": "{top}"},
        "itsm-search_incidents": {"state": "Open", "offset": "{top}"},
    },
    "guarded": {
        "get_accounts_by_health_status": {"priority": "High", "status": "CRITICAL"},
        "check_review_eligibility": {"account_id": "0010000000000000{top}"},
        "queue_account_review": {"account_name": "Account {top}", "reason": "Why"},
    },
}


def since(started: float) -> float:
    return 1_000 * (time.perf_counter() - started)


async def measure(backend: Backend) -> dict[str, float]:
    task, times = load_task("a1"), dict[str, list[float]]()
    for name, calls in CALLS.items():
        async with open_surface(name, backend, Path()) as surface:
            for repeat in range(REPEATS):
                started = time.perf_counter()
                async with surface.set_up(task) as setup, gateway.connect(setup.target) as session:
                    times.setdefault(f"state: {name}", []).append(since(started))
                    for tool, template in calls.items():
                        arguments = {k: v.format(top=40 + repeat) for k, v in template.items()}
                        started = time.perf_counter()
                        result = await session.call(tool, arguments)
                        times.setdefault(f"call: {tool}", []).append(since(started))
                        assert not result.is_error, gateway.flatten(result)
    medians = {what: statistics.median(taken) for what, taken in sorted(times.items())}
    of_calls = [ms for what, ms in medians.items() if what.startswith("call")]
    return {"typical call (median of the calls)": statistics.median(of_calls)} | medians


def each_size() -> Iterator[dict[str, float]]:
    for accounts in SIZES:
        with tempfile.TemporaryDirectory() as folder:
            write_dataset(generate(1, accounts, REFERENCE_DATE), Path(folder))
            started = time.perf_counter()
            with Backend(Path(folder), REFERENCE_DATE) as backend:
                loading = since(started)
                yield asyncio.run(measure(backend)) | {"loading the data, once a study": loading}


if __name__ == "__main__":
    columns = list(each_size())
    print(f"{'median ms, by accounts':46}{''.join(f'{n:>9,}' for n in SIZES)}   target")
    for what in columns[0]:
        target = {"typ": CALL_MS, "sta": STATE_MS}.get(what[:3], "")
        print(f"{what:46}{''.join(f'{column[what]:9.1f}' for column in columns)}{target:>9}")
