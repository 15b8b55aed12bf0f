"""One item of a list as a name and headed cells, which are then read as a table's row is."""

import re
from dataclasses import dataclass, field

from gbench.score.answers.fields import Field
from gbench.score.answers.figures import find_figures, in_digits, without_dates
from gbench.score.answers.schema import Schema
from gbench.score.answers.words import header_words, is_blank, position

_SEPARATOR = re.compile(
    r"\s*(?:[|;·•—()\[\]]|(?<=\S) [-–] | [-–] (?=\S)|(?<!\d) / | / (?!\d)|,(?!\d)|(?<!\d),"
    r"|(?<!\bvs)(?<!\bcur)(?<!\bprev)\.(?: |$)|(?<!\d) (?:→|->) | (?:→|->) (?!\d))\s*"
)
_LABEL = re.compile(r"([^:=?]{1,60})(?:\?:?|:| ?=)\s*(.*)")
_BRACKETS_OF_LABEL = re.compile(r"\([^()]{1,40}\)(?=[?:])")
_GOES_ON = re.compile(r"(?:or|vs|versus|was|from|(?:down|up) from|compared|against)\b", re.I)
_NO = re.compile(r"^no (?=\w)")


@dataclass
class Item:
    schema: Schema
    name: str = ""
    cells: list[list[str]] = field(default_factory=list)  # each a header and its text
    filled: list[Field] = field(default_factory=list)

    @property
    def is_known(self) -> bool:
        return self._is_known(self.name)

    def start(self, line: str) -> None:
        """Takes the name from the front of the line, and then the values."""
        key = self.schema.key[0]
        labelled = _LABEL.match(line)
        if labelled and _names(key, header_words(labelled[1])) and not self._is_known(labelled[1]):
            line = labelled[2]
        ends = [found.span() for found in re.finditer(rf"{_SEPARATOR.pattern}|: ", line[:200])][:8]
        known = [start for start, _ in ends if self._is_known(line[:start])]
        for start, end in ends:
            # After a comma or a bracket, the name goes on unless a value follows: `Acme, Inc`.
            goes_on = line[start:end].strip() in ",.()[]" and not self.opens_with_value(line[end:])
            if start >= max(known, default=1) and not goes_on and not self._is_known(line):
                self.name = line[: start + (line[start] == ")")]
                self.add(line[end:])
                return
        self.name = line

    def opens_with_value(self, line: str) -> bool:
        return any(self._claim(piece) for _, piece in self._pieces(line)[:1])

    def opens_with_label(self, line: str) -> bool:
        """Whether it starts as `Score: 20` does, with a value that the item lacks."""
        claim = next((self._claim(piece) for _, piece in self._pieces(line)), None)
        if not claim or claim[0] in self.filled:
            return False
        return bool(claim[2]) and line.startswith(f"{claim[1]}:")

    def add(self, line: str) -> None:
        depth = 0
        for before, piece in self._pieces(line):
            depth = max(depth + before.count("(") - before.count(")"), 0)
            last = self.filled[-1] if self.filled else None
            goes_on = bool(self.cells and before and _GOES_ON.match(piece))
            in_words = bool(last and last.labels and before and last.column.within)
            if not goes_on and (claim := self._claim(piece)):
                found, header, text = claim
                self.cells.append([header, text])
                self.filled.append(found)
            elif goes_on or (
                self.cells and (depth or (in_words and last is self.schema.values[-1]))
            ):
                self.cells[-1][1] += f" ({piece})" if depth else f", {piece}"
            elif (labelled := _LABEL.match(piece)) and labelled[2]:
                self.cells.append([labelled[1], labelled[2]])

    def _pieces(self, line: str) -> list[tuple[str, str]]:
        """The parts of a line, each with the separators before it."""
        masked = without_dates(re.sub(r"[^\W\d]", lambda c: c[0].lower()[0], line))
        masked = _BRACKETS_OF_LABEL.sub(lambda found: "x" * len(found[0]), masked)
        pieces, before, at = [], "", 0
        for found in [*_SEPARATOR.finditer(masked), None]:
            mark = found.start() + len(found[0]) - len(found[0].lstrip()) if found else len(line)
            if piece := line[at:mark].strip():
                pieces += self._without_false_label(before, piece)
                before = ""
            if found:
                before += found[0].strip()
                at = mark + len(found[0].strip())
        return pieces

    def _without_false_label(self, before: str, piece: str) -> list[tuple[str, str]]:
        """In `Not eligible: renews in a year`, what stands before the colon is a value too."""
        if (labelled := _LABEL.match(piece)) and labelled[2] and not is_blank(labelled[2]):
            label, text = labelled.groups()
            for each in self.schema.values:
                if each.labels and each.labels.literal(label) and each.meaning(text) is None:
                    return [(before, label), (":", text)]
        return [(before, piece)]

    def _claim(self, piece: str) -> tuple[Field, str, str] | None:
        """The field that a part of a line gives, with a header and a cell for it."""
        fields = [*self.schema.key[1:], *self.schema.values]
        unfilled = [each for each in fields if each not in self.filled]
        if labelled := _LABEL.match(piece):
            label, text = labelled.groups()
            named = [each for each in fields if _names(each, header_words(label))]
            fitting = [each for each in named if _holds(each, text)]
            if named := [each for each in fitting if each in unfilled] or fitting or named:
                return named[0], label, text
        for each in fields:  # said twice, a label makes two columns, which must agree
            if each.labels and each.labels.literal(piece):
                return each, each.name, piece
        text = in_digits(_NO.sub("0 ", piece.lower()))
        for figure in reversed(find_figures(text)):
            if figure.unit.isalpha():  # the 90 days of `190 sessions in the last 90 days`
                text = text[: figure.start] + text[figure.end :]
        numbers = [each for each in unfilled if each.kind == "number" and _holds(each, text)]
        header = re.sub(r"\d+(?:[.,/]\d+)*", "", text)
        for each in numbers:
            if _names(each, header_words(header)):
                return each, header, text
        own = set(header_words(header)) - {"vs", "to", "from"}
        for each in numbers:  # bare numbers come in the order that was asked for
            if not own or each.name_words[0] in own:
                return each, each.name, text
        for each in unfilled:
            meant = each.meaning(piece) if each.kind != "number" else None
            if meant is not None and (each.kind != "text" or meant in each.spellings):
                return each, each.name, piece
        return None

    def _is_known(self, name: str) -> bool:
        return self.schema.key[0].meaning(name) in self.schema.known[0]


def _names(field: Field, words: tuple[str, ...]) -> bool:
    is_another = any(position(phrase, words) is not None for phrase in field.not_phrases)
    return field.named_at(words) is not None and not is_another


def _holds(field: Field, text: str) -> bool:
    if field.kind == "number":
        return any(not figure.unit for figure in find_figures(text.lower())) or text == "none"
    return field.meaning(text) is not None
