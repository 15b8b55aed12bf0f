"""What a model is sent beside the conversation, found by drafting a request that is not sent."""

import asyncio
import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any, NoReturn, get_args

from gbench.errors import GbenchError
from gbench.models import messages
from gbench.models.litellm_call import complete, litellm
from gbench.models.providers import NO_KEY, PROVIDERS
from gbench.records import Conversation, Limits, Tool
from gbench.study.params import Effort, ModelSpec

CLAUDES_HOSTS = ("anthropic", "bedrock", "vertex_ai", "azure_ai", "openrouter")  # to litellm
REASONING_KEYS = ("reasoning_effort", "reasoning", "thinking", "output_config", "thinkingConfig")
_TOOL = Tool(name="tool", description="A tool.", parameters={"type": "object", "properties": {}})
_EXAMPLE = Conversation(system="Draft.", prompt="Draft.", tools=[_TOOL])


@dataclass
class Settings:
    request: dict[str, Any]  # litellm's arguments
    url: str = ""  # empty for a provider that is not in PROVIDERS
    reasoning: dict[str, Any] = field(default_factory=dict)  # in the provider's own words
    not_applied: dict[str, str] = field(default_factory=dict)  # why, by setting
    unconfirmed_effort: bool = False
    cache: bool = True  # whether Claude is to get cache marks
    claude: bool = False
    amend: bool = True  # whether requests to Gemini and the Responses API are put right
    limit_name: str = "max_tokens"
    draft: dict[str, Any] = field(default_factory=dict)  # the body of an example request

    def rename_limit(self, name: str) -> None:
        self.request[name] = self.request.pop(self.limit_name)
        self.limit_name = name

    def drop_temperature(self, why: str) -> None:
        self.request.pop("temperature", None)
        self.not_applied["temperature"] = why

    def recorded(self, marked: bool = False) -> dict[str, Any]:
        sent = ("max_tokens", "temperature", "reasoning_effort", "stream")
        remarks = {
            "reasoning_sent": self.reasoning,
            "effort_unconfirmed": self.unconfirmed_effort,
            "not_applied": dict(self.not_applied),
        }
        return (
            {name: value for name, value in self.request.items() if name in sent}
            | {"cache": marked if self.claude else "automatic"}
            | {name: value for name, value in remarks.items() if value}
        )


@dataclass
class _Draft(Exception):
    """The request that litellm would send."""

    url: str
    body: dict[str, Any]


def choose(
    spec: ModelSpec,
    effort: str,
    limits: Limits,
    provider: str,
    api_base: str | None,
    entry: dict[str, Any],
) -> Settings:
    """Raises GbenchError for an effort that would not reach the model as it was asked for."""
    most = spec.max_output_tokens or entry.get("max_output_tokens") or limits.output_tokens
    streams = provider in PROVIDERS and PROVIDERS[provider].streams
    request: dict[str, Any] = {
        "model": spec.id,
        "api_base": api_base,
        "max_tokens": min(limits.output_tokens, int(most)),
        "stream": streams if spec.stream is None else spec.stream,
    }
    if request["stream"]:
        request["stream_options"] = {"include_usage": True}
    claude = provider == "anthropic" or messages.names_claude(spec.id)
    settings = Settings(request, cache=spec.cache, claude=claude)
    if not spec.cache and not claude:
        settings.not_applied["cache"] = "this provider's cache has no switch"
    if effort != "default":
        request["reasoning_effort"] = effort
        # litellm's table does not say which of Together's models take an effort.
        if provider == "together_ai" or (provider != "anthropic" and api_base and not entry):
            request["allowed_openai_params"] = ["reasoning_effort"]
            settings.unconfirmed_effort = "reasoning_effort_levels" not in entry
    elif spec.thinking_budget:
        request["thinking"] = {"type": "enabled", "budget_tokens": spec.thinking_budget}

    asked = "thinking_budget" if "thinking" in request else f"effort {effort}"
    draft = _draft(request, provider)
    if isinstance(draft, str):
        raise GbenchError(f"{spec.id} cannot be run at {asked}: {draft}")
    settings.url, settings.draft = draft.url, draft.body
    settings.reasoning = {key: draft.body[key] for key in REASONING_KEYS if key in draft.body}
    if why := _effort_fault(effort, settings.reasoning, entry):
        raise GbenchError(f"{spec.id} cannot be run at {asked}: {why}")
    if "thinking" in request and str(spec.thinking_budget) not in json.dumps(settings.reasoning):
        raise GbenchError(f"{spec.id} takes no thinking_budget; give it an effort")

    if spec._first_release:  # new runs have to compare with its runs, so they are sent alike
        settings.cache &= provider in CLAUDES_HOSTS and (
            provider == "anthropic" or "claude" in spec.id
        )
        settings.amend = settings.url.endswith("/responses")

    request["temperature"] = limits.temperature
    draft = _draft(request, provider)
    if settings.reasoning.get("thinking", {}).get("type") in ("enabled", "adaptive"):
        settings.drop_temperature("the model takes none while it thinks")
    elif isinstance(draft, str) or draft.body.get("temperature") != limits.temperature:
        settings.drop_temperature("the model does not take it")
    return settings


def efforts_in(reasoning: dict[str, Any]) -> list[str]:
    return [level for level in get_args(Effort) if f'"{level}"' in json.dumps(reasoning).lower()]


def _effort_fault(effort: str, sent: dict[str, Any], entry: dict[str, Any]) -> str | None:
    if effort == "default":
        return None
    named = efforts_in(sent)
    if named and effort not in named:
        return f"litellm would send {named[0]} in its place"
    if not sent and effort != "none":
        return "litellm would leave it out"
    levels = entry.get("reasoning_effort_levels")
    if named and levels and effort not in levels:
        return f"it takes {', '.join(levels)} or default"
    return None


def _draft(request: dict[str, Any], provider: str) -> _Draft | str:
    """The request that litellm would send, or why it would send none."""
    try:
        if provider not in PROVIDERS:
            # Another provider's code may sign in, or send by a client of its own.
            given = {k: v for k, v in request.items() if k not in ("model", "api_base")}
            name = request["model"].removeprefix(f"{provider}/")
            raise _Draft(
                "", litellm.get_optional_params(name, custom_llm_provider=provider, **given)
            )
        example = messages.request(_EXAMPLE, cache_marks=False)
        # The caller's thread already runs an event loop.
        with ThreadPoolExecutor(1) as thread:
            drafting = complete(_keep_unsent, api_key=NO_KEY, **example, **request)
            thread.submit(asyncio.run, drafting).result()
    except _Draft as draft:
        body = draft.body
        return _Draft(draft.url, body | body.get("generationConfig", body.get("extra_body") or {}))
    except tuple(litellm.LITELLM_EXCEPTION_TYPES) as error:
        reason = str(error.message).split("Error: ")[-1]
        return reason.split("To drop")[0].strip().splitlines()[0]
    raise AssertionError("litellm did not hand over its request")


async def _keep_unsent(url: str, headers: dict[str, str], body: Any, streamed: bool) -> NoReturn:
    raise _Draft(url, json.loads(body) if isinstance(body, bytes) else body)
