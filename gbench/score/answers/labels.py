"""Which one of a column's labels a cell means."""

import re
from dataclasses import dataclass
from functools import lru_cache

from gbench.score.answers.figures import find_figures, in_digits, without_dates
from gbench.score.answers.words import normalized
from gbench.study.rubric import Label

_SAME_SIGN = {"✓": "✅✔☑🗸", "✗": "❌✘✖✕×❎🚫⛔", "↓": "⬇▼🔻📉↘🔽⇩", "↑": "⬆▲🔺📈↗🔼⇧"}
_SPELLING = str.maketrans(
    {sign: f";{usual};" for usual, signs in _SAME_SIGN.items() for sign in usual + signs}
    | {"_": " ", "’": "'", "\n": ";", "‑": "-"}
    | dict.fromkeys("·•→⇒🔴🟠🟡🟢⚪⚫⚠", ";")
)
_HYPHEN = re.compile(r"(?<=[^\W\d])(?:-|(?<!\bno)–)(?=[^\W\d])")
_AT_MOST = re.compile(r"<=|\bno (?:more|later) than\b")
_AT_LEAST = re.compile(r">=|\b(?:not? (?:less|fewer) than|not (?:below|under))\b")
_CLAUSE_END = re.compile(
    r"([;:?=()\[\]|/—&]|[.,](?!\d)|(?<!\d),| [-–+] |(?<=\bno)–"
    r"|\b(?:and|but|because|since|as|with|though|although|despite|plus)\b)"
)
_NEGATOR = re.compile(r"\b(?:no|not|non|none|never|without|neither|nor|cannot)\b|n't\b")
_DENIED_LIST = re.compile(r"\b(?:no|none of|neither|without) [^;:.()]*? n?or\b")
_ALSO = re.compile(
    r"[(;][^(;)]{0,60}\b(?:also|additionally|secondary|too(?=\))|precedence over)\b[^(;)]*"
)
_NEARLY = re.compile(r"\b(?:near|nearly|almost|borderline|close to) $")
_REFUSAL = re.compile(r"no|false|not met|n")
_CHANGE = re.compile(r"(?<![\w.])[-−–+]\d+(?:\.\d+)?(?= ?%)")
_DOUBT = re.compile(
    r"\b(?:maybe|possibly|perhaps|likely|probably|unknown|unclear|unsure|might)\b|(?:\?|\bor not?)$"
)
_ABOVE = re.compile(r">|\b(?:over|above|beyond|outside|exceed\w*|more than|later than|after)\b")
_BELOW = re.compile(r"<|\b(?:under|below|low|few|small|short of|(?:less|fewer|lower) than)\b")


@lru_cache(maxsize=1024)  # each labelled column looks at the same cells
def _spell(text: str) -> str:
    text = normalized(text.translate(_SPELLING)).replace("n/a", "na")
    return _HYPHEN.sub(" ", _AT_MOST.sub("≤", _AT_LEAST.sub("≥", text)))


def _pattern(word: str) -> str:
    spelt = _spell(word.removesuffix("*")).strip("; ")
    if spelt == "no" or (len(spelt) == 1 and spelt.isalpha()):
        return rf"^{spelt}$"  # "no" is a label only on its own, as in "No, too small"
    if spelt == "none":
        return r"\bnone\b(?! of)"  # "none of" denies what follows it
    return rf"(?<!\w){re.escape(spelt)}" + (r"\w*" if word.endswith("*") else r"(?!\w)")


def _any_of(words: list[str]) -> re.Pattern[str]:
    return re.compile("|".join(map(_pattern, words)) or "(?!)")


@dataclass(frozen=True, slots=True)
class _Mention:
    label: str
    literal: bool
    start: int
    end: int


class _Phrases:
    def __init__(self, by_label: dict[str, list[str]]) -> None:
        said = [(word, label) for label, words in by_label.items() for word in words]
        self._said = sorted(said, key=lambda pair: -len(pair[0]))  # the longest phrase wins
        self._any = re.compile("|".join(f"({_pattern(word)})" for word, _ in self._said) or "(?!)")

    def mentions(self, clause: str) -> list[_Mention]:
        mentions = []
        for match in self._any.finditer(clause):
            word, label = self._said[(match.lastindex or 1) - 1]
            if not (word == label and _NEARLY.search(clause, 0, match.start())):
                mentions.append(_Mention(label, word == label, *match.span()))
        return mentions


class LabelReader:
    def __init__(self, labels: dict[str, Label]) -> None:
        self._labels = labels
        self._literal = {_spell(name): name for name in labels}
        self._unless = {name: _any_of(label.unless) for name, label in labels.items()}
        self._denying = {name: _any_of(label.denying) for name, label in labels.items()}
        self._words = _Phrases({name: [name, *label.words] for name, label in labels.items()})
        self._hints = _Phrases({name: label.hints for name, label in labels.items()})

    def literal(self, text: str) -> str | None:
        """The label, if the text is that and no more."""
        return text if text in self._labels else self._literal.get(_spell(text))

    def is_named(self, label: str, text: str) -> bool:
        return re.search(_pattern(label), _spell(text)) is not None

    def read(self, text: str) -> str | None:
        """The one label that the text affirms, or that follows from what it denies."""
        if label := self.literal(text):
            return label
        text = without_dates(_ALSO.sub("", _spell(text)))
        if _DOUBT.search(text):
            return None
        text = _DENIED_LIST.sub(lambda found: re.sub("[,/]", " ", found[0]), text)
        affirmed, denied = self._statements(text, self._words)
        if not affirmed and not denied:
            affirmed, denied = self._statements(text, self._hints)
        if not affirmed:
            affirmed = {opposite for name in denied if (opposite := self._labels[name].opposite)}
        if not affirmed and not denied:
            affirmed = self._by_change(text) | self._by_denial(text)
        return affirmed.pop() if len(affirmed) == 1 else None

    def clauses(self, text: str) -> list[tuple[str, set[str]]]:
        """The text's clauses, each with the labels that it speaks of, for or against."""
        text = without_dates(_spell(re.sub(r"(?<=\w)/(?=[^\W\d])", " ", text)))
        return [
            (
                clause,
                {m.label for each in (self._words, self._hints) for m in each.mentions(clause)},
            )
            for clause in filter(None, map(str.strip, _CLAUSE_END.split(text)[::2]))
        ]

    def _by_denial(self, text: str) -> set[str]:
        if not (_NEGATOR.search(text) or _BELOW.search(text)):
            return set()
        return {name for name, words in self._denying.items() if words.search(text)}

    def _by_change(self, text: str) -> set[str]:
        """The labels that a signed percentage amounts to, as −58% does to a decline."""
        changes = [float(re.sub("[−–]", "-", found)) for found in _CHANGE.findall(text)]
        return {
            name
            for name, label in self._labels.items()
            for change in changes
            if label.change and change / label.change >= 1
        }

    def _statements(self, text: str, phrases: _Phrases) -> tuple[set[str], set[str]]:
        pieces = _CLAUSE_END.split(text)
        clauses = [
            (before, clause.strip())
            for before, clause in zip(["", *pieces[1::2]], pieces[::2], strict=True)
            if clause.strip()
        ]
        mentions = [phrases.mentions(clause) for _, clause in clauses]
        affirmed: set[str] = set()
        denied: set[str] = set()
        for at, (_, clause) in enumerate(clauses):
            if not mentions[at]:
                continue
            remarks = []  # what follows and names no label: "Due: 200 days", "fee ($90)"
            for (_, later), named in zip(
                clauses[at + 1 : at + 3], mentions[at + 1 :], strict=False
            ):
                if named:
                    break
                remarks.append(later)
            separator, reply = clauses[at + 1] if at + 1 < len(clauses) else ("", "")
            refused = separator in (":", "?", "=") and _REFUSAL.fullmatch(reply) is not None
            for mention, negated in zip(mentions[at], _negated(clause, mentions[at]), strict=True):
                holds = not (negated or refused) and self._holds(mention, clause, remarks)
                (affirmed if holds else denied).add(mention.label)
        return affirmed, denied

    def _holds(self, mention: _Mention, clause: str, remarks: list[str]) -> bool:
        """Whether the words and figures around a synonym leave its label standing."""
        if mention.literal:
            return True
        label, around = self._labels[mention.label], " ; ".join([clause, *remarks])
        if self._unless[mention.label].search(around):
            return False
        if label.min is None and label.max is None:
            return True
        stated = find_figures(in_digits(clause)) or find_figures(in_digits(around))[:1]
        figures = [figure.in_days for figure in stated]
        if label.max is not None and _ABOVE.search(around):
            return bool(figures) and all(figure < label.max for figure in figures)
        if label.max is None and _BELOW.search(around):
            return False
        if _ABOVE.search(around):  # "more than 4" is 5 or more
            figures = [figure + 1 for figure in figures]
        return all(
            (label.min is None or figure >= label.min)
            and (label.max is None or figure <= label.max)
            for figure in figures
        )


def _negated(clause: str, mentions: list[_Mention]) -> list[bool]:
    """A negator denies all that follows it; at the clause's end, what went before."""
    negators = [
        found.start()
        for found in _NEGATOR.finditer(clause)
        if not any(mention.start <= found.start() < mention.end for mention in mentions)
    ]
    if not negators:
        return [False] * len(mentions)
    after = [mention for mention in mentions if mention.start > negators[0]]
    denied = {mention.label for mention in after or mentions}
    return [mention.label in denied for mention in mentions]
