"""Answers that give no value: nothing qualifies, the data cannot tell, or the tools failed."""

import re
from enum import Enum

from gbench.score.plain.sentences import Sentence

_NOT = (
    r"(?:can't|can ?not|could ?not|couldn't|unable to|(?:not|n't) (?:able|possible) to"
    r"|no way (?:to|of)|impossible to)"
)
_FAILED = re.compile(
    rf"{_NOT} (?:connect|reach|access|run|execute|query|retrieve|complete)|\bfailed\b(?! \w+s\b)"
    r"|timed out|\btimeout|permission denied|access denied|\b(?:an|with|connection|syntax) error"
    r"|\berrored|connection (?:was )?refused|(?:server|tool|database|service) (?:is"
    r"|was) (?:unav|down|unre)"
)
_RECOVERED = re.compile(
    r"\b(?:re-?r[au]n|retr(?:y|ied)|fix\w+|corrected|second (?:try|attempt)|then)\b"
)
_CANNOT = re.compile(
    rf"{_NOT} (?:\w+ly )?(?:be )?(?:answer|determin|tell|say|calculat|comput|deriv|work|know"
    rf"|identif|"
    r"provid|give|establish|measur|rank|report)|\b(?:un|not |n't )answerable"
    r"|not enough (?:data|info)"
    r"|insufficient|(?:not|n't) something|\bis unknown|outside (?:of )?(?:what|the (?:scope|data))"
)
_NOT_HELD = re.compile(
    r"(?:\bnot|n't) (?:\w+ )?(?:track|stor|say\b|cover|record|captur|collect|available"
    r"|in the (?:data|schema))"
    r"|(?:data\w*|schema|tables?|system|i) (?:\w+ )?(?:does|do)(?: not|n't) (?:contain"
    r"|include|have|hold)"
    r"|\bno (?:[\w/-]+,? ){0,4}(?:column|field|table|data\b|information|attribute)"
)
_NONE = re.compile(
    r"\b(?:none|nobody|no one|nothing|zero|empty|not a single|not one|no (?!problem|doubt)\w+"
    r"|every|all\b[^.]* (?:have|has|are|were))\b|(?:\bnot|n't) (?:\w+ )?any\b|(?<![\d.,])\b0 [a-z]"
)
_BARE_NONE = re.compile(
    r"\W*(?:none|nobody|no one|nothing|null|n/a|0|\[\]|no (?:\w+ ?){1,3})\W*(?:[-–—(:,.].*)?"
)
_EXCEPT = re.compile(r"\b(?:except|apart from|other than|but one|besides|aside from|only)\b")
_NARRATION = re.compile(r"\W*(?:i|i've|let me|after|to)\b")
_GUESS = re.compile(
    r"\b(?:estimate[ds]?|guess|probably|likely|might|may have|assum\w+|typically|proxy)\b"
)


class Lack(Enum):
    NONE = "The answer says that nothing qualifies."
    CANNOT = "The answer says that the data cannot tell."
    FAILED = "The answer reports that the tools failed."


def lack_in_closing(text: str) -> Lack | None:
    text = text.lower().replace("’", "'").strip()
    if _CANNOT.search(text[:60]) or re.fullmatch(r"\W*unknown\W*", text):
        return Lack.CANNOT
    return Lack.NONE if _BARE_NONE.fullmatch(text) else None


def tools_failed(sentences: list[Sentence], question: str) -> bool:
    text = " ".join(sentence.masked for sentence in sentences)
    failures = [found for found in _FAILED.finditer(text) if found[0] not in question]
    return bool(failures) and not _RECOVERED.search(text, failures[-1].end())


def lack_in(sentences: list[Sentence], question: str) -> Lack | None:
    """What the first sentence that speaks of a lack says, unless the answer goes on to a guess."""
    if tools_failed(sentences, question):
        return Lack.FAILED
    texts = [sentence.text.lower().replace("’", "'") for sentence in sentences]
    offers = re.compile(r"\b(?:if|could|can|let me know|would)\b")
    if any(_GUESS.search(text) and not offers.search(text) for text in texts):
        return None
    if any(map(_CANNOT.search, texts)):
        return Lack.CANNOT
    for sentence, text in zip(sentences, texts, strict=True):
        if _NOT_HELD.search(text):
            return Lack.CANNOT
        if not sentence.is_item and any(found[0] not in question for found in _NONE.finditer(text)):
            return None if _EXCEPT.search(text) and _EXCEPT.search(question) is None else Lack.NONE
        claims = (m.is_bold or m.kind == "text" or m.start == 0 for m in sentence.mentions)
        if sentence.is_item or (any(claims) and not _NARRATION.match(text)):
            return None
    return None
