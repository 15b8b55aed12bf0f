"""Which file or tab holds each of the six tables, and what its columns may be called."""

from collections.abc import Iterable
from itertools import zip_longest
from pathlib import Path

from gbench.errors import GbenchError
from gbench.study.tables import Sheet, Source, fold, read_sheet, sources, table_files
from gbench_lab.dataset_schema import SCHEMA
from gbench_lab.schema import FILES

# Besides its own name, a table goes by its name without the system, and by that of the loaded one.
OTHER_NAMES = {file: [file.partition("_")[2], table] for table, file in FILES.items()}
EXTERNAL_ID = "Ext_Account_Id__c"
_ALIASES = {"SFDC_ACCOUNT_ID": "CRM_ACCOUNT_ID", "Id1": "Id", "u_company": "company_name"}
# The rules read these, or the systems join on them. Any other column may be left out.
REQUIRED = {
    "crm_accounts": [
        "Id",
        "Name",
        "CustomerPriority__c",
        "SLA__c",
        "ContractEndDate__c",
        "AnnualContractValue__c",
    ],
    "crm_contacts": ["Id", "AccountId"],
    "warehouse_dim_account": ["ACCOUNT_SK", "CRM_ACCOUNT_ID", "MONTHLY_JOBS_L90"],
    "warehouse_telemetry_events": ["EVENT_SK", "ACCOUNT_SK", "SESSION_COUNT", "EVENT_TIMESTAMP"],
    "itsm_companies": ["sys_id", "name"],
    "itsm_incidents": ["sys_id", "company_sys_id", "company_name", "state", "priority"],
}


def locate(data: Path) -> dict[str, Source]:
    tables = {fold(other): name for name in SCHEMA for other in (name, *OTHER_NAMES[name])}
    found: dict[str, list[Source]] = {name: [] for name in SCHEMA}
    for path in table_files(data):
        # Google Sheets names a downloaded tab "<workbook> - <tab>.csv".
        if name := tables.get(fold(path.stem.rpartition(" - ")[2])):
            found[name].append(Source(path))
            continue
        for source in sources(path):
            if name := tables.get(fold(source.tab or "")):
                found[name].append(source)
    if missing := [f"{name}.csv" for name, places in found.items() if not places]:
        raise GbenchError(f"{data} lacks {', '.join(missing)} (or a workbook or tab so named)")
    for name, places in found.items():
        if len(places) > 1:
            raise GbenchError(f"{data}: {places[0]} and {places[1]} both hold {name}: keep one")
    return {name: places[0] for name, places in found.items()}


def spellings(name: str) -> dict[str, str]:
    """Other headers of a table's columns, each with the column that it stands for."""
    aliases = {alias: column for alias, column in _ALIASES.items() if column in SCHEMA[name]}
    for column in SCHEMA[name]:
        aliases |= {column.removesuffix("__c"): column, f"u_{column}": column}
    return aliases


def open_tables(data: Path, names: Iterable[str]) -> dict[str, Sheet]:
    places = locate(data)
    sheets = {
        name: read_sheet(places[name], [*SCHEMA[name], EXTERNAL_ID], spellings(name))
        for name in names
    }
    if "crm_accounts" in sheets:
        _use_external_ids(sheets["crm_accounts"], sheets.get("crm_contacts"))
    for name, sheet in sheets.items():
        if missing := [column for column in REQUIRED[name] if column not in sheet.columns]:
            raise GbenchError(f"{sheet.source} has no column {', '.join(missing)}")
    return sheets


def _use_external_ids(accounts: Sheet, contacts: Sheet | None) -> None:
    """An export from a loaded CRM has ids of the CRM's own. The warehouse knows the other ones."""
    if "Id1" in accounts.columns:  # Google Sheets' driver takes `id` for the row's number
        accounts.columns["Id"] = accounts.columns["Id1"]
    if not any(accounts.columns.get(EXTERNAL_ID, [])):
        return
    own, external = accounts.columns.get("Id", []), accounts.ids(EXTERNAL_ID)
    accounts.columns["Id"] = [new or old for old, new in zip_longest(own, external, fillvalue="")]
    if contacts and "AccountId" in contacts.columns:
        renamed = {old: new for old, new in zip(own, external, strict=False) if old and new}
        contacts.columns["AccountId"] = [renamed.get(i, i) for i in contacts.columns["AccountId"]]
