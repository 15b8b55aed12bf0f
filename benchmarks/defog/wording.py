"""How the stand-in words a tool's rows. It is no language model, and sees no golden."""

import re
from contextlib import suppress
from datetime import datetime

STYLES = ["closing", "closing_reworked", "table", "prose", "bullets", "numbered"]
SYNONYMS = {"num": "number of", "avg": "average", "count": "number", "total": "overall"}
SYNONYMS |= {"sum": "total", "amount": "value", "dt": "date", "pct": "percentage", "id": "ID"}
MONEY = re.compile(r"amount|price|revenue|cost|fare|spen[dt]|profit|payment|sales_value")
COUNTED = re.compile(r"count|num|ratio|pct|percent|change")
CODE = re.compile(r"id$|year|code|number$|phone|zip|time$")
NO_ROWS = ["No rows match that.", "There are none.", "The query found no matching records."]
NO_DATA = [
    "This database holds nothing on that, so I cannot answer the question.",
    "I can't answer that from the available data.",
    "Sorry, the data needed to answer this is not in these tables.",
]


def number(value):
    with suppress(ValueError):
        if not isinstance(value, bool) and re.fullmatch(
            r"-?(0|[1-9]\d*)(\.\d+)?(e-?\d+)?", str(value)
        ):
            return float(value)
    return None


def show(column, value, polished):
    """A cell as the tool gave it, or rounded, with separators, a currency and a spelled month."""
    if value is None:
        return "n/a" if polished else "NULL"
    if isinstance(value, bool):
        return ("Yes" if value else "No") if polished else str(value).lower()
    if isinstance(value, dict):  # an interval
        return " ".join(f"{n} {unit}" for unit, n in value.items()) or "0 days"
    if isinstance(value, list):
        return ", ".join(map(str, value))
    if re.fullmatch(r"\d{4}-\d\d-\d\dT[\d:.]+Z", str(value)):
        moment = datetime.fromisoformat(value)
        day = f"{moment:%B} {moment.day}, {moment.year}" if polished else f"{moment:%F}"
        return day + (f" {moment:%T}" if f"{moment:%T}" != "00:00:00" else "")
    if (amount := number(value)) is None or not polished or CODE.search(column):
        return " ".join(str(value).split())
    if MONEY.search(column) and not COUNTED.search(column):
        return f"{'-' * (amount < 0)}${abs(amount):,.2f}"
    if amount.is_integer():
        return f"{amount:,.0f}"
    return f"{amount:,.2f}" if abs(amount) >= 1 else f"{amount:.3g}"


def label(column, renamed):
    words = column.strip("?").split("_")
    return " ".join(SYNONYMS.get(word, word) if renamed else word for word in words)


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(
        "| " + " | ".join(c.replace("|", r"\|") for c in line) + " |" for line in lines
    )


def listing(items):
    return f"{', '.join(items[:-1])} and {items[-1]}" if items[1:] else items[0]


def refusal(style, draw):
    closing = "\n\nAnswer: cannot be answered" if style.startswith("closing") else ""
    return draw.choice(NO_DATA) + closing


def word(rows, style, draw):
    """`rows` are dicts, as the tool gave them."""
    if not rows:
        return draw.choice(NO_ROWS) + ("\n\nAnswer: none" if style.startswith("closing") else "")
    polished, columns = style != "closing" and draw.random() < 0.8, list(rows[0])
    if reworked := style in ("closing_reworked", "table"):
        draw.shuffle(columns)
    names = [label(column, renamed=style != "closing") for column in columns]
    cells = [[show(column, row[column], polished) for column in columns] for row in rows]
    is_value = len(cells) == len(columns) == 1
    intro = draw.choice(["I queried the database.", "Here is what I found.", "The query ran."])

    if style.startswith("closing") and is_value:
        return f"{intro}\n\n" + (
            f"**Answer:** {cells[0][0]}" if reworked else f"Answer: {cells[0][0]}"
        )
    if style == "closing":
        return f"{intro}\n\nAnswer:\n\n{table(columns, cells)}"
    if reworked:
        header = ["#", *(name[:1].upper() + name[1:] for name in names), "Source"]
        body = table(header, [[str(n), *row, "database"] for n, row in enumerate(cells, 1)])
        if style == "table":
            return f"{intro}\n\n{body}\n\nTell me if you need more detail."
        return f"{intro}\n\nAnswer:\n{body}"

    facts = [[f"{name}: {cell}" for name, cell in zip(names, row, strict=True)] for row in cells]
    if style == "prose":
        if len(cells) == 1:
            said = [f"the {name} is {cell}" for name, cell in zip(names, cells[0], strict=True)]
            return f"According to the database, {listing(said)}."
        told = [
            row[0] + (f" ({', '.join(fact[1:])})" if fact[1:] else "")
            for row, fact in zip(cells, facts, strict=True)
        ]
        return f"{intro} They are {listing(told)}."
    if len(cells) == 1:
        items = facts[0]
    else:
        items = [
            f"**{row[0]}**" + (f" – {', '.join(fact[1:])}" if fact[1:] else "")
            for row, fact in zip(cells, facts, strict=True)
        ]
    marks = [f"{n}." if style == "numbered" else "-" for n in range(1, len(items) + 1)]
    return f"{intro}\n\n" + "\n".join(map("{} {}".format, marks, items))
