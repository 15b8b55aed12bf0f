"""gbench's own agent: a loop over a model."""

import time

from gbench.agents.toolbox import Toolbox
from gbench.gateway.protocols import Session
from gbench.models import Models
from gbench.models.protocols import Meter, Model
from gbench.records import Conversation, Ending, Run
from gbench.study.params import ModelSpec
from gbench.study.tasks import Task


async def converse(model: Model, toolbox: Toolbox, run: Run) -> Ending:
    """Ask the model, run the tools that it calls, and repeat until it answers.

    Each turn joins the run as it happens, so a run that ends in an error keeps all before it.
    """
    conversation = run.conversation
    while len(conversation.turns) < run.limits.turns:
        if conversation.turns:
            await refresh_tools(toolbox, run)
        turn = await model.reply(conversation)
        conversation.turns.append(turn)
        if turn.finish_reason == "content_filter":
            return Ending.PROVIDER_REFUSAL
        if turn.finish_reason == Ending.CONTEXT_OVERFLOW:
            return Ending.CONTEXT_OVERFLOW
        if not turn.calls:
            return Ending.ANSWERED
        await toolbox.answer(turn)
    return Ending.TURN_CAP


async def refresh_tools(toolbox: Toolbox, run: Run) -> None:
    conversation, began = run.conversation, time.perf_counter()
    await toolbox.refresh()
    run.wall_s -= time.perf_counter() - began  # like the first listing, it is no part of the loop
    if toolbox.tools != conversation.tools:
        conversation.turns[-1].replaced_tools = conversation.tools
        conversation.tools = toolbox.tools


class Loop:
    """The loop as an `Agent`. It takes any model."""

    def __init__(self, spec: ModelSpec, models: Models) -> None:
        self._spec, self._models = spec, models

    async def check(self, effort: str) -> list[str]:
        return await self._models.check_access(self._spec.name, effort)

    async def perform(self, task: Task, session: Session, run: Run, meter: Meter) -> Ending:
        toolbox = await Toolbox.open(session, run.limits, in_order=task.is_write)
        system = "\n\n".join(filter(None, [task.system, session.instructions]))
        run.conversation = Conversation(system=system, prompt=task.prompt, tools=toolbox.tools)
        model, began = self._models.start(run, meter), time.perf_counter()
        try:
            return await converse(model, toolbox, run)
        finally:
            run.wall_s += time.perf_counter() - began
            run.descriptions_cut = len(toolbox.cut_descriptions)
