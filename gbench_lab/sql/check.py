"""Decides whether a statement may run, from its parse tree: its kind and the tables it names."""

import re
from dataclasses import dataclass
from datetime import date
from functools import lru_cache
from typing import Any

from sqlglot import exp

from gbench_lab.schema import TABLES, find_table
from gbench_lab.sql import soql
from gbench_lab.sql.dialect import function_name, parse, to_duckdb
from gbench_lab.sql.information_schema import information_view
from gbench_lab.sql.messages import DATA, VIEWS, Access, ToolError, Verb

_CHANGES = (exp.DML, exp.DDL, exp.Command, exp.Into, exp.Drop, exp.Alter, exp.Set, exp.Use)
# Functions that read settings, the catalog or the clock, or that wait, log or change a session.
_UNAVAILABLE = re.compile(
    r"(GET_)?CURRENT_\w+|(PG|DUCKDB|PRAGMA|READ)_\w+|\w+_SQL|JSON_SERIALIZE_PLAN|GETENV|GETVARIABLE"
    r"|(NEXT|CURR|SET)VAL|SETSEED|SLEEP\w*|WRITE_LOG|TXID_CURRENT|TRANSACTION_TIMESTAMP|AGO|UUIDV7"
    r"|GET_BLOCK_SIZE|FORMAT_TYPE|IN_SEARCH_PATH|STATS|QUERY(_TABLE)?"
)
_SERIES = {"GENERATE_SERIES", "RANGE", "UNNEST", "EXPLODE"}
_NO_TABLE_FUNCTIONS = "FROM takes a table, a subquery or a VALUES list, and no function."


@dataclass(frozen=True)
class Checked:
    sql: str  # for DuckDB
    verb: Verb
    names: tuple[str, ...]  # every table and view that it names
    written: str | None
    parameters: frozenset[str]


@lru_cache(maxsize=512)
def check(sql: str, access: Access, reference_date: date) -> Checked:
    statement = soql.parse(sql, reference_date) if access.language == "soql" else parse(sql)
    verb = _verb(statement, access)
    target = None if verb == "SELECT" else statement.this.find(exp.Table)
    names, written = [], None
    for node in list(statement.walk()):
        if isinstance(node, _CHANGES) and node is not statement:
            raise ToolError("A statement may not hold another that changes something.")
        if isinstance(node, exp.Func) and _is_unavailable(node):
            raise ToolError(f"The function {function_name(node)} is not available.")
        if isinstance(node, exp.Lateral | exp.TableFromRows) and isinstance(node.this, exp.Func):
            raise ToolError(_NO_TABLE_FUNCTIONS)
        if isinstance(node, exp.Column):  # tables move to another schema, so drop the old one
            node.set("catalog", None)
            node.set("db", None)
        if isinstance(node, exp.Table) and (name := _resolve(node, access, node is target)):
            names.append(name)
            written = name if node is target else written
    for cte in statement.find_all(exp.CTE):
        cte.args["alias"].set("this", _cte_name(cte.alias))
    _check_joins(names, access)
    if verb != "SELECT" and (written not in TABLES or access.only_writes not in (None, written)):
        allowed = TABLES[access.only_writes].path if access.only_writes else "a table"
        raise ToolError(f"Permission denied: this tool can write only to {allowed}.")
    placeholders = statement.find_all(exp.Parameter, exp.Placeholder)
    parameters = frozenset(node.name.lower() for node in placeholders if not node.name.isdigit())
    translated = to_duckdb(statement, reference_date)
    return Checked(translated, verb, tuple(dict.fromkeys(names)), written, parameters)


def _verb(statement: exp.Expr, access: Access) -> Verb:
    kinds: dict[Verb, type] = {"SELECT": exp.Query, "INSERT": exp.Insert, "UPDATE": exp.Update}
    for verb in access.verbs:
        if isinstance(statement, kinds[verb]):
            extras = ("overwrite", "conflict", "alternative", "returning")
            if any(statement.args.get(extra) for extra in extras):
                raise ToolError(
                    f"Use a plain {verb}: no OVERWRITE, REPLACE, CONFLICT or RETURNING."
                )
            return verb
    hint = " get_tables and get_columns describe the tables." if "SELECT" in access.verbs else ""
    raise ToolError(f"This tool runs {' and '.join(access.verbs)} statements only.{hint}")


def _is_unavailable(node: exp.Func) -> bool:
    name = function_name(node)
    if name == "AGE":  # with one argument it reads the clock
        return len(node.expressions) < 2
    is_clock = re.fullmatch(r"CURRENT_(DATE|TIME|DATETIME|TIMESTAMP)", name)
    return not is_clock and bool(_UNAVAILABLE.fullmatch(name))


def _resolve(node: exp.Table, access: Access, is_target: bool) -> str | None:
    """Points `node` at the table or view it means, and gives its name; None for a CTE or series."""
    if isinstance(node.this, exp.Func):
        if function_name(node.this) not in _SERIES:
            raise ToolError(_NO_TABLE_FUNCTIONS)
        return None
    parts = [piece for part in node.parts for piece in part.name.split(".") if piece] or [""]
    bare = parts[0].lower() if len(parts) == 1 else None
    if bare and not is_target and _is_cte(node, bare):
        if not node.alias:
            node.set("alias", exp.TableAlias(this=node.this))
        node.set("this", _cte_name(bare))
        return None
    if bare == "dual":
        node.replace(exp.select("1").subquery(node.alias or "dual"))
        return None
    if not is_target and (listed := information_view(parts, access.systems)):
        node.replace(listed.subquery(node.alias or parts[-1]))
        return None
    table = find_table(parts)
    view = next((name for name, _ in access.views if name.lower() == bare), None)
    name = view or (table.name if table and table.system in access.systems else None)
    if not name:
        raise ToolError(f"There is no table {'.'.join(parts)} here. {_listing(access)}")
    node.set("this", exp.to_identifier(name, quoted=True))
    node.set("db", exp.to_identifier(VIEWS if view else DATA, quoted=True))
    node.set("catalog", None)
    node.set("hints", None)
    return name


def _cte_name(name: str) -> exp.Identifier:
    """A name that no DuckDB table has, in case DuckDB scopes a CTE unlike `_is_cte`."""
    return exp.to_identifier(f"with {name.lower()}", quoted=True)


def _is_cte(node: exp.Expr, name: str) -> bool:
    """Whether a WITH around `node` has defined `name` by that point."""
    inside: Any = None
    while node.parent:
        if isinstance(node, exp.CTE):
            inside = node
        node = node.parent
        clause = node.args.get("with_")
        for cte in clause.expressions if clause else []:
            if cte is inside:
                is_recursive = cte.alias.lower() == name and isinstance(cte.this, exp.Union)
                if is_recursive and not find_table([name]) and clause:
                    clause.set("recursive", True)  # T-SQL has no word for it
                    return True
                break
            if cte.alias.lower() == name:
                return True
    return False


def _check_joins(names: list[str], access: Access) -> None:
    catalogs = sorted({TABLES[name].catalog for name in names if name in TABLES})
    if len(catalogs) > 1 and not access.joins:
        raise ToolError(
            f"One statement reads one system only, and this one names {' and '.join(catalogs)}. "
            "Query each by itself, and combine the results."
        )


def _listing(access: Access) -> str:
    paths = [table.path for table in TABLES.values() if table.system in access.systems]
    return f"The tables are {', '.join([*paths, *(name for name, _ in access.views)])}."
