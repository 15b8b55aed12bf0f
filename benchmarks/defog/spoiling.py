"""Wrong answers made from right rows, and a check that they are wrong which uses none of gbench."""

import re
from collections import Counter
from datetime import date, datetime, timedelta
from decimal import Decimal
from itertools import combinations, permutations

from benchmarks.defog.wording import number

ASKS_ORDER = re.compile(
    r"(?i)\b(order(ed)? (by|from|the|them)|sort|(a|de)scending|top [2-9]|top 1\d)"
)


def queries(gold):
    """Every query that defog's own evaluation accepts."""
    for query in filter(None, map(str.strip, gold.split(";"))):
        if not (braces := re.search(r"\{(.+?)\}", query)):
            yield query
            continue
        columns = braces[1].split(",")
        for size in range(1, len(columns) + 1):
            for choice in map(", ".join, combinations(columns, size)):
                yield query.replace(braces[0], choice).replace("{}", choice)


def other(value):
    if isinstance(value, bool):
        return not value
    if (amount := number(value)) is not None:
        return round(amount * 1.13 + 1) if amount.is_integer() else amount * 1.13
    if re.match(r"\d{4}-\d\d-\d\dT", str(value)):
        return f"{datetime.fromisoformat(value) + timedelta(days=40):%FT%T}.000Z"
    return "Quillon Harbour"


def spoiled(rows, draw):
    """By kind. Some are not wrong, which `is_wrong` tells."""
    if not rows:
        return {"row_added": [{"name": "Quillon Harbour"}]}
    at, column = draw.randrange(len(rows)), draw.choice(list(rows[0]))
    before, row, after = rows[:at], rows[at], rows[at + 1 :]
    found = {
        "wrong_value": [*before, row | {column: other(row[column])}, *after],
        "row_added": [*rows, {name: other(value) for name, value in row.items()}],
        "row_dropped": before + after,
    }
    if rows[1:]:
        a, b = draw.sample(range(len(rows)), 2)
        swapped = list(rows)
        swapped[a], swapped[b] = (rows[i] | {column: rows[j][column]} for i, j in ((a, b), (b, a)))
        found |= {"values_swapped": swapped, "ranking_reversed": rows[::-1]}
    return found


def coarse(value):
    """A cell from the tool or from the driver, as far as a rounded answer shows it."""
    if isinstance(value, date) or re.match(r"\d{4}-\d\d-\d\dT", str(value)):
        return str(value)[:10]
    if isinstance(value, dict | timedelta):
        return "an interval"
    amount = float(value) if isinstance(value, Decimal) else number(value)
    return " ".join(str(value).lower().split()) if amount is None else round(amount, 2)


def is_ranked(query, connection):
    """Whether it sorts, and not all of its rows tie. They are run with ties broken both ways."""
    query, limit = re.fullmatch(r"(?is)(.*?)(\sLIMIT \d+|)", query).groups()
    last = query.rpartition("ORDER BY")[2]
    if last == query or last.count(")") > last.count("("):
        return False
    columns = range(1, len(connection.execute(query.encode()).description) + 1)
    rising, falling = (
        connection.execute((query + "".join(f", {n} {way}" for n in columns)).encode()).fetchall()
        for way in ("ASC", "DESC")
    )
    size = int(limit.split()[1]) if limit else len(rising)
    # The first rows of the two agree as sets only where a group of tied rows ends.
    return any(
        Counter(map(str, rising[:n])) == Counter(map(str, falling[:n]))
        and rising[n - 1] != rising[n]
        for n in range(1, min(size, len(rising)))
    )


def is_wrong(kind, rows, question, connection):
    """Only if no accepted query could give these rows, however it broke its ties."""
    given = [tuple(map(coarse, row.values())) for row in rows]
    if kind == "ranking_reversed":
        ranked = (is_ranked(query, connection) for query in queries(question["query"]))
        return bool(ASKS_ORDER.search(question["question"])) and all(ranked)
    for query in queries(question["query"]):
        own, unlimited = (
            [tuple(map(coarse, row)) for row in connection.execute(sql.encode())]
            for sql in (query, re.sub(r"(?i)\sLIMIT \d+$", "", query))
        )
        if not (own and given):
            if own == given or own == [(0,)]:  # "none" is a count of 0
                return False
            continue
        for chosen in permutations(range(len(given[0])), len(own[0])):
            shown = [tuple(row[at] for at in chosen) for row in given]
            if set(shown) == set(own) or (
                len(own) == len(shown) and Counter(shown) <= Counter(unlimited)
            ):
                return False
    return True
