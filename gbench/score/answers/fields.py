"""One column of a golden: the headers that name it, and how its cells are read and compared."""

import re
from collections import Counter
from datetime import datetime
from decimal import Decimal
from typing import Any

from gbench.score.answers.figures import same_number, stated_date, stated_number
from gbench.score.answers.labels import LabelReader
from gbench.score.answers.words import (
    accent_restorer,
    bare_name,
    header_words,
    is_blank,
    normalized,
    position,
)
from gbench.study.rubric import Column, Label

MAX_CELL_CHARS = 400  # of a label, number or date
# Bounds the time spent on a column's cells that differ from the golden's. Each row adds 200.
MAX_WORDING_CHARS = 15_000

Reading = str | Decimal | datetime
# Ids with leading zeros, or too long to be quantities, are text.
_NUMBER = re.compile(r"-?(?:0|[1-9]\d{0,14})(?:\.\d+)?(?:[eE][-+]?\d{1,2})?")
_DATE = re.compile(r"\d{4}-\d\d-\d\d(?:[ T][\d:.]+)?")
_UNIT = re.compile(
    r"(?P<sign>[$€£¥])? ?\d(?:[\d.,/]| (?:out )?of \d| \d)*[ -]?(?P<word>%|[^\W\d_]+)?"
)
_FLAGS = {
    "no": Label(words=["false", "n", "0", "✗"]),
    "yes": Label(words=["true", "y", "1", "✓"]),
}


def _kind(values: list[str]) -> str:
    if values and all(_NUMBER.fullmatch(value) for value in values):
        return "number"
    if values and all(_DATE.fullmatch(value) and stated_date(value) for value in values):
        return "date"
    if values and all(value.lower() in ("yes", "no", "true", "false") for value in values):
        return "label"
    return "text"


class Field:
    def __init__(self, name: str, column: Column, values: list[str]) -> None:
        values = [value for value in values if value]
        self.name = name
        self.column = column
        self.kind = "label" if column.labels else column.type or _kind(values)
        self.labels = LabelReader(column.labels or _FLAGS) if self.kind == "label" else None
        self.name_words = header_words(name)
        own = [(word,) for word in self.name_words if not word.isdigit()]
        self.phrases = [self.name_words, *([header_words(h) for h in column.headers] or own)]
        self.not_phrases = [header_words(header) for header in column.not_headers]

        spellings = {normalized(value) for value in values} if self.kind == "text" else set()
        sharing = Counter(map(bare_name, spellings))
        self.spellings = spellings
        self._by_bare = {
            bare_name(text): text for text in spellings if sharing[bare_name(text)] == 1
        }
        self._restore = accent_restorer(sharing)
        self._golden = {value: self.meaning(value) for value in set(values)}
        self._seen: dict[str, Reading | None] = {}
        self._chars_left = MAX_WORDING_CHARS + 200 * len(values)

    def named_at(self, words: tuple[str, ...]) -> int | None:
        """Where the words first name this field."""
        found = (position(phrase, words) for phrase in self.phrases)
        return next((at for at in found if at is not None), None)

    def is_blank(self, text: str) -> bool:
        return text not in self._golden and is_blank(text)

    def read(self, text: str) -> Reading | None:
        """What the text means; None if it is blank or cannot be read."""
        if text in self._golden:
            return self._golden[text]
        if self.kind == "number" and _NUMBER.fullmatch(text):
            return Decimal(text)
        if text not in self._seen:
            if self.kind != "text" and len(text) <= MAX_CELL_CHARS:
                self._chars_left -= len(text) + 10
            unread = (
                is_blank(text) and normalized(text) not in self.spellings
            ) or self._chars_left < 0
            self._seen[text] = None if unread else self.meaning(text)
        return self._seen[text]

    def meaning(self, text: str) -> Reading | None:
        """As `read`, outside the limit on wordings."""
        if self.kind == "text":
            if (normal := normalized(text)) in self.spellings:
                return normal
            name = self._restore(bare_name(text))
            return self._by_bare.get(name, normal if name in self.spellings else name)
        if len(text) > MAX_CELL_CHARS:
            return None
        if self.labels:
            return self.labels.read(text)
        if self.kind == "date":
            return stated_date(text)
        if _NUMBER.fullmatch(text):
            return Decimal(text)
        figure = stated_number(text)
        return figure.value if figure and self._fits_unit(text.lower()) else None

    def _fits_unit(self, text: str) -> bool:
        """Where the rubric lists units, what stands by the number is one of them, or a header."""
        if not self.column.units or not (found := _UNIT.search(text)):
            return True
        unit = found["sign"] or found["word"] or ""
        fitting = [*self.phrases, *map(header_words, self.column.units)]
        words = header_words(unit)
        return (
            not unit or unit in self.column.units or any(words[:1] == f[:1] != () for f in fitting)
        )

    def both(self, old: str, new: str) -> str:
        """One cell for two that give the same value. Where they disagree, it is unread."""
        if old == new or self.is_blank(new) or (meant := self.read(new)) is None:
            return old
        if self.is_blank(old):
            return new
        if meant != self.read(old):
            return f"{old} or {new}"
        return f"{old}; {new}" if self.labels and re.search(r"\d", new) else old

    def agrees(self, text: str, golden: str) -> bool:
        if text == golden:
            return True
        if not golden:
            return is_blank(text) or text.lower() == "none"
        if (
            self.kind == "text"
            and text
            and normalized(text).rstrip(".") == normalized(golden).rstrip(".")
        ):
            return True
        shown, right = self.read(text), self.read(golden)
        if isinstance(shown, Decimal) and isinstance(right, Decimal):
            meant = [shown, shown.scaleb(-2)] if "%" in text and abs(right) <= 1 else [shown]
            return any(same_number(number, right, self.column.tolerance) for number in meant)
        return shown is not None and shown == right

    def rank(self, text: str) -> Any:
        """What the text sorts by: labels go in the rubric's order. None if unread."""
        value = self.read(text)
        if value is None or not self.labels:
            return value
        return list(self.column.labels or _FLAGS).index(str(value))
