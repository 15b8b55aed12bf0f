"""The servers in an MCP client's config: Claude Code's, Claude Desktop's, Cursor's or VS Code's."""

import json
import os
import re
from collections.abc import Callable
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple, Self

from pydantic import ConfigDict, model_validator

from gbench import paths
from gbench.errors import GbenchError
from gbench.files import read_text
from gbench.messages import did_you_mean
from gbench.study import secrets
from gbench.study.params import Condition
from gbench.study.server import Server
from gbench.validation import Names, validate

MAX_BYTES = 250_000
_CURSORS_PORT = 8787  # of the redirect that its users have registered
_VARIABLE = re.compile(r"\$\{(?:(env|input|command|config|workspaceFolder):(?!-))?([^{}]+)\}")


class ListedServer(Server):
    """One of a condition's `servers`."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    type: str | None = None  # of the two HTTP transports, the server is asked which it speaks
    cwd: str | None = None
    envFile: str | None = None
    disabledTools: Names = []
    disabled: bool = False

    @model_validator(mode="after")
    def _one_address(self) -> Self:
        if not (self.url or self.command):
            raise ValueError("give a command or a url")
        if self.url and self.command:
            setattr(self, "url" if self.type in (None, "stdio") else "command", None)
        return self


class Config(NamedTuple):
    servers: dict[str, ListedServer]  # with only ${NAME} left to fill in
    folder: Path  # in which they start
    source: str  # what a message calls the place where they are listed


def read_servers(condition: Condition, folder: Path) -> Config:
    source, config = "servers", {"servers": condition.servers}
    if in_file := isinstance(condition.servers, str):
        given = Path(secrets.expand(condition.servers)).expanduser()
        path = Path(os.path.normpath(folder.absolute() / given))
        source = paths.shown(path)
        config, folder = _read(path, source), _workspace(path, folder)
    entries = _entries(config, source)
    secrets.remember_all(entries, by_look=True)  # a server that is left out has keys too
    for name in condition.only_servers:
        if name not in entries:
            raise GbenchError(f"{source} has no server '{name}'; {did_you_mean(name, entries)}")
    fill = partial(_filled, partial(_value, folder, config.get("inputs")))
    servers = {}
    for name, entry in entries.items():
        off = entry.get("disabled") is True or entry.get("enabled") is False
        if name not in condition.only_servers if condition.only_servers else off:
            continue
        try:
            own = fill(_in_our_words(entry) if in_file else entry)
            servers[name] = validate(ListedServer, own, "")
        except GbenchError as error:
            is_bare = entry and str(error).endswith("or a url")  # a key may be misspelt
            keys = f"; it has only {', '.join(map(str, entry))}" if is_bare else ""
            raise GbenchError(f"server {name} in {source}: {error}{keys}") from None
        if Path(source).name == ".mcp.json":  # as Claude Code does
            servers[name].env.setdefault("CLAUDE_PROJECT_DIR", str(folder))
    if not servers:
        raise GbenchError(f"every server in {source} is disabled; name some in `only_servers:`")
    return Config(servers, folder, source)


def _read(path: Path, source: str) -> Any:
    try:
        config = _parse(read_text(path, MAX_BYTES))
    except (ValueError, RecursionError) as error:  # its own words may quote a key
        place = re.match(r"<string>:(\d+) .* column (\d+)", str(error), re.DOTALL)
        where = f", line {place[1]}, column {place[2]}" if place else ""
        raise GbenchError(f"{source}{where}: this is not valid JSON") from None
    match config:
        case {"mcp": dict(section)}:  # in VS Code's settings.json
            return config | section
    return config if isinstance(config, dict) else {}


@lru_cache(maxsize=16)
def _parse(text: str) -> Any:
    import json5

    return json5.loads(text)


def _workspace(config: Path, study_folder: Path) -> Path:
    """The project that a config is part of. For one of a user's own, the study stands in."""
    folder = config.parent
    if folder.name == "User" or folder == Path.home() / ".cursor":
        return study_folder.absolute()
    return folder.parent if folder.name in (".vscode", ".cursor") else folder


def _entries(config: dict[str, Any], source: str) -> dict[str, dict[str, Any]]:
    lists = [config.get(key) for key in ("mcp.servers", "servers", "mcpServers")]
    entries = {name: own for each in lists if isinstance(each, dict) for name, own in each.items()}
    # Text in a server's place is a comment, such as "//".
    if not (entries := {name: own for name, own in entries.items() if isinstance(own, dict)}):
        raise GbenchError(f"{source} names no server under `mcpServers` or `servers`")
    return entries


def _in_our_words(entry: dict[str, Any]) -> dict[str, Any]:
    """Without the keys that only a client knows, and with gbench's names for the rest."""
    own = {"url": entry.get("serverUrl") or entry.get("httpUrl")}
    own |= {key: entry[key] for key in ListedServer.known_keys() if entry.get(key) is not None}
    if isinstance(given := entry.get("oauth") or entry.get("auth"), dict):
        port = given.get("callbackPort") or ("CLIENT_ID" in given and _CURSORS_PORT)
        scopes = given.get("scopes") or []
        own["oauth"] = {
            "issuer": given.get("issuer"),
            "client_id": given.get("clientId") or given.get("CLIENT_ID"),
            "client_secret": given.get("CLIENT_SECRET"),
            "redirect_uri": f"http://localhost:{port}/callback" if port else None,
            "scopes": scopes.split() if isinstance(scopes, str) else scopes,
        }
    for key in ("env", "headers"):
        if isinstance(values := own.get(key), dict):
            own[key] = {k: _as_text(value) for k, value in values.items() if value is not None}
    if isinstance(args := own.get("args"), list):
        own["args"] = list(map(_as_text, args))
    if not args and re.match(r"\w+ ", line := str(own.get("command"))):  # as in "npx -y server"
        own["command"], *own["args"] = line.split()
    return own


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def _filled(value_of: Callable[[re.Match[str]], str], content: Any) -> Any:
    if isinstance(content, dict):
        return {key: _filled(value_of, value) for key, value in content.items()}
    if isinstance(content, list):
        return [_filled(value_of, value) for value in content]
    if not isinstance(content, str):
        return content
    return _VARIABLE.sub(value_of, re.sub(r"^~(?=/|$)", "${userHome}", content))


def _value(workspace: Path, inputs: Any, variable: re.Match[str]) -> str:
    """What one of a client's variables stands for. The environment's are left for `expand`."""
    kind, name = variable.groups()
    if kind == "env":
        return f"${{{name}}}"
    if kind == "input":
        return _input(name, inputs if isinstance(inputs, list) else [])
    if kind in ("command", "config"):
        raise GbenchError(f"only VS Code can fill in {variable[0]}; write ${{env:NAME}} there")
    folders = "workspaceFolder workspaceRoot cwd CLAUDE_PROJECT_DIR CLAUDE_PLUGIN_ROOT"
    known = dict.fromkeys(folders.split(), str(workspace)) | {"/": os.sep, "pathSeparator": os.sep}
    known |= {"workspaceFolderBasename": workspace.name, "userHome": str(Path.home())}
    return known.get(kind or name.partition(":-")[0], variable[0])


def _input(name: str, inputs: list[Any]) -> str:
    """Nobody can be prompted. The prefix keeps `path` from PATH, and a provider's key from it."""
    variable = "INPUT_" + re.sub(r"\W", "_", name).upper()
    about = next((each for each in inputs if isinstance(each, dict) and each.get("id") == name), {})
    if value := os.environ.get(variable, "").strip() or _as_text(about.get("default", "")):
        return secrets.remember_named("password" if about.get("password") else name, value)
    return f"${{{variable}}}"
