"""Snowflake's grammar, with the functions and spellings that models mix in from other dialects."""

import re
from collections.abc import Callable
from typing import Any

from sqlglot import TokenType, exp
from sqlglot.dialects.mysql import MySQL
from sqlglot.dialects.snowflake import Snowflake
from sqlglot.dialects.tsql import TSQL
from sqlglot.parsers.snowflake import SnowflakeParser

from gbench_lab.sql.messages import ToolError

Arguments = list[exp.Expr]

# To Snowflake `m` is a minute, which no question about accounts means.
_TSQL_UNITS = {"M": "MONTH", "WW": "WEEK"}
_UNIT = re.compile(r"(?:second|minute|hour|day|week|month|quarter|year)s?", re.IGNORECASE)
_SHIFT = re.compile(rf"([-+]?\d+) +({_UNIT.pattern})", re.IGNORECASE)


def _snowflake(name: str) -> Callable[..., exp.Expr]:
    return SnowflakeParser.FUNCTIONS[name]


def _unit_first(name: str, args: Arguments) -> exp.Expr:
    unit = _TSQL_UNITS.get(args[0].name.upper())
    return _snowflake(name)([exp.var(unit), *args[1:]] if unit else args)


def _date_difference(args: Arguments) -> exp.Expr:
    if len(args) == 2:  # MySQL's: the first date less the second, in days
        args = [exp.var("DAY"), args[1], args[0]]
    elif _UNIT.fullmatch(args[2].name) and not _UNIT.fullmatch(args[0].name):  # BigQuery's
        args = args[::-1]
    return _unit_first("DATEDIFF", args)


def _date_add(args: Arguments) -> exp.Expr:
    return _unit_first("DATEADD", args) if len(args) == 3 else _snowflake("DATE_ADD")(args)


def _to_text(args: Arguments, dialect: Any) -> exp.Expr:
    """sqlglot applies a date format only where it can see that the value is a date."""
    if len(args) == 2 and re.search("yy|mm|mon|dd|hh", args[1].name, re.IGNORECASE):
        args = [exp.cast(args[0], "TIMESTAMP"), args[1]]
    return _snowflake("TO_CHAR")(args, dialect)


def _moment(args: Arguments) -> exp.Expr:
    """SQLite's `'now', '-90 days'`."""
    moment, *shifts = args
    is_now = moment.is_string and moment.name.lower() == "now"
    moment = exp.CurrentTimestamp() if is_now else exp.cast(moment, "TIMESTAMP")
    for shift in shifts:
        if not (found := _SHIFT.fullmatch(shift.name)):
            raise ToolError(f"{shift.sql()} is not understood. Use DATEADD or DATE_TRUNC.")
        moment = _date_add([exp.var(found[2]), exp.Literal.number(int(found[1])), moment])
    return moment


def _date(args: Arguments, dialect: Any) -> exp.Expr:
    if args[0].name.lower() == "now" or _SHIFT.fullmatch(args[-1].name):
        return exp.cast(_moment(args), "DATE")
    return _snowflake("DATE")(args, dialect)


def _is_null(args: Arguments) -> exp.Expr:
    if len(args) == 1:  # MySQL's is a test
        return exp.paren(exp.paren(args[0]).is_(exp.null()))
    return exp.Coalesce(this=args[0], expressions=args[1:])


def _as_in_duckdb(name: str) -> Callable[[Arguments], exp.Expr]:
    return lambda args: exp.Anonymous(this=name, expressions=args)


class _Parser(SnowflakeParser):
    FUNCTIONS = {
        **SnowflakeParser.FUNCTIONS,
        "DATE": _date,
        "DATETIME": _moment,
        "DATEDIFF": _date_difference,
        "DATE_DIFF": _date_difference,
        "DATEADD": _date_add,
        "DATE_ADD": _date_add,
        "TO_CHAR": _to_text,
        "TO_VARCHAR": _to_text,
        "DATE_FORMAT": MySQL.parser_class.FUNCTIONS["DATE_FORMAT"],
        "DATETRUNC": SnowflakeParser.FUNCTIONS["DATE_TRUNC"],
        "EOMONTH": TSQL.parser_class.FUNCTIONS["EOMONTH"],
        "JULIANDAY": lambda args: exp.Anonymous(this="julian", expressions=[_moment(args)]),
        "ISNULL": _is_null,
        "IIF": exp.If.from_arg_list,
        "COUNT_BIG": exp.Count.from_arg_list,
        # Snowflake's are null if any argument is; most dialects skip nulls, and so does DuckDB.
        **{name: _as_in_duckdb(name) for name in ("LEAST", "GREATEST", "CONCAT_WS")},
    }
    FUNCTION_PARSERS = {
        **SnowflakeParser.FUNCTION_PARSERS,
        "DATEPART": lambda self: self._parse_date_part(),
        "CONVERT": lambda self: self._parse_type_first_cast(exp.Cast),
        "TRY_CONVERT": lambda self: self._parse_type_first_cast(exp.TryCast),
    }

    def _parse_type_first_cast(self, cast: type[exp.Cast]) -> exp.Expr:
        kind = self._parse_types()
        if not (kind and self._match(TokenType.COMMA)):
            self.raise_error("Expected CONVERT(type, value)")
        value, *style = self._parse_csv(self._parse_assignment)
        return _styled(cast(this=value, to=kind), *style)

    def _parse_types(self, *args: Any, **options: Any) -> exp.Expr | None:
        is_numeric = self._curr and self._curr.text.upper() == "NUMERIC"
        is_bare = not (self._next and self._next.token_type is TokenType.L_PAREN)
        kind = super()._parse_types(*args, **options)
        # Those who write a bare NUMERIC mean PostgreSQL's, which keeps the fraction.
        return exp.DataType.build("DOUBLE") if kind and is_numeric and is_bare else kind


def _styled(cast: exp.Cast, style: exp.Expr | None = None) -> exp.Expr:
    """T-SQL's CONVERT, whose style number says how a date is written as text."""
    spelling = TSQL.CONVERT_FORMAT_MAPPING.get(style.name) if style else None
    if spelling and cast.to.is_type(*exp.DataType.TEXT_TYPES):
        moment = exp.cast(cast.this, "TIMESTAMP")
        cast.set("this", exp.TimeToStr(this=moment, format=exp.Literal.string(spelling)))
    return cast


class ModelSql(Snowflake):
    Parser = _Parser
    DATE_PART_MAPPING = Snowflake.DATE_PART_MAPPING | _TSQL_UNITS

    class Tokenizer(Snowflake.Tokenizer):
        IDENTIFIERS = ['"', "`", ("[", "]")]
        KEYWORDS = {k: v for k, v in Snowflake.Tokenizer.KEYWORDS.items() if "@" not in k}
