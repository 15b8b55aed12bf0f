"""How prominent each mention is in its sentences, and how well it suits a column."""

import re
from dataclasses import dataclass

from gbench.score.plain.columns import Column, Number, Numbers
from gbench.score.plain.expected import Expected
from gbench.score.plain.roles import CLAUSE_END, Role, role_of
from gbench.score.plain.sentences import Mention, Sentence
from gbench.score.plain.words import stems

_CONCLUSION = re.compile(
    r"\b(?:so|therefore|thus|in total|overall|altogether|in all|a (?:grand )?total|in short|result"
    r"|answer|which (?:is|gives|makes|leaves|works)|leav(?:es|ing)|giving|making|combined)\b"
)
_NARRATION = re.compile(r"\W*(?:(?:first|then|next),? )?(?:i|i'll|i've|let me|let's|to \w+)\b")
_CLAUSE_END = re.compile(rf"{CLAUSE_END.pattern}| and ")
_LABEL_END = re.compile(r"[,;()|§¤¶]|\band\b| [-–—] ")
_STATED = re.compile(r"(?:\b(?:is|was|are|were)|[:=→])(?: the| about| approximately)? [\"“$€£]?$")
_REMARK = re.compile(r"\([^()]*\)")
_YEAR = re.compile(r"(?:19|20)\d\d\b")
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
    found, first = [], next((sentence for sentence in sentences if not sentence.is_item), None)
    for sentence in sentences:
        masked = sentence.masked
        shared = 1.5 * (expected.echo(sentence.text) + (sentence is first) - sentence.is_item)
        shared -= 2 * bool(_NARRATION.match(masked))
        for mention in sentence.mentions:
            before, after = masked[: mention.start][-200:], masked[mention.end :][:200]
            words = _LABEL_END.split(before)[-1].split()[-5:]
            words += _LABEL_END.split(after)[0].split()[:2]
            after = _REMARK.sub(lambda remark: " " * len(remark[0]), after)
            opening, closing = _CLAUSE_END.split(before)[-1], _CLAUSE_END.split(after)[0]
            clause = sentence.text[mention.start - len(opening) : mention.end + len(closing)]
            role = role_of(mention, sentence, expected, in_list)
            weight = shared + 3 * (expected.echo(clause) + mention.is_bold)
            weight += 2 * bool(_CONCLUSION.search(f"{opening} {closing}")) - 4 * (
                role is Role.DETAIL
            )
            weight += 0.5 * bool(_STATED.search(before)) + 2 * bool(re.search("[=≈] .?$", before))
            found.append(Said(mention, sentence, role, stems(" ".join(words)), weight))
    return found


def may_be(said: Said, column: Column, expected: Expected) -> bool:
    mention, masked, text = said.mention, said.sentence.masked, said.mention.text.lower()
    if mention.kind != column.kind or said.role is Role.CONTEXT:
        return False
    if expected.is_for_another(column, said.label):
        return False
    if mention.kind == "text":
        return bool(mention.rows_in(column)) or not is_in_golden(mention, expected)
    if len(expected.golden.rows) == 1 and text in expected.question:
        # It may only repeat the question, as in "the top 5".
        before = re.findall(r"[^ ]+ ?$", masked[: mention.start][-20:])
        after = re.findall(r"^ \w+", masked[mention.end :][:20])
        phrases = [word + text for word in before] + [text + word for word in after]
        if any(phrase in expected.question for phrase in phrases):
            return len(expected.columns) > 1 and bool(mention.rows_in(column))
    is_year, holds_years = bool(_YEAR.fullmatch(text)), any(map(_YEAR.match, column.values[:9]))
    return is_year if holds_years and column.stems & {"year", "yr"} else holds_years or not is_year


def fit(said: Said, column: Column, expected: Expected) -> float:
    """How well the words and signs beside a mention suit the column."""
    points, number = 1.5 * bool(said.label & column.stems), said.mention.value
    if not (isinstance(column, Numbers) and isinstance(number, Number)):
        return points
    about = column.stems | (expected.asked if len(expected.columns) == 1 else set())
    counts = column.is_count or (column.is_whole and "how many" in expected.question)
    if number.is_percent:
        points += 2 if column.is_percent or about & stems("percent share rate") else -3
    elif number.is_money:
        points += (
            -3
            if column.is_count or column.is_percent
            else 1.5
            if about & _MONEY or not counts
            else -1
        )
    if column.is_whole == (number.value != number.value.to_integral_value()):
        points -= 0.5 if number.is_percent or number.is_money or column.is_whole else 1.5
    points += bool(number.unit and number.unit == column.unit and not number.is_money)
    if counts and (things := re.search(r"how many (\w+ ?\w*)", expected.question)):
        after = " ".join(said.sentence.masked[said.mention.end :][:80].split()[:2])
        points += bool(stems(things[1]) & stems(after))
    return points


def is_in_golden(mention: Mention, expected: Expected) -> bool:
    return any(mention.rows_in(c) for c in expected.columns if c.kind == mention.kind)
