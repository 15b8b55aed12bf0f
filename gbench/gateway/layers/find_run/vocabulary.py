"""From the words of a request to the words that tools use, by vocabulary.yaml."""

import re
from functools import cache
from pathlib import Path

import Stemmer

from gbench.study.yamlfile import read_yaml

_ASKS = re.compile(
    r"^(what|who|whose|which|when|where|why|how|is|are|was|were|do|does|did|has|have|any\w*)\b"
    r"|\b(show|list|find|search|look(ing)? (up|for|at)|pull up|read|see|check|print|display)\b",
    re.IGNORECASE,
)
_READ_VERBS = {"get", "list", "search", "find", "read", "describe", "query", "lookup", "fetch"}


def words(text: str) -> list[str]:
    """Names come apart too: getUser, get_user and INC0042 are two words each."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z]{2})(?=\d)", " ", text)
    return re.findall(r"[^\W_]+", spaced.lower())


def stems(text: str) -> list[str]:
    # A stemmer may not be shared between threads.
    return list(Stemmer.Stemmer("english", 0).stemWords(words(text)))


def implied(request: str) -> list[str]:
    """The terms that a request suggests, whether or not it uses them."""
    shapes, phrases = _patterns()
    stemmed = f" {' '.join(stems(request))} "
    return [term for term, shape in shapes.items() if shape.search(request)] + [
        term for term, phrase in phrases.items() if phrase.search(stemmed)
    ]


def asks(request: str) -> bool:
    """Whether a request is for information, and not for a change."""
    return bool(_ASKS.search(request))


def only_reads(tool_name: str) -> bool:
    return not _READ_VERBS.isdisjoint(words(tool_name))


@cache
def _patterns() -> tuple[dict[str, re.Pattern[str]], dict[str, re.Pattern[str]]]:
    vocabulary = read_yaml(Path(__file__).with_suffix(".yaml"))
    return (
        {term: re.compile(shape) for term, shape in vocabulary["shapes"].items()},
        {term: _any_of(said.split(", ")) for term, said in vocabulary["phrases"].items()},
    )


def _any_of(phrases: list[str]) -> re.Pattern[str]:
    gap = r"(?: \w+){0,5} "
    patterns = (gap.join(" ".join(stems(part)) for part in p.split("...")) for p in phrases)
    return re.compile(f" (?:{'|'.join(patterns)}) ")
