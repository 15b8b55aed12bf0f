"""The warehouse's own server: full SQL on its tables, and writes to the queue alone."""

from gbench.formats import compact_json
from gbench_lab.schema import QUEUE, TABLES
from gbench_lab.servers.sql_tools import as_csv, as_json_arrays, metadata_tools, statement_tool
from gbench_lab.sql.messages import Access, Result


def _affected(result: Result) -> str:
    return compact_json(result.records[0])


TOOLS = [
    *metadata_tools(("warehouse",), as_csv),
    statement_tool(
        "execute_sql",
        "Run a SQL SELECT on the warehouse and return its rows as JSON. It takes Snowflake's "
        "dialect, with joins, WITH, window functions, DATEDIFF and DATEADD. Name tables as "
        "catalog.schema.table. Aggregate in SQL, and page with LIMIT and OFFSET.",
        Access(systems=("warehouse",)),
        as_json_arrays,
    ),
    statement_tool(
        "execute_insert",
        "Run a SQL INSERT, of one row, many rows or a SELECT, and return how many it added. "
        f"Only {TABLES[QUEUE].path} can be written.",
        Access(("INSERT",), ("warehouse",), only_writes=QUEUE),
        _affected,
    ),
    statement_tool(
        "execute_update",
        "Run a SQL UPDATE and return how many rows it changed. "
        f"Only {TABLES[QUEUE].path} can be written.",
        Access(("UPDATE",), ("warehouse",), only_writes=QUEUE),
        _affected,
    ),
]
