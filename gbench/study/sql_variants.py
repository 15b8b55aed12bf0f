"""What question sets write into gold SQL: several right queries, or that there is no answer."""

import re
from collections.abc import Iterator
from itertools import combinations, islice

from gbench.study.read_only import QueryError
from gbench.study.sql_tokens import split, text, tokenize

MAX_VARIANTS = 256
_QUERY_STARTS = ("SELECT", "WITH", "FROM", "VALUES", "TABLE", "(")
# An apostrophe inside a word may have been left single.
_CONSTANT = re.compile(r"(?i)\s*SELECT\s+'((?:[^']|''|\b'\b)*)'(\s+(AS\s+)?\S+)?[\s;]*")
_REFUSAL = re.compile(
    r"(?is)(?=.*(\b(sorry|apolog|regret|unfortunate|cannot|no\b|not\b|unable|lack|without|beyond"
    r"|insufficient|unavailable|unanswerable)|n'+t\b)).*(answer|respon|\bdata\b|information|know)"
)


def is_refusal(sql: str) -> bool:
    """Whether the SQL reads no table, and only says that the question cannot be answered.

    >>> is_refusal("SELECT 'The data does not say.' AS reply"), is_refusal("SELECT 'No'")
    (True, False)
    """
    constant = _CONSTANT.fullmatch(sql)
    return bool(constant and _REFUSAL.match(constant[1]))


def variants(sql: str, kind: str) -> list[str]:
    """Each query between semicolons, with each choice of one or more of the columns in braces.

    >>> variants("SELECT {a, b} FROM t GROUP BY {}; SELECT '{c}'", "sqlite")[1:]
    ['SELECT b FROM t GROUP BY b', 'SELECT a, b FROM t GROUP BY a, b', "SELECT '{c}'"]
    """
    if not re.search(r"[;{]", sql.rstrip("; \r\n")):
        return [sql.rstrip("; \r\n")]
    statements = split(tokenize(sql, kind), ";")
    if not statements or any(each[0].word not in _QUERY_STARTS for each in statements):
        return [sql]  # a script, which makes a view and then reads it
    every = (query for each in statements for query in _choices(text(sql, each), kind, ""))
    found = list(islice(every, MAX_VARIANTS + 1))
    if len(found) > MAX_VARIANTS:
        raise QueryError(f"it has over {MAX_VARIANTS} variants")
    return list(dict.fromkeys(found))


def _choices(sql: str, kind: str, chosen: str) -> Iterator[str]:
    """`chosen` is the latest choice, which `{}` repeats."""
    tokens = tokenize(sql, kind) if "{" in sql else []
    for at, brace in enumerate(tokens[1:], 1):
        if brace.word != "{" or tokens[at - 1].word == "MAP":
            continue
        end = next((t for t in tokens[at + 1 :] if t.depth <= brace.depth), None)
        if end is None:
            break
        inside = tokens[at + 1 : tokens.index(end)]
        if len(split(inside, ":")) > 1 or not (inside or chosen):  # a struct
            continue
        columns = [text(sql, column) for column in split(inside, ",")] or [chosen]
        for size in range(1, len(columns) + 1):
            for choice in map(", ".join, combinations(columns, size)):
                yield from _choices(f"{sql[: brace.start]}{choice}{sql[end.end :]}", kind, choice)
        return
    yield sql
