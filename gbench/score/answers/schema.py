"""A golden, indexed for reading answers."""

from collections.abc import Hashable

from gbench.records import Row
from gbench.score.answers.fields import Field
from gbench.score.answers.words import normalized

Key = tuple[Hashable, ...]


class Schema:
    """The golden's fields, and its rows by key."""

    def __init__(self, fields: list[Field], key: list[str], rows: list[Row]) -> None:
        self.fields = {field.name: field for field in fields}
        self.key = [self.fields[name] for name in key]
        self.values = [field for field in fields if field.name not in key]
        self.rows = {self.key_of(row): row for row in rows}
        self.spellings = {text for field in fields for text in field.spellings}
        self.known = [{key[at] for key in self.rows} for at in range(len(self.key))]

    def key_of(self, row: Row) -> Key:
        key = []
        for field in self.key:
            text = row.get(field.name, "")
            value = field.read(text)
            key.append(normalized(text) if value is None else value)
        return tuple(key)
