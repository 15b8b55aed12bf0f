"""What a layer must do."""

from contextlib import AbstractAsyncContextManager
from contextvars import ContextVar
from datetime import date
from pathlib import Path
from typing import Any, Protocol

from gbench.gateway.protocols import Session
from gbench.records import Call
from gbench.study.params import Condition
from gbench.study.tasks import Task

# Where a layer lists the calls that reach the servers for the agent's present call.
inner_calls: ContextVar[list[Call]] = ContextVar("inner_calls")
# A layer adds this note to a call's cancellation if it alone has kept the call waiting.
HUNG = "its saver hung, with no call at the servers"


class Layer(Protocol):
    """Stands between an agent and a condition's servers. A subclass need define only `wrap`.

    One is made for every condition, whose keys tell it whether it has anything to do.
    """

    condition: Condition
    programs: int = 0  # that it starts for each run

    def __init__(self, condition: Condition, folder: Path, reference_date: date) -> None:
        self.condition = condition

    def wrap(self, session: Session, task: Task) -> AbstractAsyncContextManager[Session]:
        """One run's session, as seen through this layer."""

    def notes(self) -> list[str]:
        """What the preflight says of this layer, once it has seen the condition's tools."""
        return []

    @staticmethod
    def unwrap(name: str, arguments: str) -> tuple[str, str]:
        """The tool and JSON arguments that a call to one of this layer's own tools stands for."""
        return name, arguments

    @staticmethod
    def describe(condition: Condition, folder: Path) -> dict[str, Any]:
        """The settings that study.json records, and that a resume must find unchanged."""
        return {}
