"""The CRM's query language, after SOQL: one object, and no join or arithmetic."""

import re
from datetime import date, timedelta

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError

from gbench.messages import nearest
from gbench_lab.schema import Table
from gbench_lab.sql.crm_objects import BARE_COUNT, RECORD_ID, crm_object
from gbench_lab.sql.dialect import syntax_error
from gbench_lab.sql.messages import ToolError

_STRING = r"'(?:[^'\\]|\\.)*'"
_DATES = re.compile(
    rf"{_STRING}|\b(?P<day>\d{{4}}-\d\d-\d\d)(?:T(?P<time>[\d:.]+)(?:Z|[+-]\d\d:?\d\d)?)?"
    r"|(?P<test>!=|<>|[<>]?=|[<>])\s*(?P<word>TODAY|YESTERDAY|TOMORROW|(?:NEXT|LAST)_N_DAYS"
    r"\s*:\s*\d{1,5}|(?:NEXT|LAST)_90_DAYS)\b"
    r"|\b(?P<period>(?:THIS|NEXT|LAST)_\w*(?:WEEK|MONTH|QUARTER|YEAR)S?)\b",
    re.IGNORECASE,
)
_COMPARISONS = (exp.EQ, exp.NEQ, exp.LT, exp.LTE, exp.GT, exp.GTE, exp.Like, exp.In, exp.Between)
_AGGREGATES = (exp.Count, exp.Sum, exp.Avg, exp.Min, exp.Max)
_GRAMMAR = (
    *(exp.From, exp.Table, exp.TableAlias, exp.Where, exp.Group, exp.Having, exp.Order),
    *(exp.Ordered, exp.Limit, exp.Offset, exp.Column, exp.Identifier, exp.Alias, exp.Literal),
    *(exp.Null, exp.Boolean, exp.Neg, exp.Paren, exp.And, exp.Or, exp.Not, exp.Is),
    *_COMPARISONS,
    *_AGGREGATES,
)
_USAGE = (
    "Write SELECT fields FROM one object [WHERE] [GROUP BY] [ORDER BY] [LIMIT] [OFFSET]. "
    "Name each field, and compare fields with literals: no *, join, subquery, CASE or arithmetic."
)


def parse(query: str, today: date) -> exp.Expr:
    """The query as SQL over the object's table."""
    try:
        spelt = _DATES.sub(lambda found: _date_literal(found, today), query)
        select = sqlglot.parse_one(spelt, "mysql")  # which shares SOQL's backslash escapes
    except SqlglotError as error:
        raise ToolError(f"MALFORMED_QUERY: {syntax_error(error)} {_USAGE}") from None
    source = select.find(exp.Table)
    if not (isinstance(select, exp.Select) and source):
        raise ToolError(f"MALFORMED_QUERY: {_USAGE}")
    table = crm_object(source.name)
    _expand_fields(select, table)
    for node in list(select.walk())[1:]:
        if not isinstance(node, _GRAMMAR):
            raise ToolError(f"MALFORMED_QUERY: `{node.sql()[:60]}` is not supported. {_USAGE}")
    aliases = {field.alias.lower() for field in select.expressions}
    for column in list(select.find_all(exp.Column)):
        if column.name.lower() not in aliases or column.parent in select.expressions:
            column.replace(exp.column(_field(column, source, table)))
    for comparison in list(select.find_all(*_COMPARISONS)):
        _compare_as_soql(comparison, table)
    _name_results(select)
    return select


def _date_literal(found: re.Match[str], today: date) -> str:
    if found["day"]:
        return f"'{found['day']} {found['time']}'" if found["time"] else f"'{found['day']}'"
    if found["period"]:
        raise ToolError(
            f"MALFORMED_QUERY: {found['period']} is not supported. "
            "Write a date like 2026-01-31, TODAY, NEXT_N_DAYS:n or LAST_N_DAYS:n."
        )
    if not found["word"]:
        return found[0]
    word = found["word"].upper()
    days = int(re.sub(r"\D", "", word) or 0)
    spans = {
        "TODA": (0, 0),
        "YEST": (-1, -1),
        "TOMO": (1, 1),
        "NEXT": (1, days),
        "LAST": (-days, 0),
    }
    first, last = (f"'{today + timedelta(n)}'" for n in spans[word[:4]])
    if found["test"] in ("=", "!=", "<>"):
        return f" {'' if found['test'] == '=' else 'NOT'} BETWEEN {first} AND {last}"
    return f"{found['test']} {first if found['test'] in ('<', '>=') else last}"


def _expand_fields(select: exp.Select, table: Table) -> None:
    fields: list[exp.Expr] = []
    for field in select.expressions:
        if isinstance(field, exp.Anonymous) and field.name.upper() == "FIELDS":
            group = field.expressions[0].name.upper() if field.expressions else "ALL"
            wanted = {"CUSTOM": [True], "STANDARD": [False]}.get(group, [True, False])
            fields += [exp.column(c) for c in table.columns if c.endswith("__c") in wanted]
        else:
            fields.append(field)
    select.set("expressions", fields)


def _field(column: exp.Column, source: exp.Table, table: Table) -> str:
    known = {name.lower(): name for name in table.columns}
    if column.table.lower() not in ("", source.alias.lower(), source.name.lower()):
        raise ToolError(
            f"INVALID_FIELD: {column.sql()} is on another object; query that by itself."
        )
    if column.name.lower() not in known:
        near = nearest(column.name, table.columns)
        hint = f"Did you mean {near}?" if near else f"It has {', '.join(table.columns)}."
        raise ToolError(f"INVALID_FIELD: {table.name} has no field '{column.name}'. {hint}")
    return known[column.name.lower()]


def _compare_as_soql(comparison: exp.Expr, table: Table) -> None:
    """Text compares in any letter case, `= null` works, and a null is unequal to any value."""
    field, value = comparison.this, comparison.args.get("expression")
    if value and value.find(exp.Column):
        raise ToolError(f"MALFORMED_QUERY: `{comparison.sql()}` compares two fields. {_USAGE}")
    if isinstance(field, exp.Column) and table.columns.get(field.name) == "VARCHAR":
        comparison.set("this", exp.Lower(this=field.copy()))
        for literal in comparison.find_all(exp.Literal):
            literal.set("this", literal.name.lower())
    if isinstance(comparison, exp.NEQ):
        comparison.replace(exp.NullSafeNEQ(this=comparison.this, expression=value))
    elif isinstance(comparison, exp.EQ) and isinstance(value, exp.Null):
        comparison.replace(exp.Is(this=comparison.this, expression=value))
    elif isinstance(comparison, exp.In):
        has_null = any(isinstance(member, exp.Null) for member in comparison.expressions)
        otherwise = comparison.this.is_(exp.null()) if has_null else exp.false()
        comparison.replace(exp.Coalesce(this=comparison.copy(), expressions=[otherwise]))
    elif isinstance(comparison, exp.Like):
        comparison.replace(exp.Escape(this=comparison.copy(), expression=exp.Literal.string("\\")))


def _name_results(select: exp.Select) -> None:
    fields = select.expressions
    if len(fields) == 1 and isinstance(fields[0], exp.Count) and not fields[0].this:
        select.set("expressions", [exp.Count(this=exp.Star()).as_(BARE_COUNT)])
    elif select.find(exp.Group, *_AGGREGATES):
        for number, field in enumerate([f for f in fields if isinstance(f, _AGGREGATES)]):
            field.replace(field.copy().as_(f"expr{number}"))
    else:
        select.set("expressions", [*fields, exp.column("Id").as_(RECORD_ID)])
        if select.args.get("order"):  # ties fall the same way on every page
            select.order_by("Id", copy=False)
