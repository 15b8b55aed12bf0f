"""What each request held of the task, the condition and the client, by a tokenizer."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import cache
from math import ceil
from typing import Any

from gbench.agents.outside import matching
from gbench.agents.outside.calls import AskedFor
from gbench.gateway.changes import plain_name
from gbench.gateway.layers import tool_of
from gbench.gateway.structured import unescaped
from gbench.models import tokens
from gbench.models.requests import Contents, Result
from gbench.records import RESULTS_OF, Call, Tool
from gbench.study.tasks import Task

Held = Counter[str]
MARGIN = 160  # characters that a client may put around a definition or a result
SWELLING = 3  # how many times longer either may get, in two forms, indented or escaped
_NAME = re.compile(r"[\w-]+(?:\.[\w-]+)*")


class Scales:
    """For one run. Each request repeats the last, so each text is weighed once."""

    def __init__(
        self,
        task: Task,
        instructions: str,
        offered: dict[str, Tool],
        asked: list[AskedFor],
        unasked: list[Call],
    ) -> None:
        self.instructions_chars = 0  # the most of them that any request held
        self.in_texts: dict[str, Tool] = {}  # the condition's tools that were defined in a text
        self._task, self._instructions, self._unasked = task, instructions, unasked
        self._offered = {plain_name(name): tool for name, tool in offered.items()}
        self._calls: dict[tuple[str, str | None], AskedFor] = {
            (label, seen): each
            for each in asked
            for label in (each.call.id, each.name)
            for seen in (each.seen, None)  # a client may shorten a result later
        }
        self._weighed = cache(self._result)
        self._named = cache(lambda word: matching.by_ending(plain_name(word), self._offered))
        self._texts: dict[str, tuple[Held, str]] = {}
        self._tools: dict[int, Held] = {}  # by the id() of a list

    def head(self, contents: Contents, names: dict[str, str]) -> Held:
        """The system prompt and the tools. `names` has those that are the condition's."""
        if id(contents.tools) not in self._tools:
            self._tools[id(contents.tools)] = held = Held()
            for tool in contents.tools:
                if tool.name in names:
                    found, rest = self._less_instructions(tool.description)
                else:
                    found, rest = self.split(tool.description)
                size = tokens.count_tools([tool.model_copy(update={"description": rest})])
                held.update(
                    found + Held({"tool_definitions" if tool.name in names else "client": size})
                )
        return self._tools[id(contents.tools)] + self._text(contents.system)

    def history(self, contents: Contents) -> Held:
        later, added = (
            sum(tokens.count(text) + tokens.MESSAGE_FRAME for text in texts)
            for texts in (contents.later, contents.added)
        )
        held = Held(own_output=later - added)
        for text in contents.opening, *contents.added:
            held.update(self._text(text))
        for result in contents.results:
            held.update(self._weighed(result))
        return held

    def split(self, text: str) -> tuple[Held, str]:
        """What a client's text holds of the task and the condition, and the rest of it."""
        if text not in self._texts:
            held, rest = self._less_instructions(text)
            for part in self._task.system, self._task.prompt:
                rest, had = matching.take_out(part, rest)
                held["prompt"] += tokens.count(part[:had])
            rest, held["tool_definitions"] = self._less_definitions(rest)
            for call in self._unasked:  # as where a client reads calls out of a reply's text
                if len(call.result) > matching.EDGE_CHARS and call.result in rest:
                    rest = rest.replace(call.result, "", 1)
                    held[RESULTS_OF + tool_of(call)] += tokens.count(call.result)
            self._texts[text] = +held, rest
        return self._texts[text]

    def _text(self, text: str) -> Held:
        held, rest = self.split(text)
        return held + Held(client=tokens.count(rest))

    def _result(self, result: Result) -> Held:
        label = result.id or result.name
        asked = self._calls.get((label, result.text)) or self._calls.get((label, None))
        if asked and not (asked.call.own or asked.printed):
            held, rest, call, share = Held(), result.text, asked.call, 1.0
        else:  # a search or a script of the client's may print anything
            held, rest = self.split(unescaped(result.text))
            if not (asked and asked.printed):
                return held + Held(client=tokens.count(rest) + tokens.MESSAGE_FRAME)
            call = asked.call
            share = min((SWELLING * call.full_chars + MARGIN) / (len(rest) or 1), 1)
        size, sources = tokens.count(rest) + tokens.MESSAGE_FRAME, call.inner or [call]
        held = held + Held(client=round(size * (1 - share)))
        read = sum(each.full_chars + 1 for each in sources)
        for each in sources:
            held[RESULTS_OF + tool_of(each)] += ceil(size * share * (each.full_chars + 1) / read)
        return held

    def _less_instructions(self, text: str) -> tuple[Held, str]:
        """A client may repeat them, such as in the description of each tool."""
        held, had = Held(), 1
        while had:
            text, had = matching.take_out(self._instructions, text)
            held["instructions"] += tokens.count(self._instructions[:had])
            self.instructions_chars = max(self.instructions_chars, had)
        return held, text

    def _less_definitions(self, text: str) -> tuple[str, int]:
        """In any notation, one is a tool's name, and close behind it the tool's own words."""
        kept, size, end = [], 0, 0
        for word in _NAME.finditer(text):
            if word.start() < end:
                continue
            for tool in self._named(word[0]):
                reach = SWELLING * len(tokens.as_json(tool)) + MARGIN
                if length := _defined(tool, word[0], text[word.end() : word.end() + reach]):
                    kept.append(text[end : word.start()])
                    shown = text[word.start() : (end := word.end() + length)]
                    self.in_texts[tool.name] = tool.model_copy(update={"description": shown})
                    size += tokens.count(shown)
                    break
        return "".join([*kept, text[end:]]), size


def _defined(tool: Tool, name: str, text: str) -> int:
    """How much of the text that follows a tool's name defines it."""
    said = [words for words in (tool.description.strip(), *_words(tool.parameters)) if words]
    if not said or said[0][: matching.EDGE_CHARS] not in text[: MARGIN + matching.EDGE_CHARS]:
        return 0
    ends = [said[0][: matching.EDGE_CHARS], name, *(each[-matching.EDGE_CHARS :] for each in said)]
    last = max(text.find(each) + len(each) for each in ends if each in text)
    return last + len(re.split(r'\n|"name"', text[last : last + MARGIN])[0])


def _words(schema: Any) -> Iterator[str]:
    """The names and descriptions of its parameters, at any depth."""
    if isinstance(schema, dict):
        for key, value in schema.items():
            if key == "properties" and isinstance(value, dict):
                yield from value
            yield from [value] if key == "description" and isinstance(value, str) else _words(value)
