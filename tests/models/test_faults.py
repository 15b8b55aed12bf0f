"""What a provider's refusals do to a run, to its model and to its provider."""

import asyncio
import time

import pytest
from aiohttp import web

from gbench.collect import collect
from gbench.errors import BrokenRunError, ProviderStoppedError, RunEndedError
from gbench.models import exchange
from gbench.models.faults import Fault
from gbench.models.throttle import Throttle
from gbench.records import Ending
from gbench.results import runs
from gbench.study.params import load_study
from tests.stub.server import ANSWER, Stub, refusal
from tests.stub.studies import model, write_study

pytestmark = pytest.mark.anyio


async def endings(players):
    return await asyncio.gather(*(player.turn() for player in players), return_exceptions=True)


async def test_temporary_faults_are_retried_and_the_wait_is_recorded_apart(cast, provider):
    def refuse(body):
        if len(provider.requests) == 4:
            provider.last.transport.abort()
        limited = refusal(429, headers={"Retry-After": "0.2"})
        page = web.Response(text="<html>Sign in</html>")
        return {1: limited, 2: refusal(529), 3: page}.get(len(provider.requests))

    provider.refuse, player = refuse, cast()()
    started, turn = time.perf_counter(), await player.turn()
    assert turn.retries == 4 and turn.retry_wait_s >= 0.2
    assert 0 < turn.seconds <= time.perf_counter() - started - turn.retry_wait_s
    assert player.charges == [None, turn.usage]


@pytest.mark.parametrize("model_id", ["openai/local", "hosted_vllm/local"])
async def test_a_reply_that_ends_in_the_providers_error_is_no_answer(cast, provider, model_id):
    def fail_once(reply):
        if len(provider.requests) == 1:
            message = {"role": "assistant", "content": "| Na"}
            reply["choices"][0] |= {"message": message, "finish_reason": "error"}
        return reply

    provider.edit, player = fail_once, cast(model_id)()
    turn = await player.turn()
    assert (len(turn.calls), turn.retries, len(player.charges)) == (1, 1, 2)


async def test_silence_is_paid_for_and_asked_three_times(cast, provider, monkeypatch):
    monkeypatch.setattr(exchange, "SILENCE_SECONDS", 0.05)
    provider.refuse, player = lambda body: asyncio.sleep(600), cast()()
    with pytest.raises(BrokenRunError):
        await player.turn()
    assert player.charges == [None] * 3


def test_googles_wait_is_in_the_body():
    assert Fault(429, '{"details": [{"retryDelay": "34s"}]}').headers == {"retry-after": "34"}


@pytest.mark.parametrize(("status", "requests"), [(503, 9), (429, 41)])
async def test_a_fault_that_never_passes_breaks_the_run(cast, provider, status, requests):
    provider.refuse = lambda body: refusal(status)
    with pytest.raises(BrokenRunError, match=f"HTTP {status}"):
        await cast()().turn()
    assert len(provider.requests) == requests


async def test_128_runs_outlast_a_long_spell_of_429s_and_speed_up_again(cast, provider):
    start = cast(concurrency=128)
    players = [start() for _ in range(128)]
    throttle, allowed = players[0].prepared.configured.throttle, []

    def refuse(body):
        allowed.append(throttle.allowed)
        return refusal(429) if len(allowed) <= 128 * 10 else None

    provider.refuse = refuse
    turns = await endings(players)
    assert all(turn.calls for turn in turns) and max(turn.retries for turn in turns) > 8
    assert min(allowed) == 1 and throttle.allowed > 16


async def test_a_cancelled_wait_frees_no_slot_and_loses_none():
    throttle, inside = Throttle(1), []

    async def enter(name):
        async with throttle.slot():
            inside.append(name)
            await asyncio.sleep(0)
            assert inside.pop() == name and not inside

    tasks = [asyncio.create_task(enter(name)) for name in range(5)]
    await asyncio.sleep(0)
    tasks[1].cancel()
    await asyncio.sleep(0)
    tasks[2].cancel()
    await asyncio.wait_for(asyncio.gather(tasks[0], *tasks[3:]), 10)


@pytest.mark.parametrize(
    ("status", "text"),
    [
        (401, "invalid x-api-key"),
        (402, "Payment required"),
        (400, "Your credit balance is too low to access the Anthropic API."),
        (429, "You exceeded your current quota (insufficient_quota)"),
        (429, "This request would exceed your account's monthly spend limit."),
        (400, "API key not valid. API_KEY_INVALID"),
        (400, "Incorrect API key provided"),
        (403, "Your newly created team doesn't have any credits yet."),
    ],
)
@pytest.mark.parametrize("name", ["openai", "openrouter", "azure"])
async def test_a_bad_key_or_no_credit_stops_the_provider(cast, provider, name, status, text):
    provider.refuse = lambda body: refusal(status, text)
    with pytest.raises(ProviderStoppedError):
        await cast(f"{name}/local")().turn()
    assert len(provider.requests) == 1


@pytest.mark.parametrize(
    ("status", "text"),
    [
        (403, "Project does not have access to model"),
        (404, "No such model"),
        (400, "Unknown reasoning_effort"),
        (429, "You exceeded your current quota: GenerateRequestsPerDayPerProjectPerModel"),
        (429, "Rate limit reached on tokens per day (TPD). Please try again in 14h3m"),
    ],
)
async def test_a_refusal_of_one_model_is_not_repeated_and_stops_no_other(
    cast, provider, status, text
):
    provider.refuse, start = lambda body: refusal(status, text), cast(concurrency=4)
    errors = await endings([start() for _ in range(100)])
    assert {type(error) for error in errors} == {BrokenRunError}
    assert all(text in str(error) for error in errors)
    assert len(provider.requests) < 10


async def test_a_bad_request_under_one_condition_leaves_the_others(cast, provider):
    provider.refuse = lambda body: refusal(400) if "odd" in str(body["messages"]) else None
    start = cast()
    await endings([start(prompt="odd") for _ in range(6)])
    assert (await start().turn()).calls


@pytest.mark.parametrize(
    ("status", "text", "ending"),
    [
        (400, "prompt is too long: 210000 tokens > 200000 maximum", Ending.CONTEXT_OVERFLOW),
        (400, "Your input exceeds the context window of this model", Ending.CONTEXT_OVERFLOW),
        (400, "This model's maximum prompt length is 131072", Ending.CONTEXT_OVERFLOW),
        (400, "The input exceeds the maximum number of tokens allowed", Ending.CONTEXT_OVERFLOW),
        (400, "the request exceeds the available context size", Ending.CONTEXT_OVERFLOW),
        (
            400,
            "This model's maximum context length is 4096 tokens. However, you requested 69000 "
            "tokens (5000 in the messages, 64000 in the completion)",
            Ending.CONTEXT_OVERFLOW,
        ),
        (400, "content_policy_violation", Ending.PROVIDER_REFUSAL),
        (403, "Content violates usage guidelines", Ending.PROVIDER_REFUSAL),
    ],
)
async def test_an_overflow_or_a_filter_is_scored_and_not_retried(
    cast, provider, status, text, ending
):
    provider.refuse = lambda body: refusal(status, text)
    with pytest.raises(RunEndedError) as ended:
        await cast()().turn()
    assert (ended.value.ending, len(provider.requests)) == (ending, 1)


@pytest.mark.parametrize(
    ("status", "text", "applied"),
    [
        (
            400,
            "This model's maximum context length is 4096 tokens. However, you requested 64096 "
            "tokens (96 in the messages, 64000 in the completion)",
            4000,
        ),
        (
            422,
            "`inputs` tokens + `max_new_tokens` must be <= 4097. Given: 96 `inputs` tokens",
            4001,
        ),
        (403, "Input token count + max_tokens must be less than the context length", 4000),
        (400, "max_tokens cannot be greater than max_model_len=4096", 4000),
    ],
)
async def test_a_small_window_lowers_max_tokens(cast, provider, status, text, applied):
    provider.refuse = lambda body: refusal(status, text) if body["max_tokens"] > 4001 else None
    start = cast()
    first, second = start(), start()
    await first.turn()
    asked = len(provider.requests)
    await second.turn()
    assert len(provider.requests) == asked + 1
    assert first.run.settings["max_tokens"] == second.run.settings["max_tokens"] == applied


async def test_settings_that_only_the_server_refuses_are_changed_and_recorded(cast, provider):
    def refuse(body):
        if "temperature" in body:
            return refusal(400, "Unsupported value: 'temperature' does not support 0")
        if "max_tokens" in body:
            return refusal(
                400, "'max_tokens' is not supported. Use 'max_completion_tokens' instead"
            )
        return None

    provider.refuse, start = refuse, cast()
    players = [start() for _ in range(3)]
    assert all(turn.calls for turn in await endings(players))
    for settings in (player.run.settings for player in players):
        assert "temperature" not in settings and settings["max_tokens"] == 64_000
        assert "does not support 0" in settings["not_applied"]["temperature"]


async def test_a_redirect_that_would_drop_the_request_is_not_followed(cast, provider):
    provider.refuse = lambda body: web.Response(status=302, headers={"Location": "/elsewhere"})
    with pytest.raises(BrokenRunError, match="302"):
        await cast()().turn()
    assert len(provider.requests) == 1


async def test_a_study_scores_the_models_failures_and_goes_on_past_a_missing_model(tmp_path):
    replies = {
        "missing": lambda: refusal(404, "No such model"),
        "overflowing": lambda: refusal(400, "Too long", "context_length_exceeded"),
        "filtered": lambda: {"content": "", "finish_reason": "content_filter"},
        "uncounted": lambda: {"content": ANSWER, "usage": None},
    }
    with Stub(chat=lambda request: replies[request["model"]]()) as stub:
        models = [model(stub.url, name) for name in replies]
        params = write_study(tmp_path, stub.url, models=models, concurrency=1, budget_usd=100)
        await collect(load_study(params), tmp_path / "out")
    done = [runs.read_run(path) for path in runs.run_files(tmp_path / "out")]
    assert len(done) == len(stub.requests) == 8
    assert {(run.model, run.ending, run.cost() > 0) for run in done} == {
        ("openai/missing", Ending.ERROR, False),
        ("openai/overflowing", Ending.CONTEXT_OVERFLOW, False),
        ("openai/filtered", Ending.PROVIDER_REFUSAL, True),
        ("openai/uncounted", Ending.ANSWERED, True),
    }
