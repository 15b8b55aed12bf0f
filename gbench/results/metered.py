"""Where the tokens of an outside agent's run went, by what each of its requests held."""

from collections import defaultdict
from collections.abc import Mapping
from typing import TypeVar

from gbench.records import Run, Turn

Key = TypeVar("Key")
SIDE = "side request"
_OWN_CALLS = "own calls"  # to the client's tools: a part of the replies, and the client's


def spent(run: Run) -> dict[str, float]:
    """The provider's counts, under the keys of `Turn.held`."""
    found = defaultdict[str, float](float, client=0)
    threads: dict[int, tuple[Turn, dict[str, float]]] = {}  # each one's last turn, and its input
    for turn in run.conversation.turns:
        if turn.aside == SIDE:
            found["client"] += turn.usage.total
            continue
        sizes = _grown(turn, *threads[turn.thread]) if turn.thread in threads else turn.held
        sent = fitted(sizes if any(sizes.values()) else {"client": 1}, turn.usage.input)
        if turn.usage.input:
            threads[turn.thread] = turn, sent
        for part, size in [*sent.items(), *_reply(turn, turn.usage.output).items()]:
            found["client" if part == _OWN_CALLS else part] += size
    return found


def _grown(turn: Turn, last: Turn, before: dict[str, float]) -> dict[str, float]:
    """What stayed keeps its count. The provider counted the last reply, and the rest is shared."""
    was, now = last.held, turn.held
    left = {part: min(now.get(part, 0) / size, 1) for part, size in was.items() if size}
    left[_OWN_CALLS] = left.get("own_output", 1)
    sizes = defaultdict(float, {part: size * left.get(part, 1) for part, size in before.items()})
    new = {part: size - was.get(part, 0) for part, size in now.items() if size > was.get(part, 0)}
    room = max(turn.usage.input - sum(sizes.values()), 0)
    replied = bool(new.pop("own_output", 0))  # a client that cut the history may have cut that too
    reply = min(room, sent_back(last)) * replied if new else room
    for part, size in [*_reply(last, reply).items(), *fitted(new, room - reply).items()]:
        sizes[part] += size
    return sizes


def _reply(turn: Turn, size: float) -> dict[str, float]:
    own = sum(len(call.name + call.arguments) for call in turn.calls if call.own)
    written = len(turn.text) + sum(len(call.name + call.arguments) for call in turn.calls)
    said = max(turn.usage.output - (turn.usage.reasoning or 0), 0)
    calls = own and min(own / written * said, size)
    return {_OWN_CALLS: calls, "own_output": size - calls}


def fitted(pieces: Mapping[Key, float], total: float) -> dict[Key, float]:
    scale = total / (sum(pieces.values()) or 1)
    return {piece: size * scale for piece, size in pieces.items()}


def sent_back(turn: Turn) -> int:
    """A turn's reasoning is part of the next input only if the provider handed it over."""
    kept = {"thinking_blocks", "reasoning_items", "reasoning_content"} & turn.provider_fields.keys()
    return max(turn.usage.output - (0 if kept else turn.usage.reasoning or 0), 0)
