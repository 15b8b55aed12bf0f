"""Searches the context's entries, ranked by BM25."""

import bm25s
import Stemmer

from gbench_lab.backend import Store
from gbench_lab.context import Entry, show
from gbench_lab.servers.tools import Tools, optional

NAME_WEIGHT = 3  # a word of the title or synonyms counts this many times


def add_search(tools: Tools, entries: list[Entry]) -> None:
    texts = [" ".join([*[e.title, *e.synonyms] * NAME_WEIGHT, e.text]) for e in entries]
    index = bm25s.BM25()
    index.index(_stems(texts), show_progress=False)

    @tools.add(
        "Search the company's business rules, metrics, table descriptions and join keys. "
        "Returns whole entries, best first.",
        query="What you need to know, in plain words.",
        limit=optional("The most entries.", type="integer", default=5),
    )
    async def search_context(_: Store, query: str, limit: int) -> str:
        """The entries that share a word with `query`, best first; one that it names leads."""
        scores = index.get_scores_from_ids(index.get_tokens_ids(_stems([query])[0]))
        named = [entry.title.lower() in query.lower() for entry in entries]
        ranks = dict(zip(entries, zip(named, scores, strict=True), strict=True))
        found = sorted((e for e in entries if any(ranks[e])), key=ranks.__getitem__, reverse=True)
        titles = "; ".join(entry.title for entry in entries)
        return show(found[: max(limit, 1)]) or f"Nothing matches. The entries are: {titles}."


def _stems(texts: list[str]) -> list[list[str]]:
    stems: list[list[str]] = bm25s.tokenize(
        [text.replace("_", " ") for text in texts],
        stemmer=Stemmer.Stemmer("english"),
        return_ids=False,
        show_progress=False,
    )
    return stems
