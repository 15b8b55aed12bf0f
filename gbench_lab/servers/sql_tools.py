"""The tools of any server that takes SQL, and the forms in which a model is given their rows."""

import csv
import io
from collections.abc import Callable
from fnmatch import fnmatchcase
from typing import Any

from gbench.formats import compact_json
from gbench_lab.backend import Store
from gbench_lab.schema import TABLES, System, Table
from gbench_lab.servers.tools import LabTool, Parameter, Tools, optional
from gbench_lab.sql.messages import Access, Record, Result, ToolError

Format = Callable[[Result], str]
_VALUES = optional('Values for any @name placeholders, as {"name": value}.', type="object")
_CATALOG, _SCHEMA = optional("Only in this catalog."), optional("Only in this schema.")


def as_csv(result: Result) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([result.columns, *result.rows])
    note = f"\n[stopped after {len(result.rows)} rows: filter, aggregate or page]"
    return text.getvalue().removesuffix("\n") + (note if result.truncated else "")


def as_json_records(result: Result) -> str:
    return compact_json(_size(result) | {"rows": result.records})


def as_json_arrays(result: Result) -> str:
    """As a cloud warehouse's own server answers: the names once, then an array a row."""
    return compact_json(_size(result) | {"columns": result.columns, "rows": result.rows})


def _size(result: Result) -> dict[str, Any]:
    """The row count. It is written first, so that a result that is cut still has it."""
    return {"row_count": len(result.rows)} | ({"truncated": True} if result.truncated else {})


def statement_tool(name: str, description: str, access: Access, write: Format) -> LabTool:
    async def run(store: Store, query: str, parameters: Record | None = None) -> str:
        return write(await store.run(query, access, parameters))

    (verb,) = access.verbs
    query = {"query": Parameter(description=f"One {verb} statement.")}
    if verb == "SELECT":
        return LabTool(name, description, run, query)
    return LabTool(name, description, run, query | {"parameters": _VALUES}, writes=True)


def metadata_tools(systems: tuple[System, ...], write: Format) -> Tools:
    tools = Tools()
    visible = [table for table in TABLES.values() if table.system in systems]

    @tools.add("List the catalogs.")
    async def get_catalogs(_: Store) -> str:
        return write(Result(["catalog"], [[c] for c in dict.fromkeys(t.catalog for t in visible)]))

    @tools.add("List the schemas.", catalog=_CATALOG)
    async def get_schemas(_: Store, catalog: str | None) -> str:
        homes = dict.fromkeys((t.catalog, t.schema) for t in _matching(visible, catalog=catalog))
        return write(Result(["catalog", "schema"], [list(home) for home in homes]))

    @tools.add("List the tables, with their sizes.", catalog=_CATALOG, schema=_SCHEMA)
    async def get_tables(store: Store, catalog: str | None, schema: str | None) -> str:
        found = _matching(visible, catalog=catalog, schema=schema)
        rows = [[t.catalog, t.schema, t.name, store.size(t.name)] for t in found]
        return write(Result(["catalog", "schema", "table", "rows"], rows))

    @tools.add(
        "List a table's columns, with their types.",
        table="A table's name or path. % stands for any text.",
        catalog=_CATALOG,
        schema=_SCHEMA,
    )
    async def get_columns(_: Store, table: str, catalog: str | None, schema: str | None) -> str:
        rows = [
            [found.name, column, kind]
            for found in _matching(visible, catalog=catalog, schema=schema, name=table)
            for column, kind in found.shown_types.items()
        ]
        return write(Result(["table", "column", "type"], rows))

    return tools


def _matching(visible: list[Table], **wanted: str | None) -> list[Table]:
    patterns = {
        part: given.split(".")[-1].strip('[]"` ').lower().replace("%", "*")
        for part, given in wanted.items()
        if given
    }
    found = [
        table
        for table in visible
        if all(fnmatchcase(getattr(table, part).lower(), p) for part, p in patterns.items())
    ]
    if not found:
        raise ToolError(f"Nothing matches. The tables are {', '.join(t.path for t in visible)}.")
    return found
