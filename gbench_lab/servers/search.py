"""Searches the context's entries, ranked by BM25."""

from functools import lru_cache

import bm25s
import Stemmer

from gbench_lab.context import Entry

NAME_WEIGHT = 3  # a word of the title or synonyms counts this many times


def search(entries: tuple[Entry, ...], query: str, limit: int) -> list[Entry]:
    """The entries that share a word with `query`, best first; one that it names leads."""
    index = _index(entries)
    scores = index.get_scores_from_ids(index.get_tokens_ids(_stems([query])[0]))
    ranks = {e: (e.title.lower() in query.lower(), s) for e, s in zip(entries, scores, strict=True)}
    return sorted((e for e in entries if any(ranks[e])), key=ranks.__getitem__, reverse=True)[
        :limit
    ]


@lru_cache(maxsize=16)
def _index(entries: tuple[Entry, ...]) -> bm25s.BM25:
    texts = [" ".join([*[e.title, *e.synonyms] * NAME_WEIGHT, e.text]) for e in entries]
    index = bm25s.BM25()
    index.index(_stems(texts), show_progress=False)
    return index


def _stems(texts: list[str]) -> list[list[str]]:
    stems: list[list[str]] = bm25s.tokenize(
        [text.replace("_", " ") for text in texts],
        stemmer=Stemmer.Stemmer("english"),
        return_ids=False,
        show_progress=False,
    )
    return stems
