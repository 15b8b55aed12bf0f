"""Where one run's tokens went, and which of its calls were of use."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from gbench.gateway.layers import tool_of as tool_of
from gbench.models import tokens
from gbench.records import Call, Run, Turn

PARTS = ("prompt", "instructions", "tool_definitions", "tool_results", "own_output")
Piece = tuple[str, int]  # one of PARTS or an outside agent's "client", and the turn that added it
DEFINITIONS, INSTRUCTIONS = ("tool_definitions", 0), ("instructions", 0)
PROMPT, CLIENT = ("prompt", 0), ("client", 0)
OPENING = DEFINITIONS, INSTRUCTIONS, PROMPT, CLIENT
SIDE = "side request"


@dataclass
class TokenSplit:
    parts: dict[str, int]  # they add up to the provider's total
    by_tool: dict[str, float]  # the tool_results part


def inputs(run: Run) -> Iterator[dict[Piece, float]]:
    """The provider's count of each turn's input, shared out in the order in which it is sent.

    A thread's first input is shared by a tokenizer. Each later input grows by the model's last
    output, which the provider has counted, and by the tool results, which are the rest. Where the
    tools changed, a tokenizer counts the results, and the rest is the definitions'.
    """
    threads: dict[int, tuple[int, dict[Piece, float]]] = {}  # each one's last turn, and its input
    for place, turn in enumerate(run.conversation.turns):
        if turn.aside == SIDE:
            yield {CLIENT: turn.usage.input}
            continue
        if turn.thread in threads:
            context = _grown(run, place, *threads[turn.thread])
        else:
            context = _opening(run, turn)
        sent = _fitted(context, turn.usage.input)
        yield sent
        threads[turn.thread] = place, sent if turn.usage.input else context


def _opening(run: Run, turn: Turn) -> dict[Piece, float]:
    conversation, client = run.conversation, run.client
    definitions = tokens.count_tools(conversation.tool_lists[0])
    if turn.aside:  # a sub-agent's request is not recorded. If it called a tool, it had them
        calls = (c for t in conversation.turns if t.thread == turn.thread for c in t.calls)
        had = min(definitions, turn.usage.input) * any(not call.own for call in calls)
        return {DEFINITIONS: had, CLIENT: turn.usage.input - had}
    own_system = len(conversation.system) - run.instructions_chars
    return {
        DEFINITIONS: definitions,
        INSTRUCTIONS: tokens.count(conversation.system[own_system:]),
        PROMPT: 1 + tokens.count(conversation.system[:own_system] + conversation.prompt),
    } | ({CLIENT: tokens.count(client.prompt) + tokens.count_tools(client.tools)} if client else {})


def _grown(run: Run, place: int, last: int, before: dict[Piece, float]) -> dict[Piece, float]:
    """The input of turn `place`, from that of its thread's `last` turn."""
    turns, context = run.conversation.turns, dict(before)
    previous, size = turns[last], turns[place].usage.input
    growth, own = float(size - previous.usage.input), float(_sent_back(previous))
    if previous.replaced_tools is not None:
        added = growth - own - count_results(previous)
        context[DEFINITIONS] = max(context[DEFINITIONS] + added, 0)
        growth -= added
    # No provider's tokenizer counts half of what ours does, so the client has cut the history.
    if run.client and growth < count_results(previous) / 2:
        opening = {piece: context.pop(piece) for piece in OPENING if piece in context}
        room = max(size - sum(opening.values()), 0)
        growth = min(room, own + count_results(previous))
        if any(turn.aside == SIDE for turn in turns[last:place]):
            context = {("client", place): 1}  # its summary stands in place of the history
            growth *= growth < room  # and of the last turn too, if there is no room for that
        context = opening | _fitted(context, room - growth)
    if growth > 0:
        own = min(growth, own)
        # What follows a reply with no call is the client's, as are its own tools' results.
        sizes = [len(call.result) + 1 for call in previous.calls]
        served = sum(n for n, call in zip(sizes, previous.calls, strict=True) if not call.own)
        context["own_output", last] = own - min(own, _spent_on_client(previous))
        context["tool_results", last] = (growth - own) * (served / (sum(sizes) or 1))
        if run.client:
            rest = growth - context["own_output", last] - context["tool_results", last]
            context["client", last + 1] = context.get(("client", last + 1), 0) + rest
    return context


def _fitted(pieces: dict[Piece, float], total: float) -> dict[Piece, float]:
    scale = total / (sum(pieces.values()) or 1)
    return {piece: size * scale for piece, size in pieces.items()}


def _spent_on_client(turn: Turn) -> float:
    """The part of a reply that answers a side request, or calls the client's own tools."""
    if turn.aside == SIDE:
        return turn.usage.output
    own = sum(len(call.name + call.arguments) for call in turn.calls if call.own)
    written = len(turn.text) + sum(len(call.name + call.arguments) for call in turn.calls)
    return own and own / written * max(turn.usage.output - (turn.usage.reasoning or 0), 0)


def split_tokens(run: Run) -> TokenSplit:
    """Share out the provider's counts, with all that is sent again counted again."""
    turns, pieces = run.conversation.turns, defaultdict[Piece, float](float)
    for sent in inputs(run):
        for piece, size in sent.items():
            pieces[piece] += size
    spent = dict.fromkeys(PARTS, 0.0) | {"own_output": sum(turn.usage.output for turn in turns)}
    if run.client:
        spent["client"] = sum(map(_spent_on_client, turns))
        spent["own_output"] -= spent["client"]
    by_tool = defaultdict[str, float](float)
    for (part, place), size in pieces.items():
        spent[part] += size
        calls = [c for c in turns[place].calls if not c.own] if part == "tool_results" else []
        chars = sum(len(call.result) + 1 for call in calls)
        for call in calls:
            # What a program returns is shared by the sizes of the results that it read.
            share, sources = size * (len(call.result) + 1) / chars, call.inner or [call]
            read = sum(each.full_chars + 1 for each in sources)
            for each in sources:
                by_tool[tool_of(each)] += share * ((each.full_chars + 1) / read)
    parts = {part: round(size) for part, size in spent.items()}
    rounding = sum(turn.usage.total for turn in turns) - sum(parts.values())
    parts[max(parts, key=parts.__getitem__)] += rounding
    return TokenSplit(parts, dict(by_tool))


def count_results(turn: Turn) -> int:
    return sum(tokens.count(call.result) + tokens.MESSAGE_FRAME for call in turn.calls)


def _sent_back(turn: Turn) -> int:
    """A turn's reasoning is part of the next input only if the provider handed it over."""
    kept = {"thinking_blocks", "reasoning_items", "reasoning_content"} & turn.provider_fields.keys()
    return max(turn.usage.output - (0 if kept else turn.usage.reasoning or 0), 0)


def classify_calls(calls: Sequence[Call], irrelevant: Sequence[str]) -> Counter[str]:
    """Irrelevant: it failed, or names data that the task does not need. Redundant: a repeat."""
    kinds = Counter(productive=0, redundant=0, irrelevant=0)
    seen = set()
    for call in calls:
        text = f"{call.name} {canonical(call.arguments)}"
        off_task = not is_context_search(call) and any(
            w.lower() in text.lower() for w in irrelevant
        )
        if call.is_error or off_task:
            kinds["irrelevant"] += 1
        else:
            kinds["redundant" if text in seen else "productive"] += 1
            seen.add(text)
    return kinds


def results_cut(run: Run) -> int:
    """By gbench's limits or, since those do not apply to an outside agent, by that."""
    if run.agent:
        return sum(call.cut_by_client for call in run.calls)
    return sum(call.full_chars > run.limits.chars_for(tool_of(call)) for call in run.calls)


def descriptions_cut(run: Run) -> int:
    """Where a run file does not say, those that end exactly at the limit."""
    if run.descriptions_cut is not None or run.agent:
        return run.descriptions_cut or 0
    return sum(len(t.description) == run.limits.description_chars for t in run.conversation.tools)


def is_context_search(call: Call) -> bool:
    return tool_of(call).replace("-", "_").endswith("search_context")


def canonical(arguments: str) -> str:
    try:
        return json.dumps(json.loads(arguments or "{}"), sort_keys=True, ensure_ascii=False)
    except (ValueError, RecursionError):
        return arguments
