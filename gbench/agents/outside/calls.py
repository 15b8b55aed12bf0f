"""Which of the model's calls each call that a program sent to the condition stands for."""

import json
import math
import re
from collections import Counter
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import pairwise
from typing import Any

from gbench.agents.outside import matching
from gbench.agents.outside.mcp_meter import Sent
from gbench.agents.toolbox import Toolbox
from gbench.gateway.layers.through.session import ERROR_CHARS
from gbench.models.messages import is_object
from gbench.records import Call, Client

_OUTCOME = ("name", "executed", "refused", "seconds", "retries", "inner", "own")


@dataclass(eq=False)
class AskedFor:
    """A call in a model's reply."""

    call: Call
    name: str  # as the model wrote it
    since: float
    until: float = math.inf  # when its conversation went on
    seen: str | None = None  # its result, in that request
    linked: bool = False
    printed: list[Call] = field(default_factory=list)  # if it is a script: the calls that it made


def link(sent: list[Sent], asked: list[AskedFor], toolbox: Toolbox, client: Client) -> None:
    """Fill in the model's calls, and in `client` the other calls and what became of the results."""
    for each in asked:  # unless it turns out to have been sent, the client answered it by itself
        each.call.result, each.call.full_chars = each.seen or "", len(each.seen or "")
        each.call.is_error = not each.call.own and each.seen is not None
    scripts, checked = [each for each in asked if each.call.own], list[Call]()
    latest_first = sorted(asked, key=lambda each: -each.since)
    for one in sent:
        waiting = [e for e in latest_first if e.since < one.at < e.until and not e.linked]
        made, arguments = one.call, _given(one.call)
        named = [each for each in waiting if each.call.name == made.name and not each.call.own]
        own = [each for each in waiting if each in scripts]
        same = [each for each in named if _given(each.call) == arguments]
        # A client may keep back a parameter of its own, or give a tool a name of its own.
        same += [each for each in named if _given(each.call) | arguments == _given(each.call)]
        same += [each for each in own if arguments and _given(each.call) == arguments]
        if same or named:
            _stand_for(found := (same or named)[0], one, toolbox)
            checked += [found.call] * bool(one.result and found.seen is not None)
            if not same:  # the servers got other arguments than the model wrote
                found.call.inner = _as_inner(one, toolbox)
        elif own:  # such as a script that the client runs: it is recorded as a proxy's would be
            script = _likeliest(own, made)
            script.printed.append(shown := made.model_copy())
            if (
                one.result
                and script.seen
                and matching.note_printing(shown, one.result, script.call)
            ):
                checked.append(shown)
            script.call.inner += _as_inner(one, toolbox)
            shown.full_chars = shown.full_chars or made.full_chars
        else:
            client.unasked.append(made)
            if one.result:
                toolbox.record(made, one.result)
    for script in scripts:
        if made_by := script.printed:
            call, forms = script.call, {each.read for each in made_by}
            call.own, call.executed, call.read = (
                False,
                True,
                None if len(forms) > 1 else forms.pop(),
            )
            call.seconds = sum(each.seconds for each in made_by)
            call.full_chars = sum(each.full_chars for each in made_by)
            call.cut_by_client = any(each.cut_by_client for each in made_by)
    fates = Counter[str](call.read for call in checked if call.read)
    fates.update(checked=len(checked), cut=sum(call.cut_by_client for call in checked))
    fates["unchecked"] = sum(bool(one.result) for one in sent) - len(checked)
    client.results = dict(fates)


def _likeliest(scripts: list[AskedFor], made: Call) -> AskedFor:
    """Of scripts that run at once, the one that spells most of a call, and has made fewest."""
    wanted = _phrases(f"{made.name} {made.arguments}")

    def fit(script: AskedFor) -> tuple[int, int, int]:
        spelt = _phrases(script.call.arguments)
        return len(wanted & spelt), -len(script.printed), -len(spelt)

    return max(scripts, key=fit)


@lru_cache(1024)
def _phrases(text: str) -> frozenset[str | tuple[str, str]]:
    """Words and pairs of them: two queries may differ only in the order of the same words."""
    words = re.findall(r"[^\W_]+", text)
    return frozenset([*words, *pairwise(words)])


def _stand_for(asked: AskedFor, sent: Sent, toolbox: Toolbox) -> None:
    asked.linked, call = True, asked.call
    for name in _OUTCOME:
        setattr(call, name, getattr(sent.call, name))
    if not sent.result:
        call.result, call.is_error = asked.seen or sent.call.result, True
    elif asked.seen is None:
        toolbox.record(call, sent.result)
    else:
        matching.note_reading(call, sent.result, asked.seen)


def _as_inner(sent: Sent, toolbox: Toolbox) -> list[Call]:
    call = sent.call
    if sent.result:
        toolbox.record(call, sent.result)
        call.result = call.result[: ERROR_CHARS * call.is_error]
    return list(call.inner or [call])


def _given(call: Call) -> dict[str, Any]:
    """Under a strict schema, a model writes null for each argument that it leaves out."""
    arguments = json.loads(call.arguments) if is_object(call.arguments) else {}
    return {name: value for name, value in arguments.items() if value is not None}
