"""Checking one derivation of a golden against another."""

from datetime import date
from itertools import zip_longest

from gbench.errors import GbenchError
from gbench.records import Row


def as_date(given: object) -> date:
    """A notebook's `reference_date` parameter.

    >>> as_date("2026-07-16")
    datetime.date(2026, 7, 16)
    """
    try:
        return date.fromisoformat(str(given))
    except ValueError:
        raise GbenchError(f"the reference date is written like 2026-07-16, not {given}") from None


def require_same(problem: str, rows: list[Row], expected: list[Row]) -> None:
    """Refuse two derivations that differ, and show where they first do.

    >>> require_same("SQL and pandas differ", [{"Name": "Acme"}], [{"Name": "Acme"}])
    """

    def shown(row: Row | None) -> str:
        return "no row" if row is None else ", ".join(row.values()).rstrip(", ")

    for number, (row, wanted) in enumerate(zip_longest(rows, expected), start=1):
        if row != wanted:
            raise GbenchError(f"{problem} at row {number}: [{shown(row)}] for [{shown(wanted)}]")
