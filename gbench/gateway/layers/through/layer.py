"""`through:` puts a saver in front of a condition, in a process of its own for each run."""

import asyncio
import sys
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext
from datetime import date
from itertools import starmap
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from gbench.gateway.install import bare_environment, environment
from gbench.gateway.layers.protocol import Layer
from gbench.gateway.layers.through.savers import SAVERS, Saver
from gbench.gateway.protocols import Session, Stdio
from gbench.study import secrets
from gbench.study.params import Condition
from gbench.study.server import Proxy
from gbench.study.tasks import Task


class Through(Layer):
    def __init__(self, condition: Condition, folder: Path, reference_date: date) -> None:
        self.condition, self._folder, self._saver = condition, folder, _saver(condition)
        self.programs = int(bool(self._saver))
        self._bin: Path | None = None
        self._changes: list[str] | None = None

    def wrap(self, session: Session, task: Task) -> AbstractAsyncContextManager[Session]:
        return self._wrap(session, task, self._saver) if self._saver else nullcontext(session)

    @asynccontextmanager
    async def _wrap(self, session: Session, task: Task, saver: Saver) -> AsyncIterator[Session]:
        from gbench.gateway.layers.through.session import Proxied  # mcp and uvicorn

        if saver.requirements and not self._bin:
            self._bin = await asyncio.to_thread(environment, saver.requirements, ">=3.11")
        proxied = Proxied(session, saver, in_order=task.is_write)
        with TemporaryDirectory(prefix="gbench-") as home:
            async with proxied.open(lambda url: self._target(saver.proxy, url, Path(home))):
                if self._changes is None:
                    self._changes = await proxied.changes()
                yield proxied

    def _target(self, proxy: Proxy, url: str, home: Path) -> Stdio:
        (address := home / "upstream").write_text(url)
        bridge = [sys.executable, "-IS", str(Path(__file__).with_name("bridge.py")), str(address)]

        def fill(text: str) -> str:
            return secrets.expand(text).replace("{url}", url)

        args = [w for arg in proxy.args for w in (bridge if arg == "{command}" else [fill(arg)])]
        env = {name: secrets.remember_named(name, fill(text)) for name, text in proxy.env.items()}
        if self._bin:
            env |= bare_environment(home)
            return Stdio(str(self._bin / proxy.command), args, env, str(home), str(home), True)
        secrets.remember_all([secrets.expand(arg) for arg in proxy.args])
        direct = dict.fromkeys(("NO_PROXY", "no_proxy"), "127.0.0.1")
        return Stdio(fill(proxy.command), args, direct | env, str(self._folder), str(home))

    def notes(self) -> list[str]:
        return self._changes or []

    @staticmethod
    def describe(condition: Condition, folder: Path) -> dict[str, Any]:
        if isinstance(proxy := condition.through, Proxy):
            flagged = secrets.with_flags([secrets.expand(arg) for arg in proxy.args])
            env = {k: secrets.redact_named(k, secrets.expand(v)) for k, v in proxy.env.items()}
            name, args = Path(proxy.command).name, starmap(secrets.redact_named, flagged)
            return {"through": " ".join([name, *args]), "through env": env}
        saver = _saver(condition)
        return {
            "through": condition.through,
            "through package": saver and saver.requirements,
            "through settings": saver and "; ".join(saver.settings),
        }


def _saver(condition: Condition) -> Saver | None:
    """find-run is no program, and has a layer of its own."""
    given = condition.through
    return Saver(given) if isinstance(given, Proxy) else SAVERS.get(given or "")
