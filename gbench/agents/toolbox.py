"""A session's tools as one run's model gets them: under the study's limits."""

import asyncio
import json
import time
from typing import Any, Self

from mcp import types

from gbench.errors import BrokenRunError, RunEndedError
from gbench.gateway.content import flatten, text_result
from gbench.gateway.http import rate_limit_waits
from gbench.gateway.layers import tool_of
from gbench.gateway.layers.protocol import HUNG, inner_calls
from gbench.gateway.layers.write_guard.session import Refusal
from gbench.gateway.protocols import Session
from gbench.records import CUT, Call, Ending, Limits, Tool, Turn

NO_RESULT = "No result within"


class Toolbox:
    def __init__(self, session: Session, limits: Limits, in_order: bool) -> None:
        self.tools: list[Tool] = []
        self.listed: list[types.Tool] = []
        self.cut_descriptions: set[str] = set()  # the tools' names
        self._session, self._limits, self._in_order = session, limits, in_order

    @classmethod
    async def open(cls, session: Session, limits: Limits, *, in_order: bool = False) -> Self:
        """With `in_order`, a turn's calls wait for one another, since writes may depend on it."""
        toolbox = cls(session, limits, in_order)
        await toolbox.refresh()
        return toolbox

    async def refresh(self) -> None:
        """Take up the tools that the server offers now."""
        if (listed := await self._session.list_tools()) != self.listed:
            self.listed, self.tools = listed, list(map(self._shown, listed))

    def _shown(self, tool: types.Tool) -> Tool:
        whole = tool.description or ""
        description = whole[: self._limits.description_chars]
        if description != whole:
            self.cut_descriptions.add(tool.name)
        return Tool(name=tool.name, description=description, parameters=tool.input_schema)

    async def answer(self, turn: Turn) -> None:
        """Give each of the turn's calls its result."""
        calls = turn.calls
        if turn.finish_reason == "length":
            # Libraries mend cut-off JSON, and half an INSERT would then look whole.
            *calls, cut_off = calls
            why = "Not run: the output limit cut this call off. Send less at once."
            self.record(cut_off, text_result(why, is_error=True))
        if self._in_order or len(calls) == 1:
            for call in calls:
                await self.execute(call)
            return
        # Not a TaskGroup: before Python 3.13, a failure in one leaves its parent half cancelled.
        for failure in await asyncio.gather(*map(self.execute, calls), return_exceptions=True):
            if failure:
                raise failure

    async def execute(self, call: Call) -> None:
        self.record(call, await self.send(call))

    async def send(self, call: Call) -> types.CallToolResult:
        """The result as the session gives it. `record` then puts it in the call."""
        try:
            arguments = self._arguments(call)
        except ValueError as problem:
            return text_result(f"Not run: {problem}", is_error=True)
        waits: list[float] = []
        rate_limit_waits.set(waits)
        inner_calls.set(call.inner)
        call.executed, started = True, time.perf_counter()
        try:
            async with asyncio.timeout(self._limits.tool_seconds):
                result = await self._session.call(call.name, arguments)
        except TimeoutError as error:
            late = f"{NO_RESULT} {self._limits.tool_seconds:g} s."
            self.record(call, text_result(late, is_error=True))
            if HUNG in getattr(error.__cause__, "__notes__", ()):
                raise BrokenRunError(f"{HUNG}. {late}") from None
            raise RunEndedError(Ending.TOOL_TIMEOUT) from None
        finally:
            call.seconds, call.retries = time.perf_counter() - started - sum(waits), len(waits)
        if isinstance(result, Refusal):
            call.executed, call.refused = False, True
        return result

    def _arguments(self, call: Call) -> dict[str, Any]:
        if not any(tool.name == call.name for tool in self.tools):
            raise ValueError(f"there is no tool named {call.name!r}. Use one from your tool list.")
        try:
            arguments = json.loads(call.arguments.strip() or "{}")
        except (json.JSONDecodeError, RecursionError) as error:
            raise ValueError(f"the arguments are not valid JSON ({error}).") from None
        if not isinstance(arguments, dict):
            raise ValueError("the arguments must be one JSON object.")
        return arguments

    def record(self, call: Call, result: types.CallToolResult) -> None:
        text, limit = flatten(result), self._limits.chars_for(tool_of(call))
        call.full_chars, call.is_error, call.result = len(text), result.is_error, text[:limit]
        if len(text) > limit:
            call.result += (
                f"{CUT}showing {limit} of {len(text)} characters; "
                "ask for fewer rows or columns, and page for the rest]"
            )
