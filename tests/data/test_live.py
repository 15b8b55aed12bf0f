import pytest
import yaml
from openpyxl import load_workbook
from typer.testing import CliRunner

from gbench.cli import app
from gbench.collect import collect
from gbench.errors import GbenchError
from gbench.results.runs import runs_table
from gbench.score import derive_golden
from gbench.study.params import ModelSpec, load_study
from gbench.study.tasks import load_task
from gbench_lab.dataset import read_columns, read_dataset
from gbench_lab.defaults import REFERENCE_DATE
from gbench_lab.generate import generate, write_dataset
from gbench_lab.live.check import check_live_data
from tests.data.connect_ai import TOKEN, as_duckdb
from tests.stub.server import Stub, calls, text, turn_of
from tests.stub.studies import model

EVENTS = "Snowflake_WH.WH_DATA.TELEMETRY_EVENTS"


def gbench(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).output


def study_of(url, tmp_path, **verifier):
    content = {
        "models": [{"id": "reference/frugal"}],
        "conditions": {"lab": {"lab": "federated"}},
        "verifier": {"url": url, **verifier},
    }
    (tmp_path / "live.yaml").write_text(yaml.safe_dump(content))
    return tmp_path / "live.yaml"


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    """A dataset whose text would break a statement or a spreadsheet that took it for code."""
    tables, folder = generate(3, 40), tmp_path_factory.mktemp("awkward")
    tables["crm_contacts"].loc[:2, "Title"] = ["O'Dell'); --", "back\\', 100% :x", "=1+1"]
    write_dataset(tables, folder)
    return folder


def test_postgres_is_loaded_and_its_views_give_the_goldens(postgres, awkward, tmp_path):
    study = study_of(postgres.url, tmp_path, table="ops.REVIEW_QUEUE", tables={"account": "crm.A"})
    assert "crm.A: 40 rows added" in gbench("load", study, "--data", awkward)
    assert ("back\\', 100% :x",) in postgres("SELECT title FROM contact")
    assert postgres(
        "SELECT count(*) FROM contact WHERE accountid NOT IN (SELECT id FROM crm.a)"
    ) == [(0,)]
    added = "INSERT INTO ops.review_queue (account_name) VALUES ('x') RETURNING id, queued_at"
    assert all(postgres(added)[0])

    with pytest.raises(GbenchError, match="live views cannot be read"):
        gbench("goldens", "--verify", study, "--data", awkward)
    gbench("export", "out", study, "--data", awkward)
    for path in (tmp_path / "out/views").iterdir():
        postgres(path.read_text())
    assert gbench("goldens", "--verify", study, "--data", awkward).count("live views give") == 3
    postgres("UPDATE dim_account SET monthly_jobs_l90 = 41 WHERE monthly_jobs_l90 = 40")
    with pytest.raises(GbenchError, match="r1: the live views differ from the golden"):
        gbench("goldens", "--verify", study, "--data", awkward)


@pytest.mark.parametrize("system", ["postgres", "sqlite"])
def test_a_second_load_adds_nothing_and_other_data_is_refused(system, small, tmp_path, request):
    url = request.getfixturevalue(system).url if system == "postgres" else "sqlite:///live.db"
    gbench("load", url, "--data", small)
    assert gbench("load", url, "--data", small).count(": 0 rows added") == 6
    write_dataset(generate(4, 40), tmp_path / "other")
    with pytest.raises(GbenchError, match="Account holds 40 rows that are not in this dataset"):
        gbench("load", url, "--data", tmp_path / "other")
    assert gbench("load", url, "--data", small).count(": 0 rows added") == 6


def test_a_row_of_someone_elses_stops_the_load_before_it_writes(connect_ai, small):
    connect_ai(f"INSERT INTO {EVENTS} (EVENT_SK) VALUES (0)")
    with pytest.raises(GbenchError, match="Nothing was deleted"):
        gbench("load", "cdata-gateway", "--data", small)
    assert all(sql.startswith("SELECT") for sql in connect_ai.statements)


def test_a_load_whose_reply_was_lost_goes_on_without_repeating_a_row(connect_ai, awkward):
    failures = [504, None]
    connect_ai.after = lambda sql: f"INSERT INTO {EVENTS}" in sql and failures and failures.pop()
    with pytest.raises(GbenchError, match="HTTP 504"):
        gbench("load", "cdata", "--data", awkward)
    assert connect_ai(f"SELECT count(*) FROM {EVENTS}") == [(200,)]
    gbench("load", "cdata", "--data", awkward)

    dataset = read_dataset(awkward)
    count = len(dataset["warehouse_telemetry_events"])
    assert connect_ai(f"SELECT count(*), count(DISTINCT EVENT_SK) FROM {EVENTS}") == [
        (count, count)
    ]
    contacts = connect_ai(
        "SELECT Ext_Account_Id__c, Title FROM Salesforce_CRM.Salesforce.Contact c "
        "JOIN Salesforce_CRM.Salesforce.Account a ON a.Id = c.AccountId"
    )
    wanted = dataset["crm_contacts"]
    assert sorted(contacts) == sorted(zip(wanted.AccountId, wanted.Title, strict=True))


def test_the_export_for_connect_ai(connect_ai, awkward, tmp_path):
    gbench("export", "out", "--data", awkward, "--warehouse-key", "SFDC_ACCOUNT_ID")
    out = tmp_path / "out"
    assert connect_ai.statements == []
    entries = [path.read_text() for path in (out / "context").iterdir()]
    fronts = [list(yaml.safe_load(entry.split("---")[1])) for entry in entries]
    assert fronts == [["type", "title", "semanticType", "synonyms"]] * 10
    assert "Snowflake_WH.WH_DATA.DIM_ACCOUNT" in (out / "instructions/warehouse.md").read_text()
    assert "[CData].[DerivedViews].[account_health]" in (out / "toolkits/guarded.md").read_text()

    gbench("load", "cdata-gateway", "--data", awkward)
    for path in (out / "views").iterdir():
        connect_ai(f"CREATE VIEW CData.DerivedViews.{path.stem} AS {as_duckdb(path.read_text())}")
    assert "give the golden" in gbench("goldens", "--verify", "cdata-gateway", "--data", awkward)

    queue = load_workbook(out / "workbooks/warehouse.xlsx")["review_queue"]
    assert list(queue.values) == [("id", "account_name", "reason", "queued_at")]
    again, dataset = read_columns(out / "workbooks"), read_columns(awkward)
    del again["crm_contacts"]["Id"], dataset["crm_contacts"]["Id"]  # the CRM's own
    assert again == dataset
    with pytest.raises(GbenchError, match="not empty"):
        gbench("export", "out")


def test_table_paths_are_parameters(connect_ai, small, monkeypatch):
    connect_ai("ALTER TABLE Salesforce_CRM.Salesforce.Account RENAME Id TO Id1")
    connect_ai('ALTER TABLE Salesforce_CRM.Salesforce.Account RENAME TO "my accounts"')
    monkeypatch.setenv("ACCOUNT_TABLE", "Salesforce_CRM.Salesforce.[my accounts]")
    gbench("load", "cdata-gateway", "--data", small)
    monkeypatch.setenv("INCIDENT_TABLE", "No.Such.Table")
    skipped, checked = check_live_data(load_study("cdata-gateway", data=small))
    assert skipped.startswith("u_bm_incident was not checked")
    assert "(Account, DIM_ACCOUNT, TELEMETRY_EVENTS) give the goldens" in checked


@pytest.mark.anyio
@pytest.mark.parametrize(("name", "runs"), [("cdata-gateway", 2), ("cdata-toolkits", 3)])
async def test_a_bundled_study_on_its_users_env(
    connect_ai, small, tmp_path, monkeypatch, name, runs
):
    gbench("load", "cdata-gateway", "--data", small)
    rows = [
        tuple(row.values()) for row in derive_golden(load_task("a1"), small, REFERENCE_DATE).rows
    ]
    insert = "INSERT INTO Snowflake_WH.WH_DATA.REVIEW_QUEUE (ACCOUNT_NAME, REASON) VALUES "
    write = calls(("read_page", {"query": insert + str(rows)[1:-1]}))
    with Stub(
        chat=lambda request: {"content": "Done."} if turn_of(request) else write,
        call=lambda name, arguments: text(str(connect_ai(arguments["query"]))),
        instructions="Account health score rules",
    ) as stub:
        toolkits = ["", "A1_"], ["BASELINE", "OPTIMIZED", "GUARDED", "UNGUARDED"]
        urls = [f"MCP_{task}{kind}_URL" for task in toolkits[0] for kind in toolkits[1]]
        for variable in ["CONNECT_AI_MCP_URL", "CONNECT_AI_MCP_WRITE_URL", *urls]:
            monkeypatch.setenv(variable, f"{stub.url}/mcp/{variable}")
        monkeypatch.setenv("GATEWAY_URL", stub.url)
        monkeypatch.setenv("GATEWAY_KEY", "sk-gateway-123456")

        study = load_study(name, tasks=["a1"], runs=1)
        study.models = [ModelSpec(**model(stub.url))]
        with pytest.raises(GbenchError, match="live tables hold other data"):
            await collect(study, tmp_path / "mismatch")
        assert stub.counts["answers"] == 0
        study.data = small
        await collect(study, tmp_path / "out")

    assert list(runs_table(tmp_path / "out").outcome) == ["clean"] * runs
    assert connect_ai("FROM Snowflake_WH.WH_DATA.REVIEW_QUEUE") == []
    stored = [path.read_text() for path in (tmp_path / "out").rglob("*") if path.is_file()]
    assert not any(TOKEN in content for content in stored)
