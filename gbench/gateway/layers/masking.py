"""No credential that a server echoes gets past this layer, so none reaches a model."""

from contextlib import AbstractAsyncContextManager, nullcontext
from typing import Any

from gbench.gateway.layers.protocol import Layer
from gbench.gateway.protocols import Session
from gbench.study.masking import withhold, withhold_from
from gbench.study.tasks import Task


class Masking(Layer):
    def wrap(self, session: Session, task: Task) -> AbstractAsyncContextManager[Session]:
        return nullcontext(Masked(session))


class Masked:
    def __init__(self, session: Session) -> None:
        self.instructions = withhold(session.instructions)
        self._session = session
        self._tools: list[Any] = []
        self._masked: list[Any] = []
        self._real_names: dict[str, str] = {}

    async def list_tools(self) -> list[Any]:
        if (tools := await self._session.list_tools()) != self._tools:
            self._tools, self._masked = tools, list(map(withhold_from, tools))
            pairs = zip(self._masked, tools, strict=True)
            self._real_names |= {new.name: old.name for new, old in pairs}
        return self._masked

    async def call(self, name: str, arguments: dict[str, Any]) -> Any:
        return withhold_from(await self._session.call(self._real_names.get(name, name), arguments))
