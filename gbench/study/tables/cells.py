"""What the readers of numbers and of dates share: a column is read one way throughout."""

import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

# How databases, R and pandas write a missing number or date.
BLANKS = frozenset({"", "-", "\\n", "n/a", "na", "nan", "nat", "none", "null"})
T = TypeVar("T")
Readings = dict[str, dict[str, T]]  # convention -> cell -> value


class CellError(ValueError):
    """A cell that is not what its column holds."""

    def __init__(self, cell: str, problem: str) -> None:
        super().__init__(problem)
        self.cell = cell


class AmbiguousCellError(CellError):
    """A cell with two readings, between which nothing in the file decides."""


def fold(name: str) -> str:
    """A name less its case, spaces and punctuation: `Order No` is `ORDER_NO`."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", name).casefold()))


def filled(cells: list[str]) -> list[str]:
    """The distinct cells that are not blank, in order."""
    return [cell for cell in dict.fromkeys(cells) if cell.lower() not in BLANKS]


@dataclass(frozen=True)
class CellType(Generic[T]):
    """A type of value that people write by different conventions, such as day or month first."""

    read: Callable[[str, str], T | None]  # from a text and a convention
    conventions: Sequence[str]
    # The ends of error messages about a cell.
    invalid: str
    mixed: str
    ambiguous: str  # formatted with the two readings

    def readings(self, cells: list[str]) -> Readings[T]:
        """The cells' values under each convention that fits all of them."""
        found: Readings[T] = {convention: {} for convention in self.conventions}
        for cell in filled(cells):
            text = unicodedata.normalize("NFKC", cell)
            for convention in list(found):
                if (value := self.read(text, convention)) is None:
                    del found[convention]
                else:
                    found[convention][cell] = value
            if not found:
                if self.fits(cell):
                    raise AmbiguousCellError(cell, self.mixed)
                raise CellError(cell, self.invalid)
        return found

    def fits(self, cell: str) -> bool:
        text = unicodedata.normalize("NFKC", cell)
        return any(self.read(text, convention) is not None for convention in self.conventions)

    def choose(self, found: Readings[T], usual: Callable[[], str | None]) -> dict[str, T]:
        """One of the readings. Where they differ, `usual` must name the file's convention."""
        values, *others = found.values()
        if not others or others[0] == values:
            return values
        if convention := usual():
            return found[convention]
        cell = next(cell for cell in values if values[cell] != others[0][cell])
        raise AmbiguousCellError(cell, self.ambiguous.format(values[cell], others[0][cell]))
