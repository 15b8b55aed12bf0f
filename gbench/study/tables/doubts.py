"""Columns that would be read, with no error, as something other than their author meant."""

import re
from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

from gbench.study.tables.cells import BLANKS, CellError, filled
from gbench.study.tables.dates import DATE, SERIAL
from gbench.study.tables.numbers import NUMBER

SAMPLE = 100  # the cells by which a column is judged
CODE = re.compile(r"0\d+|\+?\d{16,}|\+\d+")  # digits that a number would not give back
_VERSION = re.compile(r"\d\.\d+\.\d\d|\d+\.\d\.\d\d")  # `1.2.10` is more often this than a date
_QUANTITY = re.compile(r"[<>~≈≤≥]? ?-?\d[\d.,]*( ?%| ?[a-z]{1,5}|[KM])?")
_PLAIN = re.compile(r"-?\d+(\.\d*[1-9])?|\+\d+|\d{4}-\d\d-\d\d")  # a value has one such spelling
_NOT_KNOWN = re.compile(r"(?i)tb[acd]|pending|unknown|missing|not \w+|\W+")
_CODE_SHAPE = re.compile(r"(?=.*\d)([\w./+-]+|[A-Z\d ./+()-]+)")
_LETTERED_CODE = re.compile(r"[A-Z]+[-_]?\d[A-Z\d -]*|0\d+")
# Each of these matches the end of a column's name, in words.
_CODE_NAME = re.compile(
    r"(\b(id|no|nr|ref|key|sku|zip|plz|isbn|ean|upc|part|model|room|release|build)"
    r"|code|number|version|phone)$"
)
_EVENT = r"(created|updated|modified|opened|closed|resolved|started|ended|hired|shipped|returned)"
_DATE_NAME = re.compile(
    rf"(?<!\bto )\bdate$|^date of |\b{_EVENT} (at|on)$"
    r"|\b(datetime|timestamp|deadline|expiry|expires|birthday|birthdate|dob|datum)$"
)
_COUNT_NAME = re.compile(rf"\b(\w+[^su ]s|n|num|number|count|total|qty|amount) {_EVENT}$")
_PERHAPS_DATE_NAME = re.compile(
    rf"^(due|day|week|month|time|when|start|end|from|since|until)$|\b({_EVENT}|at|on)$"
    r"|(?<!\bto )date\b"
)


class Use(Enum):
    RANKED = auto()  # sorted, compared by size, or taken as a maximum
    MATCHED = auto()  # tested for equality, joined or grouped
    SHOWN = auto()
    SCORED = auto()  # a value in a golden's file, which answers must match


class Doubt(NamedTuple):
    cell: str
    problem: str
    spoils: set[Use]


def holds_serial_dates(name: str, cells: list[str]) -> bool:
    """Only its name tells a spreadsheet's count of days from a salary."""
    return bool(_DATE_NAME.search(_words(name))) and all(map(SERIAL.fullmatch, filled(cells)))


def may_hold_dates(name: str, cells: list[str]) -> bool:
    """False where the cells that would be dates are versions, or mostly plain numbers."""
    if any(map(_VERSION.fullmatch, cells)):
        return False
    serials = [bool(SERIAL.fullmatch(cell)) for cell in filled(cells)]
    return 2 * sum(serials) <= len(serials) or _named_like_dates(name)


def about_numbers(name: str, cells: list[str]) -> Iterator[Doubt]:
    if _named_like_dates(name) and all(map(SERIAL.fullmatch, filled(cells))):
        problem = "may be a spreadsheet's date or a number: write dates like 2026-07-16"
        yield Doubt(filled(cells)[0], problem, set(Use))


def about_text(name: str, cells: list[str]) -> Iterator[Doubt]:
    """The cell that keeps a column of mostly numbers or dates from being read as such."""
    cells = [cell for cell in cells if cell.lower() not in BLANKS]
    known = [cell for cell in cells if not _NOT_KNOWN.fullmatch(cell)]
    sample = known[:: len(known) // SAMPLE + 1]
    numbers = [cell for cell in sample if _QUANTITY.fullmatch(cell) or NUMBER.fits(cell)]
    dates = list(filter(DATE.fits, sample)) if may_hold_dates(name, cells) else []
    kind, values = (DATE, dates) if len(dates) > len(numbers) else (NUMBER, numbers)
    # A remark that is repeated may fill most of the rows.
    varied = len(set(values)) > 1 and 2 * len(set(values)) >= len(set(sample))
    if not values or not (varied or 2 * len(values) >= len(sample)):
        return
    fitting = set(filter(kind.fits, filled(cells)))
    odd = [cell for cell in filled(cells) if CODE.fullmatch(cell) or cell not in fitting]
    named_as_codes = _CODE_NAME.search(_words(name))
    if odd and named_as_codes and all(map(_CODE_SHAPE.fullmatch, odd)):
        return
    if odd and len(set(map(len, fitting))) == 1 and all(map(_LETTERED_CODE.fullmatch, odd)):
        return  # digits of one width sort alike as text and as numbers
    spelt_plainly = all(map(_PLAIN.fullmatch, fitting))
    spoils = {Use.RANKED} if named_as_codes or spelt_plainly else {Use.RANKED, Use.MATCHED}
    if fitting and not named_as_codes and sum(bool(CODE.fullmatch(cell)) for cell in odd) < 2:
        spoils.add(Use.SCORED)
    try:
        kind.readings(cells)
    except CellError as error:
        yield Doubt(error.cell, str(error), spoils)
    else:
        yield from (Doubt(cell, "is written as a code, among numbers", spoils) for cell in odd[:1])


def _named_like_dates(name: str) -> bool:
    words = _COUNT_NAME.sub("count", _words(name))  # as in `rows_updated`
    return any(pattern.search(words) for pattern in (_DATE_NAME, _PERHAPS_DATE_NAME))


def _words(name: str) -> str:
    """`ContractEndDate__c` is `contract end date`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name.removesuffix("__c"))
    return " ".join(re.findall(r"[^\W_]+", spaced)).lower()
