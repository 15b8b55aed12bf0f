"""What turns a task and a session into a conversation."""

from collections.abc import Callable

from gbench.agents.loop import Loop
from gbench.agents.outside.agent import Outside
from gbench.agents.protocol import Agent
from gbench.models import Models
from gbench.study.params import ModelSpec

# Each gives an agent for one of a study's models, or None to leave that model to the next.
AGENTS: list[Callable[[ModelSpec, Models], Agent | None]] = [
    Outside.of,
    Loop,
]


def agent_for(spec: ModelSpec, models: Models) -> Agent:
    return next(agent for make in AGENTS if (agent := make(spec, models)))
