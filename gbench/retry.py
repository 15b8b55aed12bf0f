"""The one policy for asking a busy service again."""

import random
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any, TypeVar

from tenacity import BaseRetrying, RetryCallState, stop_after_attempt, stop_never

RETRIES = 8
FIRST_WAIT_S = 0.5
LONGEST_WAIT_S = 60.0
LONGEST_ASKED_WAIT_S = 900.0
LONG_WAIT_S = 2.0  # from which its cause is shown

Loop = TypeVar("Loop", bound=BaseRetrying)

_shown: ContextVar[tuple[Callable[[str], object], list[str]]] = ContextVar("shown")


def show_waits(show: Callable[[str], object]) -> None:
    """From now on in this task, `show` gets the oldest long wait's cause, or "" if none is left."""
    _shown.set((show, []))


@contextmanager
def waiting(cause: str) -> Iterator[None]:
    show, texts = _shown.get((lambda text: None, []))
    texts.append(text := f", waiting: {cause}")
    if len(texts) == 1:
        show(text)
    try:
        yield
    finally:
        oldest = texts[0]
        texts.remove(text)
        if texts[:1] != [oldest]:
            show("".join(texts[:1]))


def _cause(outcome: Any) -> str:
    """Of an HTTP client's response or error."""
    if isinstance(outcome, BaseException):
        return type(outcome).__name__
    return f"HTTP {outcome.status_code} from {outcome.url.host}"


def retrying(
    loop: type[Loop],
    when: Callable[[Any], bool],
    retries: int | None = RETRIES,
    waits: list[float] | None = None,
    cause: Callable[[Any], str] = _cause,
) -> Loop:
    """A tenacity `Retrying` or `AsyncRetrying` that tries again `when` a result or error says so.

    The last try's result is returned, or its error raised. Each wait is added to `waits`.
    """
    recorded, shown = [] if waits is None else waits, ExitStack()

    def before_sleep(state: RetryCallState) -> None:
        recorded.append(state.upcoming_sleep)
        if state.idle_for >= LONG_WAIT_S:
            shown.enter_context(waiting(f"{cause(_outcome(state))} ({recorded[-1]:.0f} s)"))

    return loop(
        retry=lambda state: when(_outcome(state)),
        stop=stop_never if retries is None else stop_after_attempt(retries + 1),
        wait=_wait,
        before_sleep=before_sleep,
        before=lambda state: shown.close(),
        retry_error_callback=lambda state: state.outcome and state.outcome.result(),
    )


def _outcome(state: RetryCallState) -> Any:
    assert state.outcome
    return state.outcome.exception() or state.outcome.result()


def _wait(state: RetryCallState) -> float:
    """What Retry-After asks for, else a doubling wait; with jitter, so that runs spread out."""
    wait = min(FIRST_WAIT_S * 2.0 ** (min(state.attempt_number, RETRIES) - 1), LONGEST_WAIT_S)
    asked = min(_retry_after(getattr(_outcome(state), "headers", {})), LONGEST_ASKED_WAIT_S)
    return max(asked, wait / 2) + random.uniform(0, wait / 2)


def _retry_after(headers: Mapping[str, str]) -> float:
    value = headers.get("retry-after", "")
    if value.replace(".", "", 1).isdecimal():
        return float(value)
    try:
        return (parsedate_to_datetime(value) - datetime.now(UTC)).total_seconds()
    except (TypeError, ValueError):
        return 0.0
