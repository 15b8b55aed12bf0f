"""One HTTP request of a program's, and the reply to it: what may cross the meter, each way."""

import json
from collections.abc import Mapping
from contextlib import suppress
from secrets import compare_digest

import httpx2
from starlette.requests import Request
from starlette.types import Message, Send

from gbench.models.faults import Fault, Kind
from gbench.study.masking import withhold

_KEY_HEADERS = ("authorization", "x-api-key", "x-goog-api-key", "api-key")
_OF_ONE_HOP = {"connection", "keep-alive", "te", "trailer", "transfer-encoding", "upgrade"}
_OF_ONE_HOP |= {"content-length", "proxy-authorization", "proxy-authenticate", "proxy-connection"}
_NOT_ON = {*_OF_ONE_HOP, *_KEY_HEADERS, "host", "expect", "accept-encoding"}
_NOT_BACK = {*_OF_ONE_HOP, "content-encoding", "date", "set-cookie", "location", "alt-svc"}


class Relay:
    def __init__(self, request: Request, send: Send) -> None:
        self._request, self._send = request, send
        self._started, self._held = False, bytearray()

    def has_key(self, key: str) -> bool:
        given = [self._request.headers.get(name, "").rpartition(" ")[2] for name in _KEY_HEADERS]
        given.append(self._request.query_params.get("key", ""))
        return any(compare_digest(each.encode(), key.encode()) for each in given)

    def onward(self, url: str, key_header: dict[str, str], body: bytes) -> httpx2.Request:
        request = self._request
        headers = [(n, v) for n, v in request.headers.raw if n.decode() not in _NOT_ON]
        headers += [(name.encode(), value.encode()) for name, value in key_header.items()]
        query = tuple((n, v) for n, v in request.query_params.multi_items() if n != "key")
        return httpx2.Request(
            request.method, url, params=query or None, headers=headers, content=body
        )

    async def piece(self, response: httpx2.Response, piece: bytes) -> None:
        """Whole lines go on at once. Half of one waits, since it could end in half of a key."""
        await self._start(response.status_code, response.headers)
        lines, newline, rest = piece.rpartition(b"\n")
        if newline:
            await self._body(bytes(self._held) + lines + newline, more=True)
            self._held.clear()
        self._held += rest

    async def finish(self) -> None:
        await self._start(200, {})
        await self._body(bytes(self._held))

    async def fail(self, fault: Fault) -> None:
        """A reply that has begun is left unfinished, so the program sees it break off too."""
        if fault.kind is Kind.ACCOUNT:  # such an error may show both ends of the real key
            await self.refuse(fault.status or 401, "the provider refused gbench's key")
        elif not fault.status:
            await self.refuse(502, fault.line)
        elif await self._start(fault.status, fault.headers):
            await self._body(fault.text.encode())

    async def refuse(self, status: int, why: str) -> None:
        """In a form that every provider's SDK reads."""
        error = {"type": "gbench_error", "code": status, "message": f"gbench: {why}"}
        if await self._start(status, {"content-type": "application/json"}):
            await self._body(json.dumps({"type": "error", "error": error}).encode())

    async def _start(self, status: int, headers: Mapping[str, str]) -> bool:
        if self._started:
            return False
        self._started = True
        kept = [
            (n.encode(), withhold(v).encode()) for n, v in headers.items() if n not in _NOT_BACK
        ]
        await self._tell({"type": "http.response.start", "status": status, "headers": kept})
        return True

    async def _body(self, content: bytes, more: bool = False) -> None:
        safe = withhold(content.decode("latin-1")).encode("latin-1")
        await self._tell({"type": "http.response.body", "body": safe, "more_body": more})

    async def _tell(self, message: Message) -> None:
        with suppress(OSError):  # the program has hung up, and the reply is paid for all the same
            await self._send(message)
