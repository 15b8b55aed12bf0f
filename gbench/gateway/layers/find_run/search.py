"""Which tools a request is about, and how many of them are worth their bytes.

The search knows nothing but the tools that it is given. benchmarks/find measures it.
"""

import logging
import threading
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

import bm25s
import numpy as np
from numpy.typing import NDArray

from gbench.gateway.layers.find_run import signatures, text
from gbench.gateway.layers.find_run.embedding import UNIT, embed, embed_all
from gbench.records import Tool

# Rounded from a softmax regression on tuning requests, so a score is a logarithm of odds.
MEANING = 25.0  # for each token of a tool, the cosine of the request's nearest token: their mean
WORDS = 0.5  # BM25 of the server's name and the whole signature
CROWDING = 0.5  # the logarithm of the number of tools on the server

TOOL_TOKENS = 30  # a description says first what the tool does, and then how to use it
NEED_TOKENS = 128
MAX_NEEDS = 12
MAX_QUERY_CHARS = 2_000
SHORTLIST = 100

# A clear request gets one or two tools, and a vague one a full page.
LEAST_CHANCE = 0.022
FIRST_PAGE = 12
LATER_PAGES = 4

_DECISIVE = 1_000.0
_building = threading.Lock()

Scores = NDArray[np.float64]

logging.getLogger("bm25s").setLevel(logging.WARNING)  # it sets itself to DEBUG


class Index:
    def __init__(self, lines: tuple[str, ...], servers: tuple[str, ...]) -> None:
        tools = [signatures.read(line) for line in lines]
        self._lines, self._names = lines, np.array([tool.name for tool in tools])
        self._scores = lru_cache(maxsize=16)(self._score)  # a second page needs them again
        sizes = Counter(servers)
        self._crowding = np.log([sizes[server] for server in servers])

        self._bm25 = bm25s.BM25(k1=0.9, b=0.4)
        terms = [text.terms(f"{s} {line}") or ["_"] for s, line in zip(servers, lines, strict=True)]
        self._bm25.index(terms, show_progress=False)

        served = list(zip(servers, tools, strict=True))
        gists = [text.gist(server, tool.name, tool.description) for server, tool in served]
        self._tokens = embed_all(gists, TOOL_TOKENS)
        self._scale = 1 / (UNIT * self._tokens.any(axis=2).sum(axis=1))
        self._means = (self._tokens.sum(axis=1) * self._scale[:, None]).astype(np.float32)

        self._name_terms = [set(text.terms(f"{server} {tool.name}")) for server, tool in served]
        first: dict[str, int] = {}
        self._original = [
            first.setdefault(line.removeprefix(tool.name) if tool.description else line, at)
            for at, (line, tool) in enumerate(zip(lines, tools, strict=True))
        ]

    def ranked(self, query: str) -> list[int]:
        """Every tool's position in the list that was indexed, the best first."""
        return list(np.argsort(-self._scores(query), kind="stable").tolist())

    def find(self, query: str, page: int = 1) -> list[str]:
        """A page of that ranking, as signatures."""
        scores = self._scores(query)
        first = int(np.clip(np.sum(_log_chances(scores) >= np.log(LEAST_CHANCE)), 1, FIRST_PAGE))
        order = np.argsort(-scores, kind="stable")
        if not text.words(text.latin(query)):  # by words alone, even a clear match has low odds
            matching = np.flatnonzero(self._words(query[:MAX_QUERY_CHARS])[order[:first]])
            first = int(max(matching + 1, default=first))
        end = first + (page - 1) * LATER_PAGES
        start = 0 if page == 1 else end - LATER_PAGES
        return [self._lines[i] for i in order[start:end]]

    def _score(self, query: str) -> Scores:
        """A tool's chances for each of the request's needs add up."""
        query = query[:MAX_QUERY_CHARS]
        chances = [_log_chances(self._fit(need)) for need in text.needs(query)[:MAX_NEEDS]]
        scores: Scores = np.logaddexp.reduce(chances) - CROWDING * self._crowding
        # A server mounted many times repeats its tools: the copies that the request does not name
        # would crowd out the other candidates.
        said = set(text.terms(query))
        named = np.array([len(name & said) for name in self._name_terms])
        best_copy = np.zeros(len(named))
        np.maximum.at(best_copy, self._original, named)
        scores -= _DECISIVE * (named < best_copy[self._original])
        scores[self._names == query.strip()] += 2 * _DECISIVE
        return scores

    def _words(self, need: str) -> Scores:
        known = self._bm25.get_tokens_ids(sorted(set(text.terms(need))))
        return np.asarray(WORDS * self._bm25.get_scores_from_ids(known).astype(np.float64))

    def _fit(self, need: str) -> Scores:
        words = self._words(need)
        if not text.words(readable := text.latin(need)):
            return words
        asked = np.ascontiguousarray(embed(readable, NEED_TOKENS).T)
        # A tool's mean vector gives a quick lower bound. Only the likeliest get the true value.
        # Row by row, since one large product would leave BLAS's threads spinning.
        meaning = (self._means[:, None] @ asked).max(axis=(1, 2))
        best = np.argsort(-(MEANING * meaning + words), kind="stable")[:SHORTLIST]
        nearest = (self._tokens[best].astype(np.float32) @ asked).max(axis=2)
        meaning[best] = nearest.sum(axis=1) * self._scale[best]
        return np.asarray(MEANING * meaning + words)


def index_of(tools: list[Tool], servers: Sequence[str] = ()) -> Index:
    """`servers` names each tool's server, where that is known. Tools may share a name.

    Every run opens a fresh session, so an index is built once for each list of tools.
    """
    lines = tuple(signatures.write(tool) for tool in tools)
    with _building:
        return _cached_index(lines, tuple(servers) or ("",) * len(lines))


_cached_index = lru_cache(maxsize=16)(Index)


def _log_chances(scores: Scores) -> Scores:
    return np.asarray(scores - np.logaddexp.reduce(scores))
