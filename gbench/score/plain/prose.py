"""The one row that some sentences give as their answer.

The most prominent mention of the right kind is taken, whatever its value. So a right value that is
only mentioned earns nothing.
"""

import math
import re
from itertools import pairwise

from gbench.score.plain.columns import Column
from gbench.score.plain.expected import Cell, Expected, Shown
from gbench.score.plain.flags import read_flag
from gbench.score.plain.mentions import Said, fit, is_in_golden, may_be, said_in
from gbench.score.plain.roles import NEGATION, Role
from gbench.score.plain.sentences import Sentence, split

MARGIN = 1.0  # by which a value must be more prominent than another, to be the answer
MAX_REPEATS = 5  # of a value, that are looked at

_AND = re.compile(r" and (?![^()]*\))")
_JOINED = re.compile(
    r"[\"”.]?(?: \([^()]*\))?(?:,? (?:and|&) |, (?=[^ ]+,? (?:\(.*\) )?and ))[\"“$€£]?"
)
_ENDS = re.compile(r" ?(?:[.,(]|$)")
_BLANK = re.compile(rf"{NEGATION.pattern}|\b(?:null|n/a|blank|empty|missing|un\w+ed|unknown)\b|: —")
_TIE = re.compile(r"\b(?:tie[ds]?|jointly|both)\b")


def read_row(sentences: list[Sentence], expected: Expected) -> Shown:
    """The cells that the sentences state. A cell that they leave in doubt is unread."""
    said, row = said_in(sentences, expected), {}
    for column in sorted(expected.columns, key=lambda column: column is not expected.key):
        if column.kind == "flag":
            cell = read_flag(sentences, column, expected)
        else:
            cell = read_cell(said, column, expected)
        if not column.values[0] and not any(_BLANK.search(s.text.lower()) for s in sentences):
            cell = Cell("", None)  # silence does not say that there is no value
        if cell:
            row[column.name] = cell
        if column is expected.key and column.kind == "text" and cell and cell.rows:
            said = _about(said, column, expected)
    return row


def read_cell(said: list[Said], column: Column, expected: Expected) -> Cell | None:
    alike = [other for other in expected.columns if other.kind == column.kind]
    weights = {s: s.weight + fit(s, column, expected) for s in said if may_be(s, column, expected)}
    ranked = sorted(weights, key=lambda each: -weights[each])
    if len(alike) > 1 and column.kind != "text":
        ranked = chosen = [each for c, each in _shared_out(said, alike, expected) if c is column]
    else:
        rivals = (weights[each] for each in ranked if not is_in_golden(each.mention, expected))
        bar = next(rivals, -math.inf) + MARGIN
        chosen = [each for each in ranked if weights[each] >= bar]
    if not ranked:
        return None
    agreeing = [each for each in chosen if each.mention.rows_in(column)]
    for each in agreeing[:MAX_REPEATS]:
        if each.role is Role.HEDGE or _is_out_of_turn(each, said, column, alike):
            break
        if len(expected.golden.rows) > 1 or not _is_one_of_several(each, said, expected):
            return Cell(each.mention.text, each.mention.rows_in(column))
    first = (agreeing or ranked)[0].mention
    is_unclear = first.rows_in(column) or (first.kind == "date" and not first.value)
    return Cell(first.text, None if is_unclear else frozenset())


def _shared_out(
    said: list[Said], alike: list[Column], expected: Expected
) -> list[tuple[Column, Said]]:
    """One mention for each of several columns: by its label, then by its signs, then in order."""
    suits = {
        (column, each): fit(each, column, expected) + 9 * _is_labelled(each, column, alike)
        for column in alike
        for each in said
        if may_be(each, column, expected)
    }
    by_weight = sorted(suits, key=lambda pair: -suits[pair] - pair[1].weight)
    taken: dict[Column, Said] = {}

    def take(pairs: list[tuple[Column, Said]]) -> None:
        for column, each in pairs:
            if column not in taken and each not in taken.values():
                taken[column] = each

    take([(column, each) for column, each in by_weight if _is_labelled(each, column, alike)])
    free = [
        each for column, each in by_weight if column not in taken and each not in taken.values()
    ]
    best = list(dict.fromkeys(free))[: len(alike) - len(taken)]
    take(sorted((pair for pair in suits if pair[1] in best), key=lambda pair: -suits[pair]))
    return list(taken.items())


def _is_labelled(said: Said, column: Column, alike: list[Column]) -> bool:
    others = (other.stems for other in alike if other is not column)
    return bool(said.label & column.stems.difference(*others))


def _is_out_of_turn(own: Said, said: list[Said], column: Column, alike: list[Column]) -> bool:
    """Names that have no labels, as in "from Leeds to Lyon", must come in the golden's order."""
    return (
        column.kind == "text"
        and not _is_labelled(own, column, alike)
        and any(
            each.mention.rows_in(later)
            and not (each.mention.rows_in(column) or _is_labelled(each, later, alike))
            for later in alike[alike.index(column) + 1 :]
            for each in said[: said.index(own)]
            if each.mention.kind == "text"
        )
    )


def _is_one_of_several(own: Said, said: list[Said], expected: Expected) -> bool:
    """As in "Ada and Ben", or in a list whose other items say the same of other values."""
    sentence = own.sentence
    if own.mention.kind == "text" and not expected.golden.ties and _TIE.search(sentence.masked):
        return True
    outside = [mention for mention in sentence.mentions if not sentence.in_brackets(mention)]
    for a, b in pairwise(outside):
        joined = _JOINED.match(sentence.masked, a.end)
        is_series = joined and joined.end() == b.start and (a.kind == b.kind or b is outside[-1])
        is_bare = "number" not in (a.kind, b.kind) or _ENDS.match(sentence.masked, b.end)
        if is_series and is_bare and own.mention in (a, b):
            return not (is_in_golden(a, expected) and is_in_golden(b, expected))
    items = {each.sentence for each in said if each.sentence.is_item and sentence.is_item}
    pieces = [piece for piece in [*items - {sentence}, *split(sentence, _AND)] if piece.mentions]
    shapes = {p.shape for p in pieces if own.mention.text in (m.text for m in p.mentions)}
    alike = [piece for piece in pieces if piece.shape in shapes]
    has_labels = any(re.search("[a-z]{2}", shape) for shape in shapes)
    are_right = expected.golden.ties and all(is_in_golden(p.mentions[0], expected) for p in alike)
    return len(alike) > 1 and not are_right and (len(expected.columns) == 1 or has_labels)


def _about(said: list[Said], key: Column, expected: Expected) -> list[Said]:
    """Without what is said of others: a name opens a passage, which the next name ends."""
    kept, is_ours = [], True
    for each in said:
        mention, masked = each.mention, each.sentence.masked
        if mention.kind == "text" and each.role is not Role.DETAIL:
            opening = re.split(r"[,;] |\b(?:and|while|but) ", masked[: mention.start])[-1]
            if mention.rows_in(key):
                is_ours = True
            elif not opening.strip() and not is_in_golden(mention, expected):
                is_ours = is_ours and masked[mention.end :].startswith(":")  # that is a label
        kept += [each] if is_ours else []
    return kept
