"""The tables as the three systems hold them once the dataset is loaded."""

import string
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from gbench_lab.dataset_schema import SCHEMA

if TYPE_CHECKING:
    import pandas as pd

System = Literal["crm", "warehouse", "itsm"]
SYSTEMS: dict[System, tuple[str, str]] = {
    "crm": ("CRM", "SALES"),
    "warehouse": ("BENCHMARK_WH", "WH_DATA"),
    "itsm": ("ITSM", "SUPPORT"),
}
QUEUE = "REVIEW_QUEUE"
# Each table, and the file whose rows it holds.
FILES = {
    "Account": "crm_accounts",
    "Contact": "crm_contacts",
    "DIM_ACCOUNT": "warehouse_dim_account",
    "TELEMETRY_EVENTS": "warehouse_telemetry_events",
    "u_bm_company": "itsm_companies",
    "u_bm_incident": "itsm_incidents",
}


@dataclass(frozen=True)
class Table:
    name: str
    system: System
    columns: dict[str, str]  # each with its SQL type

    @property
    def catalog(self) -> str:
        return SYSTEMS[self.system][0]

    @property
    def schema(self) -> str:
        return SYSTEMS[self.system][1]

    @property
    def shown_types(self) -> dict[str, str]:
        """Each column's type, as a warehouse names it."""
        return {c: "NUMBER" if t in ("BIGINT", "DOUBLE") else t for c, t in self.columns.items()}

    @property
    def path(self) -> str:
        return f"{self.catalog}.{self.schema}.{self.name}"


def _itsm_column(name: str) -> str:
    return {"sys_id": "sys_id", "company_name": "u_company"}.get(name, f"u_{name}")


def _itsm_columns(file: str) -> dict[str, str]:
    return {_itsm_column(name): kind for name, kind in SCHEMA[file].items()}


_CRM_IDS = {"Id": "VARCHAR", "Ext_Account_Id__c": "VARCHAR"}
_QUEUED = {"ID": "BIGINT", "ACCOUNT_NAME": "VARCHAR", "REASON": "VARCHAR", "QUEUED_AT": "TIMESTAMP"}
TABLES = {
    table.name: table
    for table in [
        Table("Account", "crm", {**_CRM_IDS, **SCHEMA["crm_accounts"]}),
        Table("Contact", "crm", {**SCHEMA["crm_contacts"]}),
        Table("DIM_ACCOUNT", "warehouse", {**SCHEMA["warehouse_dim_account"]}),
        Table("TELEMETRY_EVENTS", "warehouse", {**SCHEMA["warehouse_telemetry_events"]}),
        Table(QUEUE, "warehouse", _QUEUED),
        Table("u_bm_company", "itsm", _itsm_columns("itsm_companies")),
        Table("u_bm_incident", "itsm", _itsm_columns("itsm_incidents")),
    ]
}


def find_table(written: list[str]) -> Table | None:
    """The table that a name of one to three parts means, in any letter case."""
    *qualifiers, name = [part.lower() for part in written]
    for table in TABLES.values():
        catalog, schema = table.catalog.lower(), table.schema.lower()
        if name == table.name.lower() and qualifiers in (
            [],
            [schema],
            [catalog],
            [catalog, schema],
        ):
            return table
    return None


def loaded_tables(dataset: "dict[str, pd.DataFrame]") -> "dict[str, pd.DataFrame]":
    """The six files as tables: the CRM gives ids of its own, and the ITSM prefixes its columns."""
    accounts, contacts = dataset["crm_accounts"], dataset["crm_contacts"]
    account_ids = _crm_ids("001", len(accounts))
    new_ids = dict(zip(accounts["Id"], account_ids, strict=True))
    frames = {name: dataset[file] for name, file in FILES.items()}
    frames["Account"] = accounts.assign(Ext_Account_Id__c=accounts["Id"], Id=account_ids)
    frames["Contact"] = contacts.assign(
        Id=_crm_ids("003", len(contacts)), AccountId=contacts["AccountId"].map(new_ids)
    )
    for name in "u_bm_company", "u_bm_incident":
        frames[name] = frames[name].rename(columns=_itsm_column)
    return {name: frame[list(TABLES[name].columns)] for name, frame in frames.items()}


def _crm_ids(prefix: str, count: int) -> list[str]:
    """Ids of 18 characters that count up, as a CRM's do."""
    digits = string.digits + string.ascii_uppercase
    places = [len(digits) ** power for power in reversed(range(5))]
    serials = ("".join(digits[n // place % len(digits)] for place in places) for n in range(count))
    return [f"{prefix}Lb00000{serial}IAA" for serial in serials]
