"""Where one run's tokens went, and which of its calls were of use."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from gbench.gateway.layers import tool_of as tool_of
from gbench.models import tokens
from gbench.records import Call, Run, Turn

PARTS = ("prompt", "instructions", "tool_definitions", "tool_results", "own_output")
Piece = tuple[str, int]  # one of PARTS, and the turn that added it
DEFINITIONS, INSTRUCTIONS = ("tool_definitions", 0), ("instructions", 0)


@dataclass
class TokenSplit:
    parts: dict[str, int]  # by PARTS; they add up to the provider's total
    by_tool: dict[str, float]  # the tool_results part


def inputs(run: Run) -> Iterator[dict[Piece, float]]:
    """The provider's count of each turn's input, shared out in the order in which it is sent.

    The first call's input is shared by a tokenizer. Each later input grows by the model's last
    output, which the provider has counted, and by the tool results, which are the rest. Where the
    tools changed, a tokenizer counts the results, and the rest is the definitions'.
    """
    conversation = run.conversation
    own_system = len(conversation.system) - run.instructions_chars
    context: dict[Piece, float] = {
        DEFINITIONS: tokens.count_tools(conversation.tool_lists[0]),
        INSTRUCTIONS: tokens.count(conversation.system[own_system:]),
        ("prompt", 0): 1 + tokens.count(conversation.system[:own_system] + conversation.prompt),
    }
    previous = None
    for place, turn in enumerate(conversation.turns):
        growth = turn.usage.input - previous.usage.input if previous else 0
        if previous and previous.replaced_tools is not None:
            added = growth - _sent_back(previous) - count_results(previous)
            context[DEFINITIONS] = max(context[DEFINITIONS] + added, 0)
            growth -= added
        if previous and growth > 0:
            own = context["own_output", place - 1] = min(growth, _sent_back(previous))
            context["tool_results", place - 1] = growth - own if previous.calls else 0
        scale = turn.usage.input / (sum(context.values()) or 1)
        sent = {piece: size * scale for piece, size in context.items()}
        yield sent
        context, previous = dict(sent) if scale else context, turn


def split_tokens(run: Run) -> TokenSplit:
    """Share out the provider's counts, with all that is sent again counted again."""
    turns, pieces = run.conversation.turns, defaultdict[Piece, float](float)
    for sent in inputs(run):
        for piece, size in sent.items():
            pieces[piece] += size
    spent = dict.fromkeys(PARTS, 0.0) | {"own_output": sum(turn.usage.output for turn in turns)}
    by_tool = defaultdict[str, float](float)
    for (part, place), size in pieces.items():
        spent[part] += size
        calls = turns[place].calls if part == "tool_results" else []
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
    return sum(call.full_chars > run.limits.chars_for(tool_of(call)) for call in run.calls)


def descriptions_cut(run: Run) -> int:
    """Where a run file does not say, those that end exactly at the limit."""
    if run.descriptions_cut is not None:
        return run.descriptions_cut
    return sum(len(t.description) == run.limits.description_chars for t in run.conversation.tools)


def is_context_search(call: Call) -> bool:
    return tool_of(call).replace("-", "_").endswith("search_context")


def canonical(arguments: str) -> str:
    try:
        return json.dumps(json.loads(arguments or "{}"), sort_keys=True, ensure_ascii=False)
    except (ValueError, RecursionError):
        return arguments
