"""Yes or no, in prose."""

import re

from gbench.score.plain.columns import Column
from gbench.score.plain.expected import Cell, Expected
from gbench.score.plain.roles import HEDGE, NEGATION
from gbench.score.plain.sentences import Sentence, split
from gbench.score.plain.words import stems

_YES_OR_NO = re.compile(
    r"(?:^\W*|[:—] ?|\b(?:so|but|answer is|back|returned|unfortunately|sadly|afraid),? )"
    r"(?:(yes|yep|true|(?:we|it|they|s?he|there) (?:do|does|did|is|are|has|have))"
    r"|(no|nope|false|(?:none|nobody|no one)(?: do| does| did| has| is| are)?|not(?: quite"
    r"| yet| really| all)?|\w+ \w+n't(?: any)?))"
    r"(?=\W*$|[,.!;]|: | ?[-–—(])"
)
_ASIDE = re.compile(r"[,;] (?=with|but|and|though|although|all)")
_COMPARING = re.compile(r"\b(?:than|before|after|beat|above|below|over|under|all|every|only)\b")


def read_flag(sentences: list[Sentence], column: Column, expected: Expected) -> Cell | None:
    """A yes or a no. Without either, a sentence that repeats the question, or denies it."""
    said = [(bool(yes), s) for s in sentences for yes, _ in _YES_OR_NO.findall(s.masked)]
    for sentence in () if said else (part for s in sentences for part in split(s, _ASIDE)):
        is_denial = len(NEGATION.findall(f"{sentence.masked} {expected.question}")) % 2 == 1
        if _repeats(sentence.text.lower(), expected, is_denial):
            said.append((not is_denial, sentence))
    if not said:
        return None
    word = "yes" if said[0][0] else "no"
    in_doubt = len({yes for yes, _ in said}) > 1 or HEDGE.search(said[0][1].masked)
    return Cell(word, None if in_doubt else column.rows_of(word))


def _repeats(text: str, expected: Expected, is_denial: bool) -> bool:
    """To affirm, it must keep the question's last words: "out of stock" is not "in stock"."""
    question = expected.question.strip("?. ")
    if not _COMPARING.search(question):
        ends_alike = " ".join(question.split()[-2:]) in text
        return (
            expected.echo(text) >= 0.6
            if is_denial
            else expected.asked <= stems(text) and ends_alike
        )
    words = iter(stems(word) or word for word in text.split())
    asked = (word for word in question.split() if stems(word) or _COMPARING.fullmatch(word))
    return all((stems(word) or word) in words for word in asked)
