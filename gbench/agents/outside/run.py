"""One run of a program, between the two meters."""

import asyncio
import time

from gbench.agents.outside.mcp_meter import McpMeter
from gbench.agents.outside.program import Program, Wiring
from gbench.agents.outside.provider_meter import ProviderMeter, UnfitError
from gbench.agents.outside.transcript import Transcript
from gbench.agents.outside.watch import Watch
from gbench.agents.toolbox import Toolbox
from gbench.errors import BrokenRunError, RunEndedError
from gbench.gateway.protocols import Session
from gbench.gateway.serving import serve
from gbench.models.configured import ConfiguredModel
from gbench.models.protocols import Meter
from gbench.models.served import same_model
from gbench.models.settings import efforts_in
from gbench.records import Ending, Run
from gbench.study.masking import withhold
from gbench.study.tasks import Task

_OWN_TURN_LIMIT = "(If that is its own turn limit, lift it: gbench scores a run at limits.turns.)"


async def metered(
    program: Program, model: ConfiguredModel, task: Task, session: Session, run: Run, meter: Meter
) -> Ending:
    agent = model.spec.agent
    assert run.client and agent
    whole = run.limits.model_copy(update={"description_chars": None})
    toolbox, watch = await Toolbox.open(session, whole), Watch()
    tools = McpMeter(toolbox, session.instructions, task.is_write, watch)
    provider = ProviderMeter(model, run.limits, meter, watch)
    try:
        async with tools.serve() as mcp_url, serve(provider) as base_url:
            wiring = Wiring(
                task.prompt, task.system, model.name, model.provider, run.effort, run.limits,
                base_url, provider.key, mcp_url,
            )  # fmt: skip
            running, began = asyncio.create_task(program.run(wiring)), time.perf_counter()
            try:
                try:
                    await watch.until(running, agent.name, agent.idle_seconds)
                finally:
                    run.wall_s += time.perf_counter() - began
                    running.cancel()
                    await asyncio.wait([running])
                await provider.finish()
                await tools.finish_writes()
            finally:
                await provider.abandon()
    finally:
        transcript = Transcript(provider.passed, provider.over_limit, tools.offered)
        transcript.write(run, task, session.instructions, tools.sent, toolbox)
        if requests := transcript.main.requests:
            run.settings |= requests[0].asked.settings
            if run.effort not in ("default", *efforts_in(requests[0].asked.reasoning)):
                run.settings["effort_unconfirmed"] = True
    crash = None if running.cancelled() else running.exception()
    if watch.ended.done():
        raise watch.ended.result()
    # Many programs print a provider's error, and end as if that were their answer.
    if requests and (fault := requests[-1].fault):
        own = f" ({agent.name} gave up, and retries are its own)" * fault.worth_retrying
        raise fault.ending(model.spec.id + own)
    if (
        run.conversation.turns
        and requests[-1].turn
        and requests[-1].turn.finish_reason == Ending.CONTEXT_OVERFLOW
    ):
        raise RunEndedError(Ending.CONTEXT_OVERFLOW)
    hint = provider.turned_away and f" (The meter turned a request away: {provider.turned_away}.)"
    if not hint and requests and requests[-1].turn and requests[-1].turn.calls and crash:
        raise BrokenRunError(f"{crash} {_OWN_TURN_LIMIT}")
    if crash:
        raise BrokenRunError(f"{hint} {crash}".strip()) if hint else crash
    run.client.answer = withhold(running.result())
    if not requests:
        raise BrokenRunError(f"it answered without calling a model through the meter.{hint}")
    if not any(same_model(model.name, each.asked.model) for each in requests):
        raise UnfitError(f"it asks for {requests[0].asked.model} in place of {model.name}")
    if not tools.reached:
        raise BrokenRunError("it never asked the condition's MCP server for its tools")
    return Ending.ANSWERED
