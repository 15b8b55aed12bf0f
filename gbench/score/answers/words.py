"""Text as words, and when two spellings are the same name."""

import re
import unicodedata
from collections.abc import Callable, Iterable

_BLANK = re.compile(r"[-–—−.·…\s]*|n/?a|n\.a\.|null|nan|not applicable")
_TYPOGRAPHY = str.maketrans("‘’ʼ“”‐‑–—−", "'''\"\"-----")
_FULL_WIDTH = {code + 0xFEE0: code for code in range(0x21, 0x7F)}
_SYMBOLS = re.compile("[\u2190-\u21ff\u2300-\u23ff\u25a0-\u27bf\u2b00-\u2bff\U0001f000-\U0001faff]")
_RANK_OR_ID = re.compile(
    r"^#?\d{1,4}[.)] | \((?:(?:id:? ?|#)[\w-]+|0\d\d\w+|tied?)\)$| id:? ?\d\w*$"
)
_PUNCTUATION = re.compile(r"[.,](?= |$)")
_ACCENTS = dict.fromkeys(range(0x300, 0x370)) | str.maketrans("øłđħı", "oldhi")
_CAMEL_CASE = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_HEADER_WORD = re.compile(r"[^\W\d_]+|\d+")


def normalized(text: str) -> str:
    """The text without letter case, width or spacing. Accents, scripts and suffixes stay."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).translate(_FULL_WIDTH)
    return " ".join(text.casefold().split())


def bare_name(text: str) -> str:
    """A name without what a writer adds to it: a rank, an id, emoji, the point after "Inc"."""
    text = normalized(text if text.isascii() else _SYMBOLS.sub(" ", text).translate(_TYPOGRAPHY))
    return _PUNCTUATION.sub("", _RANK_OR_ID.sub("", text)).replace(" and ", " & ")


def accent_restorer(names: Iterable[str]) -> Callable[[str], str]:
    """Gives a normalized text the accents that it dropped, if only one of these names fits it.

    >>> restore = accent_restorer(["café olé", "rené", "réne", "noel"])
    >>> [restore(text) for text in ("cafe olé", "rene", "noël")]
    ['café olé', 'rene', 'noël']
    """
    alike: dict[str, set[str]] = {}
    for name in names:
        alike.setdefault(unaccented(name), set()).add(name)

    def restore(text: str) -> str:
        fitting = [
            name
            for name in alike.get(unaccented(text), ())
            if all(a in (b, unaccented(b)) for a, b in zip(text, name, strict=False))
        ]
        return fitting[0] if len(fitting) == 1 else text

    return restore


def unaccented(text: str) -> str:
    return text if text.isascii() else unicodedata.normalize("NFD", text).translate(_ACCENTS)


def is_blank(text: str) -> bool:
    return len(text) < 20 and _BLANK.fullmatch(text.lower()) is not None


def header_words(text: str) -> tuple[str, ...]:
    """`Orders_Last30` and `orders last 30` alike, each word without a plural's s."""
    words = _HEADER_WORD.findall(normalized(_CAMEL_CASE.sub(" ", text[:200])))
    return tuple(word.removesuffix("s") if len(word) > 3 else word for word in words)


def position(phrase: tuple[str, ...], words: tuple[str, ...]) -> int | None:
    """Where a phrase first stands among words."""
    if phrase and phrase[0] in words:
        for at in range(len(words)):
            if words[at : at + len(phrase)] == phrase:
                return at
    return None
