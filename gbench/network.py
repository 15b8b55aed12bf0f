"""Every HTTP client that gbench makes, and the download of a file."""

import os
import ssl
from functools import cache
from pathlib import Path
from typing import Any, NoReturn
from urllib.parse import urlsplit
from urllib.request import getproxies

import aiohttp
import httpx
import httpx2
from httpx_aiohttp.httpx2 import Httpx2AiohttpClient

from gbench.errors import GbenchError

DOWNLOAD_SILENCE_S = 30
# The causes of an error that came before a request was sent.
_NOT_SENT = (
    aiohttp.ClientConnectorError,
    aiohttp.ConnectionTimeoutError,
    aiohttp.ClientHttpProxyError,
    aiohttp.InvalidURL,
)
_ROOTS = ("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "SSL_VERIFY")
_PROXIES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY")
_LOOPBACK = ("localhost", "*.localhost", "127.0.0.1", "127.0.0.0/8", "0.0.0.0", "[::1]")


def variables() -> dict[str, str]:
    """The environment's proxies and root certificates, for a server that gbench starts."""
    names = (*_ROOTS, "NODE_EXTRA_CA_CERTS", *_PROXIES, *map(str.lower, _PROXIES))
    found = {name: os.environ[name] for name in names if name in os.environ}
    direct = getproxies().get("no", "")
    direct = direct if direct == "*" else f"{direct},localhost,127.0.0.1,::1".lstrip(",")
    return found | {"NO_PROXY": direct, "no_proxy": direct}


@cache  # loading the roots costs more than a whole short run
def _tls(*places: str) -> ssl.SSLContext:
    """Trusts all that _ROOTS name. By custom, the first two replace the system's own roots."""
    own = any(places[:2])
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT) if own else httpx2.create_ssl_context()
    for name, place in zip(_ROOTS, places, strict=True):
        try:
            if place and (name == "SSL_CERT_DIR" or Path(place).is_dir()):
                context.load_verify_locations(capath=place)
            elif place.lower() not in ("", "true", "false", "1", "0"):  # litellm's is a switch too
                context.load_verify_locations(cafile=place)
        except OSError:
            raise GbenchError(f"{name} names {place}, which is no file of certificates") from None
    return context


class _FromEnvironment:
    """The same roots and proxies for every client. A proxy could not reach this machine."""

    def __init__(self, **options: Any) -> None:
        roots = _tls(*(os.environ.get(name, "") for name in _ROOTS))
        direct = {f"all://{host}": None for host in _LOOPBACK} if getproxies() else {}
        try:
            super().__init__(**options | {"verify": roots, "mounts": direct})
        except (ValueError, httpx2.InvalidURL) as error:
            raise GbenchError(f"a proxy variable cannot be read: {error}") from None

    def _init_proxy_transport(self, proxy: httpx2.Proxy, **options: Any) -> Any:
        # ALL_PROXY often names one beside HTTPS_PROXY, so it is refused only when it is used.
        if proxy.url.scheme.startswith("socks"):
            return httpx2.MockTransport(_refuse_socks)
        return super()._init_proxy_transport(proxy, **options)  # type: ignore[misc]


def _refuse_socks(request: httpx2.Request) -> NoReturn:
    raise httpx2.ProxyError("a SOCKS proxy cannot be used; name an HTTP one in HTTPS_PROXY")


class _Client(_FromEnvironment, httpx2.Client):  # type: ignore[misc]
    """A blocking client. It takes httpx2's options, and by default follows no redirect."""


class AsyncClient(_FromEnvironment, Httpx2AiohttpClient):  # type: ignore[misc]
    """The same for async code. It sends through aiohttp, which takes half the CPU."""

    def __init__(self, **options: Any) -> None:
        # Common servers close an idle connection after 5 s, and a request sent just then is lost.
        super().__init__(limits=httpx2.Limits(max_connections=None, keepalive_expiry=4), **options)


def client(**options: Any) -> httpx2.Client:
    return _Client(**options)


def redirected(response: httpx2.Response) -> httpx2.Request | None:
    """The request to send instead, if a redirect keeps its method, and its key at one origin."""
    sent, moved = response.request, response.next_request
    if not moved or moved.method != sent.method:
        return None
    upgraded = sent.url.copy_with(scheme="https") if sent.url.port is None else sent.url
    return moved if moved.url.origin in (sent.url.origin, upgraded.origin) else None


def broke_off(error: BaseException | None) -> bool:
    """Whether a connection failed after it opened. httpx has one error for before and after."""
    causes = []
    while error and error not in causes:
        causes.append(error)
        error = error.__cause__ or error.__context__
    failed = any(isinstance(c, httpx.HTTPError | httpx2.HTTPError | TimeoutError) for c in causes)
    return failed and not any(isinstance(c, (httpx.HTTPStatusError, *_NOT_SENT)) for c in causes)


def without_query(url: str) -> str:
    """A URL as it may be shown: its query may hold a key."""
    return url.split("?")[0].split("#")[0]


def download(url: str, max_bytes: int) -> bytes:
    """The whole of a data file at a URL that a person typed, or a GbenchError that says why not."""
    try:
        parts = urlsplit(url)
    except ValueError as error:
        raise GbenchError(f"the source is not a valid URL: {error}") from None
    if parts.scheme not in ("http", "https") or "@" in parts.netloc:
        raise GbenchError("a URL must start with http:// or https://, with no user or password")
    shown = without_query(url)
    try:
        with (
            client(timeout=DOWNLOAD_SILENCE_S, follow_redirects=True) as http,
            http.stream("GET", url) as reply,
        ):
            return _read(reply, shown, max_bytes)
    except (httpx2.HTTPError, httpx2.InvalidURL, ValueError) as error:
        raise GbenchError(f"cannot fetch {shown}: {error}") from None


def _read(reply: httpx2.Response, shown: str, max_bytes: int) -> bytes:
    if not reply.is_success:
        raise GbenchError(f"{shown} answered {reply.status_code} {reply.reason_phrase}")
    if reply.headers.get("content-type", "").lower().startswith("text/html"):
        raise GbenchError(f"{shown} is a web page, not data; on GitHub, use the file's Raw link")
    content = bytearray()
    try:
        for piece in reply.iter_bytes():
            content += piece
            if len(content) > max_bytes:
                raise GbenchError(f"{shown} is over the limit of {max_bytes // 10**6} MB")
    except httpx2.TransportError:
        raise GbenchError(f"the download of {shown} was cut short; try again") from None
    return bytes(content)
