"""A session that answers a call which would write with an error, and does not send it."""

import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from mcp import types
from pydantic import ValidationError

from gbench.gateway.layers.write_guard import calls
from gbench.gateway.layers.write_guard.names import effect, own_words, words
from gbench.gateway.protocols import Session
from gbench.sql_writes import is_sql

_ACTION_KEYS = {"action", "operation", "op", "method", "command"}
_TAKES_SQL = re.compile(r"(?i)\bSQL (?:query|statement|command|string|to)\b")
# A GraphQL mutation; MongoDB's stages that write, and its shell's methods.
_OTHER_WRITE = re.compile(
    r"""(?mx) (?:^|\}) [ \t]* mutation\b \s* (?:\w+\s*)? (?:[{@]|\(\s*\$)
    | \$(?:out|merge)["']?\s*:
    | \bdb\.[\w.]*(?<=\.)(?:insert|update|delete|drop|remove|replace|bulkWrite|findOneAnd)\w*\("""
)
# Some SDKs spell out the protocol's defaults for every tool whose author marked nothing.
_DEFAULTS = types.ToolAnnotations(
    read_only_hint=False, destructive_hint=True, idempotent_hint=False, open_world_hint=True
)


class Refusal(types.CallToolResult):
    """The result of a call that was not sent."""


class Guard:
    _RULE = "this task only reads, and {}. Use a call that changes nothing."

    def __init__(self, session: Session, allowed: Callable[[str], bool]) -> None:
        self.instructions = session.instructions
        self._session, self._allowed = session, allowed
        self._tools: dict[str, types.Tool] = {}

    async def list_tools(self) -> list[types.Tool]:
        tools = await self._session.list_tools()
        self._tools |= {tool.name: tool for tool in tools}
        return tools

    def refused_tools(self) -> list[str]:
        return [name for name in self._tools if self._objection(name, {})]

    async def call(self, name: str, arguments: dict[str, Any]) -> types.CallToolResult:
        try:
            whys = self._objections(calls.unwrapped(name, arguments))
        except RecursionError:
            whys = ["its arguments are nested too deep to check"]
        if why := next(filter(None, whys), None):
            text = f"Not run: {self._RULE.format(why)}"
            return Refusal(content=[types.TextContent(type="text", text=text)], is_error=True)
        result = await self._session.call(name, arguments)
        if "tools" in words(name) or "tool" in words(name):
            self._learn(result)
        return result

    def _learn(self, result: types.CallToolResult) -> None:
        """A gateway that lists only a search shows its tools' annotations in what that finds."""
        texts = [block.text for block in result.content if isinstance(block, types.TextContent)]
        for _, part in calls.parts([result.structured_content, *(t for t in texts if "Hint" in t)]):
            if isinstance(part, dict) and part.get("annotations"):
                with suppress(ValidationError):
                    tool = types.Tool.model_validate({"inputSchema": {"type": "object"}} | part)
                    self._tools.setdefault(tool.name, tool)

    def _objections(self, unwrapped: list[tuple[str, dict[str, Any]]]) -> list[str | None]:
        return [self._objection(*call) for call in unwrapped]

    def _objection(self, name: str, arguments: Any) -> str | None:
        if self._allowed(name):
            return None
        tool, said = self._tools.get(name), effect(name)
        hints = (tool and tool.annotations) or types.ToolAnnotations()
        if said == "changes" or (said == "may change" and not hints.read_only_hint):
            return f"{name} changes things"
        schema = tool.input_schema.get("properties") if tool else None
        properties = schema if isinstance(schema, dict) else {}
        marked = not hints.read_only_hint and (
            hints.read_only_hint is False or hints.destructive_hint
        )
        unmarked = said == "reads" and hints.model_copy(update={"title": None}) == _DEFAULTS
        if marked and not unmarked and not _is_general(name, properties):
            return f"{name} is marked as a tool that changes things"
        declared = frozenset(k for k, spec in properties.items() if _TAKES_SQL.search(str(spec)))
        if calls.sql_writes(name, arguments, declared):
            return "this SQL writes"
        for key, value in calls.parts(arguments):
            if _OTHER_WRITE.search(f"{key}:\n{value if isinstance(value, str) else ''}"):
                return "this query writes"
            named = key in _ACTION_KEYS and isinstance(value, str) and value.isidentifier()
            if named and said != "reads" and effect(value) == "changes":
                return f"its {key} is {value}"
        return None


class KnownReads(Guard):
    """A call must be known to read: by its tool's annotation or name, its SQL, or `is_read`."""

    def __init__(self, session: Session, is_read: Callable[[str], bool] = lambda _: False) -> None:
        super().__init__(session, lambda _: False)
        self._is_read = is_read

    def _objections(self, unwrapped: list[tuple[str, dict[str, Any]]]) -> list[str | None]:
        # A tool that only runs others is known by what it runs.
        wrappers = {name for name, own in unwrapped[:-1] if not own and _runs(name)}
        judged = [call for call in unwrapped[:-1] if call[0] not in wrappers] + unwrapped[-1:]
        unknown = [f"{name} may write" for name, own in judged if not self._reads(name, own)]
        return [*super()._objections(unwrapped), *unknown]

    def _reads(self, name: str, arguments: dict[str, Any]) -> bool:
        tool = self._tools.get(name)
        is_marked = tool and tool.annotations and tool.annotations.read_only_hint
        has_sql = any(
            known and ("sql" in words(name) or (_runs(name) and is_sql(text)))
            for text, known in calls.sql_in(name, arguments)
        )
        return bool(is_marked) or has_sql or effect(name) == "reads" or self._is_read(name)


class Ungraded(KnownReads):
    """A server beside the one that a write task is graded on."""

    _RULE = "this server may only be read, and {}. Make changes with another server's tools."


def _runs(name: str) -> bool:
    return not calls.RUNS.isdisjoint(words(name))


def _is_general(name: str, properties: dict[str, Any]) -> bool:
    """Whether the tool does whatever it is given, so that each call is judged by itself."""
    named = own_words(name)
    return bool(
        {"query", "sql", "soql"}.intersection(named)
        or {"execute", "exec", "statement", "queries"}.intersection(named[-1:])
        or calls.SQL.intersection(properties)
        or (calls.RUNS.intersection(named) and {"query", "tools"}.intersection(properties))
        or calls.tool_key(name, properties)
    )
