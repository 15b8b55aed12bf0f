"""How a parameter file or a client's config says to reach one MCP server."""

from typing import Self

from pydantic import Field, model_validator

from gbench.validation import Names, Strict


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


class Server(Strict):
    """It has a `url` or a `command`."""

    url: str | None = None
    command: str | None = None
    headers: dict[str, str] = Field(default={}, repr=False)
    basic: BasicAuth | None = None
    oauth: OAuth | None = None
    args: list[str] = []
    env: dict[str, str] = Field(default={}, repr=False)
