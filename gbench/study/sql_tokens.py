"""SQL as tokens that know their place, so that it is edited and never rewritten.

Tokens are enough, also for SQL that no parser knows.
"""

from functools import lru_cache
from typing import NamedTuple


class Token(NamedTuple):
    word: str  # as written but in capitals, with any quotes
    start: int
    end: int
    depth: int  # the brackets around it


@lru_cache(maxsize=16)
def tokenize(sql: str, kind: str) -> list[Token]:
    """Without comments. There are none if a quote is left open, which the database will report."""
    import sqlglot

    try:
        found = sqlglot.tokenize(sql, {"postgresql": "postgres"}.get(kind, kind))
    except sqlglot.errors.TokenError:
        return []
    tokens, depth = [], 0
    for token in found:
        word = " ".join(sql[token.start : token.end + 1].upper().split())
        depth -= word in (")", "]", "}")
        tokens.append(Token(word, token.start, token.end + 1, depth))
        depth += word in ("(", "[", "{")
    return tokens


def split(tokens: list[Token], mark: str) -> list[list[Token]]:
    """The runs of tokens between the marks that stand in no further bracket."""
    parts: list[list[Token]] = [[]]
    for token in tokens:
        if token.word == mark and token.depth == tokens[0].depth:
            parts.append([])
        else:
            parts[-1].append(token)
    return [part for part in parts if part]


def text(sql: str, tokens: list[Token]) -> str:
    return sql[tokens[0].start : tokens[-1].end]


def quoted(name: object, mark: str = '"') -> str:
    return mark + str(name).replace(mark, mark * 2) + mark


def literal(value: object) -> str:
    return quoted(value, "'")
