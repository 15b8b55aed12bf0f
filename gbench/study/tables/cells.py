"""What the readers of numbers and of dates share."""

import unicodedata

# How databases, R and pandas write a missing number or date.
BLANKS = frozenset({"", "-", "\\n", "n/a", "na", "nan", "nat", "none", "null"})


class CellError(ValueError):
    """A cell that is not what its column holds."""

    def __init__(self, cell: str, problem: str) -> None:
        super().__init__(problem)
        self.cell = cell


class AmbiguousCellError(CellError):
    """A cell with two readings, between which nothing in the file decides."""


def fold(name: str) -> str:
    """A name less its case, spaces and punctuation: `Account SK` is `ACCOUNT_SK`."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", name).casefold()))


def filled(cells: list[str]) -> dict[str, str]:
    """Each distinct cell that is not blank, in order, with its digits and spaces made plain."""
    return {
        cell: unicodedata.normalize("NFKC", cell)
        for cell in dict.fromkeys(cells)
        if cell.lower() not in BLANKS
    }
