"""Rewrites a toolkit's SQL for a live system: its table paths, the date and its dialect."""

import re
from collections.abc import Mapping
from datetime import date

import sqlglot
from sqlglot import exp

from gbench.errors import GbenchError
from gbench_lab.schema import find_table
from gbench_lab.sql.dialect import parse

# SQLAlchemy's names for the dialects that sqlglot calls something else.
_DIALECTS = {"postgresql": "postgres", "mssql": "tsql", "mariadb": "mysql"}


def portable_sql(sql: str, reference_date: date, paths: Mapping[str, str]) -> str:
    """The text as written, with the date and each table's or view's path filled in."""
    statement = parse(sql)
    by_name = {name.lower(): path for name, path in paths.items()}
    ctes = {cte.alias.lower() for cte in statement.find_all(exp.CTE)}
    edits = []
    for node in statement.find_all(exp.Table):
        parts = [part.name for part in node.parts]
        table = find_table(parts) if parts else None
        path = by_name.get(node.name.lower()) or (table and table.path)
        if path and ".".join(parts).lower() not in ctes:
            edits.append((node.parts[0].meta["start"], node.parts[-1].meta["end"], path))
    for start, end, path in sorted(edits, reverse=True):
        sql = sql[:start] + _bracketed(path) + sql[end + 1 :]
    return re.sub(r"@reference_date\b", f"'{reference_date}'", sql, flags=re.IGNORECASE).strip()


def _bracketed(path: str) -> str:
    parts = re.findall(r'\[([^\]]+)\]|"([^"]+)"|([^.]+)', path)
    return ".".join(f"[{''.join(part).replace(']', ']]')}]" for part in parts)


def for_system(sql: str, reference_date: date, paths: Mapping[str, str], dialect: str) -> str:
    """CData takes the SQL as it is written. For a database it is translated."""
    written = portable_sql(sql, reference_date, paths)
    if dialect == "cdata":
        return written
    statement = sqlglot.parse_one(written, "tsql")
    for name in statement.find_all(exp.Identifier):
        # Unquoted, as `gbench load` creates them.
        if name.name.isidentifier() and not any(f'"{name.name}"' in p for p in paths.values()):
            name.set("quoted", False)
    for literal in list(statement.find_all(exp.Literal)):
        if literal.name == str(reference_date):
            literal.replace(exp.cast(literal.copy(), "DATE"))
    try:
        return statement.sql(_DIALECTS.get(dialect, dialect), pretty=True)
    except ValueError:
        raise GbenchError(f"gbench cannot write the toolkit's SQL for {dialect}") from None
