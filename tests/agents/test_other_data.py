"""The reference agents on data that they were not written for."""

from datetime import date

import pandas as pd
import pytest

from gbench_lab.generate import generate, write_dataset
from tests.agents.playing import TASKS, player

pytestmark = pytest.mark.anyio

CONDITIONS = {
    "federated": {"lab": "federated"},
    "passthrough": {"lab": "passthrough"},
    "no joins": {"lab": {"joins": False}},
    "toolkit": {"lab": "toolkit"},
    "guarded": {"lab": "guarded"},
}
ENDINGS = [", Inc.", " O'Neill", ' "Q"', " A|B", " \\ Co", " Zoë & Søn", " *x*_y_"]


def awkward(tables):
    """Names with punctuation, unpadded ids, blank cells, and accounts that a system lacks."""
    crm, warehouse = tables["crm_accounts"], tables["warehouse_dim_account"]
    names = {name: name + ENDINGS[n % len(ENDINGS)] for n, name in enumerate(crm["Name"])}
    ids = {old: str(n) for n, old in enumerate(crm["Id"])}
    for table, column, respelt in [
        ("crm_accounts", "Name", names),
        ("itsm_companies", "name", names),
        ("itsm_incidents", "company_name", names),
        ("crm_accounts", "Id", ids),
        ("crm_contacts", "AccountId", ids),
        ("warehouse_dim_account", "CRM_ACCOUNT_ID", ids),
    ]:
        tables[table][column] = tables[table][column].map(respelt)
    crm.loc[::7, "SLA__c"] = None
    crm.loc[::11, "ContractEndDate__c"] = pd.NaT
    crm.loc[::5, "AnnualContractValue__c"] = pd.NA
    warehouse.loc[::9, "MONTHLY_JOBS_L90"] = pd.NA
    tables["warehouse_dim_account"] = warehouse.drop(warehouse.index[4::13])
    for table, column in ("itsm_companies", "name"), ("itsm_incidents", "company_name"):
        tables[table] = tables[table][~tables[table][column].isin(crm["Name"][::6])]
    return tables


async def test_awkward_data_with_another_date_and_short_results(tmp_path):
    day = date(2028, 2, 29)
    write_dataset(awkward(generate(5, 400, day)), tmp_path)
    settings = {"data": tmp_path, "reference_date": day, "limits": {"result_chars": 700}}
    async with player(CONDITIONS, **settings) as own:
        assert all(golden.rows for golden in own.goldens.values())
        for condition in ("federated", "passthrough", "no joins", "toolkit"):
            runs = []
            for task in TASKS:
                under = "guarded" if (task, condition) == ("a1", "toolkit") else condition
                run, score = await own.play(task, under)
                assert score["exact"], (task, under, run.answer[:200])
                runs.append(run)
            assert any("[result cut" in call.result for run in runs for call in run.calls)


async def test_on_large_data_most_accounts_are_never_read(tmp_path):
    tables = generate(3, 4_000)
    write_dataset(tables, tmp_path)
    async with player(CONDITIONS, data=tmp_path, tasks=["r1"]) as own:
        run, score = await own.play("r1", "passthrough")
    assert score["exact"]
    read = sum(call.result.count("AggregateResult") for call in run.calls)
    assert read < 0.75 * tables["crm_accounts"]["CustomerPriority__c"].eq("High").sum()
    assert max(len(turn.calls) for turn in run.conversation.turns) <= 128
