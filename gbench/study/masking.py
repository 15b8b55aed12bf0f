"""Taking credentials out of text, in any spelling, while leaving data alone."""

import base64
import re
from collections.abc import Iterator
from functools import cache, lru_cache
from html.entities import codepoint2name
from typing import Any, TypeVar

from pydantic import BaseModel

MASK = "[redacted]"
# Digits among the letters, where a name such as Snowflake1.SALES_2026.ORDERS has them after words.
RANDOM = re.compile(r"(?=(.*?\d[A-Za-z]){2}|.*(?=[^\W_]*\d)[^\W_]{16})[\w.+=~-]{20,}")
_WORDLIKE = re.compile(r".{,5}|(?=.{,12}$)(\d+|[A-Z_ -]+|[A-Z]?[a-z_ -]+)")
_PLACEHOLDER = re.compile(r".{,3}|none|null|empty|true|false", re.IGNORECASE)
_LABEL = "(?i:(?<![a-z])pass|passw(or)?d|pwd|secret|token|api.?key|bearer|authorization)"
_SCHEMA_VALUES = ("default", "const", "enum", "examples")
_ENTITIES = codepoint2name | {ord("'"): "apos"}
ModelT = TypeVar("ModelT", bound=BaseModel)

# Replaced whole, since the verifier's threads read them.
_credentials: frozenset[str] = frozenset()
_names: frozenset[str] = frozenset()


def add_credential(value: str) -> None:
    global _credentials
    if value not in _credentials and not _PLACEHOLDER.fullmatch(value):
        # A cookie, a private key or `Scheme key` may be echoed in part.
        parts = re.findall(r"[\w.+/~-]+", value)
        _credentials |= {value, *(p for p in parts if RANDOM.fullmatch(p.replace("/", "")))}


def add_name(value: str) -> None:
    """Note a user's or a database's name: a password that equals it is a word of the data."""
    global _names
    if not RANDOM.fullmatch(value):
        _names |= {value}


def withhold(text: str) -> str:
    """`text` without credentials. One that could be data goes only where it stands as one."""
    for pattern, wordlike in _patterns(_credentials, _names):
        text = pattern.sub(_mask_if_labelled if wordlike else MASK, text)
    return text


def withhold_from(model: ModelT) -> ModelT:
    """`withhold` on every text in a model. Most hold nothing to mask, and are returned as is."""
    patterns = _patterns(_credentials, _names)
    text = model.model_dump_json() if patterns else ""
    if not any(pattern.search(text) for pattern, _ in patterns):
        return model
    undumped = {k: getattr(model, k) for k, it in type(model).model_fields.items() if it.exclude}
    return model.model_validate(_within(model.model_dump(by_alias=True) | undumped))


def _within(content: Any, key: str = "") -> Any:
    if isinstance(content, dict):
        return {
            withhold(name): _within(value, key if name in _SCHEMA_VALUES else name)
            for name, value in content.items()
        }
    if isinstance(content, list):
        return [_within(value, key) for value in content]
    if not isinstance(content, str):
        return content
    return MASK if content in _credentials and re.search(f"{_LABEL}$", key) else withhold(content)


def _mask_if_labelled(match: re.Match[str]) -> str:
    labelled, login, at = _surroundings()
    text, start = match.string, match.start()
    before = text[max(0, start - 150) : start]
    in_url = at.match(text, match.end()) and login.search(before)
    return MASK if in_url or labelled.search(before) else match[0]


@cache
def _surroundings() -> tuple[re.Pattern[str], ...]:
    """What precedes a password as a setting; and what precedes and follows one in a URL."""
    gap = "|".join(map(_spelt, "\"' =:"))
    labelled = rf"{_LABEL}( is)?(?:{gap}){{1,6}}\Z"
    login = rf"{_spelt('//')}[^\s/@]*{_spelt(':')}\Z"
    return tuple(map(re.compile, (labelled, login, _spelt("@"))))


@lru_cache(maxsize=1)
def _patterns(
    credentials: frozenset[str], names: frozenset[str]
) -> list[tuple[re.Pattern[str], bool]]:
    """Longest first, each with whether what it finds could be data."""
    found = []
    for value in sorted(credentials, key=lambda value: (-len(value), value)):
        if value in names or _WORDLIKE.fullmatch(value):
            found.append((re.compile(rf"{_spelt(value)}(?![\w-])"), True))
            continue
        # A server may cut a key short. Half of one is enough to know it by.
        half = max(20, len(value) // 2)
        rest = _spelt(value[half:])
        if RANDOM.fullmatch(value):
            rest = rf"(?:{rest}|[\w.+=~-]*)"
        encoded = (_spelt(form, letters=False) for form in dict.fromkeys(_in_base64(value)))
        found += [(re.compile(form), False) for form in (_spelt(value[:half]) + rest, *encoded)]
    return found


def _in_base64(value: str) -> Iterator[str]:
    """The characters that depend on `value` alone, at each place where it can start."""
    raw = value.encode(errors="replace")
    for shift in range(3):
        for encode in base64.b64encode, base64.urlsafe_b64encode:
            start, end = (8 * shift + 5) // 6, 8 * (shift + len(raw)) // 6
            yield encode(bytes(shift) + raw).decode()[start:end]


def _spelt(text: str, letters: bool = True) -> str:
    """A pattern for `text` as it is, or escaped once or more for JSON, a URL or HTML."""
    return "".join(c if c.isalnum() and c.isascii() and not letters else _escapes(c) for c in text)


def _escapes(char: str) -> str:
    # Each form starts with a fixed character, which lets the search skip ahead.
    slashes, code = r"\\\\{0,15}", ord(char)
    units = char.encode("utf-16-be", "surrogatepass").hex(" ", 2).split()
    entity = f"#0*{code}|#[xX]0*(?i:{code:x})|{_ENTITIES.get(code, '#')}"
    forms = [
        "".join(f"{slashes}u(?i:{unit})" for unit in units),
        "".join(f"%(?:25)?(?i:{byte:02x})" for byte in char.encode(errors="replace")),
        f"&(?:amp;)?(?:{entity});",
    ]
    if not char.isalnum():
        letter = {"\n": "n", "\r": "r", "\t": "t"}.get(char, re.escape(char))
        forms += [slashes + letter, *([r"\+"] if char == " " else [])]
    return f"(?:{'|'.join([*forms, re.escape(char)])})"
