"""Each provider's dialect, through real litellm."""

import asyncio
import json
from itertools import pairwise

import pytest
from aiohttp import web
from hypothesis import given
from hypothesis import strategies as st

from gbench.errors import BrokenRunError
from gbench.models import messages, streams
from gbench.models.litellm_call import litellm
from gbench.records import Call
from tests.models import dialects

pytestmark = pytest.mark.anyio

MODELS = [
    ("anthropic/claude-haiku-4-5", "medium"),
    ("anthropic/claude-opus-5-5", "medium"),
    ("openai/gpt-4.1", "default"),
    ("openai/gpt-6-sol", "medium"),
    ("gemini/gemini-3.8-flash", "medium"),
    ("xai/grok-4.3", "medium"),
    ("together_ai/moonshotai/Kimi-K3", "high"),
    ("mistral/mistral-small-2603", "high"),
    ("openai/local", "low"),
]
OTHER_PROVIDERS = ["hosted_vllm", "openrouter", "groq", "deepseek", "fireworks_ai", "azure_ai"]
OTHER_PROVIDERS += ["azure", "litellm_proxy"]
each_model = pytest.mark.parametrize(("model", "effort"), MODELS)
both_ways = pytest.mark.parametrize("stream", [False, True])


@each_model
@both_ways
async def test_a_call_and_an_answer_with_each_token_counted_once(cast, model, effort, stream):
    player = cast(model, effort=effort, stream=stream)()
    first, second = await player.turn(), await player.turn()
    (call,) = first.calls
    assert call.name == player.run.conversation.tools[0].name
    assert json.loads(call.arguments) == {"page": 12}
    assert (first.text, second.text, second.calls) == ("", dialects.ANSWER, [])
    for usage in player.charges:
        assert (usage.input, usage.cached_input, usage.output) == (1000, 900, 50)
        assert (usage.cache_write, usage.reasoning) == (
            (40, None) if "claude" in model else (0, 30)
        )
        assert not usage.estimated
    assert len(player.charges) == 2


@each_model
@both_ways
async def test_a_call_cut_by_the_output_limit_is_marked(cast, provider, model, effort, stream):
    player, provider.cut = cast(model, effort=effort, stream=stream)(), True
    turn = await player.turn()
    assert (turn.finish_reason, len(turn.calls)) == ("length", 1)
    provider.cut = False
    assert (await player.turn()).text == dialects.ANSWER


@pytest.mark.parametrize(
    ("model", "effort"), [*MODELS, *((f"{name}/local", "default") for name in OTHER_PROVIDERS)]
)
async def test_a_broken_stream_is_paid_for_and_asked_again(cast, provider, model, effort):
    provider.edit = lambda events: events[
        : len(events) // 2 if len(provider.requests) == 1 else None
    ]
    player = cast(model, effort=effort, stream=True)()
    turn = await player.turn()
    assert (turn.retries, turn.usage.output, json.loads(turn.calls[0].arguments)) == (
        1,
        50,
        {"page": 12},
    )
    assert player.charges == [None, turn.usage]


async def test_a_stream_that_always_breaks_is_no_answer(cast, provider):
    overloaded = {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}
    provider.edit = lambda events: [*events[:5], overloaded]
    with pytest.raises(BrokenRunError, match="Overloaded"):
        await cast("anthropic/claude-haiku-4-5")().turn()
    assert len(provider.requests) == 3


async def test_an_error_before_any_text_costs_nothing(cast, provider):
    error = {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}
    provider.edit = lambda events: [events[0], error] if len(provider.requests) < 5 else events
    player = cast("anthropic/claude-haiku-4-5")()
    assert (await player.turn()).retries == 4 and len(player.charges) == 1


async def test_a_server_that_will_not_stream_is_named(cast, provider):
    provider.edit = lambda _: dialects.chat(provider.requests[0] | {"stream": False}, False, "any")
    with pytest.raises(BrokenRunError, match="stream: false"):
        await cast(stream=True)().turn()


@pytest.mark.parametrize("model", ["openai/local", "xai/grok-4.3", "gemini/gemini-3.8-flash"])
@both_ways
async def test_a_reply_without_usage_is_estimated(cast, provider, model, stream):
    def bare(event):
        return event if event == "[DONE]" else {k: v for k, v in event.items() if "usage" not in k}

    provider.edit = lambda reply: list(map(bare, reply)) if stream else bare(reply)
    usage = (await cast(model, stream=stream)().turn()).usage
    assert usage.estimated and 20 < usage.input < 200 and 10 < usage.output < 100


async def test_reasoning_and_a_calls_signature_go_back_to_a_compatible_server(cast, provider):
    signed = {"google": {"thought_signature": dialects.SIGNATURE}}

    def sign(reply):
        for call in reply["choices"][0]["message"].get("tool_calls", []):
            call["extra_content"] = signed
        return reply

    provider.edit, player = sign, cast()()
    await player.turn(), await player.turn()
    own = provider.requests[1]["messages"][2]
    assert own["reasoning_content"] == dialects.THOUGHT
    assert own["tool_calls"][0]["extra_content"] == signed


@both_ways
async def test_claudes_blocks_go_back_in_their_order(cast, provider, monkeypatch, stream):
    thought = {"type": "thinking", "thinking": "First.", "signature": "Zmlyc3Q="}
    call = {"type": "tool_use", "id": "toolu_01", "name": "look", "input": {"page": 12}}
    blocks = [thought, {"type": "text", "text": "Looking."}, thought | {"signature": "dHdv"}, call]
    blocks += [thought | {"signature": "dGhyZWU="}, call | {"id": "toolu_02"}]
    monkeypatch.setattr(dialects, "claudes_first_reply", lambda name, thinks: blocks)
    player = cast("anthropic/claude-opus-5-5", effort="high", stream=stream)()
    await player.turn(), await player.turn()
    assert provider.requests[1]["messages"][1]["content"] == blocks


@pytest.mark.parametrize("arguments", ['{"page": 1', "[1]", ""])
async def test_bad_arguments_are_answered_in_a_history_that_is_legal(cast, provider, arguments):
    player = cast("anthropic/claude-haiku-4-5")()
    await player.turn()
    call = Call(id="toolu_1", name="no such tool", arguments=arguments, result="Not run")
    player.run.conversation.turns[0].calls = [call]
    assert (await player.turn()).text == dialects.ANSWER
    assert "Not run" in json.dumps(provider.requests[1]["messages"][2])


async def test_a_call_that_google_cannot_parse_is_not_an_answer(cast, provider):
    provider.edit = lambda r: r | {"candidates": [{"finishReason": "MALFORMED_FUNCTION_CALL"}]}
    turn = await cast("gemini/gemini-3.8-flash")().turn()
    assert [call.name for call in turn.calls] == ["malformed_call"]


@pytest.mark.parametrize(
    ("model", "change"),
    [
        ("anthropic/claude-haiku-4-5", {"content": [], "stop_reason": "refusal"}),
        ("gemini/gemini-3.8-flash", {"candidates": [{"finishReason": "SAFETY"}]}),
        ("gemini/gemini-3.8-flash", {"candidates": [], "promptFeedback": {"blockReason": "OTHER"}}),
    ],
)
async def test_a_content_filter_is_named_in_the_turn(cast, provider, model, change):
    provider.edit = lambda reply: reply | change
    assert (await cast(model, stream=False)().turn()).finish_reason == "content_filter"
    assert len(provider.requests) == 1


@pytest.mark.parametrize(("cache", "marks"), [(True, 3), (False, 0)])
async def test_claude_caches_unless_told_not_to(cast, provider, cache, marks):
    player = cast("anthropic/claude-haiku-4-5", cache=cache)()
    await player.turn(), await player.turn()
    assert json.dumps(provider.requests[1]).count("cache_control") == marks
    assert provider.requests[1]["stream"] and player.run.settings["cache"] is cache


async def test_a_runs_requests_share_a_cache_key(cast, provider):
    player = cast("mistral/mistral-small-2603")()
    await player.turn(), await player.turn(), await cast("xai/grok-4.3")().turn()
    assert provider.requests[0]["prompt_cache_key"] == provider.requests[1]["prompt_cache_key"]
    assert provider.last.headers["x-grok-conv-id"]


async def test_openai_is_asked_to_keep_nothing_and_to_leave_schemas_alone(cast, provider):
    await cast("openai/gpt-6-sol", effort="medium")().turn()
    assert provider.requests[0]["store"] is False
    assert provider.requests[0]["tools"][0]["strict"] is False


@both_ways
@pytest.mark.parametrize("name", OTHER_PROVIDERS)
async def test_any_other_provider_is_called_in_the_same_way(cast, provider, name, stream):
    player = cast(f"{name}/local", stream=stream)()
    await player.turn()
    assert (await player.turn()).text == dialects.ANSWER
    assert player.run.settings["temperature"] == provider.requests[1]["temperature"] == 0
    assert [(usage.cached_input, usage.output) for usage in player.charges] == [(900, 50)] * 2


async def test_a_signed_request_arrives_as_it_was_signed(cast, provider, monkeypatch):
    for name in "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY":
        monkeypatch.setenv(name, "made-up")
    monkeypatch.setenv("AWS_REGION_NAME", "us-east-1")
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    message = {"role": "assistant", "content": [{"text": dialects.ANSWER}]}
    usage = {"inputTokens": 1000, "outputTokens": 50, "totalTokens": 1050}
    reply = {"output": {"message": message}, "stopReason": "end_turn", "usage": usage}
    provider.refuse = lambda body: web.json_response(reply)
    model = "bedrock/amazon.nova-pro-v1:0"
    monkeypatch.setenv("AWS_BEDROCK_RUNTIME_ENDPOINT", provider.url)
    turn = await cast(model, api_base=None)().turn()
    assert (turn.text, turn.usage.input, turn.usage.output) == (dialects.ANSWER, 1000, 50)
    assert provider.last.headers["authorization"].startswith("AWS4-HMAC-SHA256 Credential=made-up/")
    assert provider.last.raw_path == "/model/amazon.nova-pro-v1%3A0/converse"


async def test_a_users_own_call_to_litellm_is_left_alone(provider):
    tools = [{"type": "function", "function": {"name": "look", "parameters": {"type": "object"}}}]
    reply = await litellm.acompletion(
        "openai/gpt-6-sol",
        [{"role": "user", "content": "Which mills are there?"}],
        tools=tools,
        reasoning_effort="medium",
        api_base=f"{provider.url}/openai/v1",
        api_key="none",
    )
    await litellm.close_litellm_async_clients()
    assert reply.choices[0].message.tool_calls[0].function.name == "look"
    assert provider.last.path.endswith("/responses")
    assert provider.last.headers["user-agent"].startswith("litellm")


@each_model
async def test_litellm_neither_prices_a_call_nor_leaves_a_task(cast, monkeypatch, model, effort):
    priced, before = [], asyncio.all_tasks()
    monkeypatch.setattr(litellm, "response_cost_calculator", lambda **call: priced.append(call))
    await cast(model, effort=effort)().turn()
    await asyncio.sleep(0.01)
    assert not priced and asyncio.all_tasks() <= before


@given(st.sets(st.text(min_size=1, max_size=90) | st.sampled_from(["a.b", "a/b", "a_b"])))
def test_tool_names_become_legal_and_stay_distinct(names):
    legal = {messages.legal_name(name) for name in names}
    assert len(legal) == len(names)
    assert all(dialects.first_tool([{"name": name}]) for name in legal)


@given(st.lists(st.tuples(st.sampled_from(["content", "reasoning"]), st.text(min_size=1))))
def test_condensing_a_stream_keeps_its_texts_in_order(parts):
    choices = [*({"delta": {key: text}} for key, text in parts), {"finish_reason": "stop"}]
    events = [json.dumps({"choices": [choice]}, ensure_ascii=False) for choice in choices]
    condensed = streams.condensed("".join(f"data: {event}\n\n" for event in events).encode())
    deltas = [
        json.loads(line[6:])["choices"][0].get("delta") for line in condensed.split(b"\n\n")[:-2]
    ]
    letters = [(key, letter) for delta in deltas for key in delta for letter in delta[key]]
    assert letters == [(key, letter) for key, text in parts for letter in text]
    assert all(a.keys() != b.keys() for a, b in pairwise(deltas))


@both_ways
@pytest.mark.parametrize("model", ["openai/gpt-6-sol", "openai/local"])
async def test_openais_cache_writes_are_part_of_its_input(cast, provider, model, stream):
    read, both = '"cached_tokens": 900', '"cached_tokens": 900, "cache_write_tokens": 40'
    provider.edit = lambda reply: json.loads(json.dumps(reply).replace(read, both))
    usage = (await cast(model, effort="medium", stream=stream)().turn()).usage
    assert (usage.uncached_input, usage.cached_input, usage.cache_write) == (60, 900, 40)


async def test_claude_is_sent_no_union_at_the_top_of_a_schema(cast, provider):
    player = cast("anthropic/claude-haiku-4-5")()
    either = [{"properties": {name: {"type": "string"}}, "required": [name]} for name in "ab"]
    (tool,) = player.run.conversation.tools
    player.run.conversation.tools = [
        tool.model_copy(update={"parameters": {"type": "object", "anyOf": either}})
    ]
    await player.turn()
    schema = provider.requests[0]["tools"][0]["input_schema"]
    assert ("anyOf" in schema, sorted(schema["properties"])) == (False, ["a", "b"])
