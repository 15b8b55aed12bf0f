"""Whether a sentence gives a value as its answer, or only as context, a hedge or a denial.

The rules read masked text, in which § is a name, ¤ a number and ¶ a date.
"""

import re
from enum import IntEnum

from gbench.score.plain.columns import Number
from gbench.score.plain.expected import Expected
from gbench.score.plain.sentences import Mention, Sentence

CLAUSE_END = re.compile(r"[,;:—()]| [-–] |\b(?:but|while|whereas|though|although)\b|(?= so\b)")
NEGATION = re.compile(r"\b(?:not|cannot|never|no|none|nobody|without|zero)\b|n't")
_FEW_WORDS = r"(?: (?!is |are |was |were )[^ ]+){0,3}? ?[$€£\"“#]?$"
_DENIED = re.compile(
    r"(?:\bnot|n't|\b(?:never|neither|nor|no longer|instead of|except|excluding|apart from))"
    + _FEW_WORDS
)
_DENIES = re.compile(r".{0,30}?\b(?:is|was|are|were|does|did|do|has|have|had)(?: not|n't| no)\b")
_TAKEN_BACK = re.compile(r"[^§¤¶]*\b(?:but|however),? (?:it|that|this|they|s?he|still|has|was)\b")
_COMPARED = re.compile(
    r"\b(?:than|vs\.?|versus|compared (?:to|with)|against|(?:up|down) from|ahead of|behind|unlike"
    r"|beat\w*|overt\w+|edg\w+ out|surpass\w+|(?:above|below|short of) (?:the|our|last)(?: [^ ]+)?)"
    + _FEW_WORDS
)
_ELSEWHERE = re.compile(
    r"\b(?:second(?!s)|third|2nd|3rd|runners?[- ]up|next|follow(?:ed|s)|closest|previous\w*"
    r"|prior|year (?:before|earlier|ago)|earlier|former\w*|used to|originally|if|unless|you might"
    r"|for (?:comparison|reference|context)|by (?:comparison|contrast)|left out|although"
    r"|(?<!that )would be|took over|succeeded|replac\w+)\b"
)
HEDGE = re.compile(
    r"\b(?:either|might|may|could be|possibly|perhaps|maybe|probably|likely|guess\w*|somewhere"
    r"|not (?:sure|certain)|don't know|unsure|unclear|estimate|typically|depend\w+)\b|\?\s*$"
)
_BOUND = re.compile(
    r"(?:\bat (?:least|most)|\b(?:more|less|fewer) than|[<>≤≥](?! ?§)"
    r"|\b(?:is|was|are|were|well|:) (?:over|under|above|below|up to)) ?[$€£]?$"
)
_OR = re.compile(r"(?: \w+)?,? \(?or (?:\w+ ){0,2}[$€£]?| ?/ ?(?=§)|[-–][$€£]?")
_INTRODUCTION = re.compile(
    r"\W*(?:of|out of|across|among|in|for|from|with|based|between|after|\w+ing|as of|over|on)\b"
)
_MEASURED_OVER = re.compile(
    r"(?:\b(?:across|out of|among|based on|over|from|for|(?:in|de)crease of|of (?:the|all)"
    r"|top|first|last|past|all"
    r"|id|no\.|per|including)|¤ of)(?: the| all| your)? [$€£]?$|#$"
)


class Role(IntEnum):
    CLAIM = 0
    DETAIL = 1  # in brackets, or in a phrase such as "across 412 invoices"
    CONTEXT = 2  # what the answer is compared with, or is not
    HEDGE = 3


def role_of(mention: Mention, sentence: Sentence, expected: Expected, in_list: bool) -> Role:
    """In a list, "second" and "followed by" lead to the next item, and not away from the answer."""
    before, after = sentence.masked[: mention.start][-300:], sentence.masked[mention.end :][:300]
    opening, closing = CLAUSE_END.split(before)[-1], CLAUSE_END.split(after)[0]
    in_brackets = sentence.in_brackets(mention)
    outside = before if in_brackets else re.sub(r"\([^()]*\)", "", before)
    scope = re.split(r";|\bbut\b|\bhowever\b", outside)[-1] + " " + closing

    def says(pattern: re.Pattern[str], text: str) -> bool:
        """The question's own words, repeated, say nothing."""
        return any(found[0] not in expected.question for found in pattern.finditer(text))

    asks_for_lack = NEGATION.search(expected.question)
    if says(_DENIED, opening) and not (asks_for_lack and len(opening.split()) > 2):
        return Role.CONTEXT
    if mention.kind == "text" and _DENIES.match(closing) and not asks_for_lack:
        return Role.CONTEXT
    is_bound = mention.kind == "number" and (_BOUND.search(before) or after.startswith("+"))
    if is_bound or says(HEDGE, scope) or _TAKEN_BACK.match(after) or _is_one_of(mention, sentence):
        return Role.HEDGE
    if _COMPARED.search(opening) and not (in_list and mention.kind == "text"):
        return Role.CONTEXT
    if not in_list and says(_ELSEWHERE, scope):
        return Role.CONTEXT
    introduces = before == opening and _INTRODUCTION.match(before) and "," in after
    trails = mention.kind == "number" and re.search(r", (?:on|covering|across) [^,]*$", before)
    if (
        in_brackets
        or introduces
        or trails
        or (mention.kind == "number" and _MEASURED_OVER.search(before))
    ):
        return Role.DETAIL
    return Role.CLAIM


def _is_one_of(mention: Mention, sentence: Sentence) -> bool:
    """As in "13 or 14". In "0.84, or 84%" and "90 s, or about 1.5 minutes", it is only restated."""
    at = sentence.mentions.index(mention)
    for other in sentence.mentions[max(at - 1, 0) : at] + sentence.mentions[at + 1 : at + 2]:
        first, second = sorted((mention, other), key=lambda each: each.start)
        between = _OR.match(sentence.masked, first.end)
        if first.kind == second.kind and between and between.end() == second.start:
            a, b = first.value, second.value
            if not (isinstance(a, Number) and isinstance(b, Number)):
                return True
            other_unit = a.unit and b.unit and a.unit != b.unit
            if not (
                other_unit or b.is_rough or (a.is_percent != b.is_percent and "," in between[0])
            ):
                return True
    return False
