"""Values from the environment or .env, and which of them are secret."""

import base64
import os
import re
from itertools import pairwise
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, quote, unquote, urlsplit

from dotenv import load_dotenv

from gbench import paths
from gbench.errors import GbenchError, MissingVariableError
from gbench.study.masking import MASK, RANDOM, add_credential, add_name, withhold

_VARIABLE = re.compile(r"\$\{(\w+)(?::-([^{}]*))?\}")
_SECRET_NAME = re.compile(
    r"(key|token|(?<!by)pass|pwd|(?<![a-z])pat|auth(orization)?|credentials?|cookie|signature)$"
    r"|secret(?!ar)|passw(or)?d|passphrase|api.?key",
    re.IGNORECASE,
)
_SUSPECT_NAME = re.compile(r"(key|token|credential)s?(?![a-z])|auth(?![a-z])", re.IGNORECASE)
# Named like a secret, but it says which thing is meant, or where the secret is.
_ID_NAME = re.compile(
    r"(project|tenant|space|org(ani[sz]ation)?|team|customer|issue|board|partition|sort|primary"
    r"|foreign|row|object|cache|routing|idempotency).?keys?$"
    r"|[\W_](id|name|file|path|dir|header|type|mode)$",
    re.IGNORECASE,
)
# A key that nothing else marks as secret, and whose value is a name or a path, looks something up.
_LOOKUP_KEY = re.compile(
    r"(?!(?i:.*(api|access|admin|auth|crypt|licen|master|pass|private|secret|sign|token|=.*key)))"
    r"[\w-]*(?i:key)=([a-z]{1,15}|[a-z]?\d{1,4})([_/.]([a-z]{1,15}|[a-z]?\d{1,4}))+/?"
)
_USER_NAME = re.compile(r"(user(.?name)?|uid|login|database|db(.?name)?|schema)$", re.IGNORECASE)
_KEY_PREFIX = re.compile(r"(sk|fc|pat|key|gh[opsu]|github_pat|glpat|xox[a-z])[-_]|eyJ|AIza")
_SETTING = re.compile(r"""([\w-]+)["']?\s*[=:]\s*["']?((?:Bearer |Basic )?[^\s;&,"']+)""")
_URL = re.compile(r"""^[\w+]+://.+|[\w+]+://[^\s"'\[\]]+""")  # the whole text, or a part of it
_URL_PASSWORD = re.compile(r"(://[^/:@\s]*:)[^/@\s]+@")
_NO_PASSWORD = re.compile(
    r"\d{,5}|\d+[.:][\d.:]+(/tcp|/udp)?|(--?[a-z]|[.~]*/|[A-Z]:\\|@[\w-]+/).*"
    r"|(ort|ath|rofile|roject|rotocol|assword)(=.*)?"  # the rest of a long flag with one dash
)
_PLAIN_NAME = re.compile(r"[a-z\d_./:=@-]+|[A-Za-z_./-]+")
_suspects: list[str] = []  # all that may be a secret, longest first
_ids: set[str] = set()  # the values that were named as ids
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
            _classify(name, value)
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


def remember(credential: str) -> str:
    """Keep a key or a password from models, and out of all that is stored."""
    add_credential(credential)
    _suspect(credential)
    return credential


def remember_login(user: str, password: str) -> tuple[str, str]:
    if password:
        add_name(user)
        add_credential(base64.b64encode(f"{user}:{password}".encode()).decode())  # as Basic has it
    return user, remember(password)


def remember_short_flags(args: list[str]) -> None:
    """`-p` gives a password beside a user's `-u`, or if it looks like no port, package or path."""
    has_user = re.search(r"(^| )(-[uU]|--user)(?! \S+\.py\b| -)", " ".join(args))  # not Python's -u
    for arg, following in pairwise([*args, ""]):
        if arg[:2] not in ("-p", "-P") or _NO_PASSWORD.fullmatch(value := arg[2:] or following):
            continue
        if has_user or not _PLAIN_NAME.fullmatch(value):
            remember(value)
            if value not in _suspects:  # it is too short to look for without its flag
                _suspect(arg if arg[2:] else f"{arg} {value}")


def remember_named(name: str, value: str) -> str:
    """Judge a header, a variable or a query's value by its name and its look."""
    bare = re.sub(r"(?i)^(bearer|basic|token|api-?key) +", "", value)
    if _SECRET_NAME.search(name) or _SUSPECT_NAME.search(name) or RANDOM.fullmatch(bare):
        _suspect(bare)
    _classify(name, bare)
    return value


def redact(text: str) -> str:
    """For a message or a setting, which nothing scores: without all that may be a secret."""
    for suspect in _suspects:
        text = text.replace(suspect, MASK)
    return _URL_PASSWORD.sub(rf"\1{MASK}@", withhold(text))


def redact_named(name: str, value: str) -> str:
    """For a setting: its name tells a secret that is too short to be looked for in other text."""
    if _SECRET_NAME.search(name):
        return MASK
    return redact(
        _SETTING.sub(lambda s: f"{s[1]}={MASK}" if _SECRET_NAME.search(s[1]) else s[0], value)
    )


def without_credentials(url: str) -> str:
    """A URL less its user, password and keys, so that it is the same after a key is renewed."""
    parts = urlsplit(url)
    query = "&".join(f"{k}={v}" for k, v in parse_qsl(parts.query) if not _SECRET_NAME.search(k))
    return parts._replace(netloc=parts.netloc.rpartition("@")[2], query=query).geturl()


def _classify(name: str, value: str) -> None:
    random = RANDOM.fullmatch(value)
    named = _SECRET_NAME.search(name) or (random and _SUSPECT_NAME.search(name))
    is_id = _ID_NAME.search(name) or (
        _LOOKUP_KEY.fullmatch(f"{name}={value}") and not _KEY_PREFIX.match(value)
    )
    if (named and not is_id) or (random and _KEY_PREFIX.match(value)):
        add_credential(value)
    elif _USER_NAME.search(name):
        add_name(value)
    elif is_id:
        _ids.add(value)


def _is_id(value: str) -> bool:
    """UUIDs, like most ids, are in one letter case."""
    return value in _ids or value in (value.lower(), value.upper())


def _suspect(value: str) -> None:
    global _suspects
    if len(value) >= (8 if value.isalpha() else 6) and value not in _suspects:
        # Replaced whole, since the verifier's threads read it.
        _suspects = sorted([*_suspects, value, quote(value, safe="")], key=len, reverse=True)


def _remember_url(url: str) -> None:
    try:
        parts = urlsplit(url)
    except ValueError:
        raise GbenchError("a URL has [ or ] before its path: write them as %5B and %5D") from None
    user, _ = remember_login(unquote(parts.username or ""), unquote(parts.password or ""))
    if RANDOM.fullmatch(user):
        remember(user)
    for name, value in parse_qsl(parts.query):
        remember_named(name, value)
    takes_tokens = re.search("mcp|/sse|hook", url)
    for part in parts.path.split("/"):
        remember_named("", part)
        if part == parts.password:
            add_name(part)
        elif RANDOM.fullmatch(part) and takes_tokens and not _is_id(part):
            add_credential(part)
