"""One run's replies from a language model, with retries."""

import asyncio
import time
from typing import Any
from uuid import uuid4

from gbench.errors import BrokenRunError, ProviderStoppedError, RunEndedError
from gbench.models import messages, replies, streams, tokens
from gbench.models.faults import NO_STATUS, Fault, Kind
from gbench.models.library import litellm, translate, whole
from gbench.models.protocols import Meter
from gbench.models.route import Route
from gbench.models.wire import SILENCE_SECONDS, Exchange
from gbench.records import Conversation, Ending, Run, Turn, Usage
from gbench.retry import RETRIES, wait_before_retry
from gbench.study import secrets

RATE_LIMITED_TRIES = 40  # in a row, with no reply to any of the model's runs: about half an hour
PAID_TRIES = 3  # of a reply that breaks off, since each one costs money
REFUSED_RUNS = 5  # with none that got through, after which the like are not sent


class LanguageModel:
    def __init__(self, route: Route, run: Run, meter: Meter) -> None:
        self._route, self._run, self._meter = route, run, meter
        self._opening = 0
        self._max_tokens: int = route.settings.request[route.settings.limit_name]
        self._sent: dict[str, Any] = {}
        self._cache_marks = route.spec.cache and messages.takes_cache_marks(
            route.provider, route.spec.id
        )
        self._cache_hint = _cache_hint(route.provider) if route.spec.cache else {}

    async def reply(self, conversation: Conversation) -> Turn:
        route = self._route
        if not conversation.turns:
            self._opening = hash(conversation.model_dump_json())
            self._max_tokens = route.max_tokens.get(self._opening, self._max_tokens)
        retries, waited, failures, paid, limited, replies_seen = 0, 0.0, 0, 0, 0, route.replies
        while True:
            try:
                async with route.throttle.slot() as queued:
                    waited += queued
                    turn = await self._try(conversation)
                break
            except Fault as fault:
                if fault.written is not None:
                    await self._charge_for_broken_reply(conversation, fault.written)
                    paid += 1
                if fault.kind is Kind.RATE_LIMIT:
                    limited = limited + 1 if route.replies == replies_seen else 1
                    replies_seen = route.replies
                elif fault.kind is Kind.PASSING:
                    failures += 1
                elif self._adapt(fault, first_turn=not conversation.turns):
                    continue
                else:
                    raise self._ending(fault) from None
                if limited > RATE_LIMITED_TRIES or failures > RETRIES or paid == PAID_TRIES:
                    raise self._ending(fault) from None
                wait = wait_before_retry(min(retries, RETRIES - 1), fault.headers)
                await asyncio.sleep(wait)
                retries, waited = retries + 1, waited + wait
        route.replies += 1
        route.answered |= {None} if turn.calls else {None, self._opening}
        turn.retries, turn.retry_wait_s = retries, waited
        await self._meter.charge(turn.usage)
        return turn

    async def _try(self, conversation: Conversation) -> Turn:
        route = self._route
        await self._meter.permit()
        for scope in () if conversation.turns else (None, self._opening):
            if route.refusals[scope] >= REFUSED_RUNS and scope not in route.answered:
                raise BrokenRunError(route.last_refusal[scope])
        settings = route.settings
        self._sent = messages.request(conversation, self._cache_marks, settings.responses_api)
        self._sent |= settings.request | self._cache_hint | {settings.limit_name: self._max_tokens}
        self._run.settings = settings.recorded() | {"max_tokens": self._max_tokens}
        sent_at = time.perf_counter()
        try:
            if settings.url:
                return await self._exchange(conversation)
            return await self._leave_to_litellm(conversation)
        except Fault as fault:
            if fault.kind is Kind.RATE_LIMIT:
                route.throttle.slow_down(sent_at)
            raise

    async def _exchange(self, conversation: Conversation) -> Turn:
        exchange = Exchange(self._route.wire, conversation, self._sent["stream"])
        try:
            response = await translate(exchange, api_key=self._route.key, **self._sent)
            turn = replies.to_turn(response, conversation, exchange.received)
        except Fault:
            raise
        except Exception as error:
            if not exchange.received:
                raise Fault(400, f"litellm could not write the request: {error}") from error
            shown = exchange.received[:300].decode(errors="replace")
            written = streams.text_in(exchange.received) if b'"usage' in exchange.received else None
            raise Fault(NO_STATUS, f"an unreadable reply: {shown}", written=written) from error
        turn.seconds = exchange.seconds
        return turn

    async def _leave_to_litellm(self, conversation: Conversation) -> Turn:
        started, request = time.perf_counter(), self._sent | {"timeout": SILENCE_SECONDS}
        try:
            reply = await litellm.acompletion(api_key=self._route.key, max_retries=0, **request)
            turn = replies.to_turn(await whole(reply), conversation)
        except tuple(litellm.LITELLM_EXCEPTION_TYPES) as error:
            headers = getattr(error, "litellm_response_headers", None)
            text = str(error)
            if isinstance(error, litellm.ContextWindowExceededError):
                text += " (context_length_exceeded)"
            raise Fault(getattr(error, "status_code", NO_STATUS), text, headers) from error
        turn.seconds = time.perf_counter() - started
        return turn

    def _adapt(self, fault: Fault, first_turn: bool) -> bool:
        """Change a setting that the server has refused, if there is one to change."""
        if fault.kind not in (Kind.BAD_REQUEST, Kind.OVERFLOW):
            return False
        settings = self._route.settings
        if "temperature" in self._sent and "temperature" in fault.text.lower():
            settings.drop_temperature(f"the server refused it: {_one_line(fault)[:200]}")
        elif "max_tokens" in self._sent and "'max_completion_tokens' instead" in fault.text:
            settings.rename_limit("max_completion_tokens")
        elif smaller := fault.smaller_output(self._max_tokens):
            self._max_tokens = smaller
            if first_turn:
                self._route.max_tokens[self._opening] = smaller
        else:
            return False
        return True

    def _ending(self, fault: Fault) -> RunEndedError:
        route, message = self._route, _one_line(fault)
        if fault.kind is Kind.OVERFLOW:
            return RunEndedError(Ending.CONTEXT_OVERFLOW)
        if fault.kind is Kind.FILTERED:
            return RunEndedError(Ending.PROVIDER_REFUSAL)
        if fault.kind is Kind.ACCOUNT:
            return ProviderStoppedError(message)
        scope = self._opening if fault.kind is Kind.BAD_REQUEST else None
        route.refusals[scope] += 1
        route.last_refusal[scope] = f"{route.spec.id}: {message}"
        return BrokenRunError(route.last_refusal[scope])

    async def _charge_for_broken_reply(self, conversation: Conversation, written: str) -> None:
        """The provider bills it, so the budget counts it. It is no part of the run's tokens."""
        sent, output = tokens.count_input(conversation), tokens.count(written)
        await self._meter.charge(Usage(uncached_input=sent, output=output, estimated=True))


def _cache_hint(provider: str) -> dict[str, Any]:
    """These providers find a cached prefix more often if a run's requests share a key."""
    key = uuid4().hex
    hints: dict[str, dict[str, Any]] = {
        "xai": {"extra_headers": {"x-grok-conv-id": key}},
        "mistral": {"prompt_cache_key": key, "allowed_openai_params": ["prompt_cache_key"]},
    }
    return hints.get(provider, {})


def _one_line(fault: Fault) -> str:
    return " ".join(secrets.redact(str(fault)).split())
