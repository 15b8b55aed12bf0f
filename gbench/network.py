"""Every HTTP client that gbench makes, and the download of a file."""

import ssl
from functools import cache
from typing import Any
from urllib.parse import urlsplit

import httpx2
from httpx_aiohttp.httpx2 import Httpx2AiohttpClient

from gbench.errors import GbenchError

DOWNLOAD_SILENCE_S = 30


@cache
def _tls() -> ssl.SSLContext:
    return httpx2.create_ssl_context()  # loading the roots costs more than a whole short run


def client(**options: Any) -> httpx2.Client:
    """A blocking client. It takes httpx2's options, and by default follows no redirect."""
    return httpx2.Client(verify=_tls(), **options)


class AsyncClient(Httpx2AiohttpClient):
    """The same for async code. It sends through aiohttp, which takes half the CPU."""

    def __init__(self, **options: Any) -> None:
        # Common servers close an idle connection after 5 s, and a request sent just then is lost.
        limits = httpx2.Limits(max_connections=None, keepalive_expiry=4)
        super().__init__(verify=_tls(), limits=limits, **options)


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
