"""From a study's condition to something that can be connected to."""

import json
from contextlib import AbstractAsyncContextManager, AsyncExitStack, nullcontext
from dataclasses import replace
from datetime import date
from itertools import starmap
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import httpx2

from gbench import worlds
from gbench.errors import GbenchError
from gbench.files import digest, file_digests
from gbench.gateway.layers import LAYERS
from gbench.gateway.oauth import oauth, signed_in
from gbench.gateway.protocols import Endpoint, Http, RunSetup, Servers, Stdio, members
from gbench.study import secrets
from gbench.study.client_config import ListedServer, read_servers
from gbench.study.masking import MASK
from gbench.study.params import Condition
from gbench.study.server import OAuth, Server
from gbench.study.tasks import Task


class Endpoints(AsyncExitStack):
    """Opens a study's conditions, which stay open until this is closed. A world starts once."""

    def __init__(self, folder: Path, data: Path | None, reference_date: date) -> None:
        super().__init__()
        self._folder, self._data, self._reference_date = folder, data, reference_date
        self._started: dict[str, worlds.OpenCondition] = {}

    async def open(self, condition: Condition) -> Endpoint:
        if condition.remote:
            return Remote(condition, self._folder)
        ((kind, value),) = condition.world_keys.items()
        world = worlds.condition_kinds()[kind]
        if world.name not in self._started:
            starting = world.start(self._data, self._reference_date, self._folder)
            self._started[world.name] = self.enter_context(starting)
        endpoint: Endpoint = await self.enter_async_context(self._started[world.name](kind, value))
        return endpoint


class Remote:
    """What a condition's `url`, `command` or `servers` leads to."""

    def __init__(self, condition: Condition, folder: Path) -> None:
        self._read = self._write = target(condition, folder)
        if condition.write_url:
            self._write = _http(condition, condition.write_url)

    def set_up(self, task: Task) -> AbstractAsyncContextManager[RunSetup]:
        return nullcontext(RunSetup(self._write if task.is_write else self._read))

    async def signed_in(self) -> bool:
        """Whether a person has signed in to a server, which then serves only this process."""
        servers = [each for each in members(self._read) if isinstance(each, Http)]
        return any([await signed_in(server) for server in servers])


def target(condition: Condition, folder: Path) -> Http | Stdio | Servers:
    """Where a remote condition leads, with its variables filled in."""
    if not condition.servers:
        return _target(condition, folder)
    listed, workspace, source = read_servers(condition, folder)
    servers = Servers(source, {})
    for name, server in listed.items():
        try:
            servers.targets[name] = _listed_target(server, workspace)
        except GbenchError as error:
            raise type(error)(f"server {name} in {source}: {error}") from None
        # `hide_tools` also knows a tool by its own name, before a prefix tells it from another.
        servers.hidden[name] = [*server.disabledTools, *condition.hide_tools]
    return servers


def _listed_target(server: ListedServer, workspace: Path) -> Http | Stdio:
    found = _target(server, workspace / secrets.expand(server.cwd or ""))
    if isinstance(found, Stdio) and server.envFile:
        from_file = secrets.server_env(workspace / secrets.expand(server.envFile))
        return replace(found, env=from_file | found.env)
    if isinstance(found, Http) and not (found.auth or urlsplit(found.url).username):
        has_key = any(map(secrets.names_a_secret, found.headers))
        # As in a client, a server that asks for a sign-in gets one.
        return found if has_key else replace(found, auth=oauth(found.url, OAuth()))
    return found


def _target(server: Server, folder: Path) -> Http | Stdio:
    if server.url:
        return _http(server, server.url)
    assert server.command
    args = [secrets.expand(arg) for arg in server.args]
    secrets.remember_all(args)
    return Stdio(secrets.expand(server.command), args, _expanded(server.env), str(folder))


def _http(server: Server, template: str) -> Http:
    url = secrets.expand(template)
    if not url.startswith(("http://", "https://")):
        raise GbenchError(f"the url {secrets.redact(url)} must start with http:// or https://")
    headers = _expanded(server.headers)
    for name, value in headers.items():
        if not (name + value).isprintable() or not (name + value).isascii():
            raise GbenchError(f"the header {name!r} holds a line break or a non-ASCII character")
    auth: httpx2.Auth | None = None
    if server.oauth:
        auth = oauth(url, server.oauth)
    elif server.basic:
        login = map(secrets.expand, (server.basic.user, server.basic.password))
        auth = httpx2.BasicAuth(*secrets.remember_login(*login))
    return Http(url, headers, auth)


def _expanded(values: dict[str, str]) -> dict[str, str]:
    return {k: secrets.remember_named(k, secrets.expand(v).strip()) for k, v in values.items()}


def describe(condition: Condition, folder: Path) -> dict[str, str]:
    """What defines a condition, less its secrets: a resume must find the same."""
    shown: dict[str, Any] = condition.world_keys | {"turns": condition.turns}
    for options in condition.world_keys.values():
        shown |= file_digests(folder, options.values() if isinstance(options, dict) else ())
    for layer in LAYERS:
        shown |= layer.describe(condition, folder)
    if condition.remote:
        if isinstance(found := target(condition, folder), Servers):
            workspace = read_servers(condition, folder).folder
            for name, server in found.targets.items():
                shown[f"server {name}"] = _in_brief(server, found.hidden[name], workspace)
        else:
            shown |= _settings(found)
    if condition.write_url:
        shown["write_url"] = secrets.without_credentials(secrets.expand(condition.write_url))
    for key in ("url", "write_url"):
        if key in shown and secrets.redact(shown[key]) != shown[key]:
            shown[key] += f" ({digest(shown[key].encode())})"  # the masked part may be an id
    return _as_texts(shown)


def _settings(server: Http | Stdio) -> dict[str, Any]:
    if isinstance(server, Http):
        return {"url": secrets.without_credentials(server.url), "headers": _shown(server.headers)}
    return _program(server.command, server.args, server.env)


def describe_program(command: str, args: list[str], env: dict[str, str]) -> dict[str, str]:
    return _as_texts(_program(command, args, env))


def _program(command: str, args: list[str], env: dict[str, str]) -> dict[str, Any]:
    masked = starmap(secrets.redact_named, secrets.with_flags(args))
    return {"command": " ".join([Path(command).name, *masked]), "env": _shown(env)}


def _in_brief(server: Http | Stdio, hidden: list[str], workspace: Path) -> str:
    """Only digests: a client's config was not written to be shown, and a key can be anywhere."""
    settings = _settings(server)
    settings["hidden tools"] = hidden
    if isinstance(server, Http):
        kind = urlsplit(server.url).hostname
        settings["url"] = digest(settings["url"].encode(), 64)  # its masked part may be an id
    else:
        kind, settings["cwd"] = Path(server.command).name, server.cwd
        # A key that is added to an envFile is no change, any more than one that is renewed.
        settings["env"] = {k: v for k, v in settings["env"].items() if v != MASK}
    texts = {k: text.replace(str(workspace), ".") for k, text in _as_texts(settings).items()}
    return f"{kind} ({', '.join(f'{k} {digest(text.encode())}' for k, text in texts.items())})"


def _as_texts(settings: dict[str, Any]) -> dict[str, str]:
    return {
        key: secrets.redact(value if isinstance(value, str) else json.dumps(value, sort_keys=True))
        for key, value in settings.items()
        if value
    }


def _shown(values: dict[str, str]) -> dict[str, str]:
    return {name: secrets.redact_named(name, value) for name, value in values.items()}
