"""The kinds of change. Each says what it would have saved in each run, were it the only one."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from statistics import mean
from typing import Any

from gbench import formats as n
from gbench.gateway.layers.find_run.calls import FASTMCP, FIND_RUN
from gbench.models import tokens
from gbench.records import Call, Run, Tool
from gbench.results.advice import payloads
from gbench.results.advice.bill import Bill
from gbench.results.advice.payloads import Payload
from gbench.results.breakdown import DEFINITIONS, INSTRUCTIONS, canonical, count_results, tool_of
from gbench.study.tasks import Task

LONG_TOKENS = 100  # a shorter text is not worth rewriting
CACHED_FROM_TOKENS = 1_024  # providers do not cache a shorter opening
MOST_NAMED = 6


@dataclass(eq=False)
class Case:
    """A run that is looked at."""

    bill: Bill
    task: Task
    row: dict[str, Any]  # of the table of runs
    weight: float  # how many runs it stands for

    @cached_property
    def results(self) -> list[tuple[int, str, Payload]]:
        return list(results_of(self.bill.run))

    @cached_property
    def definitions(self) -> list[tuple[list[Tool], float]]:
        """Each list of tools that was sent, and what one of its tokens cost over its turns."""
        lists = self.bill.run.conversation.tool_lists
        paid, place = [0.0] * len(lists), 0
        for turn, charges in zip(self.bill.turns, self.bill.charges, strict=True):
            paid[place] += charges[DEFINITIONS]
            place += turn.replaced_tools is not None
        pairs = zip(lists, paid, strict=True)
        return [(tools, each / tokens.count_tools(tools)) for tools, each in pairs if tools]

    def result_token(self, place: int) -> float:
        """What one token of a turn's results cost, over all the turns that sent it."""
        return self.bill.pieces["tool_results", place] / count_results(self.bill.turns[place])


@dataclass
class Change:
    kind: str
    tools: list[str]
    sentence: str = ""
    saved: dict[Case, float] = field(default_factory=lambda: defaultdict(float))
    fields: list[str] = field(default_factory=list)

    @property
    def total(self) -> float:
        return sum(case.weight * saved for case, saved in self.saved.items())


def results_of(run: Run) -> Iterator[tuple[int, str, Payload]]:
    """Those that are data, each with its turn and its tool."""
    for place, turn in enumerate(run.conversation.turns):
        for call in turn.calls:
            tool = tool_of(call)
            if payload := payloads.read(call, run.limits.chars_for(tool)):
                yield place, tool, payload


def definitions(cases: list[Case], called: set[str], unsolved: list[str]) -> Iterator[Change]:
    """Tools that no run called, and long descriptions of the others."""
    unused, long = Change("unused_tools", []), dict[str, Change]()
    idle, prose = Counter[str](), dict[str, int]()
    for case in cases if called else ():
        for tools, rate in case.definitions:
            names = {tool.name for tool in tools}
            # A search's two tools are the way to all the others.
            pairs = [{pair.find, pair.run} for pair in (FIND_RUN, FASTMCP)]
            needed = called.union(*(pair for pair in pairs if pair <= names))
            for tool in tools:
                if tool.name not in needed:
                    idle[tool.name] = tokens.count_tools([tool])
                    unused.saved[case] += rate * idle[tool.name]
                elif (
                    size := _described([tool.parameters, {"description": tool.description}])
                ) >= LONG_TOKENS:
                    prose[tool.name] = size
                    change = long.setdefault(tool.name, Change("description", [tool.name]))
                    change.saved[case] += rate * size / 2
    unused.tools = [name for name, _ in idle.most_common()]
    it = "them" if len(idle) > 1 else "it"
    unused.sentence = (
        f"Remove or hide {n.listing(unused.tools, MOST_NAMED)}: no run called {it}, and every "
        f"turn sends {idle.total():,} tokens to define {it}. Assumes that your other questions do "
        f"not need {it} either."
    )
    if unsolved:
        tasks = f"{n.listing(unsolved, 3)} {'were' if unsolved[1:] else 'was'}"
        unused.sentence += f" But {tasks} never answered right here, and may need {it}."
    yield unused
    for name, change in long.items():
        change.sentence = (
            f"Shorten the description of {name}: with those of its parameters, it is "
            f"{prose[name]:,} tokens in every turn. Assumes that half as many can say the same."
        )
        yield change


def _described(schema: Any) -> int:
    """The tokens of all the descriptions in a schema."""
    if isinstance(schema, list):
        return sum(map(_described, schema))
    if not isinstance(schema, dict):
        return 0
    own = schema.get("description")
    return (tokens.count(own) if isinstance(own, str) else 0) + _described(list(schema.values()))


def instructions(cases: list[Case]) -> Iterator[Change]:
    sizes = {case: tokens.count(case.bill.run.instructions) for case in cases}
    if long := {case: size for case, size in sizes.items() if size >= LONG_TOKENS}:
        sentence = (
            f"Shorten the instructions: they are {mean(long.values()):,.0f} tokens in every turn. "
            "Assumes that half as many can say the same."
        )
        saved = {case: case.bill.pieces[INSTRUCTIONS] / 2 for case in long}
        yield Change("instructions", [], sentence, saved)


def _rewritten(change: Change, cases: list[Case], saves: Callable[[Payload], float]) -> Change:
    for case in cases:
        for place, tool, payload in case.results:
            if tool in change.tools and (size := saves(payload)):
                change.saved[case] += size * case.result_token(place)
    return change


def formats(cases: list[Case]) -> Iterator[Change]:
    """For each tool the better of CSV and compact JSON."""
    used = defaultdict[str, Counter[str]](Counter)
    for _, tool, payload in (each for case in cases for each in case.results):
        if payload.write is not payloads.as_csv:
            used[tool][payload.format] += len(payload.text)

    def written(tool: str, write: payloads.Writer) -> Change:
        return _rewritten(
            Change("format", [tool]),
            cases,
            lambda each: 0 if each.write is payloads.as_csv else each.saved_as(write),
        )

    for tool, kinds in used.items():
        table, plain = written(tool, payloads.as_csv), written(tool, n.compact_json)
        now = kinds.most_common(1)[0][0]
        table.sentence = (
            f"Return the rows of {tool} as CSV: {now} repeats each field's name in every row. "
            "Assumes that the model reads it just as well."
        )
        plain.sentence = (
            f"Return the results of {tool} as compact JSON, without the spaces and escapes of "
            f"{now}. Assumes that the model reads it just as well."
        )
        yield table if table.total > 1.1 * plain.total else plain


def without_fields(cases: list[Case], tool: str, names: list[str]) -> Change:
    it = "them" if names[1:] else "it"
    sentence = (
        f"See whether {tool} can leave out {n.listing(names, MOST_NAMED)}: never quoted in a "
        f"question, a call or an answer. Assumes that the model did not need to read {it}."
    )
    change = Change("unquoted_fields", [tool], sentence, fields=names)
    return _rewritten(change, cases, lambda each: each.saved_without(names)) if names else change


def wasted_calls(cases: list[Case]) -> Iterator[Change]:
    found, counts = dict[tuple[str, str], Change](), Counter[tuple[str, str]]()
    for case in cases:
        bill, kinds = case.bill, _wasted(case)
        for place, turn in enumerate(bill.turns):
            wasted = [call for call in turn.calls if id(call) in kinds]
            for call in wasted:
                saved = bill.reply(place) * _written(call) / sum(map(_written, turn.calls))
                size = tokens.count(call.result) + tokens.MESSAGE_FRAME
                saved += size * case.result_token(place)
                if len(wasted) == len(turn.calls):
                    saved += bill.extra_turn(place) / len(wasted)
                kind, tool = key = kinds[id(call)], tool_of(call)
                found.setdefault(key, Change(kind, [tool])).saved[case] += saved
                counts[key] += 1
    calls = Counter(tool_of(call) for case in cases for call in case.bill.run.calls)
    for (kind, tool), change in found.items():
        some = f"{counts[kind, tool]:,} of {n.plural(calls[tool], 'call')}"
        change.sentence = (
            f"Find out why {tool} fails, and mend it or its description: {some} got an error. "
            "Assumes that the run goes on as it did, without those calls."
            if kind == "failed_calls"
            else f"Find out why {tool} is asked twice: {some} repeated an earlier one, and got "
            "the same result. Assumes that once is enough."
        )
        yield change


def _written(call: Call) -> int:
    return len(call.name) + len(call.arguments) + 1


def _wasted(case: Case) -> dict[int, str]:
    """An error that ends the matter may be the answer. A write or a poll may have to repeat."""
    calls, kinds = case.bill.run.calls, {}
    last = {tool_of(call): call for call in calls}
    alike = defaultdict[tuple[str, str], list[Call]](list)
    for call in calls:
        if not call.is_error:
            alike[call.name, canonical(call.arguments)].append(call)
        elif not call.refused and (last[tool_of(call)] is not call or not call.executed):
            kinds[id(call)] = "failed_calls"
    for first, *again in () if case.task.is_write else alike.values():
        if all(call.result == first.result for call in again):
            kinds |= dict.fromkeys(map(id, again), "repeated_calls")
    return kinds


def unsteady_opening(cases: list[Case]) -> Iterator[Change]:
    """The same tools in another order or other words, within a run or from one to the next."""
    change, varies = Change("cache", []), set[str]()
    reworded: dict[str, None] = {}

    def differ(before: list[Tool], after: list[Tool]) -> bool:
        old, new = ({t.name: t.model_dump_json() for t in each} for each in (before, after))
        if old.keys() != new.keys():
            return False
        names = [name for name in old if old[name] != new[name]]
        reworded.update(dict.fromkeys(names))
        varies.update(["the order of the tools"] * (list(old) != list(new)))
        return bool(names) or list(old) != list(new)

    latest: dict[object, Run] = {}
    for case in cases:
        bill, run = case.bill, case.bill.run
        lists = run.conversation.tool_lists
        places = [at + 1 for at, turn in enumerate(bill.turns) if turn.replaced_tools is not None]
        misses = [
            (place, float(bill.turns[place - 1].usage.input))
            for place, pair in zip(places, pairwise(lists), strict=True)
            if place < len(bill.turns) and differ(*pair)
        ]
        group = run.model, case.task.db, case.task.is_write, frozenset(t.name for t in lists[0])
        if (other := latest.get(group)) and bill.turns:
            if is_reworded := other.instructions != run.instructions:
                varies.add("the wording of the instructions")
            if differ(other.conversation.tool_lists[0], lists[0]) or is_reworded:
                misses.append((0, bill.sizes[0][DEFINITIONS] + bill.sizes[0][INSTRUCTIONS]))
        latest[group] = run
        for place, size in misses:
            change.saved[case] += bill.missed(place, size) if size >= CACHED_FROM_TOKENS else 0
    change.tools = list(reworded)
    varies.update([f"the wording of {n.listing(reworded, MOST_NAMED)}"] * bool(reworded))
    change.sentence = (
        f"Keep {n.listing(sorted(varies))} the same every time: each change breaks the cache. "
        "Assumes that runs follow one another closely enough to share it."
    )
    yield change
