"""INFORMATION_SCHEMA as lists of values, so that DuckDB's own catalog stays out of reach."""

from typing import Any

from sqlglot import exp

from gbench_lab.schema import TABLES, System

_PLACE = ["TABLE_CATALOG", "TABLE_SCHEMA", "TABLE_NAME"]
_COLUMN = ["COLUMN_NAME", "ORDINAL_POSITION", "DATA_TYPE", "IS_NULLABLE"]


def information_view(path: list[str], systems: tuple[System, ...]) -> exp.Select | None:
    """The view that `[catalog.]INFORMATION_SCHEMA.name` means, over these systems' tables."""
    *qualifiers, name = [part.upper() for part in path]
    tables = [
        table
        for table in TABLES.values()
        if table.system in systems
        and qualifiers in (["INFORMATION_SCHEMA"], [table.catalog, "INFORMATION_SCHEMA"])
    ]
    rows: list[tuple[Any, ...]]
    if name == "SCHEMATA":
        columns = ["CATALOG_NAME", "SCHEMA_NAME"]
        rows = list(dict.fromkeys((t.catalog, t.schema) for t in tables))
    elif name == "TABLES":
        columns = [*_PLACE, "TABLE_TYPE"]
        rows = [(t.catalog, t.schema, t.name, "BASE TABLE") for t in tables]
    elif name == "COLUMNS":
        columns = [*_PLACE, *_COLUMN]
        rows = [
            (t.catalog, t.schema, t.name, column, position, kind, "YES")
            for t in tables
            for position, (column, kind) in enumerate(t.shown_types.items(), 1)
        ]
    else:
        return None
    return exp.select("*").from_(exp.values(rows, name, columns)) if rows else None
