"""Where one run's tokens went, and which of its calls were of use."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from gbench.gateway.layers import unwrap
from gbench.models import tokens
from gbench.records import Call, Run, Turn

PARTS = ("prompt", "instructions", "tool_definitions", "tool_results", "own_output")


@dataclass
class TokenSplit:
    parts: dict[str, int]  # by PARTS; they add up to the provider's total
    by_tool: dict[str, float]  # the tool_results part


def split_tokens(run: Run) -> TokenSplit:
    """Share out the provider's counts, with all that is sent again counted again.

    The first call's input is shared by a tokenizer. Each later input grows by the model's last
    output, which the provider has counted, and by the tool results, which are the rest. Where the
    tools changed, a tokenizer counts the results, and the rest is the definitions'.
    """
    conversation = run.conversation
    own_system = len(conversation.system) - run.instructions_chars
    context: dict[str | tuple[str], float] = {  # a tool's results are under (name,)
        "prompt": 1 + tokens.count(conversation.system[:own_system] + conversation.prompt),
        "instructions": tokens.count(conversation.system[own_system:]),
        "tool_definitions": tokens.count_tools(conversation.tool_lists[0]),
    }
    spent = dict.fromkeys([*context, "own_output"], 0.0)
    previous = None
    for turn in conversation.turns:
        growth = turn.usage.input - previous.usage.input if previous else 0
        if previous and previous.replaced_tools is not None:
            results = sum(tokens.count(c.result) + tokens.MESSAGE_FRAME for c in previous.calls)
            added = growth - _sent_back(previous) - results
            context["tool_definitions"] = max(context["tool_definitions"] + added, 0)
            growth -= added
        if previous and growth > 0:
            own = min(growth, _sent_back(previous))
            context["own_output"] = context.get("own_output", 0) + own
            chars = sum(len(call.result) + 1 for call in previous.calls)
            for call in previous.calls:
                share = (growth - own) * (len(call.result) + 1) / chars
                tool = (tool_of(call),)
                context[tool] = context.get(tool, 0) + share
        scale = turn.usage.input / (sum(context.values()) or 1)
        for part, size in context.items():
            context[part] = size * (scale or 1)
            spent[part] = spent.get(part, 0) + size * scale
        spent["own_output"] += turn.usage.output
        previous = turn

    by_tool = {part[0]: size for part, size in spent.items() if isinstance(part, tuple)}
    spent["tool_results"] = sum(by_tool.values())
    parts = {part: round(spent[part]) for part in PARTS}
    rounding = sum(turn.usage.total for turn in conversation.turns) - sum(parts.values())
    parts[max(parts, key=parts.__getitem__)] += rounding
    return TokenSplit(parts, by_tool)


def _sent_back(turn: Turn) -> int:
    """A turn's reasoning is part of the next input only if the provider handed it over."""
    kept = {"thinking_blocks", "reasoning_items", "reasoning_content"} & turn.provider_fields.keys()
    return max(turn.usage.output - (0 if kept else turn.usage.reasoning or 0), 0)


def classify_calls(calls: Sequence[Call], irrelevant: Sequence[str]) -> Counter[str]:
    """Irrelevant: it failed, or names data that the task does not need. Redundant: a repeat."""
    kinds = Counter(productive=0, redundant=0, irrelevant=0)
    seen = set()
    for call in calls:
        text = f"{call.name} {_canonical(call.arguments)}"
        off_task = not is_context_search(call) and any(
            w.lower() in text.lower() for w in irrelevant
        )
        if call.is_error or off_task:
            kinds["irrelevant"] += 1
        else:
            kinds["redundant" if text in seen else "productive"] += 1
            seen.add(text)
    return kinds


def tool_of(call: Call) -> str:
    """The tool that a call reached, also from behind a find/run pair."""
    return unwrap(call.name, call.arguments)[0]


def results_cut(run: Run) -> int:
    return sum(call.full_chars > run.limits.chars_for(tool_of(call)) for call in run.calls)


def descriptions_cut(run: Run) -> int:
    """Where a run file does not say, those that end exactly at the limit."""
    if run.descriptions_cut is not None:
        return run.descriptions_cut
    return sum(len(t.description) == run.limits.description_chars for t in run.conversation.tools)


def is_context_search(call: Call) -> bool:
    return tool_of(call).replace("-", "_").endswith("search_context")


def _canonical(arguments: str) -> str:
    try:
        return json.dumps(json.loads(arguments or "{}"), sort_keys=True, ensure_ascii=False)
    except (ValueError, RecursionError):
        return arguments
