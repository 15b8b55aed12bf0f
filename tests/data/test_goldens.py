import csv
import json
from datetime import date

import pandas as pd
import pytest
from typer.testing import CliRunner

from gbench import paths
from gbench.cli import app
from gbench.errors import GbenchError
from gbench.score import derive_golden
from gbench.study.goldens import data_hash
from gbench.study.params import load_study
from gbench.study.tasks import Task, load_task
from gbench_lab.dataset import read_dataset
from gbench_lab.defaults import REFERENCE_DATE
from gbench_lab.generate import write_dataset
from gbench_lab.live.check import verify_views
from gbench_lab.toolkit import TOOLKIT_FILE

NAMES = ["r1", "r2", "a1"]


def rows_of(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def run_notebook(data, folder):
    """Its cells as plain Python, which spares a kernel."""
    cells = json.loads((paths.BUNDLED / "notebooks/01_goldens.ipynb").read_bytes())["cells"]
    _, *code = ["".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"]
    exec("\n".join(code), {"data": data, "out_dir": folder, "reference_date": "2026-07-16"})
    return {name: rows_of(folder / "goldens" / f"{name}.csv") for name in NAMES}


def own(golden, data=None, **rubric):
    task = Task(name="mine", prompt="?", golden=golden, rubric=rubric)
    return derive_golden(task, data, date(2026, 2, 1)).rows


def test_the_published_slice_gives_the_published_rows(published, tmp_path):
    expected = {name: rows_of(published / "slice" / f"expected_{name}.csv") for name in NAMES}
    assert run_notebook(published / "slice", tmp_path) == expected


def test_the_command_writes_three_files(small, tmp_path):
    result = CliRunner().invoke(app, ["goldens", "--data", str(small), "--out-dir", "out"])
    assert result.exit_code == 0
    assert {path.stem: rows_of(path) for path in (tmp_path / "out").iterdir()} == {
        name: derive_golden(load_task(name), small, REFERENCE_DATE).rows for name in NAMES
    }


def test_pandas_sql_and_the_views_agree_on_data_with_holes(small, tmp_path):
    tables = read_dataset(small)
    for offset, (name, column) in enumerate(
        [
            ("crm_accounts", "SLA__c"),
            ("crm_accounts", "ContractEndDate__c"),
            ("crm_accounts", "AnnualContractValue__c"),
            ("crm_accounts", "CustomerPriority__c"),
            ("warehouse_dim_account", "MONTHLY_JOBS_L90"),
            ("warehouse_dim_account", "CRM_ACCOUNT_ID"),
            ("warehouse_telemetry_events", "SESSION_COUNT"),
            ("warehouse_telemetry_events", "EVENT_TIMESTAMP"),
            ("itsm_incidents", "company_name"),
        ]
    ):
        tables[name].loc[offset::9, column] = None
    write_dataset(tables, tmp_path / "holes")
    found = run_notebook(tmp_path / "holes", tmp_path)
    assert 0 < len(found["r1"]) < len(derive_golden(load_task("r1"), small, REFERENCE_DATE).rows)
    assert len(verify_views(load_study(data=tmp_path / "holes"))) == 3


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("crm_accounts", lambda frame: frame.assign(CustomerPriority__c="Low")),
        ("itsm_incidents", lambda frame: frame.iloc[:0]),
    ],
)
def test_goldens_may_be_empty(small, tmp_path, name, change):
    tables = read_dataset(small)
    write_dataset(tables | {name: change(tables[name])}, tmp_path / "calm")
    assert run_notebook(tmp_path / "calm", tmp_path)["a1"] == []


def test_nothing_is_written_when_the_derivations_differ(small, tmp_path):
    (tmp_path / "tasks").mkdir()
    for path in (paths.BUNDLED / "tasks").glob("*.*"):
        (tmp_path / "tasks" / path.name).write_text(path.read_text().replace("< 41", "< 40"))
    with pytest.raises(GbenchError, match="r1: this notebook and the task's SQL disagree at row"):
        run_notebook(small, tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_slip_in_a_toolkit_view_is_found(small, tmp_path):
    (tmp_path / "kit.yaml").write_text(TOOLKIT_FILE.read_text().replace("<= 150", "< 150"))
    (tmp_path / "study.yaml").write_text(
        "models: [{id: reference/frugal}]\n"
        "conditions: {mine: {lab: {surface: toolkit, file: kit.yaml}}}\n"
    )
    with pytest.raises(GbenchError, match=r"r1: the views of kit.yaml differ from the golden"):
        verify_views(load_study("study.yaml", data=small))


def test_sql_over_a_users_files_sees_numbers_and_dates(tmp_path):
    (tmp_path / "Order Items.csv").write_text(
        "Orders\n\nItem Code;price;due;note\n007;9,5;25.01.2026;#N/A\n008;10,1;02.03.2026;\n"
        "007;1.000,2;31.01.2026;\n"
    )
    pd.DataFrame({"code": ["007"], "label": ['It\'s "x"']}).to_excel(tmp_path / "labels.xlsx")
    (tmp_path / "unrelated.csv").write_bytes(b"\xff")
    sql = """SELECT label, sum(price) AS owed, min(due) AS since, count(*) AS n
        FROM order_items JOIN labels ON code = item_code WHERE due < $reference_date GROUP BY 1"""
    assert own({"sql": sql}, tmp_path) == [
        {"label": 'It\'s "x"', "owed": "1009.7", "since": "2026-01-25", "n": "2"}
    ]
    for every in "SELECT * FROM labels", "FROM labels", "SELECT l.* FROM labels l":
        assert list(own({"sql": every}, tmp_path)[0]) == ["code", "label"]


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT #2 FROM shops",
        "SELECT\xa0units FROM\xa0shops",
        "SELECT /* é */ \"UNITS\" FROM shops WHERE name <> 'a broken, é'",
        "SELECT COLUMNS('u.*') FROM shops",
        "SELECT units FROM query_table('shops')",
        "SELECT n FROM shops NATURAL JOIN (VALUES ('Elm', 5), ('Ash', 3)) v(name, n)",
        "SELECT 3 * count(*) FROM notes -- broken, and not the column total",
        "SELECT * FROM range(3, 4)",
    ],
)
def test_sql_gets_the_tables_and_columns_that_it_reads_and_no_others(tmp_path, sql):
    (tmp_path / "shops.csv").write_text("name,units\nAsh,3\n")
    (tmp_path / "notes.csv").write_text("note,total\nhello,#DIV/0!\n")
    (tmp_path / "broken.csv").write_bytes(b"\xff")
    assert [list(row.values()) for row in own({"sql": sql}, tmp_path)] == [["3"]]


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("SELECT 'Ash FROM shops", "SQL failed: Parser Error"),
        ("SELECT nosuch(1)", "SQL failed: .*nosuch"),
        ("SELECT nmae FROM shops", "SQL failed: .*nmae"),
        ("SELECT name FROM shop", "names no table of .*: shops"),
        ("SELECT name FROM shops, read_csv('shops.csv') AS t(x)", "SQL failed: Permission"),
    ],
)
def test_faulty_sql_is_explained(tmp_path, sql, message):
    (tmp_path / "shops.csv").write_text("name\nAsh\n")
    with pytest.raises(GbenchError, match=f"mine: .*{message}"):
        own({"sql": sql}, tmp_path)


def test_the_cell_that_spoils_a_column_of_numbers_is_named(tmp_path):
    (tmp_path / "shops.csv").write_text("NAME,units\nAsh,1\nElm,about 2\nOak,3\n")
    with pytest.raises(GbenchError, match="line 3, column units: 'about 2' is not a number"):
        own({"sql": "SELECT sum(units) FROM shops"}, tmp_path)
    assert own({"sql": "SELECT name FROM shops LIMIT 1"}, tmp_path, key="name") == [{"name": "Ash"}]


def test_a_golden_saved_from_a_spreadsheet(tmp_path):
    (tmp_path / "g.csv").write_text("VERSION;cost;day\n1.10;1.200,5;1.2.2026\n1.1;3;13.2.2026\n")
    rubric = {"columns": {"version": {"type": "text"}}, "order_by": "Cost"}
    assert own({"csv": tmp_path / "g.csv"}, **rubric) == [
        {"version": "1.1", "Cost": "3", "day": "2026-02-13"},
        {"version": "1.10", "Cost": "1200.5", "day": "2026-02-01"},
    ]


def test_the_hash_follows_the_tables_alone(small, copy):
    (copy / "notes.txt").write_text("not a table")
    assert data_hash(copy) == data_hash(small)
    with (copy / "crm_contacts.csv").open("a") as file:
        file.write("x")
    assert data_hash(copy) != data_hash(small)
