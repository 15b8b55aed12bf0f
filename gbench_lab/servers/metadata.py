"""The four tools that describe tables, for any server that takes SQL."""

from fnmatch import fnmatchcase

from gbench_lab.backend import Store
from gbench_lab.schema import TABLES, System, Table
from gbench_lab.servers.formats import Format
from gbench_lab.servers.tools import LabTool, Parameter
from gbench_lab.sql.messages import Result, ToolError

_CATALOG = {"catalog": Parameter(description="Only in this catalog.", optional=True)}
_SCHEMA = {"schema": Parameter(description="Only in this schema.", optional=True)}
_TABLE = {"table": Parameter(description="A table's name or path. % stands for any text.")}


def metadata_tools(systems: tuple[System, ...], write: Format) -> list[LabTool]:
    visible = [table for table in TABLES.values() if table.system in systems]

    async def get_catalogs(_: Store) -> str:
        return write(Result(["catalog"], [[c] for c in dict.fromkeys(t.catalog for t in visible)]))

    async def get_schemas(_: Store, catalog: str | None) -> str:
        homes = dict.fromkeys((t.catalog, t.schema) for t in _matching(visible, catalog=catalog))
        return write(Result(["catalog", "schema"], [list(home) for home in homes]))

    async def get_tables(store: Store, catalog: str | None, schema: str | None) -> str:
        found = _matching(visible, catalog=catalog, schema=schema)
        rows = [[t.catalog, t.schema, t.name, store.size(t.name)] for t in found]
        return write(Result(["catalog", "schema", "table", "rows"], rows))

    async def get_columns(_: Store, table: str, catalog: str | None, schema: str | None) -> str:
        rows = [
            [found.name, column, kind]
            for found in _matching(visible, catalog=catalog, schema=schema, name=table)
            for column, kind in found.shown_types.items()
        ]
        return write(Result(["table", "column", "type"], rows))

    return [
        LabTool("get_catalogs", "List the catalogs.", get_catalogs),
        LabTool("get_schemas", "List the schemas.", get_schemas, _CATALOG),
        LabTool("get_tables", "List the tables, with their sizes.", get_tables, _CATALOG | _SCHEMA),
        LabTool(
            "get_columns",
            "List a table's columns, with their types.",
            get_columns,
            _TABLE | _CATALOG | _SCHEMA,
        ),
    ]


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
