"""A toolkit's SQL for pasting into a live system: the text as written, with names filled in."""

import re
from collections.abc import Mapping
from datetime import date

from sqlglot import exp

from gbench_lab.schema import find_table
from gbench_lab.sql.dialect import parse


def respell(sql: str, reference_date: date, paths: Mapping[str, str]) -> str:
    statement = parse(sql)
    places = {name.lower(): path for name, path in paths.items()}
    ctes = {cte.alias.lower() for cte in statement.find_all(exp.CTE)}
    edits = []
    for node in statement.find_all(exp.Table):
        parts = [part.name for part in node.parts]
        table = find_table(parts) if parts else None
        path = places.get(node.name.lower()) or (table and table.path)
        if path and ".".join(parts).lower() not in ctes:
            edits.append((node.parts[0].meta["start"], node.parts[-1].meta["end"], path))
    for start, end, path in sorted(edits, reverse=True):
        sql = sql[:start] + _bracketed(path) + sql[end + 1 :]
    return re.sub(r"@reference_date\b", f"'{reference_date}'", sql, flags=re.IGNORECASE).strip()


def _bracketed(path: str) -> str:
    parts = re.findall(r'\[([^\]]+)\]|"([^"]+)"|([^.]+)', path)
    return ".".join(f"[{''.join(part).replace(']', ']]')}]" for part in parts)
