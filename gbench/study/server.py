"""How a parameter file or a client's config says to reach one MCP server."""

from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from gbench.validation import Names, Strict

SAVER_NAMES = ("fastmcp-code", "fastmcp-search", "mcp-compressor", "terse", "find-run")


class BasicAuth(Strict):
    user: str
    password: str = Field(repr=False)


class OAuth(Strict):
    """A sign-in in the browser; with a secret and no redirect_uri, the client-credentials grant."""

    issuer: str | None = None
    client_id: str | None = None
    client_secret: str | None = Field(default=None, repr=False)
    redirect_uri: str | None = None
    scopes: Names = []

    @model_validator(mode="after")
    def _secret_has_its_place(self) -> Self:
        if self.client_secret and not (self.issuer and self.client_id):
            raise ValueError("a client_secret needs its client_id, and the issuer to send it to")
        return self


class Proxy(Strict):
    """A stdio MCP server in front of a condition, which it reaches by {url} or {command}."""

    command: str
    args: list[str] = []
    env: dict[str, str] = Field(default={}, repr=False)

    @model_validator(mode="after")
    def _has_an_upstream(self) -> Self:
        by_url = any("{url}" in text for text in [*self.args, *self.env.values()])
        if not (by_url or "{command}" in self.args):
            raise ValueError('its args need "{url}" or "{command}", to stand for the servers')
        return self


def _saver_or_proxy(given: Any) -> Any:
    if isinstance(given, dict | Proxy):
        return Proxy.model_validate(given)
    if given not in SAVER_NAMES:
        raise ValueError(f"use one of {', '.join(SAVER_NAMES)}, or a proxy's command and args")
    return given


Through = Annotated[str | Proxy, BeforeValidator(_saver_or_proxy)]


class Server(Strict):
    """It has a `url` or a `command`."""

    url: str | None = None
    command: str | None = None
    headers: dict[str, str] = Field(default={}, repr=False)
    basic: BasicAuth | None = None
    oauth: OAuth | None = None
    args: list[str] = []
    env: dict[str, str] = Field(default={}, repr=False)
