"""Which tables and columns a golden's SQL may read.

Only those are loaded: the others cost time, and a flaw in one of them is no reason to stop.
DuckDB's tokenizer is enough for this. Importing sqlglot would slow `gbench score` by a quarter.
"""

import re
from collections.abc import Collection
from itertools import pairwise

from gbench.study.tables import fold

_TOKEN = re.compile(r"""(["'])((?:\1\1|(?!\1).)*)\1|(\w+|.)""", re.DOTALL)
# Besides a star, these read columns without naming them.
_READ_ALL = {"#", "columns", "describe", "natural", "pivot", "summarize", "table", "unpivot"}


class SqlNames:
    """The words of some SQL, without its comments. They compare in any letter case."""

    def __init__(self, sql: str) -> None:
        tokens = _tokens(sql)
        self._spellings = {fold(token): token for token in tokens if re.fullmatch(r"\w+", token)}
        lower = [token.lower() for token in tokens]
        self._words = set(lower)
        self._reads_all = (
            bool(self._words & _READ_ALL)
            or lower.count("from") > lower.count("select")  # `FROM shops` is a whole query
            or any(b == "*" and a != "(" and not a.isdigit() for a, b in pairwise(tokens))
        )

    def __contains__(self, name: str) -> bool:
        return name.lower() in self._words

    def spelling(self, name: str) -> str:
        """How the SQL spells a file's or a header's name: `order_items` for `Order Items`."""
        return name if name in self else self._spellings.get(fold(name), name)

    def columns_read(self, columns: Collection[str]) -> list[str]:
        named = [column for column in columns if self._reads_all or column in self]
        return named or list(columns)[:1]


def _tokens(sql: str) -> list[str]:
    """Each token, without its quotes. DuckDB gives only the byte at which it starts."""
    import duckdb

    # Its parser takes any kind of space, as pasted text has them. Its tokenizer does not.
    sql = re.sub(r"[^\S\r\n]|[\u200b-\u200f\u2060\ufeff]", " ", sql)
    encoded = sql.encode()
    starts = [start for start, _ in duckdb.tokenize(sql)]
    pieces = [encoded[start:end].decode() for start, end in pairwise([*starts, len(encoded)])]
    found = (_TOKEN.match(piece) for piece in pieces if not piece.startswith(("--", "/*")))
    return [token[3] or token[2].replace(token[1] * 2, token[1]) for token in found if token]
