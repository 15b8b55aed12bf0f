"""What a golden's SQL does with a column, followed through aliases and subqueries.

Import this only for a column that is in doubt: sqlglot is slow to load.
"""

import re
from collections.abc import Iterable, Iterator, Mapping

import sqlglot
from sqlglot import exp
from sqlglot.optimizer.qualify import qualify

from gbench.study.tables import Use, fold

# By the names of sqlglot's nodes, and of the functions that it does not know.
_RANKS = re.compile(
    r"ordered|[gl]te?|between|greatest|least|median|(arg|array|list)?_?(max|min)(_by)?"
    r"|.*(quantile|percentile|sort).*"
)
_MATCHES = (exp.EQ, exp.NEQ, exp.NullSafeEQ, exp.NullSafeNEQ, exp.In, exp.Group, exp.Distinct)
_CONVERSIONS = (exp.Cast, exp.StrToTime, exp.Count, exp.Length, exp.Sum, exp.Avg)
_CLAUSES = (exp.From, exp.Join, exp.Group, exp.With)
_UNTRACEABLE = (exp.Columns, exp.PositionalColumn, exp.Pivot)


def uses(
    sql: str, tables: Mapping[str, Iterable[str]], table: str, column: str, order_by: str | None
) -> set[Use]:
    """`order_by` is the result's column that the rubric sorts by. If in doubt, every use."""
    schema: dict[str, object] = {name: dict.fromkeys(own, "text") for name, own in tables.items()}
    try:
        tree = sqlglot.parse_one(sql, read="duckdb")
        tree = qualify(tree, "duckdb", schema=schema, validate_qualify_columns=False)
    except sqlglot.errors.SqlglotError:
        return set(Use)
    if not isinstance(tree, exp.Query) or tree.find(*_UNTRACEABLE):
        return set(Use)

    ctes = {cte.alias for cte in tree.find_all(exp.CTE)}
    named = [each for each in tree.find_all(exp.Table) if each.name in tables]
    own = {"", *(each.alias_or_name for each in named if each.name == table)}
    files = {each.alias_or_name for each in named if each.name not in ctes}
    derived: set[str] = set()  # the names under which queries hand the column on
    found: set[Use] = set()
    while True:
        before = len(derived)
        for node in tree.find_all(exp.Column):
            is_own = node.table in own and node.name == column.lower()
            if is_own or (node.name in derived and node.table not in files):
                found.update(_follow(node, derived, order_by))
        if len(derived) == before:
            return found


def _follow(node: exp.Expr, derived: set[str], order_by: str | None) -> Iterator[Use]:
    """The uses of a value on its way up the tree. A name that it is given joins `derived`."""
    at = None  # its place among a query's columns
    while True:
        if isinstance(node, exp.Select | exp.SetOperation) and at is not None:
            derived.add(name := node.selects[at].alias_or_name)
            yield from _of_every_column(node)
            if node.parent is None:
                yield Use.RANKED if fold(name) == fold(order_by or "") else Use.SHOWN
        if (parent := node.parent) is None:
            return
        kind = parent.name.lower() if isinstance(parent, exp.Anonymous) else parent.key
        handed_on = isinstance(parent, exp.ArgMax | exp.ArgMin) and node.arg_key == "this"
        if _RANKS.fullmatch(kind) and not handed_on:
            yield Use.RANKED
        elif isinstance(parent, _MATCHES) or node.arg_key == "partition_by":
            yield Use.MATCHED
        is_test = isinstance(parent, exp.Predicate) and not isinstance(
            parent, exp.SubqueryPredicate
        )
        if is_test or isinstance(parent, _CONVERSIONS + _CLAUSES) or node.arg_key == "partition_by":
            return
        if isinstance(parent, exp.Select):
            if node.arg_key != "expressions":
                return
            at = node.index
        node = parent


def _of_every_column(query: exp.Query) -> Iterator[Use]:
    """DISTINCT, UNION, GROUP BY ALL and ORDER BY ALL use columns without naming them."""
    group, order = query.args.get("group"), query.args.get("order")
    if query.args.get("distinct") or (group and group.args.get("all")):
        yield Use.MATCHED
    if order and any(isinstance(each.this, exp.Var | exp.Literal) for each in order.expressions):
        yield Use.RANKED
