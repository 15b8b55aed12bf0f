"""What a provider's error means. Providers agree on few status codes, so the words count too."""

import re
from collections.abc import Mapping
from enum import Enum, auto

from gbench.errors import BrokenRunError, ProviderStoppedError, RunEndedError
from gbench.records import Ending, Usage
from gbench.study import secrets

NO_STATUS = 0  # the connection or the stream failed
# A gateway gave up on the provider, which may have gone on. LiteLLM's proxy says 408.
_GAVE_UP = (408, 499, 502, 504, 520, 524)
LEAST_OUTPUT = 256  # with less room for a reply than this, the context window is full


class Kind(Enum):
    TEMPORARY = auto()
    RATE_LIMIT = auto()
    ACCOUNT = auto()  # a bad key, or no credit
    NO_ACCESS = auto()  # to this model
    OVERFLOW = auto()
    FILTERED = auto()
    BAD_REQUEST = auto()


def _any_of(*phrases: str) -> re.Pattern[str]:
    return re.compile("|".join(phrases), re.IGNORECASE)


_ACCOUNT = _any_of(
    r"insufficient_quota|credit balance|API usage limits|billing_hard_limit",
    r"spend(ing)?[ _](limit|cap)|credit_balance_exhausted|billing_not_active|PUP_LIMITED",
    r"have any credits|available credits|credits are depleted",
    r"API_KEY_INVALID|(incorrect|invalid) API key|API key (expired|was reported|is \w* ?blocked)",
)
_SAFETY_STOP = _any_of(r"misalignment_policy_violation|\b(bio|cyber)_policy\b")
_DAILY_QUOTA = _any_of(r"per[ _-]?day", r"limit: 0\b")
_OVERFLOW = _any_of(
    r"context_length_exceeded|request_too_large|exceeds the context window",
    r"maximum (context|prompt|model) length|less than the context length",
    r"prompt is too long|input too long:|maximum input length is .*tokens",
    r"exceeds? (the available )?context (size|limit)|maximum context limit",
    r"exceeds the maximum number of tokens allowed|longer than the model's context length",
    r"input tokens exceed the configured limit|current length is .*while limit is",
    r"`inputs` tokens \+ `max_new_tokens` must be",
)
_FILTERED = _any_of(
    r"content[_ ](policy|filter|management)|invalid_prompt|usage (policy|guidelines)",
    r"data_inspection_failed",
)
_OUTPUT_LIMIT = _any_of(r"max_?(new_|output_?|completion_)?tokens|(in|for) the (completion|output)")
_WINDOW = _any_of(r"(?:context length (?:is|of)|must be <=|\+ \d+ >) (\d+)")
_INPUT = _any_of(
    r"(\d+) (?:in the messages|tokens from the input|`inputs` tokens)",
    r"(?:request has|context limit:) (\d+)",
)


class Fault(Exception):
    """A request that got no usable reply.

    `written` is set if the provider worked on it and then ended it; `lost`, if nobody saw it end.
    `usage` is what the provider counted, if it said.
    """

    def __init__(
        self,
        status: int,
        text: str,
        headers: Mapping[str, str] | None = None,
        written: str | None = None,
        lost: bool = False,
        usage: Usage | None = None,
    ) -> None:
        super().__init__(f"HTTP {status}: {text}" if status else text)
        self.status, self.text, self.written, self.usage = status, text, written, usage
        self.lost = lost or status in _GAVE_UP
        self.headers = dict(headers or {})
        if delay := re.search(r'"retryDelay":\s*"([\d.]+)s"', text):  # Google's Retry-After
            self.headers.setdefault("retry-after", delay[1])

    @property
    def kind(self) -> Kind:
        status, text = self.status, self.text
        if _SAFETY_STOP.search(text):  # first, since its explanation may hold any words
            return Kind.FILTERED
        if status in (401, 402) or (status < 500 and _ACCOUNT.search(text)):
            return Kind.ACCOUNT
        if status == 429 or (status == NO_STATUS and "rate_limit_e" in text):
            if "Request too large" in text:  # more than a whole minute's allowance
                return Kind.BAD_REQUEST
            return Kind.NO_ACCESS if _DAILY_QUOTA.search(text) else Kind.RATE_LIMIT
        if _OVERFLOW.search(text):
            return Kind.OVERFLOW
        if _FILTERED.search(text):
            return Kind.FILTERED
        if "MISSING_THOUGHT_SIGNATURE" in text:
            return Kind.BAD_REQUEST
        if status in (NO_STATUS, 408, 409) or status >= 500:
            return Kind.TEMPORARY
        return Kind.NO_ACCESS if status in (403, 404) else Kind.BAD_REQUEST

    @property
    def worth_retrying(self) -> bool:
        """The server's own word holds, but not for an ending that is the model's."""
        kind, said = self.kind, self.headers.get("x-should-retry", "").lower()
        if said in ("true", "false") and kind not in (Kind.FILTERED, Kind.OVERFLOW):
            return said == "true"
        return kind in (Kind.RATE_LIMIT, Kind.TEMPORARY)

    @property
    def line(self) -> str:
        return " ".join(secrets.redact(str(self)).split())

    @property
    def billed(self) -> Usage | None:
        """What the request costs, if that is known. It is no part of the run's tokens."""
        return None if self.lost else self.usage or Usage(uncached_input=0, output=0)

    def ending(self, model: str) -> RunEndedError:
        """Of a run that does not get past this."""
        if self.kind is Kind.OVERFLOW:
            return RunEndedError(Ending.CONTEXT_OVERFLOW)
        if self.kind is Kind.FILTERED:
            return RunEndedError(Ending.PROVIDER_REFUSAL)
        if self.kind is Kind.ACCOUNT:
            return ProviderStoppedError(self.line)
        return BrokenRunError(f"{model}: {self.line}")

    def smaller_output(self, asked: int) -> int | None:
        """The max_tokens to try next, if the room asked for the reply may be what is refused."""
        if self.status == 429 or not _OUTPUT_LIMIT.search(self.text):
            return None
        window, used = _WINDOW.search(self.text), _INPUT.search(self.text)
        room = int(window[1]) - int(used[1] or used[2]) if window and used else asked
        smaller = room if room < asked else asked // 2
        return smaller if smaller >= min(LEAST_OUTPUT, asked) else None
