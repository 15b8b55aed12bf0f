"""From a study's condition to something that can be connected to."""

import json
import re
from collections.abc import Iterator
from contextlib import AbstractAsyncContextManager, AsyncExitStack, nullcontext
from datetime import date
from itertools import pairwise, starmap
from pathlib import Path
from typing import Any

import httpx2

from gbench import worlds
from gbench.errors import GbenchError
from gbench.files import digest, file_digests
from gbench.gateway.layers import LAYERS
from gbench.gateway.oauth import oauth
from gbench.gateway.protocols import Endpoint, Http, RunSetup, Stdio
from gbench.study import secrets
from gbench.study.params import Condition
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
    """A server that is reached by a `url` or a `command`."""

    def __init__(self, condition: Condition, folder: Path) -> None:
        self._read = self._write = target(condition, folder)
        if condition.write_url:
            self._write = _http(condition, condition.write_url)

    def set_up(self, task: Task) -> AbstractAsyncContextManager[RunSetup]:
        return nullcontext(RunSetup(self._write if task.is_write else self._read))


def target(condition: Condition, folder: Path) -> Http | Stdio:
    """Where a `url` or `command` condition leads, with its variables filled in."""
    if condition.url:
        return _http(condition, condition.url)
    assert condition.command
    args = [secrets.expand(arg) for arg in condition.args]
    secrets.remember_short_flags(args)
    for flag, arg in _with_flags(args):
        secrets.remember_named(flag, arg)
    return Stdio(secrets.expand(condition.command), args, _expanded(condition.env), str(folder))


def _with_flags(args: list[str]) -> Iterator[tuple[str, str]]:
    """Each argument, after the flag whose value it may be."""
    for before, arg in pairwise(["", *args]):
        is_value = re.fullmatch(r"-[\w-]+", before) and not arg.startswith("-")
        yield before if is_value else "", arg


def _http(condition: Condition, template: str) -> Http:
    url = secrets.expand(template)
    if not url.startswith(("http://", "https://")):
        raise GbenchError(f"the url {secrets.redact(url)} must start with http:// or https://")
    headers = _expanded(condition.headers)
    for name, value in headers.items():
        if not (name + value).isprintable() or not (name + value).isascii():
            raise GbenchError(f"the header {name!r} holds a line break or a non-ASCII character")
    auth: httpx2.Auth | None = None
    if condition.oauth:
        auth = oauth(url, condition.oauth)
    elif condition.basic:
        login = map(secrets.expand, (condition.basic.user, condition.basic.password))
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
        match target(condition, folder):
            case Http(url=url, headers=headers):
                shown |= {"url": secrets.without_credentials(url), "headers": _shown(headers)}
            case Stdio(command=command, args=args, env=env):
                words = [Path(command).name, *starmap(secrets.redact_named, _with_flags(args))]
                shown |= {"command": " ".join(words), "env": _shown(env)}
    if condition.write_url:
        shown["write_url"] = secrets.without_credentials(secrets.expand(condition.write_url))
    for key in ("url", "write_url"):
        if key in shown and secrets.redact(shown[key]) != shown[key]:
            shown[key] += f" ({digest(shown[key].encode())})"  # the masked part may be an id
    return {
        key: secrets.redact(value if isinstance(value, str) else json.dumps(value, sort_keys=True))
        for key, value in shown.items()
        if value
    }


def _shown(values: dict[str, str]) -> dict[str, str]:
    return {name: secrets.redact_named(name, value) for name, value in values.items()}
