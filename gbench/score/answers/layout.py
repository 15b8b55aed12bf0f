"""Which column of an answer's table holds which column of the golden."""

import re
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from itertools import islice

from gbench.records import Row
from gbench.score.answers.fields import Field
from gbench.score.answers.figures import find_counts, find_figures
from gbench.score.answers.markdown import Table
from gbench.score.answers.periods import is_later
from gbench.score.answers.schema import Key, Schema
from gbench.score.answers.shared_cells import in_named_order, split_numbers
from gbench.score.answers.words import header_words, is_blank, position

SAMPLE_CELLS = 6  # cells of a column that are read to tell what it holds
SAMPLE_CHARS = 60  # characters of each that are looked at
_RANKS = ((), ("rank",), ("no",))
_ONLY_DIGITS = re.compile(r"[\d\s.,%#]+")


@dataclass(frozen=True)
class _Match:
    """A header that names a field."""

    field: Field
    at: int
    words: frozenset[int]  # which of the header's words do
    strength: tuple[bool, int, int, int]


class Layout:
    """Columns are matched by header. Their cells are used to check a match, or where none fits."""

    def __init__(self, table: Table, schema: Schema, plain: Callable[[str], str]) -> None:
        self._table, self._schema, self._plain = table, schema, plain
        self.header = [plain(cell) for cell in table.header]
        self._words = [header_words(cell) for cell in self.header]
        self._samples: dict[int, list[str]] = {}
        self.places: dict[str, int] = {}
        self.has_key = all(map(self._place_key, schema.key, schema.known))
        if self.has_key:
            self._place_values()
        self._shared = self._shared_numbers()
        self._twins = [
            (schema.fields[name], other)
            for name, at in self.places.items()
            for other in self._free()
            if self._words[other] == self._words[at] != ()
        ]

    def cells(self, row: list[str]) -> Row:
        """One row's plain text, by golden column."""
        plain, width = self._plain, len(row)
        cells = {name: plain(row[at]) if at < width else "" for name, at in self.places.items()}
        for field, at in self._twins:  # a second column under the same header must agree
            text = plain(row[at]) if at < width else ""
            if field not in self._schema.key or field.read(text) in field.spellings:
                cells[field.name] = field.both(cells[field.name], text)
        for at, fields in self._shared.items():
            cells |= split_numbers(cells[fields[0].name], fields, self.header[at])
        return cells

    def may_be_summary(self) -> bool:
        """Whether it has few of the columns, under a key such as `Shop group` or `Value`."""
        schema = self._schema
        if 2 * (len(self.places) - len(schema.key)) >= len(schema.values):
            return False
        key = schema.key[0]
        at = self.places[key.name]
        words, own = self._words[at], {word for phrase in key.phrases for word in phrase}
        names_key = set(words) <= own or words[-1:] == key.name_words[:1]
        leads = all(before in _RANKS for before in self._words[:at])
        return not names_key or (self.header[at].lower().endswith("s") and not leads)

    def _sample(self, at: int) -> list[str]:
        if at not in self._samples:
            cells = (self._plain(row[at]) for row in self._table.rows[:100] if at < len(row))
            self._samples[at] = list(islice((c for c in cells if not is_blank(c)), SAMPLE_CELLS))
        return self._samples[at]

    def _share(self, at: int, test: Callable[[str], object]) -> float:
        sample = self._sample(at)
        return sum(bool(test(cell)) for cell in sample) / len(sample) if sample else 0.0

    def _free(self) -> list[int]:
        return [at for at in range(len(self.header)) if at not in self.places.values()]

    def _matches(self, field: Field) -> list[_Match]:
        matches = []
        for at, words in enumerate(self._words):
            found = [
                (rank, range(start, start + len(phrase)))
                for rank, phrase in enumerate(field.phrases)
                if (start := position(phrase, words)) is not None
            ]
            if found and all(position(phrase, words) is None for phrase in field.not_phrases):
                rank, span = found[0]
                common = len(set(words) & set(field.name_words))
                listed = -rank if field.column.headers else 0
                strength = (words == field.name_words, listed, common, -len(words))
                matches.append(_Match(field, at, frozenset(span), strength))
        return sorted(matches, key=lambda match: match.strength, reverse=True)[:3]

    def _place_key(self, field: Field, known: set[Hashable]) -> bool:
        def hits(at: int) -> float:
            return self._share(at, lambda cell: field.read(cell) in known)

        def counts_things(at: int) -> bool:
            if field.kind == "text":
                return bool(known) and self._share(at, _ONLY_DIGITS.fullmatch) == 1
            return self._words[at] in _RANKS

        free = self._free()
        named = [match.at for match in self._matches(field) if match.at in free]
        places = (
            [at for at in named if hits(at)]
            or [at for at in free if hits(at) >= 0.5 and not counts_things(at)]
            or [at for at in named if not counts_things(at)]
        )
        if places:
            self.places[field.name] = places[0]
        return bool(places)

    def _place_values(self) -> None:
        matches = [match for field in self._schema.values for match in self._matches(field)]
        fits = {match: self._readable(match.field, match.at) for match in matches}
        matches.sort(key=lambda c: (fits[c] > 0.5, c.strength, fits[c]), reverse=True)
        placed: list[_Match] = []
        for match in matches:
            if fits[match] and match.field.name not in self.places:
                others = [other for other in placed if other.at == match.at]
                if match.at in self._free() or (others and self._can_share(match, others)):
                    self.places[match.field.name] = match.at
                    placed.append(match)
        for find in self._by_content, self._within_another:
            for field in self._schema.values:
                if field.name not in self.places and (at := find(field)) is not None:
                    self.places[field.name] = at
        for match in matches:  # named but unreadable: placed, so that its cells are reported
            if match.field.name not in self.places and match.at in self._free():
                self.places[match.field.name] = match.at
        for field in self._schema.values:
            if later := field.column.becomes:
                self._place_pair(field, later)
                self._order_by_period(field.name, later)
        self._place_last()

    def _order_by_period(self, earlier: str, later: str) -> None:
        """Under headers such as `Apr 17 – Jul 16`, the dates say which number is which."""
        if earlier in self.places and later in self.places:
            first, second = self.places[earlier], self.places[later]
            if is_later(self.header[first], self.header[second]):
                self.places |= {earlier: second, later: first}

    def _place_last(self) -> None:
        """Pair the last free column with the last missing field, if that has no listed headers."""
        unplaced = [f for f in self._schema.values if f.name not in self.places]
        fields = [field for field in unplaced if not field.column.optional]
        free = [at for at in self._free() if self._words[at] not in _RANKS]
        if len(fields) == len(free) == 1 and not fields[0].column.headers:
            self.places[fields[0].name] = free[0]

    def _readable(self, field: Field, at: int) -> float:
        if field.kind != "number":
            return self._share(at, lambda cell: field.read(cell) is not None)
        figures = self._share(at, lambda cell: find_figures(cell[:SAMPLE_CHARS].lower()))
        return figures / 2 if self._share(at, lambda cell: cell.endswith("%")) == 1 else figures

    def _can_share(self, match: _Match, others: list[_Match]) -> bool:
        """Whether a header such as `Score / Status` names this field beside the others."""
        kinds = [other.field.kind for other in (match, *others)]
        if "text" in kinds or any(match.words & other.words for other in others):
            return False
        numbers = kinds.count("number")
        return numbers < 2 or self._holds_numbers(match.at, numbers)

    def _holds_numbers(self, at: int, wanted: int) -> bool:
        return self._share(at, lambda cell: find_counts(cell[:SAMPLE_CHARS], wanted)) > 0.5

    def _by_content(self, field: Field) -> int | None:
        """A column under an unforeseen header, if most of its cells are this field's."""
        if labels := field.labels:
            shares = {
                at: self._share(at, lambda c: labels.literal(c[:SAMPLE_CHARS]))
                for at in self._free()
            }
        else:
            pairs = [
                (row, golden[field.name])
                for row in self._table.rows[: 2 * SAMPLE_CELLS]
                if (golden := self._schema.rows.get(self._key_of(row))) and golden[field.name]
            ]
            shares = {
                at: sum(field.agrees(self._plain(r[at]), g) for r, g in pairs if at < len(r))
                / len(pairs)
                for at in (self._free() if pairs else ())
            }
        best = max(shares, key=shares.__getitem__, default=None)
        return best if best is not None and shares[best] > 0.5 else None

    def _key_of(self, row: list[str]) -> Key:
        places = [(field.name, self.places[field.name]) for field in self._schema.key]
        return self._schema.key_of({n: self._plain(row[at]) for n, at in places if at < len(row)})

    def _within_another(self, field: Field) -> int | None:
        places = [self.places[name] for name in field.column.within if name in self.places]
        at = next((at for at in places if self._readable(field, at) > 0.5), None)
        return None if field.column.becomes else at

    def _place_pair(self, earlier: Field, later: str) -> None:
        """Finds `354 vs 839` in one column, whose header names one of the two or neither."""
        if earlier.name in self.places and later in self.places:
            return
        related = [earlier.name, later, *earlier.column.within]
        places = [self.places[name] for name in related if name in self.places] + self._free()
        if (at := next((at for at in places if self._holds_numbers(at, 2)), None)) is not None:
            self.places |= {earlier.name: at, later: at}

    def _shared_numbers(self) -> dict[int, list[Field]]:
        """The columns that hold several numbers, with their fields in the header's order."""
        sharing: dict[int, list[Field]] = {}
        for field in self._schema.values:
            if field.kind == "number" and field.name in self.places:
                sharing.setdefault(self.places[field.name], []).append(field)
        return {
            at: in_named_order(fields, self.header[at]) or fields
            for at, fields in sharing.items()
            if len(fields) > 1
        }
