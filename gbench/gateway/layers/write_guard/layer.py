"""Keeps a read task from changing a user's server. `allow_writes:` names the tools to let by."""

from collections.abc import Iterable
from contextlib import AbstractAsyncContextManager, nullcontext
from fnmatch import fnmatchcase
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gbench.gateway.layers.protocol import Layer
from gbench.gateway.protocols import Session
from gbench.study.params import Condition
from gbench.study.tasks import Task

if TYPE_CHECKING:
    from gbench.gateway.layers.write_guard.session import Guard


class WriteGuard(Layer):
    only_known_reads = False  # for a replay, which nobody watches and CI repeats
    _latest: "Guard | None" = None

    def wrap(self, session: Session, task: Task) -> AbstractAsyncContextManager[Session]:
        # A world's own servers hold nobody's data, and show what a write would have done.
        if task.is_write or not self.condition.remote:
            return nullcontext(session)
        from gbench.gateway.layers.write_guard.session import Guard, KnownReads  # they import mcp

        if self.only_known_reads:
            return nullcontext(KnownReads(session, lambda t: _among(t, self.condition.read_tools)))
        self._latest = Guard(session, lambda tool: _among(tool, self.condition.allow_writes))
        return nullcontext(self._latest)

    def notes(self) -> list[str]:
        refused = self._latest.refused_tools() if self._latest else []
        shown = [tool for tool in refused if not _among(tool, self.condition.hide_tools)]
        note = f"read tasks may not call {', '.join(shown)}; `allow_writes:` lets a tool through"
        return [note] if shown else []

    @staticmethod
    def describe(condition: Condition, folder: Path) -> dict[str, Any]:
        return {"allow_writes": condition.allow_writes}


def _among(tool: str, patterns: Iterable[str]) -> bool:
    return any(fnmatchcase(tool, pattern) for pattern in patterns)
