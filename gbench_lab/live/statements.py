"""The toolkit's SQL as a live system takes it."""

from collections.abc import Mapping
from datetime import date

import sqlglot
from sqlglot import exp

from gbench.errors import GbenchError
from gbench_lab.toolkit import portable_sql

# SQLAlchemy's names for the dialects that sqlglot calls something else.
_DIALECTS = {"postgresql": "postgres", "mssql": "tsql", "mariadb": "mysql"}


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
