"""One run's replies from a language model, with retries."""

import re
import time
from functools import partial
from typing import Any
from uuid import uuid4

from pydantic_core import to_json
from tenacity import AsyncRetrying

from gbench.errors import BrokenRunError, RunEndedError
from gbench.models import messages
from gbench.models.configured import ConfiguredModel
from gbench.models.exchange import Exchange, send
from gbench.models.faults import Fault, Kind
from gbench.models.protocols import Meter, charge_reply
from gbench.models.settings import CLAUDES_HOSTS
from gbench.records import Conversation, Ending, Run, Turn, Usage
from gbench.retry import RETRIES, retrying

RATE_LIMITED_TRIES = 40  # in a row, with no reply to any of the model's runs: about half an hour
PAID_TRIES = 3  # of a reply that breaks off, since each one costs money
BYTES_A_TOKEN = 2  # in text as dense as a table of numbers. Prose has about 4
REFUSED_RUNS = 5  # with none that got through, after which similar runs are not sent
_MARKED = re.compile(rb'"cache(?:_control|Point)":')


class _Tries:
    """The tries at one reply: how long they have queued, and whether another is worth making."""

    def __init__(self, model: ConfiguredModel) -> None:
        self._model, self._replies_seen = model, model.replies
        self._failed = self._paid = self._rate_limited = 0
        self.queued_s = 0.0

    def go_on(self, outcome: Turn | BaseException) -> bool:
        if not isinstance(outcome, Fault) or not outcome.worth_retrying:
            return False
        self._paid += outcome.lost or outcome.written is not None
        if outcome.kind is Kind.RATE_LIMIT:
            others_got_replies = self._model.replies != self._replies_seen
            self._rate_limited = 1 if others_got_replies else self._rate_limited + 1
            self._replies_seen = self._model.replies
        else:
            self._failed += 1
        return (
            self._rate_limited <= RATE_LIMITED_TRIES
            and self._failed <= RETRIES
            and self._paid < PAID_TRIES
        )


class LanguageModel:
    def __init__(self, model: ConfiguredModel, run: Run, meter: Meter) -> None:
        self._model, self._run, self._meter = model, run, meter
        self._first_request = 0
        self._size = 0  # of the latest request, in bytes
        self._counted = 0, 0  # the bytes and the tokens of the last one that got a reply
        self._turn_bytes: list[int] = []  # a turn is measured once, when its results are in
        self._max_tokens: int = model.settings.request[model.settings.limit_name]
        self._sent: dict[str, Any] = {}
        self._asked_for_marks = False  # in the latest request
        self._marked = False  # whether any request of the run has had cache marks
        self._cache_hint = _cache_hint(model.provider) if model.spec.cache else {}

    async def reply(self, conversation: Conversation) -> Turn:
        model = self._model
        if not conversation.turns:
            self._first_request = hash(conversation.model_dump_json())
            self._max_tokens = model.max_tokens.get(self._first_request, self._max_tokens)
        tries, waits = _Tries(model), list[float]()
        with_retries = retrying(AsyncRetrying, tries.go_on, None, waits, self._cause)
        try:
            turn: Turn = await with_retries(self._try, conversation, tries)
        except Fault as fault:
            raise self._ending(fault) from None
        model.replies += 1
        model.answered |= {None} if turn.calls else {None, self._first_request}
        turn.retries, turn.retry_wait_s = len(waits), sum(waits) + tries.queued_s
        self._counted = self._size, turn.usage.input
        await charge_reply(self._meter, turn)
        return turn

    async def _try(self, conversation: Conversation, tries: _Tries) -> Turn:
        """One try, which starts again at once if the server refuses a setting that can change."""
        while True:
            try:
                async with self._model.throttle.slot() as queued:
                    tries.queued_s += queued
                    return await self._send(conversation)
            except Fault as fault:
                await self._meter.charge(fault.billed)
                if not self._adapt(fault, first_turn=not conversation.turns):
                    raise

    async def _send(self, conversation: Conversation) -> Turn:
        model = self._model
        for scope in () if conversation.turns else (None, self._first_request):
            if model.refusals[scope] >= REFUSED_RUNS and scope not in model.answered:
                raise BrokenRunError(model.last_refusal[scope])
        await self._meter.permit(self._worst_case(conversation))
        settings = model.settings
        marks = self._asked_for_marks = settings.claude and settings.cache
        by_litellm = model.provider in CLAUDES_HOSTS
        self._sent = messages.request(conversation, marks and by_litellm)
        self._sent |= settings.request | self._cache_hint | {settings.limit_name: self._max_tokens}
        post, sent_at = partial(send, model.connections.http), time.perf_counter()
        exchange = Exchange(
            post, conversation, bool(settings.url), marks and not by_litellm, settings.amend
        )
        try:
            turn = await exchange.turn(model.key, self._sent, model.serving)
            self._marked = self._marked or (marks and bool(_MARKED.search(exchange.sent)))
            # Under an alias, Claude is known by its name in the reply, or by its calls' ids.
            settings.claude |= messages.names_claude(turn.model)
            settings.claude |= any(call.id.startswith("toolu_") for call in turn.calls)
        except Fault as fault:
            if fault.kind is Kind.RATE_LIMIT:
                model.throttle.slow_down(sent_at)
            raise
        finally:
            self._run.settings = settings.recorded(self._marked) | {"max_tokens": self._max_tokens}
        return turn

    def _cause(self, fault: Fault) -> str:
        what = f"HTTP {fault.status}" if fault.status else fault.line[:120]
        return f"{''.join(filter(str.isprintable, what))} from {self._model.provider}"

    def _worst_case(self, conversation: Conversation) -> Usage:
        """The last request's tokens and all that is new, with no cache hit, and a full reply."""
        self._turn_bytes += [len(to_json(t)) for t in conversation.turns[len(self._turn_bytes) :]]
        self._size = len(to_json(conversation, exclude={"turns"})) + sum(self._turn_bytes)
        size, known = self._counted
        sent = known + max(self._size - size, 0) // BYTES_A_TOKEN
        return self._model.serving.worst(sent, self._max_tokens)

    def _adapt(self, fault: Fault, first_turn: bool) -> bool:
        """Change a setting that the server has refused, if there is one to change."""
        if fault.kind not in (Kind.BAD_REQUEST, Kind.OVERFLOW):
            return False
        settings = self._model.settings
        if "temperature" in self._sent and "temperature" in fault.text.lower():
            settings.drop_temperature(f"the server refused it: {fault.line[:200]}")
        elif "max_tokens" in self._sent and "'max_completion_tokens' instead" in fault.text:
            settings.rename_limit("max_completion_tokens")
        elif "cache_control" in fault.text and self._asked_for_marks:
            settings.cache = False
            settings.not_applied["cache"] = f"the server refused it: {fault.line[:200]}"
        elif smaller := fault.smaller_output(self._max_tokens):
            self._max_tokens = smaller
            if first_turn:
                self._model.max_tokens[self._first_request] = smaller
        else:
            return False
        return True

    def _ending(self, fault: Fault) -> RunEndedError:
        model, ending = self._model, fault.ending(self._model.spec.id)
        if ending.ending is Ending.ERROR:
            scope = self._first_request if fault.kind is Kind.BAD_REQUEST else None
            model.refusals[scope] += 1
            model.last_refusal[scope] = str(ending)
        return ending


def _cache_hint(provider: str) -> dict[str, Any]:
    """These providers find a cached prefix more often if a run's requests share a key."""
    key = uuid4().hex
    hints: dict[str, dict[str, Any]] = {
        "xai": {"extra_headers": {"x-grok-conv-id": key}},
        "mistral": {"prompt_cache_key": key, "allowed_openai_params": ["prompt_cache_key"]},
    }
    return hints.get(provider, {})
