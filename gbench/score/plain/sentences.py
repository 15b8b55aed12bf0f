"""An answer's sentences, with the names, numbers and dates that they mention."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from gbench.score.answers.figures import Figure, find_figures, find_spelt
from gbench.score.plain.columns import Column, Dates, Number, Numbers, Rows
from gbench.score.plain.dates import Moment, find_dates
from gbench.score.plain.expected import Expected
from gbench.score.plain.units import conversion, unit_of
from gbench.score.plain.words import FILLERS, WORD, folded, stems

# These stand for a mention, so that no rule is misled by the words or marks inside one.
MASKS = {"text": "§", "number": "¤", "date": "¶"}
_BOLD = re.compile(r"\*\*(.+?)\*\*")
_MARKUP = re.compile(
    r"\[([^\[\]]{1,200})\]\([^()\s]{1,500}\)|[*`]|(?<!\w)_+|(?<!_)_+(?!\w)|\\(?=[$%])"
)
_END = re.compile(
    r"(?<!\bvs)(?<!\be\.g)(?<!\bi\.e)(?<!\bapprox)(?<!\bdr)(?<!\bno)[.!?]+[\"”)]? ++(?!and )|。"
)
_IN_NAME = re.compile(r" ?|[-'’/]| & |(?<=\b\w)\. ?| (?:de|da|van|von|der|of|la|le) ")
# Words that are capitalized because they open a sentence or a label, or stand before a name.
_OPENERS = """
    after before according based however note notes result results answer final summary total
    overall first next last second third finally sure okay ok well good great let looks query
    done found got one two three four five six seven eight nine ten none nobody nothing other
    others top most actually wait sorry correction now once since while though although out
    sql id usd eur gbp utc mr mrs ms dr prof key details breakdown rank see either
    true false unfortunately nope previous prior
    councillor doctor professor captain officer judge chef coach nurse agent sir president
"""
_NO_NAME = FILLERS | set(_OPENERS.split())
_OPENER = re.compile(r"\w{3,}(?:ing|ly|ed)")


@dataclass(eq=False)
class Mention:
    kind: str  # a column's: text, number or date
    start: int
    end: int
    value: Number | Moment | None = None
    text: str = ""
    is_bold: bool = False

    def rows_in(self, column: Column) -> Rows:
        if isinstance(column, Numbers) and isinstance(self.value, Number):
            return column.rows_of_number(self.value)
        if isinstance(column, Dates) and isinstance(self.value, Moment):
            return column.rows_of_date(self.value)
        return column.rows_of(self.text) or frozenset()


@dataclass(eq=False)
class Sentence:
    text: str
    masked: str  # in lower case
    mentions: list[Mention] = field(default_factory=list)
    is_item: bool = False  # of a list, or a heading

    @cached_property
    def shape(self) -> str:
        """What is left when one value is put for another."""
        shape = re.sub(r"[§¤¶]+", "§", re.sub(r"(?:,? and|[,.;])? *$", "", self.masked))
        return re.sub(r"^[^:(–—]*(?=[:(–—].*[a-z]{2})", "", shape)  # labels outlast an opening

    def in_brackets(self, mention: Mention) -> bool:
        return self.masked.rfind("(", 0, mention.start) > self.masked.rfind(")", 0, mention.start)


def plain_line(line: str) -> tuple[str, list[range]]:
    """A line without its markup, and the places that were bold."""
    text, bold = "", []
    for at, piece in enumerate(_BOLD.split(line)):
        piece = _MARKUP.sub(lambda mark: mark[1] or "", piece)
        if at % 2:
            bold.append(range(len(text), len(text) + len(piece)))
        text += piece
    return text, bold


def read_line(line: str, expected: Expected) -> Sentence:
    text, bold = plain_line(line)
    masked = "".join(letter.lower()[0] for letter in text.replace("’", "'"))
    mentions = []
    for find in _golden_names, _dates, _numbers, _other_names:
        letters = list(masked)
        for mention in list(find(text, masked, expected)):
            start, end = mention.start, mention.end
            if set(letters[start:end]).isdisjoint(MASKS.values()):
                letters[start:end] = MASKS[mention.kind] * (end - start)
                mention.text = text[start:end]
                mention.is_bold = any(start in places for places in bold)
                mentions.append(mention)
        masked = "".join(letters)
    return Sentence(text, masked, sorted(mentions, key=lambda mention: mention.start))


def split(line: Sentence, at: re.Pattern[str] = _END) -> list[Sentence]:
    """A line's sentences, or its parts between other marks."""
    ends = [found.end() for found in at.finditer(line.masked)]
    parts = []
    for start, end in zip([0, *ends], [*ends, len(line.masked)], strict=True):
        inside = [
            Mention(m.kind, m.start - start, m.end - start, m.value, m.text, m.is_bold)
            for m in line.mentions
            if start <= m.start < end
        ]
        parts.append(Sentence(line.text[start:end], line.masked[start:end], inside, line.is_item))
    return [part for part in parts if part.text.strip()]


def _golden_names(text: str, masked: str, expected: Expected) -> Iterator[Mention]:
    """The golden's texts, unless they are only a part of a longer name."""
    words = [word for word in WORD.finditer(text) if word[0].lower() != "and"]
    spelt = [folded(word[0]) for word in words]
    found: list[tuple[int, int]] = []
    for at, word in enumerate(spelt):
        fitting = (n for n in expected.names.get(word, ()) if n == tuple(spelt[at : at + len(n)]))
        if word not in expected.names and (word[:-1],) in expected.names.get(word[:-1], ()):
            fitting = (
                n for n in [(word,)] if word.endswith("s") and word not in expected.known_words
            )
        if (not found or at > found[-1][1]) and (name := next(fitting, None)):
            is_filler = len(name) == 1 and word in FILLERS and not words[at][0].isupper()
            is_amount = (
                word.isdigit() and len(name) == 1 and unit_of("".join(spelt[at + 1 : at + 2]))
            )
            found += [] if is_filler or is_amount else [(at, at + len(name) - 1)]
        elif (not found or at > found[-1][1]) and _is_sibling(spelt[at : at + 2], expected):
            found.append((at, at + 1))
    taken = {at for first, last in found for at in range(first, last + 1)}

    def goes_on(inner: int, outer: int) -> bool:
        if outer in taken or not 0 <= outer < len(words):
            return False
        left, right = sorted((inner, outer))
        gap = text[words[left].end() : words[right].start()]
        is_name = _is_name(words[outer], text, expected) and not words[inner][0][0].islower()
        is_code = gap in ("-", "_", ".", "@") and spelt[outer] != "based"
        return is_code or (is_name and gap in (" ", " & ", " And "))

    for first, last in found:
        if not goes_on(first, first - 1) and not goes_on(last, last + 1):
            start, end = words[first].start(), words[last].end()
            yield Mention("text", start, end + ("(" in text[start:end] and text[end:][:1] == ")"))


def _is_sibling(words: list[str], expected: Expected) -> bool:
    """`Ward 10` is another name where the golden has `Ward 1`, though the question has `ward`."""
    numbered = (name for name in expected.names.get(words[0], ()) if name[-1].isdigit())
    return words[-1].isdigit() and any(len(name) == len(words) == 2 for name in numbered)


def _dates(text: str, masked: str, expected: Expected) -> Iterator[Mention]:
    """In "from 3 May to 9 June 2025" and the like, a date takes its year from the next."""
    year = None
    for moment, start, end in reversed(list(find_dates(text))):
        if moment and moment.day:
            moment = moment._replace(year=(year := moment.year or year))
        yield Mention("date", start, end, moment)


def _numbers(text: str, masked: str, expected: Expected) -> Iterator[Mention]:
    for figure in _with_spans_added(find_figures(masked), masked) + find_spelt(masked):
        is_code = re.fullmatch(r"[a-z]-", masked[max(figure.start - 2, 0) : figure.start])
        if not is_code and not re.match(r"(?:st|nd|rd|th)\b", masked[figure.end :][:3]):
            yield Mention("number", figure.start, figure.end, Number(figure, masked))


def _with_spans_added(figures: list[Figure], text: str) -> list[Figure]:
    """`1 hour 35 minutes` is one figure, of 95 minutes."""
    joined = figures[:1]
    for figure in figures[1:]:
        last = joined[-1]
        between = re.fullmatch(r"[ a-z]{0,9},? ?(?:and )?", text[last.end : figure.start])
        large, small = (
            (Number(each, text).unit for each in (last, figure)) if between else (None, None)
        )
        if (
            large
            and small
            and large[0] == small[0] == "time"
            and large[1] > small[1]
            and " or " not in text[last.end : figure.start]
        ):
            value = last.value * conversion(large, small) + figure.value
            joined[-1] = figure._replace(value=value, start=last.start)
        else:
            joined.append(figure)
    return joined


def _other_names(text: str, masked: str, expected: Expected) -> Iterator[Mention]:
    """Capitalized words that are not the question's: they may be another answer."""
    last = None
    for word in WORD.finditer(text):
        if masked[word.start()] in MASKS.values() or not _is_name(word, text, expected):
            continue
        if last and _IN_NAME.fullmatch(text, last.end, word.start()):
            last.end = word.end()
        else:
            yield (last := Mention("text", *word.span()))


def _is_name(word: re.Match[str], text: str, expected: Expected) -> bool:
    spelt = folded(word[0])
    # In a sentence of Latin letters, a word in a script without capitals is a name.
    is_foreign = word[0].isalpha() and not word[0][0].islower() and re.search("[a-z]{3} ", text)
    if (
        not (word[0][0].isupper() or is_foreign)
        or spelt in _NO_NAME
        or re.fullmatch("[a-z]", spelt)
    ):
        return False
    before = text[max(word.start() - 3, 0) : word.start()].strip()
    if before[-1:] in ("", ".", "!", "?") and _OPENER.fullmatch(spelt):
        return False
    offered = " or " in expected.question and word[0] in expected.task.prompt[1:]
    after = text[word.end() :][:3]
    is_label = after[:1] == ":" and (after[2:].isupper() or stems(spelt) & expected.asked)
    is_known = {spelt, spelt + "s", spelt.removesuffix("s")} & expected.known_words
    return offered or not (is_known or is_label)
