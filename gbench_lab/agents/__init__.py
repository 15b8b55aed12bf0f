"""The reference agents: one script in three variants. It sees only what a model would see."""

from gbench.errors import GbenchError
from gbench.models.protocols import Model
from gbench_lab.agents.agent import ReferenceAgent
from gbench_lab.agents.question import Behaviour

AGENTS = {
    "reference/frugal": Behaviour(),
    "reference/thorough": Behaviour(inspects=True, wide=True),
    "reference/careless": Behaviour(forgets_priority=True),
}


def reference_agent(model_id: str) -> Model:
    """A fresh agent, good for one run."""
    if model_id not in AGENTS:
        raise GbenchError(f"{model_id} is not one of the reference agents: {', '.join(AGENTS)}")
    return ReferenceAgent(AGENTS[model_id])
