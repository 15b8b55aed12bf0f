"""A run that meets a fault of the lab's ends unscored: the model is not to blame."""

from typing import Any

from mcp import types

from gbench.errors import BrokenRunError
from gbench.gateway.protocols import Session
from gbench_lab.world import Store


class Witness:
    def __init__(self, store: Store, session: Session) -> None:
        self.instructions, self.list_tools = session.instructions, session.list_tools
        self._store, self._session = store, session

    async def call(self, name: str, arguments: dict[str, Any]) -> types.CallToolResult:
        earlier = len(self._store.faults)
        result = await self._session.call(name, arguments)
        if result.is_error and len(self._store.faults) > earlier:
            raise BrokenRunError(self._store.faults[-1])
        return result
