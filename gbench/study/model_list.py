"""A study's models, each under gbench's loop or an outside agent, and choosing among them."""

from collections import Counter
from collections.abc import Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from gbench import via, worlds
from gbench.errors import GbenchError
from gbench.records import Price
from gbench.study.agent import PRESET_NAMES, AgentSpec
from gbench.validation import Strict, as_list

Effort = Literal["default", "none", "minimal", "low", "medium", "high", "xhigh", "max"]


class ModelSpec(Strict):
    id: str = Field(min_length=1)
    agent: AgentSpec | None = None
    label: str | None = None
    tier: str | None = None
    effort: Annotated[list[Effort], BeforeValidator(as_list), Field(min_length=1)] = ["default"]
    api_base: str | None = None
    api_key: str | None = Field(default=None, repr=False)
    price: Price | None = None
    max_output_tokens: int | None = Field(default=None, ge=1)
    thinking_budget: int | None = Field(default=None, ge=1)  # tokens, at effort `default`
    stream: bool | None = None
    cache: bool = True
    _first_release: bool = False  # the folder has runs of it by gbench 0.1.0

    @property
    def scripted(self) -> bool:
        return worlds.of_agent(self.id) is not None

    @property
    def name(self) -> str:
        """What keys and tables call it: its id, and its agent if it has one."""
        return via.name_of(self.id, self.agent.name if self.agent else "")

    @model_validator(mode="after")
    def _agent_fits(self) -> Self:
        if via.VIA in self.id:
            raise ValueError("give the model's id alone, and its agent as `agent:`")
        if self.agent and self.scripted:
            raise ValueError(f"{self.id} is a script, and takes no agent; give a language model")
        if self.agent and self.agent.name == via.LOOP:
            raise ValueError(f"{via.LOOP} names gbench's own loop; give the agent another `name:`")
        return self


def agents_of(models: Sequence[ModelSpec]) -> dict[str, AgentSpec]:
    return {model.agent.name: model.agent for model in models if model.agent}


def check_distinct(models: Sequence[ModelSpec]) -> None:
    """An agent's runs are analysed together, so its name must mean one program."""
    agents = agents_of(models)
    for agent in filter(None, (model.agent for model in models)):
        if agent != agents[agent.name]:
            raise ValueError(f"two agents that differ are named {agent.name}; give one a `name:`")
    for name, times in Counter(model.name for model in models).items():
        if times > 1:
            raise ValueError(f"the model {name} is listed twice")


def named(listed: Sequence[ModelSpec], names: Sequence[str]) -> list[dict[str, Any]]:
    """An id stands for that model under each of its listed agents, and `ID via AGENT` for one."""
    known = {via.LOOP: None} | {name: name for name in PRESET_NAMES} | agents_of(listed)
    chosen: dict[str, dict[str, Any]] = {}
    for model, agent in map(via.split, names):
        own = {spec.name: dict(spec) for spec in listed if spec.id == model}
        own = own or {model: {"id": model}}
        if agent:
            if agent not in known:
                raise GbenchError(f"there is no agent '{agent}'; use {', '.join(known)}")
            name = via.name_of(model, agent * (agent != via.LOOP))
            like = next(iter(own.values()))  # for its address, key and price
            own = {name: own.get(name, like) | {"agent": known[agent]}}
        chosen |= own
    return list(chosen.values())


def under(listed: Sequence[ModelSpec], models: Sequence[str], agents: Sequence[str]) -> list[str]:
    """What --agent asks for: `models`, or those listed under it, or else every language model."""
    names = []
    for agent in as_list(agents):
        own = [m.id for m in listed if (m.agent.name if m.agent else via.LOOP) == agent]
        every = [m.id for m in listed if not m.scripted]
        if not (ids := as_list(models) or own or every):
            raise GbenchError("--agent needs a language model, and the study has none: add --model")
        names += [via.name_of(via.split(model)[0], agent) for model in ids]
    return names
