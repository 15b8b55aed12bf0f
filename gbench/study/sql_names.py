"""Which tables and columns a golden's SQL reads.

Only those are loaded: the others cost time, and a flaw in one of them is no reason to stop.
"""

import logging
import re
from collections.abc import Collection

import sqlglot
from sqlglot import exp

from gbench.study.tables import fold

logging.getLogger("sqlglot").setLevel(logging.ERROR)  # it warns of each statement that it skips

# What reads columns without naming them.
_UNNAMED = (exp.Columns, exp.Describe, exp.Pivot, exp.PositionalColumn, exp.Summarize)


class SqlNames:
    """The names in SQL that DuckDB has parsed. They compare in any letter case, as there."""

    def __init__(self, sql: str) -> None:
        try:
            words = [token.text for token in sqlglot.tokenize(sql, "duckdb")]
            nodes = [node for tree in sqlglot.parse(sql, "duckdb") if tree for node in tree.walk()]
        except (sqlglot.errors.SqlglotError, RecursionError):
            words, nodes = re.findall(r"\w+", sql) + re.findall(r'"([^"]+)"', sql), []
        self._words = {word.lower() for word in words}
        self._spellings = {fold(word): word for word in words if re.fullmatch(r"\w+", word)}
        self.tables = {node.name.lower() for node in nodes if isinstance(node, exp.Table)}
        self._reads_all = any(map(_reads_unnamed_columns, nodes))
        # sqlglot does not know all of DuckDB's syntax, such as `TABLE shops`.
        if not nodes or "table" in self._words or any(isinstance(n, exp.Command) for n in nodes):
            self.tables, self._reads_all = self._words, True
        elif "" in self.tables:  # a table function, which may take a table's name as a string
            self.tables = self._words

    def spelling(self, name: str) -> str:
        """How the SQL spells a file's or a header's name: `order_items` for `Order Items`."""
        return name if name.lower() in self._words else self._spellings.get(fold(name), name)

    def columns_read(self, columns: Collection[str]) -> list[str]:
        named = [column for column in columns if self._reads_all or column.lower() in self._words]
        return named or list(columns)[:1]


def _reads_unnamed_columns(node: exp.Expr) -> bool:
    if isinstance(node, exp.Star):
        return not isinstance(node.parent, exp.Count)
    if isinstance(node, exp.Join):
        return node.method == "NATURAL"
    if isinstance(node, exp.Table):  # `shops AS s(a, b)` renames columns by their place
        return bool(node.alias_column_names)
    return isinstance(node, _UNNAMED)
