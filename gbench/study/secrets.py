"""Values from the environment or .env, and keeping the secret ones out of all that is stored."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, quote, unquote, urlsplit

from dotenv import load_dotenv

from gbench import paths
from gbench.errors import GbenchError, MissingVariableError

MASK = "[redacted]"
_VARIABLE = re.compile(r"\$\{(\w+)(?::-([^{}]*))?\}")
_SECRET_NAME = re.compile(
    r"(key|token|(?<!by)pass|pwd|(?<![a-z])pat|auth(orization)?|credentials?|cookie|signature)$"
    r"|secret(?!ar)|passw(or)?d|passphrase|api.?key",
    re.IGNORECASE,
)
_SUSPECT_NAME = re.compile(r"(key|token|credential)s?(?![a-z])|auth(?![a-z])", re.IGNORECASE)
# Digits among the letters, where a name such as Snowflake1.SALES_2026.ORDERS has them after words.
_RANDOM = re.compile(r"(?=(.*?\d[A-Za-z]){2}|.*(?=[^\W_]*\d)[^\W_]{16})[\w.+=~-]{20,}")
_SETTING = re.compile(r"""([\w-]+)["']?\s*[=:]\s*["']?((?:Bearer |Basic )?[^\s;&,"']+)""")
_URL = re.compile(r"""^[\w+]+://.+|[\w+]+://[^\s"'\[\]]+""")  # the whole text, or a part of it
_URL_PASSWORD = re.compile(r"(://[^/:@\s]*:)[^/@\s]+@")
_known: dict[str, bool] = {}  # longest first, each with whether it is sure to be a secret
_from_files: dict[str, str] = {}


def load_env(*folders: Path) -> None:
    """Read .env from the working folder and from `folders`. The environment itself wins."""
    # A kernel outlives an edit of .env.
    for name, value in _from_files.items():
        if os.environ.get(name) == value:
            del os.environ[name]
    _from_files.clear()
    outside = set(os.environ)
    for folder in (paths.working_folder(), *folders):
        try:
            load_dotenv(folder / ".env", encoding="utf-8-sig")
        except ValueError:  # it cannot be decoded or, as UTF-16 with no mark, is full of nulls
            raise GbenchError(f"{folder / '.env'} is not UTF-8 text: save it as UTF-8") from None
    for name, value in os.environ.items():
        if name not in outside:
            _from_files[name] = value
        if name.endswith("_API_KEY"):
            remember(value)


def expand(text: str) -> str:
    """`text` with each ${NAME} or ${NAME:-default} filled in. A default may hold another."""

    def fill(match: re.Match[str]) -> str:
        name, default = match.groups()
        value = os.environ.get(name, "").strip()
        if not value and default is None:
            raise MissingVariableError(f"{name} is not set in the environment or in .env")
        remember_named("" if name == "PWD" else name, value)  # the shell's, which is a folder
        filled = value or default
        return filled.removesuffix("/") if match.string[match.end() :].startswith("/") else filled

    # An outer variable that is set makes its default, and any variable in it, needless.
    text = re.sub(
        r"\$\{(\w+):-([^{}]*\$\{[^{}]*\}[^{}]*)\}",
        lambda match: f"${{{match[1]}}}" if os.environ.get(match[1]) else match[2],
        text,
    )
    expanded = _VARIABLE.sub(fill, text)
    for url in _URL.findall(expanded):
        _remember_url(url)
    for name, value in _SETTING.findall(expanded):  # as in a connection string, or --name=value
        remember_named(name, value)
    return expanded


def expand_all(content: Any) -> Any:
    """`expand` on every text in nested lists and dicts."""
    if isinstance(content, dict):
        return {key: expand_all(value) for key, value in content.items()}
    if isinstance(content, list):
        return [expand_all(value) for value in content]
    return expand(content) if isinstance(content, str) else content


def remember(secret: str, sure: bool = True) -> str:
    """Mark a value as secret. A placeholder such as `none` is not: masking it would alter data."""
    global _known
    if len(secret) >= (8 if secret.isalpha() else 6) and not _known.get(secret):
        # Replaced whole, since the verifier's threads read it.
        known = _known | dict.fromkeys((secret, quote(secret, safe="")), sure)
        _known = dict(sorted(known.items(), key=lambda item: -len(item[0])))
    return secret


def remember_named(name: str, value: str) -> str:
    """Mark a header, variable or query value as secret if its name or its look says so."""
    sure = bool(_SECRET_NAME.search(name))
    bare = re.sub(r"(?i)^(bearer|basic|token|api-?key) +", "", value)
    if sure or _SUSPECT_NAME.search(name) or _RANDOM.fullmatch(bare):
        remember(bare, sure)
    return value


def redact(text: str) -> str:
    """For a message or a setting: without all that may be a secret."""
    return _URL_PASSWORD.sub(rf"\1{MASK}@", _mask(text, _known))


def redact_named(name: str, value: str) -> str:
    """For a setting: its name tells a secret that is too short to be looked for in other text."""
    if _SECRET_NAME.search(name):
        return MASK
    return redact(
        _SETTING.sub(lambda s: f"{s[1]}={MASK}" if _SECRET_NAME.search(s[1]) else s[0], value)
    )


def withhold(text: str) -> str:
    """For a model: only without what is surely a secret, since it may need an id to do its task."""
    return _mask(text, (secret for secret, sure in _known.items() if sure))


def redact_random(text: str) -> str:
    """For a run file: without the random strings that were not withheld, lest they be keys."""
    return _mask(text, filter(_RANDOM.fullmatch, _known))


def without_credentials(url: str) -> str:
    """A URL less its user, password and keys, so that it is the same after a key is renewed."""
    parts = urlsplit(url)
    query = "&".join(f"{k}={v}" for k, v in parse_qsl(parts.query) if not _SECRET_NAME.search(k))
    return parts._replace(netloc=parts.netloc.rpartition("@")[2], query=query).geturl()


def _mask(text: str, secrets: Iterable[str]) -> str:
    for secret in secrets:
        text = text.replace(secret, MASK)
    return text


def _remember_url(url: str) -> None:
    try:
        parts = urlsplit(url)
    except ValueError:
        raise GbenchError("a URL has [ or ] before its path: write them as %5B and %5D") from None
    remember(unquote(parts.password or ""))
    remember_named("", unquote(parts.username or ""))
    for name, value in [*parse_qsl(parts.query), *(("", part) for part in parts.path.split("/"))]:
        remember_named(name, value)
