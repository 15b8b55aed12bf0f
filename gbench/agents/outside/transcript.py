"""A run file's conversation, out of what the two meters saw."""

import math
from dataclasses import dataclass, field

from gbench.agents.outside import matching
from gbench.agents.outside.calls import AskedFor, link
from gbench.agents.outside.held import Held, Scales
from gbench.agents.outside.mcp_meter import Sent
from gbench.agents.outside.provider_meter import Passed
from gbench.agents.toolbox import Toolbox
from gbench.models.requests import Contents
from gbench.records import Call, Client, Conversation, Run, Tool, Turn
from gbench.study.tasks import Task


@dataclass(eq=False)
class Thread:
    """One conversation: the task's, a sub-agent's, or a side request."""

    requests: list[Passed] = field(default_factory=list)  # with those that failed
    waiting: list[AskedFor] = field(default_factory=list)  # for their results

    @property
    def turns(self) -> list[tuple[Passed, Turn]]:
        return [(each, each.turn) for each in self.requests if each.turn]

    def likeness(self, contents: Contents) -> int:
        """How sure it is that a request goes on from this one's last."""
        last = self.requests[-1]
        ids = {result.id for result in contents.results}
        same_start = (contents.opening, bool(contents.tools)) == (
            last.contents.opening,
            bool(last.contents.tools),
        )
        goes_on = len(contents.later) > len(last.contents.later) or not last.turn
        return 2 * any(each.call.id in ids for each in self.waiting) + (same_start and goes_on)


class Transcript:
    def __init__(
        self, passed: list[Passed], over_limit: Contents, offered: dict[str, Tool]
    ) -> None:
        self._offered, self._threads = offered, list[Thread]()
        self._asked: list[AskedFor] = []
        self._names: dict[int, dict[str, str]] = {}  # by the id() of a list of tools
        self.main = Thread()
        for each in passed:
            if each.turn or each.fault:
                self._add(each)
        self._thread_of(over_limit, math.inf)
        if not self.main.requests and self._threads:  # it offers the model no tools
            self.main = self._threads[-1]

    def _thread_of(self, contents: Contents, at: float) -> Thread | None:
        """The thread that a request goes on from, which gets the results that it brings."""
        thread = max(self._threads, key=lambda each: each.likeness(contents), default=None)
        if not (thread and thread.likeness(contents)):
            return None
        results = list(contents.results)
        for each in reversed(thread.waiting):  # from the end, since ids and names come again
            own = [n for n, r in enumerate(results) if each.call.id == r.id or each.name == r.name]
            each.seen, each.until = results.pop(own[-1]).text if own else None, at
        thread.waiting = []
        return thread

    def _add(self, passed: Passed) -> None:
        contents, main = passed.contents, self.main
        thread = self._thread_of(contents, passed.at)
        # After a summary, or a reply that it hung up on, a client goes on under its old prompt.
        if not thread and contents.tools:
            last = main.requests[-1].contents if main.requests else contents
            thread = (
                main if (last.system, last.tools) == (contents.system, contents.tools) else None
            )
        if (thread := thread or Thread()) not in self._threads:
            self._threads.append(thread)
        if passed.turn:
            before = thread.requests[::-1]
            failed = before[: next((n for n, each in enumerate(before) if each.turn), None)]
            if failed:
                passed.turn.retries = len(failed)
                passed.turn.retry_wait_s += (
                    passed.at - failed[-1].at - sum(f.seconds for f in failed)
                )
            thread.waiting = [self._asked_for(call, passed) for call in passed.turn.calls]
            self._asked += thread.waiting
        thread.requests.append(passed)

    def _asked_for(self, call: Call, passed: Passed) -> AskedFor:
        """The call gets the condition's name for its tool."""
        asked, shown = AskedFor(call, call.name, passed.at), passed.contents.tools
        names = self._names_in(shown)
        if call.name in names:
            call.name = names[call.name]
        elif any(tool.name == call.name for tool in shown):
            call.own = True
        elif (found := matching.by_ending(call.name, self._offered)) and found[
            0
        ].name not in names.values():
            call.name = found[0].name  # the client showed it only in a search's result
        return asked

    def write(
        self, run: Run, task: Task, instructions: str, sent: list[Sent], toolbox: Toolbox
    ) -> None:
        assert run.client
        others = [thread for thread in self._threads if thread is not self.main and thread.turns]
        for number, thread in enumerate(others, 1):
            for _, turn in thread.turns:
                turn.thread = number
                turn.aside = "sub-agent" if thread.requests[0].contents.tools else "side request"
        turns = sorted((t for each in self._threads for t in each.turns), key=lambda t: t[0].at)
        run.conversation = Conversation(prompt=task.prompt, turns=[turn for _, turn in turns])
        link(sent, self._asked, toolbox, run.client)
        scales = Scales(task, instructions, self._offered, self._asked, run.client.unasked)
        for thread in self._threads:
            history = Held()
            for passed, turn in thread.turns:
                if turn.aside != "side request":
                    shown = passed.contents
                    history = scales.history(shown) + (history if passed.asked.stored else Held())
                    turn.held = dict(scales.head(shown, self._names_in(shown.tools)) + history)
        self._write_tools(run, run.client, scales)
        self._write_prompts(run, run.client, task, instructions, scales)

    def _names_in(self, shown: list[Tool]) -> dict[str, str]:
        if id(shown) not in self._names:
            self._names[id(shown)] = matching.names(shown, self._offered)
        return self._names[id(shown)]

    def _conditions_tools(self, passed: Passed) -> list[Tool]:
        shown, names = passed.contents.tools, self._names_in(passed.contents.tools)
        return [t.model_copy(update={"name": names[t.name]}) for t in shown if t.name in names]

    def _write_tools(self, run: Run, client: Client, scales: Scales) -> None:
        conversation, before = run.conversation, None
        own: dict[str, Tool] = {}
        for passed, turn in self.main.turns:
            shown, tools = passed.contents.tools, self._conditions_tools(passed)
            own |= {tool.name: tool for tool in shown if tool.name not in self._names_in(shown)}
            if before and tools != conversation.tools:
                before.replaced_tools = conversation.tools
            conversation.tools, before = tools, turn
        client.tools = list(own.values())
        # The last list also has those that only a sub-agent or a text showed.
        lasts = (each.requests[-1] for each in self._threads)
        elsewhere = scales.in_texts | {t.name: t for p in lasts for t in self._conditions_tools(p)}
        listed = {tool.name for tools in conversation.tool_lists for tool in tools}
        conversation.tools += [tool for name, tool in elsewhere.items() if name not in listed]
        run.descriptions_cut = sum(
            self._offered[tool.name].description.strip() not in tool.description
            for tool in conversation.tools
        )

    def _write_prompts(
        self, run: Run, client: Client, task: Task, instructions: str, scales: Scales
    ) -> None:
        first = self.main.requests[0].contents if self.main.requests else Contents()
        client.prompt = scales.split(f"{first.system}\n{first.opening}")[1].strip()
        run.instructions_chars = got = scales.instructions_chars
        if instructions.strip() and self.main.requests:
            client.instructions = (
                "passed" if got == len(instructions) else "cut" if got else "dropped"
            )
        run.conversation.system = "\n\n".join(filter(None, [task.system, instructions[:got]]))
