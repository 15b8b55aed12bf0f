"""A replay as an `Agent`: it makes a recorded run's calls, and gives that run's replies."""

import time
from collections.abc import Mapping
from textwrap import shorten

from gbench.agents.loop import refresh_tools
from gbench.agents.replay.counting import count_run
from gbench.agents.replay.handles import Handles
from gbench.agents.toolbox import NO_RESULT, Toolbox
from gbench.errors import RunEndedError
from gbench.gateway.layers import tool_of
from gbench.gateway.protocols import Session
from gbench.models.protocols import Meter
from gbench.records import Call, Conversation, Ending, Replayed, Run, RunKey
from gbench.study.tasks import Task


class Replay:
    def __init__(self, recorded: Mapping[RunKey, Run]) -> None:
        """`recorded` has the run that each new one is to follow."""
        self._recorded = recorded

    async def check(self, effort: str) -> list[str]:
        return []

    async def perform(self, task: Task, session: Session, run: Run, meter: Meter) -> Ending:
        old, replay = self._recorded[run.key], run.replay
        assert replay
        toolbox = await Toolbox.open(session, run.limits)
        system = "\n\n".join(filter(None, [old.own_system, session.instructions]))
        conversation = Conversation(system=system, prompt=task.prompt, tools=toolbox.tools)
        run.conversation, handles, began = conversation, Handles(task.prompt), time.perf_counter()
        is_stuck = False
        for recorded in old.conversation.turns:
            if conversation.turns:
                await refresh_tools(toolbox, run)
            turn = recorded.model_copy(update=_NOT_REPLAYED | {"calls": []})
            conversation.turns.append(turn)
            for was in recorded.calls:
                call = Call(id=was.id, name=was.name, arguments=handles.renew(was.arguments))
                turn.calls.append(call)
                # What never reached the server is not sent now, and a hang is not waited for twice.
                if is_stuck or not was.executed or was.result.startswith(NO_RESULT):
                    turn.calls[-1] = _kept(was)
                    continue
                try:
                    await toolbox.execute(call)
                except RunEndedError as ended:
                    if ended.ending is not Ending.TOOL_TIMEOUT:
                        raise
                    is_stuck = True
                if _is_refused(call):
                    turn.calls[-1] = _kept(was).model_copy(update={"refused": True})
                    replay.withheld += [] if _is_refused(was) else [tool_of(was)]
                elif is_stuck or (call.is_error and not was.is_error):
                    if call.executed and replay.withheld and not is_stuck:
                        turn.calls[-1] = _kept(was)  # it may need what that write would have made
                        replay.withheld.append(tool_of(was))
                    else:
                        replay.lose(_fault(call, tool_of(was)))
                else:
                    handles.learn(was.result, call.result)
        run.wall_s += time.perf_counter() - began
        run.descriptions_cut = len(toolbox.cut_descriptions)
        if len(conversation.turns) > run.limits.turns:
            replay.lose(f"it takes {len(conversation.turns)} turns, and the limit is now lower")
        replay.renewed = sorted(handles.renewed)
        _count(run, old, replay)
        return old.ending


_NOT_REPLAYED = {"seconds": 0.0, "retries": 0, "retry_wait_s": 0.0, "replaced_tools": None}


def _kept(call: Call) -> Call:
    return call.model_copy(update={"executed": False, "seconds": 0.0, "retries": 0})


def _is_refused(call: Call) -> bool:
    return any(each.refused for each in [call, *call.inner])


def _fault(call: Call, tool: str) -> str:
    if not call.executed:
        return f"the tool {tool} is gone"
    return f"a call to {tool} now fails: {shorten(call.result, 300, placeholder=' …')}"


def _count(run: Run, old: Run, replay: Replayed) -> None:
    now, then = count_run(run, old), count_run(old.model_copy(update={"price": run.price}), old)
    for turn, usage in zip(run.conversation.turns, now.usages, strict=True):
        turn.usage = usage
    replay.recorded_tokens, replay.recorded_usd = then.parts.total(), then.cost(run.price)
    replay.changes = now.beyond(then)
