"""The CRM's objects. Apart from soql.py, so that its server need not import sqlglot."""

from gbench_lab.schema import TABLES, Table, find_table
from gbench_lab.sql.messages import ToolError

# A query for records also selects this, for each record's URL; `COUNT()` selects only that.
RECORD_ID, BARE_COUNT = "_id", "_count"


def crm_object(name: str) -> Table:
    table = find_table([name.strip()])
    if not table or table.system != "crm":
        objects = ", ".join(t.name for t in TABLES.values() if t.system == "crm")
        raise ToolError(f"INVALID_TYPE: there is no object '{name}'. The objects are {objects}.")
    return table
