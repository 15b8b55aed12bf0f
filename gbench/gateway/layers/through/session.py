"""Both sides of a proxy: the session that an agent has with it, and the one that it is served.

Every call that the proxy makes passes the run's own layers, and is recorded under the agent's call.
"""

import asyncio
import json
import time
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from contextvars import Context, copy_context
from dataclasses import dataclass, field
from functools import cache
from secrets import token_urlsafe
from typing import Any

from mcp import types

from gbench.errors import BrokenRunError
from gbench.gateway.changes import compare
from gbench.gateway.content import as_text, flatten, text_result
from gbench.gateway.layers.protocol import HUNG, inner_calls
from gbench.gateway.layers.through.savers import Saver
from gbench.gateway.layers.write_guard.calls import parts
from gbench.gateway.layers.write_guard.session import Refusal
from gbench.gateway.protocols import Session, Stdio
from gbench.gateway.serving import mcp_server, serve_http
from gbench.gateway.session import connect
from gbench.records import Call
from gbench.study import secrets

ERROR_CHARS = 500  # kept of an inner call's error. Its other results are only measured


@dataclass(eq=False)
class _Outer:
    """An agent's call, while the proxy works on it."""

    text: str = ""
    context: Context = field(default_factory=copy_context)
    inner: list[Call] = field(default_factory=lambda: inner_calls.get([]))
    repeated: list[Any] = field(default_factory=list)  # structured content that its text also gave

    def likeness(self, name: str, arguments: dict[str, Any]) -> tuple[int, int]:
        """A proxy does not say for which call it calls, so that is told by the words they share."""
        values = [v for _, v in parts(arguments) if isinstance(v, str | int | float)]
        shared = sum(json.dumps(value).strip('"') in self.text for value in [name, *values])
        return shared, -len(self.inner)


class Proxied:
    def __init__(self, session: Session, saver: Saver, in_order: bool) -> None:
        self.instructions = ""
        self._session, self._saver = session, saver
        self._turn = asyncio.Lock() if in_order else AsyncExitStack()
        self._waiting: list[_Outer] = []
        self._latest = _Outer(inner=[])
        self._sending: set[asyncio.Task[Any]] = set()
        self._sent_until = 0.0  # when the servers last ended a call
        self._shown: list[types.Tool] = []
        self._called: set[str] = set()
        # What ends the run behind the proxy, which would pass it on as a tool's error.
        self._failure: asyncio.Future[Exception] = asyncio.Future()

    @asynccontextmanager
    async def open(self, target: Callable[[str], Stdio]) -> AsyncIterator[None]:
        """`target` is given the URL of the session behind the proxy."""
        self._tools = await self._session.list_tools()
        server = mcp_server("servers", self._session.instructions, self._offered, self._serve)
        async with AsyncExitStack() as stack:
            path = f"/{_secret()}/{token_urlsafe(8)}/mcp"
            url = await stack.enter_async_context(serve_http(server, 0, path))
            try:
                self._proxy = await stack.enter_async_context(connect(target(url)))
            except BrokenRunError as error:
                raise BrokenRunError(f"its proxy did not start: {error}") from error
            stack.push_async_callback(self._stop_sending)
            self.instructions = self._proxy.instructions
            if self._saver.drops_instructions:
                both = [self.instructions, self._session.instructions]
                self.instructions = "\n\n".join(filter(None, both))
            yield

    async def changes(self) -> list[str]:
        own = {"the servers": self._session.instructions}
        tools = {tool.name: tool for tool in self._tools}
        found = compare(self._proxy.instructions, await self.list_tools(), own, tools)
        remedy = "gbench passes them on" if self._saver.drops_instructions else "see `context:`"
        found = [f"{f}; {remedy}" if f.startswith("drops the instr") else f for f in found]
        return [f"its proxy {change}" for change in found]

    async def list_tools(self) -> list[types.Tool]:
        self._tools = await self._session.list_tools()
        with _naming_the_saver():
            self._shown = await self._proxy.list_tools()
        return self._shown

    async def call(self, name: str, arguments: dict[str, Any]) -> types.CallToolResult:
        outer = self._latest = _Outer(json.dumps([name, arguments]))
        self._waiting.append(outer)
        self._called.add(name)
        asking, began = asyncio.ensure_future(self._proxy.call(name, arguments)), time.monotonic()
        either: list[asyncio.Future[Any]] = [asking, self._failure]
        try:
            await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        except asyncio.CancelledError as cancelled:
            if self._is_hung(began):
                cancelled.add_note(HUNG)
            raise
        finally:
            self._waiting.remove(outer)
            asking.cancel()
            await asyncio.gather(asking, return_exceptions=True)
            if not self._waiting:  # so that nothing is written after the run is read back
                await self._stop_sending()
        if self._failure.done():
            raise self._failure.result()
        with _naming_the_saver():
            result = asking.result()
        # A compressor may leave this as it was, and the model would then read both.
        if result.content and result.structured_content in outer.repeated:
            result.structured_content = None
        return result

    def _is_hung(self, began: float) -> bool:
        """Whether a call's long wait is certainly the saver's, not a server's or the model's."""
        if self._sending or self._sent_until > (began + time.monotonic()) / 2:
            return False
        # A tool that is not the servers' may be running the model's own endless program.
        theirs = {tool.name: tool.input_schema for tool in self._tools}
        passed_on = {t.name for t in self._shown if theirs.get(t.name) == t.input_schema}
        return self._saver.runs_no_code or self._called <= passed_on

    async def _stop_sending(self) -> None:
        for task in self._sending:
            task.cancel()
        await asyncio.gather(*self._sending, return_exceptions=True)

    def _offered(self) -> list[types.Tool]:
        if self._saver.text_only:
            return [tool.model_copy(update={"output_schema": None}) for tool in self._tools]
        return self._tools

    async def _serve(self, name: str, arguments: dict[str, Any]) -> types.CallToolResult:
        outer = max(self._waiting or [self._latest], key=lambda o: o.likeness(name, arguments))
        call = Call(id=str(len(outer.inner) + 1), name=name, arguments=json.dumps(arguments))
        outer.inner.append(call)
        result = text_result(f"Not run: there is no tool named {name!r}.", is_error=True)
        if any(tool.name == name for tool in self._tools) and not self._failure.done():
            task = asyncio.create_task(self._send(call, arguments), context=outer.context.copy())
            self._sending.add(task)
            task.add_done_callback(self._sending.discard)
            await asyncio.wait([task])
            stopped = text_result("The call was stopped.", is_error=True)
            result = stopped if task.cancelled() else task.result() or stopped
        text = flatten(result)
        call.full_chars, call.is_error = len(text), result.is_error
        call.result = text[:ERROR_CHARS] if result.is_error else ""
        # Each block is as a model would read it. A program would get a file's repr, or base64.
        texts = list(filter(None, map(as_text, result.content)))
        more, data = text.removeprefix("\n".join(texts)).strip(), result.structured_content
        if self._saver.text_only:
            texts, data = [*texts, more], None
        elif not more:
            outer.repeated.append(data)
        return types.CallToolResult(
            content=[types.TextContent(type="text", text=each) for each in texts if each],
            structured_content=data,
            is_error=result.is_error,
        )

    async def _send(self, call: Call, arguments: dict[str, Any]) -> types.CallToolResult | None:
        async with self._turn:
            call.executed, began = True, time.perf_counter()
            try:
                result = await self._session.call(call.name, arguments)
                self._tools = await self._session.list_tools()
            except Exception as error:
                if not self._failure.done():
                    self._failure.set_result(error)
                return None
            finally:
                call.seconds, self._sent_until = time.perf_counter() - began, time.monotonic()
        if isinstance(result, Refusal):
            call.executed, call.refused = False, True
        return result


@contextmanager
def _naming_the_saver() -> Iterator[None]:
    try:
        yield
    except BrokenRunError as error:
        raise BrokenRunError(f"its saver: {error}") from error


@cache
def _secret() -> str:
    """One for the process, since every secret is searched for in all that a run stores."""
    return secrets.remember(token_urlsafe(16))
