"""Stands where a program expects its provider: holds the key, the budget and the turn limit."""

import asyncio
import json
import time
from collections import Counter
from dataclasses import dataclass, field
from secrets import token_hex

import httpx2
from starlette.requests import ClientDisconnect, Request
from starlette.types import Receive, Scope, Send

from gbench.agents.outside.relay import Relay
from gbench.agents.outside.watch import Watch
from gbench.errors import BrokenRunError, RunEndedError
from gbench.models import endpoints, overheard, price_table
from gbench.models.client import BYTES_A_TOKEN, PAID_TRIES, RATE_LIMITED_TRIES
from gbench.models.configured import ConfiguredModel
from gbench.models.endpoints import Dialect, Route
from gbench.models.exchange import send
from gbench.models.faults import Fault, Kind
from gbench.models.protocols import Meter, charge_reply
from gbench.models.requests import Asked, Body, Contents, Reader
from gbench.models.served import Serving
from gbench.models.settings import efforts_in
from gbench.records import Ending, Limits, Turn, Usage

SIDE_REQUESTS_A_TURN = 3  # so that the turn limit bounds these too, but they use up no turn
UNKNOWN_OUTPUT = 128_000  # tokens, where neither a request nor the price table sets a limit


class UnfitError(BrokenRunError):
    """The program asks for what cannot be metered, and would do so in any run."""


@dataclass(eq=False)
class Passed:
    """A request for a model's reply, and what came of it."""

    asked: Asked
    worst: Usage
    at: float = field(default_factory=time.perf_counter)
    seconds: float = 0.0
    contents: Contents = field(default_factory=Contents)
    turn: Turn | None = None
    fault: Fault | None = None


class ProviderMeter:
    """An ASGI app, for one run."""

    def __init__(self, model: ConfiguredModel, limits: Limits, meter: Meter, watch: Watch) -> None:
        self.key = f"gbench-{token_hex(16)}"
        self.passed: list[Passed] = []
        self.over_limit = Contents()  # the request that the turn limit stopped has the last results
        self.turned_away = ""  # the latest that did not end the run, which may explain a crash
        self._model, self._limits, self._meter, self._watch = model, limits, meter, watch
        self._root, self._reader = endpoints.root(model), Reader()
        self._servings: dict[str, Serving | None] = {}
        self._failures: Counter[str] = Counter()  # since the last reply
        self._tasks: list[asyncio.Task[None]] = []
        self._closed = False

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return
        request = Request(scope, receive)
        relay, route = Relay(request, send), endpoints.route(request.method, scope["path"])
        what = f"{request.method} {scope['path'][:100]}"
        refusal = None
        if not relay.has_key(self.key):
            refusal = 401, f"{what} came without the run's key"
        elif "websocket" in request.headers.get("upgrade", "").lower():
            refusal = 426, "a WebSocket cannot be metered"  # on which clients fall back to HTTP
        if refusal or not route:
            status, self.turned_away = refusal or (404, f"{what} is not a model's endpoint")
            await relay.refuse(status, self.turned_away)
            return
        try:
            body = await request.body()
        except ClientDisconnect:
            return
        onward = relay.onward(f"{self._root}/{route.path}", endpoints.key_header(self._model), body)
        if route.dialect:
            self._tasks.append(task := self._watch.start(self._paid(route, onward, relay)))
            await asyncio.wait([task])
        else:
            await self._forward(onward, relay)

    async def finish(self) -> None:
        """Wait for the replies on their way, or each would cost its worst case."""
        self._closed = True
        await asyncio.gather(*self._tasks, return_exceptions=True)

    async def abandon(self) -> None:
        for task in self._tasks:
            task.cancel()
        await self.finish()

    async def _forward(self, request: httpx2.Request, relay: Relay) -> bytes | Fault:
        try:
            _, received = await send(self._model.connections.http, request, relay.piece)
        except Fault as fault:
            await relay.fail(fault)
            return fault
        await relay.finish()
        return received

    async def _paid(self, route: Route, request: httpx2.Request, relay: Relay) -> None:
        assert route.dialect
        throttle = self._model.throttle
        try:
            body, asked = _parse(route, request)
            serving = self._admit(route.dialect, body, asked)
            lane, passed = len(self.passed), Passed(asked, self._worst(asked, serving))
            self.passed.append(passed)
            async with throttle.slot() as queued:
                if self._closed or self._watch.ended.done():
                    await relay.refuse(400, "the run has ended")
                    return
                await self._meter.permit(passed.worst, lane)
                sent_at = time.perf_counter()
                outcome = await self._forward(request, relay)
                passed.seconds = time.perf_counter() - sent_at
                if isinstance(outcome, Fault):
                    if outcome.kind is Kind.RATE_LIMIT:
                        throttle.slow_down(sent_at)
                    raise outcome
            passed.contents = self._reader.read(route.dialect, body)
            sent = passed.contents.as_conversation()
            turn = await overheard.read(route.dialect, self._model.provider, outcome, sent, serving)
        except Fault as fault:
            passed.fault = fault
            self._count(fault)
            await self._meter.charge(fault.billed, lane)
            passed.contents = self._reader.read(route.dialect, body)
        except RunEndedError as ended:
            self._watch.end(ended)
            await relay.refuse(400, f"the run has ended: {str(ended) or ended.ending}")
        else:
            passed.turn, turn.seconds, turn.retry_wait_s = turn, passed.seconds, queued
            self._failures.clear()
            if turn.finish_reason == "content_filter":
                self._watch.end(RunEndedError(Ending.PROVIDER_REFUSAL))
            await charge_reply(self._meter, turn, lane)

    def _admit(self, dialect: Dialect, body: Body, asked: Asked) -> Serving:
        """The prices of the model that is asked for. Raises RunEndedError if it may not be."""
        model = self._model
        if dialect not in (spoken := endpoints.SPOKEN[model.provider]):
            raise UnfitError(
                f"it speaks the {dialect} API, and {model.provider} is metered in "
                f"{' or '.join(spoken)}. Use another model, or an api_base that translates"
            )
        if asked.hosted:
            raise UnfitError(
                f"it asks the provider for {asked.hosted[0]}, which would go round the condition "
                "or the budget. Switch that off"
            )
        if asked.model not in self._servings:
            self._servings[asked.model] = model.serving.of(asked.model)
        if not (serving := self._servings[asked.model]):
            raise UnfitError(
                f"it asks for {asked.model}, which has no known price. Have it use {model.name}"
            )
        alike = [p for p in self.passed if p.asked.has_tools == asked.has_tools and not p.fault]
        if asked.has_tools and serving is model.serving and not alike:
            _check_effort(model.effort, asked)
        if len(alike) >= self._limits.turns * (1 if asked.has_tools else SIDE_REQUESTS_A_TURN):
            self.over_limit = self._reader.read(dialect, body)
            raise RunEndedError(Ending.TURN_CAP)
        return serving

    def _worst(self, asked: Asked, serving: Serving) -> Usage:
        model, sent = self._model, asked.size // BYTES_A_TOKEN
        if asked.stored:
            earlier = (p.turn.usage if p.turn else p.worst for p in self.passed if not p.fault)
            sent += max((usage.total for usage in earlier), default=0)
        if not (output := asked.output):
            # Nothing holds the reply to the study's figure, so that cannot lower the table's.
            given = serving is model.serving and model.spec.max_output_tokens
            listed = price_table.find(model.provider, asked.model).get("max_output_tokens")
            output = max(given or 0, listed or 0)
        return serving.worst(sent, int(output or UNKNOWN_OUTPUT) * asked.replies, asked.tiers)

    def _count(self, fault: Fault) -> None:
        """The program retries as it likes, and may shorten what overflows, but not for ever."""
        self._failures.update(all=1, paid=fault.lost or fault.written is not None)
        spent = self._failures["paid"] >= PAID_TRIES or self._failures["all"] > RATE_LIMITED_TRIES
        if spent or fault.kind in (Kind.ACCOUNT, Kind.FILTERED):
            self._watch.end(fault.ending(self._model.spec.id))


def _parse(route: Route, request: httpx2.Request) -> tuple[Body, Asked]:
    try:
        # A response is what httpx decompresses.
        content = httpx2.Response(200, headers=request.headers, content=request.content).content
        body = json.loads(content)
        return body, Asked(body, len(content), route.model)
    except (httpx2.DecodingError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise BrokenRunError(f"its request to {route.path} cannot be read: {error!r}") from None


def _check_effort(effort: str, asked: Asked) -> None:
    """Or the runs would bear the name of an effort at which they were not made."""
    named = efforts_in(asked.reasoning)
    if (
        effort != "default"
        and effort not in named
        and (named or not (asked.reasoning or effort == "none"))
    ):
        raise UnfitError(
            f"it sends {f'effort {named[0]}' if named else 'no effort'}, and the study asks for "
            f"{effort}. Have it send that, or leave `effort` out"
        )
