"""`hide_tools:` leaves out the tools whose names match a pattern, such as `admin_*`."""

from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager, nullcontext
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from gbench.gateway.layers.protocol import Layer
from gbench.gateway.protocols import Session
from gbench.study.params import Condition
from gbench.study.tasks import Task


class HideTools(Layer):
    def wrap(self, session: Session, task: Task) -> AbstractAsyncContextManager[Session]:
        return nullcontext(Hiding(session, self.condition.hide_tools))

    @staticmethod
    def describe(condition: Condition, folder: Path) -> dict[str, Any]:
        return {"hide_tools": condition.hide_tools}


class Hiding:
    def __init__(self, session: Session, patterns: Sequence[str]) -> None:
        self.instructions, self.call = session.instructions, session.call
        self._session, self._patterns = session, patterns

    async def list_tools(self) -> list[Any]:
        tools = await self._session.list_tools()
        return [t for t in tools if not any(fnmatchcase(t.name, p) for p in self._patterns)]
