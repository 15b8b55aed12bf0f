"""The providers' endpoints that an outside agent may reach, and where each really is."""

import re
from typing import Literal, NamedTuple

from gbench.errors import GbenchError
from gbench.models.configured import ConfiguredModel

Dialect = Literal["Chat", "Responses", "Anthropic", "Gemini"]

SPOKEN: dict[str, tuple[Dialect, ...]] = {
    "openai": ("Chat", "Responses"),
    "anthropic": ("Anthropic",),
    "gemini": ("Gemini",),
    "xai": ("Chat", "Responses"),
    "together_ai": ("Chat",),
    "mistral": ("Chat",),
}
_NAME = r"\w[\w.@-]*(?:/\w[\w.@-]*)*"
_PAID: dict[Dialect, str] = {
    "Chat": "chat/completions",
    "Responses": "responses",
    "Anthropic": "messages",
    "Gemini": rf"models/(?P<model>{_NAME}):(?:g|streamG)enerateContent",
}
_FREE = (
    rf"GET models(?:/{_NAME})?"
    rf"|POST (?:messages/count_tokens|responses/input_tokens|models/{_NAME}:countTokens)"
)
_KEY_HEADERS = {"anthropic": "x-api-key", "gemini": "x-goog-api-key"}


class Route(NamedTuple):
    path: str  # after the API's version
    dialect: Dialect | None = None  # None where nothing is paid
    model: str = ""  # if the path names it


def route(method: str, path: str) -> Route | None:
    """None for all else that a key could do: files, batches, images, the account.

    >>> route("POST", "/v1beta/models/flash:streamGenerateContent")[1:]
    ('Gemini', 'flash')
    >>> route("GET", "/v1/models/../files")
    """
    if not (versioned := re.fullmatch(r"/v1(?:alpha|beta)?/(.+)", path)):
        return None
    for dialect, pattern in _PAID.items():
        if method == "POST" and (found := re.fullmatch(pattern, versioned[1])):
            return Route(versioned[1], dialect, found.groupdict().get("model", ""))
    return Route(versioned[1]) if re.fullmatch(_FREE, f"{method} {versioned[1]}") else None


def root(model: ConfiguredModel) -> str:
    """The URL before a route's path: the one at which gbench's own loop would reach the model."""
    if model.provider not in SPOKEN:
        raise GbenchError(
            f"an outside agent cannot be metered at {model.provider}. Start {model.spec.id} with "
            f"one of {'/, '.join(SPOKEN)}/, and give an api_base that speaks that provider's API"
        )
    url = re.sub(
        r"/(chat/completions|responses|messages|models/.*)(\?.*)?$", "", model.settings.url
    )
    # litellm takes Google's alpha API for some models. Google's SDKs take the beta.
    return url if model.spec.api_base else re.sub(r"/v1alpha$", "/v1beta", url)


def key_header(model: ConfiguredModel) -> dict[str, str]:
    if name := _KEY_HEADERS.get(model.provider):
        return {name: str(model.key)}
    return {"authorization": f"Bearer {model.key}"}
