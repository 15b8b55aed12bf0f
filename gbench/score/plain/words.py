"""Words, for telling what a header, a label or a sentence is about."""

import re
import unicodedata
from functools import lru_cache

from gbench.score.answers.words import header_words, normalized, unaccented

_FILLERS = """
    a an the this that these those it its they their them he she his her we our us you your i my
    me there here is are was were be been am has have had do does did can could will would should
    of in on at to for from by with without as per into over across among between about and or
    but so if then than not no yes all any each every both only just also what which who whom
    whose when where why how many much give list show tell return find name please s t ever being
"""
FILLERS = frozenset(_FILLERS.split())
_SAME = {
    word: usual
    for usual, words in {
        "min": "minimum lowest smallest cheapest shortest earliest first least fewest",
        "max": "maximum highest largest biggest longest latest last most",
        "avg": "average averaged averaging mean",
        "count": "number num cnt n",
        "total": "sum",
        "percent": "pct percentage perc",
        "quant": "qty",
        "spend": "spent",
        "sale": "sold sell selling",
    }.items()
    for word in words.split()
}
WORD = re.compile(r"[\u3040-\u9fff]|[^\W_\u3040-\u9fff]+(?:[+#]+(?!\w))?")


@lru_cache(maxsize=4_096)
def stems(text: str) -> frozenset[str]:
    """What the text is about: `Lowest prices` and `min_price` give the same."""
    words = (word for at in range(0, len(text), 150) for word in header_words(text[at : at + 200]))
    found = {_stem(word) for word in words if word not in _FILLER_WORDS and not word.isdigit()}
    return frozenset(found | ({_stem("percent")} if "%" in text else set()))


def _stem(word: str) -> str:
    word = _SAME.get(word, word)
    return (re.sub(r"(?<=\w{3})(?:ie|y|ed|er|ing|e)$", "", word))[:6]


_FILLER_WORDS = {word for filler in FILLERS - {"name"} for word in header_words(filler)}


def folded(word: str) -> str:
    """A word without its letter case and its accents."""
    return unaccented(normalized(word))


def name_words(text: str) -> tuple[str, ...]:
    """A name as words, so that `Rock & Roll`, `rock and roll` and `rock_roll` are the same."""
    words = tuple(folded(word) for word in WORD.findall(unicodedata.normalize("NFC", text)))
    return tuple(word for word in words if word != "and") or words
