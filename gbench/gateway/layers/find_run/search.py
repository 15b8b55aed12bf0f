"""Which tools a request is about, and how many of them are worth their bytes."""

import logging
import threading
from collections.abc import Iterable, Sequence
from functools import lru_cache

import bm25s
import numpy as np
from bm25s.stopwords import STOPWORDS_EN_PLUS
from numpy.typing import NDArray

from gbench.gateway.layers.find_run import signatures, vocabulary
from gbench.gateway.layers.find_run.embedding import embed
from gbench.records import Tool

# Rounded from a softmax regression on the dev requests, so a score is a logarithm of odds.
MEANING = 12.0  # cosine of the request and the description
WORDS = 0.7  # BM25 of the request's own words
IMPLIED_WORDS = 0.85  # BM25 of the terms that the vocabulary adds
NAME = 4.4  # the share of the tool's name that those two cover
INTENT = 1.2  # a question goes with a tool that reads

# A clear request gets one or two tools, and a vague one a full page.
LEAST_CHANCE = 0.006
FIRST_PAGE = 12
LATER_PAGES = 4
MAX_QUERY_CHARS = 2_000

_DECISIVE = 1_000.0
_STOP = frozenset(vocabulary.stems(" ".join(STOPWORDS_EN_PLUS)))
_building = threading.Lock()

Scores = NDArray[np.float64]

logging.getLogger("bm25s").setLevel(logging.WARNING)  # it sets itself to DEBUG


class Index:
    def __init__(self, lines: tuple[str, ...], servers: tuple[str, ...]) -> None:
        tools = [signatures.read(line) for line in lines]
        self._lines, self._names = lines, np.array([tool.name for tool in tools])
        self._reads = np.array([vocabulary.only_reads(tool.name) for tool in tools])
        self._name_terms = [set(_terms(tool.name)) for tool in tools]
        self._name_lengths = np.array([len(terms) or 1 for terms in self._name_terms])
        self._bm25 = bm25s.BM25()
        terms = [_terms(f"{s} {line}") or ["_"] for s, line in zip(servers, lines, strict=True)]
        self._bm25.index(terms, show_progress=False)
        texts = [tool.description or " ".join(vocabulary.words(tool.name)) for tool in tools]
        distinct, self._text_of = np.unique(np.array(texts, dtype=object), return_inverse=True)
        self._vectors = embed(list(distinct))

    def ranked(self, query: str) -> list[int]:
        """Every tool's position in the list that was indexed, the best first."""
        scores = self._scores(query[:MAX_QUERY_CHARS], False)
        return list(np.argsort(-scores, kind="stable").tolist())

    def find(self, query: str, page: int = 1, plain: bool = False) -> list[str]:
        """A page of that ranking, as signatures."""
        return [self._lines[i] for i in self.page(query, page, plain)]

    def page(self, query: str, page: int = 1, plain: bool = False) -> list[int]:
        """A page of that ranking, as positions."""
        scores = self._scores(query[:MAX_QUERY_CHARS], plain)
        odds = np.exp(scores - scores.max())
        first = int(np.clip(np.sum(odds / odds.sum() >= LEAST_CHANCE), 1, FIRST_PAGE))
        end = first + (page - 1) * LATER_PAGES
        start = 0 if page == 1 else end - LATER_PAGES
        return list(np.argsort(-scores, kind="stable")[start:end].tolist())

    def _scores(self, query: str, plain: bool) -> Scores:
        own = set(_terms(query))
        implied = set() if plain else set(_terms(" ".join(vocabulary.implied(query))))
        said = own | implied
        named = np.array([len(name & said) for name in self._name_terms])
        scores: Scores = (
            MEANING * (self._vectors @ embed([query])[0])[self._text_of]
            + WORDS * self._matched(own)
            + IMPLIED_WORDS * self._matched(implied)
            + NAME * named / self._name_lengths
            + INTENT * (self._reads == vocabulary.asks(query))
        )
        # A server mounted many times repeats its tools: the copies that the request does not name
        # would crowd out the other candidates.
        best_copy = np.zeros(len(self._vectors))
        np.maximum.at(best_copy, self._text_of, named)
        scores -= _DECISIVE * (named < best_copy[self._text_of])
        scores[self._names == query.strip()] += 2 * _DECISIVE
        return scores

    def _matched(self, terms: Iterable[str]) -> Scores:
        known = self._bm25.get_tokens_ids(sorted(terms))
        return np.asarray(self._bm25.get_scores_from_ids(known), dtype=np.float64)


def index_of(tools: list[Tool], servers: Sequence[str] = ()) -> Index:
    """`servers` names each tool's server, where that is known. Tools may share a name.

    Every run opens a fresh session, so an index is built once for each list of tools.
    """
    lines = tuple(signatures.write(tool) for tool in tools)
    with _building:
        return _cached_index(lines, tuple(servers) or ("",) * len(lines))


_cached_index = lru_cache(maxsize=16)(Index)


def _terms(text: str) -> list[str]:
    return [stem for stem in vocabulary.stems(text) if stem not in _STOP]
