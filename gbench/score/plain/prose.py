"""The one row that some sentences give as their answer.

The most prominent mention of the right kind is taken, whatever its value. So a right value that is
only mentioned earns nothing.
"""

import math
import re
from dataclasses import dataclass

from gbench.score.plain.columns import Column, Number, Numbers
from gbench.score.plain.expected import Cell, Expected, Shown
from gbench.score.plain.flags import read_flag
from gbench.score.plain.roles import CLAUSE_END, Role, role_of
from gbench.score.plain.sentences import Mention, Sentence
from gbench.score.plain.words import stems

MARGIN = 0.5  # by which a value must be more prominent than another, to be the answer

_CONCLUSION = re.compile(
    r"\b(?:so|therefore|thus|in total|overall|altogether|in all|a (?:grand )?total|in short|result"
    r"|answer|which (?:is|gives|makes|leaves|works)|leaving|giving|making|combined)\b"
)
_NARRATION = re.compile(r"\W*(?:(?:first|then|next),? )?(?:i|i'll|i've|let me|let's|to \w+)\b")
_CLAUSE_END = re.compile(rf"{CLAUSE_END.pattern}| and ")
_LABEL_END = re.compile(r"[,;()|§¤¶]|\band\b| [-–—] ")
_STATED = re.compile(r"(?:\b(?:is|was|are|were)|[:=→])(?: the| about| approximately)? [\"“$€£]?$")
_JOINED = re.compile(r"(?: \([^()]*\))?(?:, [§¶]+)*,? (?:and|&) [\"“]?[§¶]")
_YEAR = re.compile(r"(?:19|20)\d\d\b")
_REMARK = re.compile(r"\([^()]*\)")
_TIE = re.compile(r"\b(?:tie[ds]?|jointly|both)\b")
_MONEY = stems("revenue sales spend price cost amount salary value paid budget balance fee profit")


@dataclass(eq=False)
class Said:
    """A mention, as its sentence uses it."""

    mention: Mention
    sentence: Sentence
    role: Role
    label: frozenset[str]  # the words beside it
    weight: float  # how prominent it is


def said_in(sentences: list[Sentence], expected: Expected, in_list: bool = False) -> list[Said]:
    found = []
    first = next((sentence for sentence in sentences if not sentence.is_item), None)
    for sentence in sentences:
        masked = sentence.masked
        shared = (
            1.5 * expected.echo(sentence.text) + 1.5 * (sentence is first) - 1.5 * sentence.is_item
        )
        shared -= 2 * bool(_NARRATION.match(masked))
        for mention in sentence.mentions:
            before, after = masked[: mention.start][-200:], masked[mention.end :][:200]
            after = _REMARK.sub(lambda remark: " " * len(remark[0]), after)
            opening, closing = _CLAUSE_END.split(before)[-1], _CLAUSE_END.split(after)[0]
            clause = sentence.text[mention.start - len(opening) : mention.end + len(closing)]
            words = (
                _LABEL_END.split(before)[-1].split()[-5:] + _LABEL_END.split(after)[0].split()[:2]
            )
            role = role_of(mention, sentence, expected, in_list)
            weight = (
                shared + 3 * expected.echo(clause) + 3 * mention.is_bold - 4 * (role is Role.DETAIL)
            )
            weight += 2 * bool(_CONCLUSION.search(f"{opening} {closing}"))
            weight += 0.5 * bool(_STATED.search(before)) + 2 * bool(re.search("[=≈] .?$", before))
            found.append(Said(mention, sentence, role, stems(" ".join(words)), weight))
    return found


def read_row(sentences: list[Sentence], expected: Expected) -> Shown:
    """The cells that the sentences state. A cell that they leave in doubt is unread."""
    said, row = said_in(sentences, expected), {}
    for column in sorted(expected.columns, key=lambda column: column is not expected.key):
        if column.kind == "flag":
            cell = read_flag(sentences, column, expected)
        else:
            cell = choose(said, column, expected)
        if cell:
            row[column.name] = cell
        if column is expected.key and column.kind == "text" and cell and cell.rows:
            said = _about(said, column, expected)
    return row


def choose(said: list[Said], column: Column, expected: Expected) -> Cell | None:
    """The column's value. With several columns of its kind, as many mentions are open to it."""
    weights = {
        each: each.weight + _fit(each, column, expected)
        for each in said
        if each.role is not Role.CONTEXT and _may_be(each, column, expected)
    }
    if not (ranked := sorted(weights, key=lambda each: -weights[each])):
        return None
    alike = [other for other in expected.columns if other.kind == column.kind]
    own = column.stems.difference(*(other.stems for other in alike if other is not column))
    is_labelled = column.kind != "text" and ranked[0].label & own
    for each in ranked[: 1 if is_labelled else len(alike)]:
        if rows := each.mention.rows_in(column):
            rivals = (weights[one] for one in ranked if not is_in_golden(one.mention, expected))
            is_close = next(rivals, -math.inf) > weights[each] - MARGIN
            in_doubt = (
                each.role is Role.HEDGE
                or (is_close and (len(alike) == 1 or column.kind == "text"))
                or _has_company(each, expected)
                or (not each.label & own and _is_out_of_turn(each, said, column, alike))
            )
            return Cell(each.mention.text, None if in_doubt else rows)
    first = ranked[0].mention
    return Cell(first.text, None if first.kind == "date" and not first.value else frozenset())


def _is_out_of_turn(own: Said, said: list[Said], column: Column, alike: list[Column]) -> bool:
    """Values that look alike, and have no labels, must come in the golden's order."""
    rows, before = own.mention.rows_in(column), said[: said.index(own)]
    return any(
        _look(each) == _look(own)
        and rows & each.mention.rows_in(later)
        and not each.mention.rows_in(column)
        and not each.label & (later.stems - column.stems)
        for later in alike[alike.index(column) + 1 :]
        for each in before
    )


def _look(said: Said) -> tuple[object, ...]:
    text = said.mention.text
    if isinstance(n := said.mention.value, Number):
        return n.is_money, n.is_percent, n.unit, "." in text, bool(_YEAR.fullmatch(text))
    return (said.mention.kind,)


def _may_be(said: Said, column: Column, expected: Expected) -> bool:
    mention, masked, text = said.mention, said.sentence.masked, said.mention.text.lower()
    if mention.kind != column.kind or expected.is_for_another(column, said.label):
        return False
    if mention.kind == "text":
        return bool(mention.rows_in(column)) or not is_in_golden(mention, expected)
    if text in expected.question:  # it may only repeat the question, as in "the top 5"
        before = re.findall(r"[^ ]+ ?$", masked[: mention.start][-20:])
        after = re.findall(r"^ \w+", masked[mention.end :][:20])
        phrases = [word + text for word in before] + [text + word for word in after]
        is_repeated = len(expected.columns) == 1 and any(p in expected.question for p in phrases)
        if is_repeated or not mention.rows_in(column):
            return False
    is_year, holds_years = bool(_YEAR.fullmatch(text)), any(map(_YEAR.match, column.values[:9]))
    return is_year if holds_years and column.stems & {"year", "yr"} else holds_years or not is_year


def _fit(said: Said, column: Column, expected: Expected) -> float:
    """How well the words and signs beside a mention suit the column."""
    fit = 1.0 * bool(said.label & column.stems)
    number = said.mention.value
    if isinstance(column, Numbers) and isinstance(number, Number):
        about = column.stems | (expected.asked if len(expected.columns) == 1 else set())
        counts = column.is_count or (column.is_whole and "how many" in expected.question)
        if number.is_percent:
            fit += 2 if column.is_percent or about & stems("percent share rate") else -3
        elif number.is_money:
            fit += -3 if column.is_count else 1.5 if about & _MONEY or not counts else -1
        elif not column.is_whole and number.value == number.value.to_integral_value():
            fit -= 1.5
        if counts and (things := re.search(r"how many (\w+ ?\w*)", expected.question)):
            after = " ".join(said.sentence.masked[said.mention.end :].split()[:2])
            fit += bool(stems(things[1]) & stems(after))
    return fit


def is_in_golden(mention: Mention, expected: Expected) -> bool:
    return any(mention.rows_in(c) for c in expected.columns if c.kind == mention.kind)


def _has_company(said: Said, expected: Expected) -> bool:
    """Whether a name is one of several, as in "Ada and Ben", and not all of them are right."""
    mentions, masked = said.sentence.mentions, said.sentence.masked
    at = mentions.index(said.mention)
    if len(expected.rows) == 1 and said.mention.kind == "text" and _TIE.search(masked):
        return True
    return said.mention.kind != "number" and any(
        a.kind == b.kind
        and _JOINED.match(masked, a.end)
        and not (is_in_golden(a, expected) and is_in_golden(b, expected))
        for a, b in zip(mentions[max(at - 1, 0) : at + 1], mentions[max(at, 1) :], strict=False)
    )


def _about(said: list[Said], key: Column, expected: Expected) -> list[Said]:
    """Without what is said of others: a name opens a passage, which the next name ends."""
    kept, is_ours, last = [], True, None
    for each in said:
        mention = each.mention
        if mention.kind == "text" and each.role is not Role.DETAIL:
            opening = re.split(r"[,;] |\b(?:and|while|but) ", each.sentence.masked[: mention.start])
            if mention.rows_in(key):
                is_ours = True
            elif not opening[-1].strip() and not is_in_golden(mention, expected):
                is_ours = each.sentence.masked[mention.end :][:1] == ":" and last is not None
        kept += [each] if is_ours else []
        last = each
    return kept
