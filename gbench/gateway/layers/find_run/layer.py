"""`find_run: true` hides a condition's tools behind two: find and run."""

import json
from contextlib import AbstractAsyncContextManager, nullcontext
from pathlib import Path
from typing import Any

from gbench.formats import compact_json
from gbench.gateway.layers.find_run.calls import FASTMCP, FIND_RUN
from gbench.gateway.layers.protocol import Layer
from gbench.gateway.protocols import Session
from gbench.study.params import Condition
from gbench.study.tasks import Task


class FindRunLayer(Layer):
    def wrap(self, session: Session, task: Task) -> AbstractAsyncContextManager[Session]:
        if not (self.condition.find_run or self.condition.through == "find-run"):
            return nullcontext(session)
        from gbench.gateway.layers.find_run.session import find_run  # mcp, and a search index

        return find_run(session, follows=True)

    @staticmethod
    def unwrap(name: str, arguments: str) -> tuple[str, str]:
        """FastMCP's call_tool is read too, since a gateway may have that search of its own."""
        search = next((pair for pair in (FIND_RUN, FASTMCP) if pair.run == name), None)
        try:
            given = json.loads(arguments) if search else None
        except (ValueError, RecursionError):
            given = None
        if search and isinstance(given, dict) and isinstance(given.get(search.name), str):
            return given[search.name], compact_json(given.get(search.arguments) or {})
        return name, arguments

    @staticmethod
    def describe(condition: Condition, folder: Path) -> dict[str, Any]:
        return {"find_run": condition.find_run}
