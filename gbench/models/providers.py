"""Where each provider is, and which key may be sent there."""

import os
from dataclasses import dataclass
from urllib.parse import urlsplit

from gbench.errors import GbenchError, MissingVariableError
from gbench.models.litellm_call import litellm
from gbench.study import secrets
from gbench.study.params import ModelSpec


@dataclass(frozen=True)
class Provider:
    hosts: tuple[str, ...]
    key_names: tuple[str, ...]
    streams: bool  # it may cut off a long reply that is not streamed


# Facts about the best-tested providers. For any other, litellm finds the key and the address.
PROVIDERS = {
    "anthropic": Provider(("api.anthropic.com",), ("ANTHROPIC_API_KEY",), streams=True),
    "openai": Provider(("api.openai.com",), ("OPENAI_API_KEY",), streams=False),
    "gemini": Provider(
        ("generativelanguage.googleapis.com",), ("GEMINI_API_KEY", "GOOGLE_API_KEY"), streams=False
    ),
    "xai": Provider(("api.x.ai",), ("XAI_API_KEY",), streams=True),
    "together_ai": Provider(
        ("api.together.ai", "api.together.xyz"),
        ("TOGETHER_API_KEY", "TOGETHERAI_API_KEY", "TOGETHER_AI_API_KEY"),
        streams=True,
    ),
    "mistral": Provider(("api.mistral.ai",), ("MISTRAL_API_KEY",), streams=True),
}
NO_KEY = "none"


def split_id(model_id: str) -> tuple[str, str]:
    """A model's provider, and its name there."""
    try:
        name, provider, *_ = litellm.get_llm_provider(model_id)
    except litellm.BadRequestError:
        raise GbenchError(
            f"{model_id} names no provider that litellm knows. Start it with one of "
            f"{'/, '.join(PROVIDERS)}/; a server of your own takes openai/ and an api_base"
        ) from None
    return provider, name


def api_base(spec: ModelSpec) -> str | None:
    if not spec.api_base:
        return None
    base = secrets.expand(spec.api_base).strip().rstrip("/")
    if not base.startswith(("http://", "https://")):
        raise GbenchError(f"the api_base of {spec.id} must start with http:// or https://")
    return base


def host_provider(url: str) -> str | None:
    """The provider whose own server a URL names."""
    parts = urlsplit(url)
    named = (name for name, provider in PROVIDERS.items() if parts.hostname in provider.hosts)
    return next(named, None) if parts.scheme == "https" else None


def api_key(spec: ModelSpec, provider: str) -> str | None:
    """None leaves it to litellm. A key from the environment goes to no other server."""
    if spec.api_key:
        secrets.model_keys.add(own := secrets.expand(spec.api_key).strip())
        return secrets.remember(own)
    if base := api_base(spec):
        if not (owner := host_provider(base)):
            return NO_KEY
        provider = owner
    if provider in PROVIDERS:
        names = PROVIDERS[provider].key_names
        if key := next(filter(None, (os.environ.get(name, "").strip() for name in names)), None):
            return secrets.remember(key)
        missing = " or ".join(names[:2])
    elif not (missing := ", ".join(litellm.validate_environment(spec.id)["missing_keys"])):
        return None
    raise MissingVariableError(f"{spec.id} needs {missing}, in the environment or in .env")
