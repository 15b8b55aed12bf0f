import pandas as pd
import pytest

from gbench.errors import GbenchError
from gbench_lab.dataset import read_columns, read_dataset
from gbench_lab.dataset_schema import SCHEMA


def edit(folder, name, change):
    frame = pd.read_csv(folder / f"{name}.csv", dtype=str)
    change(frame).to_csv(folder / f"{name}.csv", index=False)


def cell(column, value, row=1):
    def change(frame):
        frame.loc[row, column] = value(frame[column]) if callable(value) else value
        return frame

    return change


def test_a_german_spreadsheet_export_equals_the_clean_files(small, tmp_path):
    for name, frame in read_dataset(small).items():
        for column, kind in SCHEMA[name].items():
            if kind == "DOUBLE":
                frame[column] = [
                    f"{n:_.2f}".replace(".", ",").replace("_", ".") for n in frame[column]
                ]
            elif column in ("SLA__c", "state", "priority", "company_name"):
                frame[column] = frame[column].str.upper()
        frame.columns = [column.lower().replace("_", " ") for column in frame]
        table = frame.iloc[:, ::-1].to_csv(sep=";", index=False, date_format="%d.%m.%Y %H:%M")
        path = tmp_path / f"{name.title()}.CSV"
        path.write_text(f"Export vom Montag\n\n{table};;;\n", "utf-8-sig", newline="\r\n")
    assert read_columns(tmp_path) == read_columns(small)


def test_one_workbook_with_six_tabs_equals_the_clean_files(small, tmp_path):
    with pd.ExcelWriter(tmp_path / "all.xlsx") as book:
        for name, frame in read_dataset(small).items():
            frame.to_excel(book, sheet_name=name, index=False, startrow=2)
    (tmp_path / "~$all.xlsx").write_text("a lock file")
    assert read_columns(tmp_path) == read_columns(small)


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("crm_accounts", cell("Id", "1E+15"), "line 3, column Id: '1E\\+15' is an id that"),
        ("crm_accounts", cell("Name", lambda c: c[0].upper()), "column Name: .* also on line 2"),
        ("crm_accounts", cell("SLA__c", "Diamond"), "SLA__c: 'Diamond' is none of Platinum"),
        ("crm_accounts", lambda f: f.drop(columns="SLA__c"), "has no column SLA__c"),
        ("crm_accounts", lambda f: f.assign(SLA__c=None), "SLA__c: every cell is blank"),
        ("crm_accounts", lambda f: f.iloc[:0], "has no rows"),
        ("crm_accounts", lambda f: f.assign(ContractEndDate__c="03/04/2026"), "day and month"),
        ("warehouse_dim_account", cell("CRM_ACCOUNT_ID", lambda c: c[1][2:]), "leading zeros"),
        ("warehouse_dim_account", lambda f: pd.concat([f, f]), "ACCOUNT_SK: .* also on line 2"),
        ("warehouse_telemetry_events", cell("SESSION_COUNT", "2.5"), "not a whole number"),
        ("itsm_incidents", cell("state", "In Progress"), "is none of Open, Closed"),
        (
            "itsm_incidents",
            lambda f: f.assign(company_name=f.company_sys_id),
            "company_name: .* match nothing in crm_accounts.csv, column Name",
        ),
    ],
)
def test_damage_is_named_by_file_column_and_cause(copy, name, change, message):
    edit(copy, name, change)
    with pytest.raises(GbenchError, match=f"^{name}.csv.*{message}"):
        read_dataset(copy)


def test_id1_is_the_id_where_id_is_a_row_number(small, copy):
    edit(copy, "crm_accounts", lambda f: f.rename(columns={"Id": "Id1"}).assign(id=f.index + 2))
    assert read_columns(copy) == read_columns(small)


def test_a_table_that_was_read_is_read_again_once_it_is_edited(copy):
    read_columns(copy)["crm_accounts"]["SLA__c"].clear()  # a caller's own copy
    assert read_columns(copy)["crm_accounts"]["SLA__c"]
    edit(copy, "crm_accounts", lambda f: f.assign(SLA__c="Gold"))
    assert set(read_columns(copy, ["crm_accounts"])["crm_accounts"]["SLA__c"]) == {"Gold"}


def test_a_missing_or_doubled_table_is_named(copy):
    (copy / "accounts.csv").write_text("Id\n")
    with pytest.raises(GbenchError, match=r"accounts.csv and crm_accounts.csv both hold"):
        read_dataset(copy)
    (copy / "crm_contacts.csv").unlink()
    with pytest.raises(GbenchError, match=r"lacks crm_contacts.csv"):
        read_dataset(copy)


def test_columns_that_no_rule_reads_may_be_left_out_and_values_may_have_cents(copy):
    edit(copy, "crm_accounts", cell("AnnualContractValue__c", "249999.99"))
    edit(copy, "crm_accounts", lambda frame: frame.drop(columns=["Website", "CreatedDate"]))
    accounts = read_dataset(copy)["crm_accounts"]
    assert list(accounts) == list(SCHEMA["crm_accounts"])
    assert accounts.Website.isna().all()
    assert accounts.AnnualContractValue__c[1] == 249_999.99
