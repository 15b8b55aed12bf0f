"""The reference agents: one script with switches, which sees only what a model sees."""

from gbench.errors import GbenchError
from gbench.gateway.protocols import Model
from gbench_lab.agents.agent import ReferenceAgent
from gbench_lab.agents.question import Habits

AGENTS = {
    "reference/frugal": Habits(),
    "reference/thorough": Habits(inspects=True, wide=True),
    "reference/careless": Habits(forgets_priority=True),
}


def reference_agent(model_id: str) -> Model:
    """A fresh agent, good for one run."""
    if model_id not in AGENTS:
        raise GbenchError(f"{model_id} is not one of the reference agents: {', '.join(AGENTS)}")
    return ReferenceAgent(AGENTS[model_id])
