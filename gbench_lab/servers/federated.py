"""One SQL endpoint over all three systems, with the three switches of the ablation."""

from datetime import date
from typing import Literal

from gbench.validation import Strict
from gbench_lab import context
from gbench_lab.backend import Store
from gbench_lab.schema import SYSTEMS
from gbench_lab.servers.sql_tools import as_csv, as_json_records, metadata_tools, statement_tool
from gbench_lab.servers.tools import LabTool
from gbench_lab.sql.messages import Access

_OPENING = "This server reaches a CRM, a warehouse and an ITSM through SQL."
_SEARCH_FIRST = (
    "Business rules, table descriptions and join keys are kept in its context: "
    "call search_context before you write a query."
)
_SQL_GUIDE = """\
Name a table as catalog.schema.table. A name may be bare, [bracketed] or "quoted", in any case.
Text and dates go in single quotes: 'High', '2026-01-31'. Text compares case-sensitively.
WITH, joins, subqueries, CASE, GROUP BY and window functions work, as do TOP n and LIMIT n OFFSET m.
DATEDIFF(day, earlier, later) counts days, and DATEADD(day, n, date) adds them.
Where execute_insert is offered, it takes INSERT ... VALUES and INSERT ... SELECT.
Send one statement in a call. Long results are cut, so filter and aggregate in SQL."""


class Switches(Strict):
    joins: bool = True
    context: Literal["on_demand", "up_front", "none"] = "on_demand"
    results: Literal["csv", "json"] = "csv"


def instructions(switches: Switches, reference_date: date) -> str:
    everything = context.show(context.entries(reference_date, joins=switches.joins))
    endings = {"on_demand": f" {_SEARCH_FIRST}", "up_front": f"\n\n{everything}", "none": ""}
    return _OPENING + endings[switches.context]


def tools(switches: Switches, reference_date: date) -> list[LabTool]:
    write = as_csv if switches.results == "csv" else as_json_records
    reach = context.JOIN_NOTES[switches.joins].split(". ")[0]

    offered = metadata_tools(tuple(SYSTEMS), write)

    @offered.add("Explain the SQL that this server takes.")
    async def get_instructions(_: Store) -> str:
        return f"{reach}.\n{_SQL_GUIDE}"

    offered += [
        statement_tool(
            "queryData",
            f"Run a SQL SELECT and return its rows as {switches.results.upper()}. {reach}. "
            "Name tables as catalog.schema.table.",
            Access(joins=switches.joins),
            write,
        ),
        statement_tool(
            "execute_insert",
            "Run a SQL INSERT, of one row, many rows or a SELECT, and return how many it added.",
            Access(("INSERT",), joins=switches.joins),
            write,
        ),
    ]
    if switches.context == "on_demand":
        from gbench_lab.servers.search import add_search  # bm25s is slow to import

        add_search(offered, context.entries(reference_date, joins=switches.joins))
    return offered
