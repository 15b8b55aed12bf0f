"""Answers that give no value: nothing qualifies, the data cannot tell, or the tools failed."""

import re
from enum import Enum

from gbench.score.plain.expected import Expected
from gbench.score.plain.roles import NEGATION
from gbench.score.plain.sentences import Sentence

_NOT = (
    r"(?:can't|can ?not|could ?not|couldn't|unable to|(?:not|n't) (?:able|possible) to"
    r"|no way (?:to|of)|impossible to)"
)
_FAILED = re.compile(
    rf"(?:{_NOT}|failed to) (?:connect|reach|access|run|execute|query|retrieve|complete)"
    r"|\b(?:quer(?:y|ies)|connection|calls?|tools?|requests?|attempts?) (?:\w+ )?fail"
    r"|timed out|\btim(?:eout|ing out)|(?:permission|access) (?:was )?denied|\berrored"
    r"|\b(?:an|with|connection|syntax) error|connection (?:was )?refused"
    r"|(?:server|tool|database|service) (?:is|was) (?:unav|down|unre)"
)
_RECOVERED = re.compile(
    r"\b(?:re-?r[au]n|retried|worked|succeeded|fixed|corrected|second (?:try|attempt)|instead"
    r"|so i (?!c|h|d|w"
    r"|am)\w+)\b"
)
_CANNOT = re.compile(
    rf"{_NOT} (?:\w+ly )?(?:be )?(?:answer|determin|tell|say|calculat|comput|deriv|work|know"
    rf"|make|get"
    r"|identif|provid|give|establish|measur|rank|report|compar|predict|forecast|assess|break)"
    r"|(?:\bun|\bnot |n't )answerable|not enough (?:data|info)|insufficient|(?:not|n't) something"
    r"|(?:^\W*|\bis )unknown|(?:outside|beyond) (?:of )?(?:what|the (?:scope|data))|(?:'d"
    r"| would) need"
)
_NOT_HELD = re.compile(
    r"(?:\bnot|n't) (?:\w+ )?(?:track|stor|say\b|cover|record|captur|collect|available|logged"
    r"|(?:in|part of) (?:the\w*|this|our) (?:\w+ )?(?:data|schema|table))"
    r"|(?:data\w*|schema|tables?|system|\bit?) (?:\w+ )?(?:(?:does|do)(?: not|n't)|only) "
    r"(?:contain|include|ha[sv]|hold|stor|cover|go)"
    r"|\bnone (?:of them )?(?:hold|track|record|stor)"
    r"|\bno (?!such column)(?:[\w/`-]+,? ){0,4}(?:column|field|table|data\b|information|attribute)"
)
_NONE = re.compile(
    r"\b(?:none|nobody|no one|nothing|zero|empty|not a single|not one|not \w+ a single"
    r"|no (?!problem|doubt)\w+"
    r"|every\w*|all\b[^.]* (?:have|has|are|were|stayed|remain\w*))\b|(?:\bnot"
    r"|n't) (?:\w+ )?any(?:thing|one|body)?\b"
    r"|(?<![\d.,])\b0 (?!and|or)[a-z]"
)
_BARE_NONE = re.compile(
    r"\W*(?:none|nobody|no one|nothing|null|n/a|\[\]|no(?: \w+){1,3})\W*(?:[-–—(:,.].*)?"
)
_EXCEPT = re.compile(r"\b(?:except|apart from|other than|but one|besides|aside from|only)\b")
_NARRATION = re.compile(r"\W*(?:i|i've|let me|after|to|\w{3,}(?:ed|ing))\b")
_GUESS = re.compile(
    r"\b(?:estimate[ds]?|guess|probably|likely|might|may have|assum\w+|typical\w*|proxy"
    r"|stand-in|answer is (?!no|unk)\w+)\b"
)
_OFFER = re.compile(
    r"\b(?:if|could|can|let me know|would|may have|might have|for (?:reference|context))\b|'d\b"
)


class Lack(Enum):
    NONE = "that nothing qualifies"
    CANNOT = "that the data cannot tell"
    FAILED = "that the tools failed"


def lack_in_closing(text: str, zero_is_none: bool) -> Lack | None:
    text = text.lower().replace("’", "'").strip()
    if _CANNOT.search(text[:60]):
        return Lack.CANNOT
    is_zero = zero_is_none and re.match(r"\W*0(?![\d.,])", text)
    return Lack.NONE if is_zero or _BARE_NONE.fullmatch(text) else None


def tools_failed(sentences: list[Sentence], question: str) -> bool:
    text = " ".join(sentence.masked for sentence in sentences)
    failures = [found for found in _FAILED.finditer(text) if found[0] not in question]
    return bool(failures) and not _RECOVERED.search(text, failures[-1].end())


def lack_in(sentences: list[Sentence], expected: Expected) -> Lack | None:
    """The lack that the sentences speak of, unless they also guess or claim an answer."""
    if tools_failed(sentences, expected.question):
        return Lack.FAILED
    texts = [sentence.text.lower().replace("’", "'") for sentence in sentences]
    for sentence, text in zip(sentences, texts, strict=True):
        if (_GUESS.search(text) or _answers(sentence, expected)) and not _OFFER.search(text):
            return None
    if any(map(_CANNOT.search, texts)):
        return Lack.CANNOT
    for sentence, text in zip(sentences, texts, strict=True):
        if any(found[0].split()[-1] not in expected.question for found in _NOT_HELD.finditer(text)):
            return Lack.CANNOT
        if any(found[0] not in expected.question for found in _NONE.finditer(text)):
            excepts = any(word not in expected.question for word in _EXCEPT.findall(text))
            counts = re.search(r"\b(?:has|have|are|is|were) [1-9]", text)
            return (
                None if excepts or sentence.is_item or (counts and expected.is_zero) else Lack.NONE
            )
        claims = (m.is_bold or m.kind == "text" or m.start < 6 for m in sentence.mentions)
        if (any(claims) or ": " in text) and not _NARRATION.match(text):
            return None
    return None


def _answers(sentence: Sentence, expected: Expected) -> bool:
    """Whether a sentence takes up the question, does not deny it, and goes on to name something."""
    text = sentence.masked.rpartition(" but ")[2]
    denials = len(NEGATION.findall(text)) - len(NEGATION.findall(expected.question))
    names = ":" in text or any(mention.is_bold for mention in sentence.mentions)
    is_other = (
        denials > 0
        or _NARRATION.match(sentence.masked)
        or re.search(r"\b(?:all|every|0)\b", sentence.text.lower())
    )
    turns = any(m.is_bold and " but " in sentence.masked[: m.start] for m in sentence.mentions)
    is_on_it = turns or expected.echo(sentence.text) >= 0.5
    return names and not is_other and not sentence.is_item and is_on_it
