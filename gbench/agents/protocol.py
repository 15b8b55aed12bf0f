"""What an agent must do."""

from typing import Protocol

from gbench.gateway.protocols import Session
from gbench.models.protocols import Meter
from gbench.records import Ending, Run
from gbench.study.tasks import Task


class Agent(Protocol):
    """Turns a task and a session into a conversation. One serves all the runs of a model."""

    async def check(self, effort: str) -> list[str]:
        """Before anything is spent: raise GbenchError if it cannot run, else return any notes."""

    async def perform(self, task: Task, session: Session, run: Run, meter: Meter) -> Ending:
        """Do the task, filling in `run.conversation` and `run.wall_s` however it ends."""
