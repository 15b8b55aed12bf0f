"""What must hold of the six tables for their joins and rules to mean anything."""

import unicodedata
from collections.abc import Callable, Hashable
from typing import Any

from gbench.errors import GbenchError
from gbench.study.tables import Sheet, fold
from gbench_lab.dataset_files import REQUIRED

Columns = dict[str, list[Any]]

ENOUGH_ROWS = 10
UNIQUE = [
    ("crm_accounts", "Id"),
    ("crm_accounts", "Name"),
    ("crm_contacts", "Id"),
    ("warehouse_dim_account", "ACCOUNT_SK"),
    ("warehouse_dim_account", "CRM_ACCOUNT_ID"),
    ("warehouse_telemetry_events", "EVENT_SK"),
    ("itsm_companies", "sys_id"),
    ("itsm_companies", "name"),
    ("itsm_incidents", "sys_id"),
]
# Each column, and the one that it points to.
JOINS = {
    ("warehouse_dim_account", "CRM_ACCOUNT_ID"): ("crm_accounts", "Id"),
    ("warehouse_telemetry_events", "ACCOUNT_SK"): ("warehouse_dim_account", "ACCOUNT_SK"),
    ("itsm_incidents", "company_name"): ("crm_accounts", "Name"),
    ("itsm_companies", "name"): ("crm_accounts", "Name"),
    ("itsm_incidents", "company_sys_id"): ("itsm_companies", "sys_id"),
    ("crm_contacts", "AccountId"): ("crm_accounts", "Id"),
}
NAMES = {"Name", "name", "company_name"}
IDS = {"Id", "AccountId", "CRM_ACCOUNT_ID", "sys_id", "company_sys_id", "ACCOUNT_SK", "EVENT_SK"}
# The rules compare these with a word, so another word would be misread in silence.
LABELS = {
    "CustomerPriority__c": ["High", "Medium", "Low"],
    "SLA__c": ["Platinum", "Gold", "Silver", "Bronze"],
    "state": ["Open", "Closed"],
    "priority": ["Critical", "High", "Moderate", "Low"],
}


def labels(sheet: Sheet, column: str) -> list[str | None]:
    """The column in the rules' spelling: `HIGH` and `2 - High` are `High`."""
    known = {fold(label): label for label in LABELS[column]} | {"": None, "null": None}
    cells = sheet.columns[column]
    spelt = {}
    for cell in dict.fromkeys(cells):
        word = fold(cell).lstrip("0123456789") or fold(cell)
        if word not in known:
            problem = f"is none of {', '.join(LABELS[column])}"
            raise sheet.error(column, cells.index(cell), problem)
        spelt[cell] = known[word]
    return [spelt[cell] for cell in cells]


def check(tables: dict[str, Columns], sheets: dict[str, Sheet]) -> None:
    """Refuse damaged keys and joins, and respell ITSM's company names as the CRM has them."""
    for name in "crm_accounts", "warehouse_dim_account":
        if name in sheets and not sheets[name].lines:
            raise GbenchError(f"{sheets[name].source} has no rows")
    for name, sheet in sheets.items():
        # One blank cell is a fact about an account. A blank column is a faulty export.
        for column in REQUIRED[name] if len(sheet.lines) >= ENOUGH_ROWS else ():
            if all(value is None for value in tables[name][column]):
                raise GbenchError(f"{sheet.source}, column {column}: every cell is blank")
    for name, column in UNIQUE:
        if name in tables:
            _check_unique(sheets[name], column, tables[name][column])
    for (name, column), (target, key) in JOINS.items():
        if name in tables and target in tables:
            tables[name][column] = _joined(
                sheets[name], column, tables[name][column], sheets[target], key, tables[target][key]
            )


def _as_name(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def _identity(column: str) -> Callable[[Any], Hashable]:
    return _as_name if column in NAMES else lambda value: value


def _check_unique(sheet: Sheet, column: str, values: list[Any]) -> None:
    # A warehouse may hold accounts that the CRM does not.
    if None in values and column != "CRM_ACCOUNT_ID":
        raise sheet.error(column, values.index(None), "is blank, and every row needs one")
    identity = _identity(column)
    if column not in NAMES and len(set(values)) == len(values):
        return
    first: dict[Hashable, int] = {}
    for row, value in enumerate(values):
        if value is not None and (earlier := first.setdefault(identity(value), row)) != row:
            why = "ITSM is joined on the name, so " if column in NAMES else ""
            problem = f"is also on line {sheet.lines[earlier]}: {why}each row needs its own"
            raise sheet.error(column, row, problem)


def _joined(
    sheet: Sheet, column: str, values: list[Any], target: Sheet, key: str, keys: list[Any]
) -> list[Any]:
    if set(values) <= set(keys) - {None}:
        return values
    identity = _identity(column)
    known = {identity(value): value for value in keys if value is not None}
    given = dict.fromkeys(value for value in values if value is not None)
    matched = {value: known[same] for value in given if (same := identity(value)) in known}
    other = f"{target.source}, column {key}"
    if len(matched) < len(given) and column in IDS:
        near = {str(value).lstrip("0").casefold(): value for value in keys}
        for value in given:
            if value not in matched and (twin := near.get(str(value).lstrip("0").casefold())):
                problem = f"is '{twin}' in {other}: leading zeros or letter case were lost"
                raise sheet.error(column, values.index(value), problem)
    if values and not matched:
        raise sheet.error(column, 0, f"and every other value here match nothing in {other}")
    return [matched.get(value, value) for value in values]
