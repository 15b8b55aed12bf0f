"""A replay as an `Agent`: it makes a recorded run's calls, and gives that run's replies."""

import time
from collections.abc import Callable, Mapping

from gbench.agents.loop import refresh_tools
from gbench.agents.replay.counting import count_run
from gbench.agents.replay.handles import Handles
from gbench.agents.toolbox import NO_RESULT, Toolbox
from gbench.errors import RunEndedError
from gbench.gateway.layers import unwrap
from gbench.gateway.protocols import Session
from gbench.models.protocols import Meter
from gbench.records import Call, Conversation, Ending, Replayed, Run, RunKey
from gbench.study.tasks import Task

# Whether a recorded call that the write guard stops would be sent in a real run, or always was.
IsStrayWrite = Callable[[Run, Call], bool]


class Replay:
    def __init__(self, recorded: Mapping[RunKey, Run], is_stray_write: IsStrayWrite) -> None:
        """`recorded` has the run that each new one is to follow."""
        self._recorded, self._is_stray_write = recorded, is_stray_write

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
                except RunEndedError:
                    is_stuck = True
                is_refused = any(each.refused for each in [call, *(call.inner or ())])
                if is_refused and self._is_stray_write(old, was):
                    turn.calls[-1] = _kept(was).model_copy(update={"refused": True})
                    replay.writes_withheld += 1
                elif call.is_error and call.executed and replay.writes_withheld and not is_stuck:
                    turn.calls[-1] = _kept(was)  # it may need what that write would have made
                elif call.is_error and not was.is_error:
                    replay.lose(_fault(call))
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


def _fault(call: Call) -> str:
    tool = unwrap(call.name, call.arguments)[0]
    if call.refused:
        return f"a call to {tool} is refused"
    if not call.executed:
        return f"the tool {tool} is gone"
    return f"a call to {tool} now fails: {' '.join(call.result.split())[:120]}"


def _count(run: Run, old: Run, replay: Replayed) -> None:
    now, then = count_run(run, old), count_run(old.model_copy(update={"price": run.price}), old)
    for turn, usage in zip(run.conversation.turns, now.usages, strict=True):
        turn.usage = usage
    replay.recorded_tokens, replay.recorded_usd = then.parts.total(), then.cost(run.price)
    replay.changes = now.beyond(then)
