"""Replies that end abnormally, and calls that are streamed in odd ways."""

import json
import random

import pytest

from gbench.agents.loop import converse
from gbench.errors import BrokenRunError, ProviderStoppedError, RunEndedError
from gbench.models.streamed_calls import StreamedCalls
from gbench.records import Ending
from tests.models import dialects
from tests.models.test_dialects import both_ways
from tests.stub.server import refusal

pytestmark = pytest.mark.anyio

GEMINI, CLAUDE, GPT = "gemini/gemini-3.8-flash", "anthropic/claude-haiku-4-5", "openai/gpt-6-sol"


def replacing(old, new):
    return lambda reply: json.loads(json.dumps(reply).replace(old, new))


def failing(code):
    def fail(reply):
        whole = reply[-1]["response"] if isinstance(reply, list) else reply
        whole |= {"status": "failed", "error": {"code": code, "message": "Over a spend limit?"}}
        whole["error"]["message"] *= code != "server_error"
        failed = {"type": "response.failed", "response": whole}
        return [*reply[:-1], failed] if isinstance(reply, list) else whole

    return fail


async def ending_of(player):
    try:
        return await converse(player.model, None, player.run)
    except RunEndedError as ended:
        return ended.ending


@both_ways
@pytest.mark.parametrize("code", ["misalignment_policy_violation", "bio_policy", "cyber_policy"])
async def test_a_safety_stop_is_a_refusal_with_its_tokens(cast, provider, code, stream):
    provider.edit, player = failing(code), cast(GPT, effort="low", stream=stream)()
    assert (await ending_of(player), len(provider.requests)) == (Ending.PROVIDER_REFUSAL, 1)
    (turn,) = player.run.conversation.turns
    assert (turn.usage.total, turn.calls, player.charges) == (1050, [], [turn.usage])


async def test_a_safety_stop_before_or_inside_a_stream_is_not_retried(cast, provider):
    code, start = "misalignment_policy_violation", cast(GPT, effort="low", stream=True)
    provider.edit = lambda events: [*events[:-2], {"type": "error", "code": code}]
    assert await ending_of(start()) is Ending.PROVIDER_REFUSAL
    provider.refuse = lambda body: refusal(403, "Blocked", code, {"x-should-retry": "true"})
    assert {await ending_of(start()) for _ in range(7)} == {Ending.PROVIDER_REFUSAL}
    assert len(provider.requests) == 8


@both_ways
async def test_any_other_failed_response_is_paid_for_and_asked_again(cast, provider, stream):
    provider.edit, player = failing("server_error"), cast(GPT, effort="low", stream=stream)()
    with pytest.raises(BrokenRunError, match="server_error"):
        await player.turn()
    assert [usage.total for usage in player.charges] == [1050] * 3


@both_ways
@pytest.mark.parametrize(
    ("model", "usual", "reason", "ending", "requests"),
    [
        *((GEMINI, "STOP", r, Ending.PROVIDER_REFUSAL, 1) for r in ("SPII", "ESCALATION")),
        *((GEMINI, "STOP", r, Ending.ERROR, 3) for r in ("OTHER", "NOT_YET_KNOWN")),
        (GEMINI, "STOP", "MISSING_THOUGHT_SIGNATURE", Ending.ERROR, 1),
        (GEMINI, "STOP", "PUP_LIMITED_DISABLED", Ending.STOPPED, 1),
        (CLAUDE, "tool_use", "model_context_window_exceeded", Ending.CONTEXT_OVERFLOW, 1),
        (CLAUDE, "tool_use", "refusal", Ending.PROVIDER_REFUSAL, 1),
        ("mistral/mistral-small-2603", "tool_calls", "model_length", Ending.CONTEXT_OVERFLOW, 1),
        ("hosted_vllm/local", "tool_calls", "abort", Ending.ERROR, 3),
    ],
)
async def test_each_reason_has_its_ending(
    cast, provider, model, usual, reason, ending, requests, stream
):
    provider.edit = replacing(f'eason": "{usual}"', f'eason": "{reason}"')
    player = cast(model, stream=stream)()
    assert await ending_of(player) is ending
    assert [usage.total for usage in player.charges] == [1050] * requests


@pytest.mark.parametrize(
    "reason", ["UNEXPECTED_TOOL_CALL", "TOO_MANY_TOOL_CALLS", "MALFORMED_RESPONSE"]
)
async def test_the_model_is_told_of_a_call_that_google_withholds(cast, provider, reason):
    provider.edit = lambda reply: reply | {"candidates": [{"finishReason": reason}]}
    assert [call.name for call in (await cast(GEMINI)().turn()).calls] == ["malformed_call"]


async def test_a_calls_arguments_are_not_taken_for_the_replys_own_fields(cast, provider):
    odd = '{"finishReason": "OTHER", "model": "gpt-4o", "error": "x", "service_tier": "flex"}'
    provider.edit = replacing(dialects.ARGUMENTS, odd)
    turn = await cast(GEMINI)().turn()
    assert (turn.calls[0].arguments, turn.model, turn.usage.served) == (odd, "", None)


@pytest.mark.parametrize("name", ["openai", "azure"])
@pytest.mark.parametrize(
    ("status", "said", "error", "requests"),
    [
        (503, "false", BrokenRunError, 1),
        (429, "false", BrokenRunError, 1),
        (400, "true", BrokenRunError, 9),
        (401, "true", ProviderStoppedError, 9),
    ],
)
async def test_the_servers_word_on_retrying_holds(
    cast, provider, name, status, said, error, requests
):
    provider.refuse = lambda body: refusal(status, headers={"X-Should-Retry": said})
    with pytest.raises(error):
        await cast(f"{name}/local")().turn()
    assert len(provider.requests) == requests


WANTED = [("read", '{"a": {"b": 1}}'), ("read", '{"a": {"b": 2}}'), ("list", "{}"), ("read", "{}")]
INDEXES = {
    "right": lambda call, piece: call,
    "none": lambda call, piece: None,
    "always 0": lambda call, piece: 0,
    "from 1": lambda call, piece: call + 1,
}
IDS = {
    "first": lambda call, piece: None if piece else f"c{call}",
    "every": lambda call, piece: f"c{call}",
    "none": lambda call, piece: "",
    "one for all": lambda call, piece: "c",
    "fresh": lambda call, piece: f"c{call}_{piece}",
}


def streamed(index, call_id, name_again, chance):
    for call, (name, text) in enumerate(WANTED):
        cuts = sorted(chance.sample(range(len(text)), chance.randint(0, 2)))
        for piece, (start, end) in enumerate(zip([0, *cuts], [*cuts, None], strict=True)):
            function = {"name": name if name_again or not piece else None}
            given = {"index": INDEXES[index](call, piece), "id": IDS[call_id](call, piece)}
            yield given | {"function": function | {"arguments": text[start:end]}}


def assembled(pieces):
    whole = StreamedCalls()
    for piece in pieces:
        whole.add(piece)
    return [(call["function"]["name"], call["function"]["arguments"]) for call in whole.calls]


@pytest.mark.parametrize("name_again", [False, True])
@pytest.mark.parametrize("call_id", IDS)
@pytest.mark.parametrize("index", INDEXES)
async def test_streamed_calls_are_put_together(cast, provider, index, call_id, name_again):
    for seed in range(200):
        pieces = list(streamed(index, call_id, name_again, random.Random(seed)))
        assert assembled(pieces) == WANTED
    events = [{"choices": [{"index": 0, "delta": {"tool_calls": [piece]}}]} for piece in pieces]
    provider.edit = lambda usual: [*(usual[0] | event for event in events), *usual[-3:]]
    turn = await cast(stream=True)().turn()
    assert [(call.name, call.arguments) for call in turn.calls] == WANTED
    assert len({call.id for call in turn.calls}) == len(WANTED)


@pytest.mark.parametrize(
    ("pieces", "count"),
    [
        ([(0, "a", "read", "{"), (1, "b", "read", "{"), (0, "", "", '"a": 1}'),
          (1, "", "", '"a": 1}')], 2),
        ([(0, "a", "read", '{"a": 1}'), (0, "b", "read", '{"a": 1}')], 2),
        ([(0, "a", "read", '{"a": 1}'), (1, "a", "read", '{"a": 1}')], 2),
        ([(0, "a", "re", ""), (0, "", "ad", ""), (0, "", "", '{"a": 1}')], 1),
        ([(0, "a", "read", "{"), (1, "", "", '"a"'), (2, "", "", ": 1}")], 1),
        ([(0, "a", "read", "{}"), (0, "", "", '{"a": 1}')], 1),
        ([(0, "a", "read", '{"a"'), (0, "", "", ": 1}"), (0, "a", "read", '{"a": 1}')], 1),
        ([(0, "a", "", ""), (0, "", "read", {"a": 1})], 1),
    ],
)  # fmt: skip
def test_other_ways_to_stream_a_call(pieces, count):
    given = [
        {"index": n, "id": i, "function": {"name": f, "arguments": a}} for n, i, f, a in pieces
    ]
    assert assembled(given) == [("read", '{"a": 1}')] * count
