"""Signing in to an MCP server, through the SDK."""

from collections.abc import Sequence

import httpx2
from mcp.client.oauth import (
    BrowserAuth,
    ClientCredentialsAuth,
    Discovery,
    OAuthSteps,
    RegisteredClient,
    ServerSettings,
    StepContext,
)

from gbench import network
from gbench.errors import GbenchError
from gbench.gateway.protocols import Http
from gbench.study import secrets
from gbench.study.server import OAuth

REDIRECT_URI = "http://127.0.0.1:0/callback"  # for a registered client; port 0 is any free one


def oauth(url: str, spec: OAuth) -> httpx2.Auth:
    """One sign-in for all of a condition's runs. Tokens stay in memory."""
    issuer, client_id, secret, redirect_uri = (
        given and secrets.expand(given)
        for given in (spec.issuer, spec.client_id, spec.client_secret, spec.redirect_uri)
    )
    secret = secret and secrets.remember(secret)
    try:
        if issuer and client_id and secret and not redirect_uri:
            return ClientCredentialsAuth(
                url,
                issuer=issuer,
                client_id=client_id,
                client_secret=secret,
                scopes=spec.scopes,
                http_client_factory=network.AsyncClient,
            )
        client = None
        if issuer and client_id:
            client = RegisteredClient(issuer=issuer, client_id=client_id, client_secret=secret)
        redirect_uri = redirect_uri or (REDIRECT_URI if client_id else None)
        settings = ServerSettings(
            client=client,
            issuer=issuer,
            scopes=spec.scopes or None,
            redirect_uri=redirect_uri,
            allow_fixed_redirect_uri=bool(redirect_uri),
        )
    except ValueError as error:
        raise GbenchError(f"oauth: {secrets.redact(str(error)).splitlines()[0]}") from None
    return BrowserAuth(
        "gbench",
        server_settings={url: settings},
        steps=_AtAnyIssuer(client_id) if client_id and not issuer else None,
        http_client_factory=network.AsyncClient,
    )


async def signed_in(server: Http) -> bool:
    if not isinstance(server.auth, BrowserAuth):
        return False
    return (await server.auth.for_server(server.url).status()).state != "not_authorized"


class _AtAnyIssuer(OAuthSteps):
    """A registered client with no secret, at the issuer that the MCP server names."""

    def __init__(self, client_id: str) -> None:
        self._client_id = client_id

    async def get_client(
        self, ctx: StepContext, discovery: Discovery, scopes: Sequence[str], /
    ) -> RegisteredClient:
        issuer = discovery.authorization_server.issuer
        return RegisteredClient(issuer=issuer, client_id=self._client_id)
