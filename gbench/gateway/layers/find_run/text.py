"""The words of a request or a tool, as the search reads them."""

import re

import Stemmer
from bm25s.stopwords import STOPWORDS_EN_PLUS

_UNSPACED = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]+")  # Chinese and Japanese
_NOT_LATIN = re.compile(r"[^\x00-\u024f\u2000-\u206f]+")
_URL = re.compile(r"https?://([^/\s]+)[!-~]*")
_PATH = re.compile(r"(?<!\w)(?:[~.]?/|[A-Z]:\\)[^\s,\uff0c]*[^\s,\uff0c.]")
_CLAUSE_END = re.compile(r"[.?!;:,]\s|[\u3002\uff1f\uff01\uff1b\uff0c\n]|\s(?:and|then)\s")


def words(text: str) -> list[str]:
    """Names come apart too: getUser, get_user and INC0042 are two words each."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z]{2})(?=\d)", " ", text)
    return re.findall(r"[^\W_]+", spaced.lower())


def terms(text: str) -> list[str]:
    """What BM25 counts: stems, and each pair of characters in a script without spaces."""
    return [stem for stem in _stems(_UNSPACED.sub(_pairs, text)) if stem not in _STOP]


def latin(text: str) -> str:
    """To a model of English, all text in another script looks alike."""
    return _NOT_LATIN.sub(" ", text)


def gist(server: str, name: str, description: str) -> str:
    return latin(" ".join(words(f"{server} {name}")) + f": {description}")


def needs(request: str) -> list[str]:
    """The whole request, then its clauses. A path or an address says only what kind it is.

    >>> needs("Read https://example.com/a/b and save it as ~/tax/notes.pdf")
    ['Read URL example.com and save it as pdf file', 'Read URL example.com', 'save it as pdf file']
    """
    request = _PATH.sub(_kind, _URL.sub(r"URL \1", request))
    clauses = [part.strip() for part in _CLAUSE_END.split(request) if len(terms(part)) > 1]
    return [request, *clauses] if len(clauses) > 1 else [request]


def _kind(path: re.Match[str]) -> str:
    extension = re.search(r"\.(\w+)\W*$", path[0])
    return f"{extension[1]} file" if extension else "folder"


def _pairs(run: re.Match[str]) -> str:
    return "".join(f" {run[0][at : at + 2]} " for at in range(max(len(run[0]) - 1, 1)))


def _stems(text: str) -> list[str]:
    # A stemmer may not be shared between threads.
    return list(Stemmer.Stemmer("english", 0).stemWords(words(text)))


_STOP = frozenset(_stems(" ".join(STOPWORDS_EN_PLUS)))
