"""Where one run's tokens went, and which of its calls were of use."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from gbench.gateway.layers import tool_of as tool_of
from gbench.models import tokens
from gbench.records import RESULTS_OF, Call, Run, Turn
from gbench.results import metered
from gbench.results.metered import fitted, sent_back

PARTS = ("prompt", "instructions", "tool_definitions", "tool_results", "own_output")
Piece = tuple[str, int]  # one of PARTS, and the turn that added it
DEFINITIONS, INSTRUCTIONS, PROMPT = ("tool_definitions", 0), ("instructions", 0), ("prompt", 0)


@dataclass
class TokenSplit:
    parts: dict[str, int]  # they add up to the provider's total; none if they are not known
    by_tool: dict[str, float]  # the tool_results part


def inputs(run: Run) -> Iterator[dict[Piece, float]]:
    """The provider's count of each turn's input, shared out in the order in which it is sent.

    The first input is shared by a tokenizer. Each later input grows by the model's last
    output, which the provider has counted, and by the tool results, which are the rest. Where the
    tools changed, a tokenizer counts the results, and the rest is the definitions'.
    """
    turns, context = run.conversation.turns, _opening(run)
    for place, turn in enumerate(turns):
        if place:
            context = _grown(context, place - 1, turns[place - 1], turn.usage.input)
        sent = fitted(context, turn.usage.input)
        yield sent
        context = sent if turn.usage.input else context


def _opening(run: Run) -> dict[Piece, float]:
    return {
        DEFINITIONS: tokens.count_tools(run.conversation.tool_lists[0]),
        INSTRUCTIONS: tokens.count(run.instructions),
        PROMPT: 1
        + tokens.count(
            run.conversation.system.removesuffix(run.instructions) + run.conversation.prompt
        ),
    }


def _grown(before: dict[Piece, float], last: int, previous: Turn, size: int) -> dict[Piece, float]:
    context = dict(before)
    growth, own = float(size - previous.usage.input), float(sent_back(previous))
    if previous.replaced_tools is not None:
        added = growth - own - count_results(previous)
        context[DEFINITIONS] = max(context[DEFINITIONS] + added, 0)
        growth -= added
    if growth > 0:
        context["own_output", last] = own = min(growth, own)
        context["tool_results", last] = (growth - own) * bool(previous.calls)
    return context


def _spent(run: Run) -> dict[str, float]:
    """By gbench's loop, under the keys of `Turn.held`."""
    turns, pieces = run.conversation.turns, defaultdict[Piece, float](float)
    for sent in inputs(run):
        for piece, size in sent.items():
            pieces[piece] += size
    spent = defaultdict[str, float](float, own_output=sum(turn.usage.output for turn in turns))
    for (part, place), size in pieces.items():
        if part != "tool_results":
            spent[part] += size
            continue
        chars = sum(len(call.result) + 1 for call in turns[place].calls)
        for call in turns[place].calls:
            # What a program returns is shared by the sizes of the results that it read.
            share, sources = size * (len(call.result) + 1) / chars, call.inner or [call]
            read = sum(each.full_chars + 1 for each in sources)
            for each in sources:
                spent[RESULTS_OF + tool_of(each)] += share * ((each.full_chars + 1) / read)
    return spent


def split_tokens(run: Run) -> TokenSplit:
    """Share out the provider's counts, with all that is sent again counted again."""
    turns = run.conversation.turns
    if run.client and turns and not any(turn.held for turn in turns):
        return TokenSplit({}, {})
    spent = dict.fromkeys(PARTS, 0.0) | (metered.spent(run) if run.client else _spent(run))
    of_tools = [key for key in spent if key.startswith(RESULTS_OF)]
    by_tool = {key.removeprefix(RESULTS_OF): spent.pop(key) for key in of_tools}
    spent["tool_results"] = sum(by_tool.values())
    parts = {part: round(size) for part, size in spent.items()}
    rounding = sum(turn.usage.total for turn in turns) - sum(parts.values())
    parts[max(parts, key=parts.__getitem__)] += rounding
    return TokenSplit(parts, by_tool)


def count_results(turn: Turn) -> int:
    return sum(tokens.count(call.result) + tokens.MESSAGE_FRAME for call in turn.calls)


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
    """By gbench's limits, which do not apply to an outside agent."""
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
