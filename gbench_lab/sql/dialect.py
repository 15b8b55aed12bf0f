"""Parses SQL as models write it, and translates it for DuckDB."""

import logging
import re
from datetime import date
from typing import Any

import sqlglot
from sqlglot import exp
from sqlglot.errors import ErrorLevel, ParseError, SqlglotError, UnsupportedError

from gbench_lab.sql.grammar import ModelSql
from gbench_lab.sql.messages import ToolError

logging.getLogger("sqlglot").setLevel(logging.CRITICAL)  # it logs each statement it half knows

_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_TODAY = {"CURRENT_DATE", "CURDATE", "TODAY", "UTC_DATE"}
_NOW = {
    *("CURRENT_TIMESTAMP", "CURRENT_DATETIME", "LOCALTIMESTAMP", "UTC_TIMESTAMP", "NOW"),
    *("GETDATE", "GETUTCDATE", "SYSDATE", "SYSDATETIME", "SYSUTCDATETIME", "SYSTIMESTAMP"),
}
_TIME_OF_DAY = {"CURRENT_TIME", "LOCALTIME", "UTC_TIME"}


def parse(sql: str) -> exp.Expr:
    """The one statement in `sql`. T-SQL proper gets a second try; the first error is reported."""
    sql = re.sub(r"\A\s*```(?:sql)?|```\s*\Z", "", sql)
    failure = None
    # Anywhere but after ARRAY, brackets hold a name.
    first = "postgres" if re.search(r"\bARRAY\s*\[\s*['\d]", sql, re.IGNORECASE) else ModelSql
    for dialect in (first, "tsql"):
        try:
            found = [s for s in sqlglot.parse(sql, dialect) if not isinstance(s, exp.Semicolon)]
        except (SqlglotError, IndexError, ValueError) as error:
            failure = failure or error
            continue
        statements = [statement for statement in found if statement]
        if len(statements) != 1:
            raise ToolError(f"Send exactly one statement in a call; this has {len(statements)}.")
        return statements[0]
    assert failure
    raise ToolError(syntax_error(failure))


def syntax_error(error: Exception) -> str:
    if isinstance(error, ParseError) and error.errors:
        first = error.errors[0]
        near = " ".join(f"{first['start_context'][-40:]}{first['highlight']}".split())
        problem = re.sub(r"<class '[\w.]*\.(\w+)'>", r"\1", first["description"])
        problem = problem.split(" but got <")[0]
        return f"Syntax error on line {first['line']}, at the end of `{near}`: {problem}."
    return "Syntax error: look for an unclosed quote or bracket, or a missing argument."


def function_name(node: exp.Func) -> str:
    return (node.name if isinstance(node, exp.Anonymous) else node.sql_name()).upper()


def to_duckdb(statement: exp.Expr, reference_date: date) -> str:
    """The statement as DuckDB spells it, with the reference date in place of any clock."""
    for node in reversed(list(statement.walk())):  # children first
        if (better := _translated(node, reference_date)) is not None:
            node.replace(better)
    try:  # by default sqlglot leaves out what it cannot translate, and the rows would be wrong
        return statement.sql(
            "duckdb", copy=False, comments=False, unsupported_level=ErrorLevel.IMMEDIATE
        )
    except UnsupportedError as error:
        raise ToolError(f"Write this another way: {error}") from None


def _translated(node: Any, today: date) -> exp.Expr | None:
    match node:
        case exp.Parameter() if node.name.isdigit():  # Snowflake's $1, over a VALUES list
            return exp.column(f"column{node.name}")
        case exp.Parameter() | exp.Placeholder():
            if not re.fullmatch(r"[A-Za-z_]\w*", node.name):
                raise ToolError("Write a parameter as @name, and give its value under that name.")
            return exp.Placeholder(this=node.name.lower())
        case exp.Min() | exp.Max() if node.expressions:  # SQLite's; in DuckDB it makes a list
            extreme = "LEAST" if isinstance(node, exp.Min) else "GREATEST"
            return exp.Anonymous(this=extreme, expressions=[node.this, *node.expressions])
        case exp.Cast() if length := _length(node.to):
            return exp.Left(this=node.copy(), expression=length)
        case exp.Func():
            return _clock(function_name(node), today)
        case exp.Column(table="") if node.name.upper() in ("SYSDATE", "SYSTIMESTAMP"):
            return _clock("NOW", today)
        case exp.National():
            return exp.Literal.string(node.name)
        case exp.DataType() if node.is_type("timestamptz", "timestampltz"):
            return exp.DataType.build("TIMESTAMP")  # the data has no zones
        case exp.DataType() if node.is_type("bit"):  # in DuckDB, a string of bits
            return exp.DataType.build("BOOLEAN")
        case exp.DataType() if node.is_type(*exp.DataType.TEXT_TYPES) and not _length(node):
            return exp.DataType.build("TEXT")
        case exp.TableSample() if node.args.get("size"):  # DuckDB's one way to draw n rows
            node.set("method", exp.var("RESERVOIR"))
        case exp.LimitOptions() if node.args.get("with_ties"):
            raise ToolError("In place of WITH TIES, write QUALIFY RANK() OVER (ORDER BY ...) <= n.")
        case exp.Add() | exp.Sub() if _is_cast(node.left, "timestamp") and node.right.is_int:
            node.set("expression", exp.Interval(this=node.right, unit=exp.var("DAY")))
        case exp.Literal() if isinstance(node.parent, exp.Add | exp.Sub) and _is_date(node):
            return exp.cast(node.copy(), "DATE")
        case exp.Add() if _is_text(node.left) or _is_text(node.right):
            return exp.DPipe(this=node.left, expression=node.right)
        case exp.Join() if (inner := node.this.args.get("cross_apply")) is not None:
            node.this.set("cross_apply", None)
            return exp.Join(this=node.this, side=None if inner else "LEFT", on=exp.true())
        case exp.Values() if isinstance(node.parent, exp.From | exp.Join):
            if not node.alias_column_names:  # Snowflake calls them column1, column2...
                width = len(node.expressions[0].expressions) or 1
                names = [exp.to_identifier(f"column{n + 1}") for n in range(width)]
                name = exp.to_identifier(node.alias or "_values")
                node.set("alias", exp.TableAlias(this=name, columns=names))
    return None


def _clock(name: str, today: date) -> exp.Expr | None:
    for names, kind in ((_TODAY, "DATE"), (_NOW, "TIMESTAMP")):
        if name in names:
            return exp.cast(exp.Literal.string(today.isoformat()), kind)
    return exp.cast(exp.Literal.string("00:00:00"), "TIME") if name in _TIME_OF_DAY else None


def _is_date(node: exp.Expr) -> bool:
    return node.is_string and bool(_ISO_DATE.fullmatch(node.name))


def _is_text(node: exp.Expr) -> bool:
    is_words = node.is_string and not re.fullmatch(r"-?\d+(\.\d+)?", node.name)
    is_made_text = isinstance(node, exp.DPipe | exp.Left)
    return is_words or is_made_text or _is_cast(node, *exp.DataType.TEXT_TYPES)


def _is_cast(node: exp.Expr, *kinds: Any) -> bool:
    return isinstance(node, exp.Cast) and node.to.is_type(*kinds)


def _length(kind: exp.DataType) -> exp.Expr | None:
    """The 10 of VARCHAR(10), to which a cast cuts its text. DuckDB would ignore it."""
    sizes = kind.expressions if kind.is_type(*exp.DataType.TEXT_TYPES) else []
    return next((size.this.copy() for size in sizes if size.this.is_int), None)
