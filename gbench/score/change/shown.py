"""A changed row as a golden or a report shows it."""

from gbench.difference import RowChange, TableDifference
from gbench.records import Row

CHANGE = "(change)"  # its first column


def shown(name: str, table: TableDifference, row: RowChange) -> Row:
    """An updated row has its key, and each cell that changed."""
    before, after = row.before or {}, row.after or {}
    if row.before is None or row.after is None:
        verb = "added to" if row.before is None else "removed from"
        return {CHANGE: f"{verb} {name}"} | {c: str(v) for c, v in (before | after).items()}
    cells = {c: str(before.get(c, "")) for c in table.key or table.columns[:1]}
    for column in table.columns:
        if before.get(column) != after.get(column):
            cells[column] = f"{before.get(column, 'NULL')} → {after.get(column, 'NULL')}"
    return {CHANGE: f"updated in {name}"} | cells
