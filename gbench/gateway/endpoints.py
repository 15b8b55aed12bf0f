"""From a study's condition to something that can be connected to."""

import hashlib
import json
import re
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import AsyncExitStack, asynccontextmanager
from itertools import pairwise, starmap
from pathlib import Path
from typing import TYPE_CHECKING

import httpx2

import gbench_lab as lab
from gbench.errors import GbenchError
from gbench.gateway import session as gateway
from gbench.gateway.protocols import Endpoint, Http, Lease, Stdio
from gbench.study import secrets
from gbench.study.params import Condition

if TYPE_CHECKING:
    from gbench.score.verifier import Verifier
    from gbench.study.tasks import Task


class Remote:
    """A server that gbench did not build, by URL or by command."""

    def __init__(self, condition: Condition, folder: Path, verifier: "Verifier | None") -> None:
        self.verifier = verifier
        self._read = self._write = target(condition, folder)
        if condition.write_url:
            self._write = _http(condition, condition.write_url)

    @asynccontextmanager
    async def lease(self, task: "Task") -> AsyncIterator[Lease]:
        if not task.writes:
            yield Lease(self._read)
            return
        if not self.verifier:
            raise GbenchError(
                f"{task.name} is graded on what it writes, so this condition needs a `verifier:`; "
                "or keep it to read tasks with `tasks:`"
            )
        async with self.verifier.reserve(task) as table:
            yield Lease(self._write, table.read_back, table.journaled)


@asynccontextmanager
async def open_endpoint(
    condition: Condition,
    folder: Path,
    world: "Callable[[], lab.Backend]",
    verifier: "Verifier | None" = None,
) -> AsyncIterator[Endpoint]:
    async with AsyncExitStack() as stack:
        if condition.lab:
            yield await stack.enter_async_context(lab.open_surface(condition.lab, world(), folder))
        elif condition.gateway:
            yield await stack.enter_async_context(lab.open_gateway(condition.gateway, world()))
        else:
            yield Remote(condition, folder, verifier)


def target(condition: Condition, folder: Path) -> Http | Stdio:
    """Where a `url` or `command` condition leads, with its variables filled in."""
    if condition.url:
        return _http(condition, condition.url)
    assert condition.command
    args = [secrets.expand(arg) for arg in condition.args]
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
        auth = gateway.oauth(url, condition.oauth)
    elif condition.basic:
        password = secrets.remember(secrets.expand(condition.basic.password))
        auth = httpx2.BasicAuth(secrets.expand(condition.basic.user), password)
        signed = next(auth.auth_flow(httpx2.Request("GET", url)))
        secrets.remember_named("authorization", signed.headers["authorization"])
    return Http(url, headers, auth)


def _expanded(values: dict[str, str]) -> dict[str, str]:
    return {k: secrets.remember_named(k, secrets.expand(v).strip()) for k, v in values.items()}


def describe(condition: Condition, folder: Path) -> dict[str, str]:
    """What defines a condition, less its secrets: a resume must find the same."""
    shown = condition.model_dump(
        include={"lab", "gateway", "context", "hide_tools", "find_run", "turns"},
        exclude_defaults=True,
    )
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
            shown[key] += f" ({_digest(shown[key].encode())})"  # the masked part may be an id
    options = condition.lab.values() if isinstance(condition.lab, dict) else []
    for name in [*options, condition.context]:
        if isinstance(name, str) and (folder / name).is_file():
            shown[f"file {name}"] = _digest((folder / name).read_bytes())
    return {
        key: secrets.redact(value if isinstance(value, str) else json.dumps(value, sort_keys=True))
        for key, value in shown.items()
        if value
    }


def _shown(values: dict[str, str]) -> dict[str, str]:
    return {name: secrets.redact_named(name, value) for name, value in values.items()}


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:8]
