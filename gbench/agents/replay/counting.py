"""What a conversation costs by the tokenizer, for a recording and its replay alike."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

from gbench.agents.replay.varying import steadied
from gbench.gateway.layers import tool_of
from gbench.models.tokens import MESSAGE_FRAME, as_json, count, count_output
from gbench.records import Conversation, Price, Run, Tool, Usage


class Part(NamedTuple):
    kind: Literal["instructions", "definition", "results", "prompt and replies"]
    tool: str = ""


@dataclass
class Count:
    usages: list[Usage]  # of each turn
    parts: Counter[Part]  # with all that is sent again counted again

    def cost(self, price: Price) -> float:
        return sum(map(price.cost, self.usages))

    def beyond(self, other: "Count") -> list[tuple[str, str, int]]:
        """The parts that differ, and by how many tokens."""
        sizes = {
            part: self.parts[part] - other.parts[part] for part in {**self.parts, **other.parts}
        }
        return [(*part, size) for part, size in sizes.items() if size]


def count_run(run: Run, like: Run) -> Count:
    """`like` took the same path. Its replies and its timestamps and ids are counted for `run`'s.

    The cache is calculated: a turn reads the last one's input from it, unless the tools changed.
    """
    ours, theirs = run.conversation, like.conversation
    own, prompt = Part("prompt and replies"), count(like.own_system)
    system = count(steadied(theirs.system, ours.system))
    sent = Counter({own: prompt + count(theirs.prompt) + 2 * MESSAGE_FRAME})
    sent[Part("instructions")] = system - prompt
    is_cached = run.price.cached_input is not None and not run.scripted
    is_cached &= run.settings.get("cache") is not False
    found, cached, listed, defined = Count([], Counter()), 0, None, Counter[Part]()
    for turn, recorded, tools, recorded_tools in zip(
        ours.turns, theirs.turns, _tools_sent(ours), _tools_sent(theirs), strict=True
    ):
        if tools is not listed:
            listed, defined, cached = tools, _definitions(tools, recorded_tools), 0
        size, output = sent.total() + defined.total(), count_output(recorded)
        written = size - cached if is_cached and run.price.cache_write is not None else 0
        found.usages.append(
            Usage(
                uncached_input=size - cached - written,
                cached_input=cached,
                cache_write=written,
                output=output,
                estimated=True,
                served=recorded.usage.served,
            )
        )
        for more in sent, defined, {own: output}:
            found.parts.update(more)
        cached = size if is_cached else 0
        sent[own] += output + MESSAGE_FRAME
        for call, was in zip(turn.calls, recorded.calls, strict=True):
            tool = tool_of(was)
            sent[Part("results", tool)] += count(steadied(was.result, call.result)) + MESSAGE_FRAME
    return found


def _tools_sent(conversation: Conversation) -> Iterator[list[Tool]]:
    lists = iter(conversation.tool_lists)
    tools = next(lists)
    for turn in conversation.turns:
        yield tools
        tools = tools if turn.replaced_tools is None else next(lists)


def _definitions(tools: list[Tool], recorded: list[Tool]) -> Counter[Part]:
    before = {tool.name: as_json(tool) for tool in recorded}
    return Counter(
        {
            Part("definition", tool.name): count(steadied(before.get(tool.name, ""), as_json(tool)))
            for tool in tools
        }
    )
