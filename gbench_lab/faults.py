"""Ends a run without a score when the lab itself fails, since the model is not to blame."""

from typing import Any

from mcp import types

from gbench.errors import BrokenRunError
from gbench.gateway.protocols import Session
from gbench_lab.backend import Store


class FaultCheck:
    """Wraps a session, and raises if the lab failed during a call."""

    def __init__(self, store: Store, session: Session) -> None:
        self.instructions, self.list_tools = session.instructions, session.list_tools
        self._store, self._session = store, session

    async def call(self, name: str, arguments: dict[str, Any]) -> types.CallToolResult:
        earlier = len(self._store.faults)
        result = await self._session.call(name, arguments)
        if result.is_error and len(self._store.faults) > earlier:
            raise BrokenRunError(self._store.faults[-1])
        return result
