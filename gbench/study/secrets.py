"""Values from the environment or .env, and which of them are secret."""

import base64
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import pairwise
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, quote, unquote, urlsplit

from dotenv import dotenv_values, load_dotenv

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
_NAMES_A_THING = re.compile(r"ids?$|sheet|folder|drive|doc", re.IGNORECASE)
_USER_NAME = re.compile(r"(user(.?name)?|uid|login|database|db(.?name)?|schema)$", re.IGNORECASE)
_KEY_PREFIX = re.compile(
    r"([rs]k|fc|pat|key|gh[opsu]|github_pat|glpat|xox[a-z]|secret|ntn|lin_api|sbp|hf|tvly|figd)[-_]"
    r"|eyJ|AIza|dapi"
)
_PROVIDER_KEY = re.compile(
    r"(ANTHROPIC|OPENAI|GEMINI|GOOGLE|XAI|TOGETHER\w*|MISTRAL|AZURE\w*|OPENROUTER|GROQ|DEEPSEEK)"
    r"_API_KEY"
)
_SETTING = re.compile(r"""([\w-]+)["']?\s*[=:]\s*["']?((?:Bearer |Basic )?[^\s;&,"']+)""")
_URL = re.compile(r"""^[\w+]+://.+|[\w+]+://[^\s"'\[\]]+""")  # the whole text, or a part of it
_BARE_LOGIN = re.compile(r"(\w+):([^\s/]+)@tcp\(")  # as Go's MySQL driver has it
_URL_PASSWORD = re.compile(r"(://[^/:@\s]*:)[^/@\s]+@")
_NO_PASSWORD = re.compile(
    r"\d{,5}|\d+[.:][\d.:]+(/tcp|/udp)?|(--?[a-z]|[.~]*/|[A-Z]:\\|@[\w-]+/).*"
    r"|(ort|ath|rofile|roject|rotocol|assword)(=.*)?"  # the rest of a long flag with one dash
)
# Where a key is kept. One in base64 may start with a slash too, but has no dot or underscore.
_PATH = re.compile(r"(\.\.?|~)/[\w./ -]+|/[\w./ -]+/[\w -]*[._][\w.-]+")
_PLAIN_NAME = re.compile(r"[a-z\d_./:=@-]+|[A-Za-z_./-]+")
_suspects: list[str] = []  # all that may be a secret, longest first
_ids: set[str] = set()  # the values that were named as ids
_from_files: dict[str, str] = {}
_own_files: set[Path] = set()  # each .env that gbench reads for itself
model_keys: set[str] = set()  # those that models are called with


def load_env(*folders: Path) -> None:
    """Read .env from the working folder and from `folders`. The environment itself wins."""
    # A kernel outlives an edit of .env.
    for name, value in _from_files.items():
        if os.environ.get(name) == value:
            del os.environ[name]
    _from_files.clear()
    outside = set(os.environ)
    for folder in (paths.working_folder(), *folders):
        _own_files.add((folder / ".env").resolve())
        with _as_utf_8(folder / ".env"):
            load_dotenv(folder / ".env", encoding="utf-8-sig")
    for name, value in os.environ.items():
        if name not in outside:
            _from_files[name] = value
            _classify(name, value)
        if name.endswith("_API_KEY"):
            remember(value)


def server_env(path: Path) -> dict[str, str]:
    """The variables in a server's `envFile`. If that is gbench's own, less the providers' keys."""
    if not path.is_file():
        raise GbenchError(f"its envFile {path} does not exist")
    with _as_utf_8(path):
        values = dotenv_values(path, encoding="utf-8-sig", interpolate=False)
    remember_all(values)
    shared = path.resolve() in _own_files
    return {
        name: value
        for name, value in values.items()
        if value is not None
        and not (shared and (_PROVIDER_KEY.fullmatch(name) or value in model_keys))
    }


@contextmanager
def _as_utf_8(path: Path) -> Iterator[None]:
    try:
        yield
    except ValueError:  # it cannot be decoded or, as UTF-16 with no mark, is full of nulls
        raise GbenchError(f"{path} is not UTF-8 text: save it as UTF-8") from None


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
    return _remember_within(_VARIABLE.sub(fill, text))


def _remember_within(text: str) -> str:
    for url in _URL.findall(text):
        _remember_url(url)
    for name, value in _SETTING.findall(text):  # as in a connection string, or --name=value
        remember_named(name, value)
    for login in _BARE_LOGIN.findall(text):
        remember_login(*login)
    return text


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


def remember_all(content: Any, name: str = "", *, by_look: bool = False) -> None:
    """Judge every text in nested settings that is written out, and needs no variable.

    `by_look` is for a file that was not written for gbench, where a key may have any name or none.
    """
    if isinstance(content, dict):
        for key, value in content.items():
            remember_all(value, key, by_look=by_look)
    elif isinstance(content, list):
        args = [str(arg) for arg in content]
        _remember_short_flags([arg for arg in args if "${" not in arg])
        for flag, arg in with_flags(args):
            remember_all(arg, flag, by_look=by_look)
    elif isinstance(content, str) and "${" not in content:
        with suppress(GbenchError):  # a bad URL is for whoever uses it to refuse
            _remember_within(remember_named(name, content))
        if by_look and _is_jumbled(content) and not _NAMES_A_THING.search(name):
            remember(content)


def _is_jumbled(value: str) -> bool:
    """Random and in mixed case, with none of the words of a name such as FactSales2024Q1Archive."""
    words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+|\d+", value)
    return bool(RANDOM.fullmatch(value)) and not _is_id(value) and len(value) < 3 * len(words)


def with_flags(args: list[str]) -> Iterator[tuple[str, str]]:
    """Each argument, after the flag whose value it may be."""
    for before, arg in pairwise(["", *args]):
        is_value = re.fullmatch(r"-[\w-]+", before) and not arg.startswith("-")
        yield before if is_value else "", arg


def names_a_secret(name: str) -> bool:
    return bool(_SECRET_NAME.search(name))


def _remember_short_flags(args: list[str]) -> None:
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
    if re.fullmatch(r"(?i)bearer +\S+", value):
        name = "Authorization"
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
    is_id = (
        _ID_NAME.search(name)
        or (_LOOKUP_KEY.fullmatch(f"{name}={value}") and not _KEY_PREFIX.match(value))
        or _PATH.fullmatch(value)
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
