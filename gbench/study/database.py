"""Where a task's database is, and of what kind. `read_only` connects to it."""

import re
import shlex
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import quote

from pydantic import BeforeValidator

from gbench import paths
from gbench.errors import GbenchError
from gbench.study import secrets

_URL = re.compile(r"(\w+)(?:\+\w+)?://(.*)", re.DOTALL)

_PASSWORD = re.compile(r"(://[^:/@]*:)(\$\{\w+\})(?=@)")


@dataclass(frozen=True)
class Database:
    """A file or a server. As text it has no password, and so suits a message."""

    kind: Literal["sqlite", "duckdb", "postgresql"]
    address: str = field(repr=False)  # a file's whole path, or a postgresql:// URL

    @property
    def path(self) -> Path | None:
        return None if self.kind == "postgresql" else Path(self.address)

    def __str__(self) -> str:
        return paths.shown(self.path) if self.path else secrets.without_credentials(self.address)


def locate(given: str, folder: Path, db: str | None = None) -> Database:
    """The database that `given` names, with ${VARIABLES} and `{db}` filled in.

    >>> print(locate("postgres://ann:s3cret@host/{db}", Path(), db="shop"))
    postgresql://host/shop
    """
    text = secrets.expand(_PASSWORD.sub(_escaped, given)).strip()
    if "{db}" in text and (not db or re.search(r"[/\\]|^\.\.$", db)):
        problem = f"{db!r} is no database's name" if db else "the task has no db_id or db_name"
        raise GbenchError(f"database has {{db}}, and {problem}")
    scheme, rest = url.groups() if (url := _URL.fullmatch(text)) else ("", text)
    if scheme in ("postgresql", "postgres"):
        # The driver would take a part of such a password for the host, and name it in its error.
        if "@" in re.sub(r"^[^@/?#]*@|[?&]\w+=[^&]*", "", rest):
            raise GbenchError("database: in a password, write @ / ? # as %40 %2F %3F %23")
        filled = rest.replace("{db}", quote(db or "", safe=""))
        return Database("postgresql", f"postgresql://{filled}")
    if scheme in ("sqlite", "duckdb"):
        rest = rest.removeprefix("/").partition("?")[0]
    elif scheme or re.search(r"://|(?i:password|pwd)=", text):
        raise GbenchError("database takes a SQLite or DuckDB file, or a postgresql:// URL")
    return _file((folder / Path(rest.replace("{db}", db or "")).expanduser()).resolve())


def _escaped(login: re.Match[str]) -> str:
    """A password from a variable, fit for a URL. One that is escaped already stays as it is."""
    password = secrets.remember(secrets.expand(login[2]))
    return login[1] + re.sub(r"%(?![0-9A-Fa-f]{2})", "%25", quote(password, safe="%"))


def from_here(given: str) -> str:
    """A database as typed in a command, where a path starts at the working folder."""
    path = re.sub(r"^(sqlite|duckdb)(\+\w+)?:///([^?]*).*", r"\3", given)
    return given if re.search(r"://|=|^\$", path) else str(paths.typed(path))


def _file(path: Path) -> Database:
    try:
        with path.open("rb") as file:
            header = file.read(16)
    except OSError as error:
        raise GbenchError(f"database: cannot read {paths.shown(path)}: {error.strerror}") from None
    if header == b"SQLite format 3\0":
        return Database("sqlite", str(path))
    if header[8:12] == b"DUCK":
        return Database("duckdb", str(path))
    raise GbenchError(f"database: {paths.shown(path)} is neither a SQLite nor a DuckDB file")


def _words(given: Any) -> Any:
    """A command as its words. No shell reads it."""
    words = shlex.split(given) if isinstance(given, str) else given
    if isinstance(given, str) and any(re.match(r"[|&;]+$|\d?[<>]", word) for word in words):
        raise ValueError("no shell runs it: name a script, or write [sh, -c, '...']")
    return words


Command = Annotated[list[str], BeforeValidator(_words)]  # the one that resets a database
