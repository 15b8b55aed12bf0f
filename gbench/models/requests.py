"""A request that an outside agent wrote, in any dialect: what it asks for, and what it holds."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from gbench.models.endpoints import Dialect
from gbench.models.settings import REASONING_KEYS
from gbench.records import Conversation, Tool

Body = dict[str, Any]

# The starts of the types of tools that the client runs, or that only search the request's own.
_CLIENT_TOOL = re.compile(
    "function|custom|namespace|tool_search|local_shell|apply_patch|bash_|text_editor_|memory_"
    "|computer"
)
# Each has the provider fetch, run or keep something, at a price that no reply's usage shows.
_HOSTED_KEYS = (
    *("mcp_servers", "container", "web_search_options", "search_parameters", "plugins"),
    *("background", "conversation", "prompt", "cachedContent", "cached_content"),
)
_OUTPUT_KEYS = ("max_completion_tokens", "max_output_tokens", "maxOutputTokens", "max_tokens")
_DECLARATIONS = ("functionDeclarations", "function_declarations")
_SCHEMA_KEYS = ("parameters", "input_schema", "parametersJsonSchema", "parameters_json_schema")


def _first(holder: Body, *keys: str) -> Any:
    return next((holder[key] for key in keys if holder.get(key) is not None), None)


def _declared(body: Body) -> list[Body]:
    """The Responses API also takes tools among its input."""
    items = body["input"] if isinstance(body.get("input"), list) else []
    more = (item["tools"] for item in items if item.get("type") == "additional_tools")
    return [tool for tools in (body.get("tools") or (), *more) for tool in tools]


class Asked:
    """All that must be known before a request is sent on. A malformed one raises any error."""

    def __init__(self, body: Body, size: int, model: str = "") -> None:
        self.size = size  # in bytes
        given = body | (_first(body, "generationConfig", "generation_config") or {})
        self.model: str = model or body["model"]
        self.output: int | None = _first(given, *_OUTPUT_KEYS)
        self.replies = int(_first(given, "n", "candidateCount") or 1)
        self.tiers = {str(body[key]) for key in ("service_tier", "speed") if body.get(key)}
        self.stored = bool(body.get("previous_response_id"))  # the provider adds what came before
        self.has_tools = bool(declared := _declared(body))
        self.hosted = [key for key in _HOSTED_KEYS if body.get(key) not in (None, False, [], "")]
        self.hosted += [kind for tool in declared for kind in _hosted(tool)]
        self.reasoning = {key: given[key] for key in REASONING_KEYS if given.get(key)}
        sent = {"max_tokens": self.output, "temperature": given.get("temperature")}
        sent["reasoning_sent"] = self.reasoning or None
        self.settings = {name: value for name, value in sent.items() if value is not None}
        if not (self.model.isprintable() and (self.output or 1) > 0 and self.replies > 0):
            raise ValueError("its model or its output limit is not valid")


def _hosted(tool: Body) -> list[str]:
    if kind := tool.get("type"):
        local = (tool.get("environment") or {}) == {"type": "local"}
        return [] if local or _CLIENT_TOOL.match(kind) else [kind]
    return [] if "name" in tool else [key for key in tool if key not in _DECLARATIONS]


class Result(NamedTuple):
    id: str  # empty in Gemini's dialect, where a name and an order tell which call it answers
    name: str
    text: str


@dataclass
class Contents:
    system: str = ""
    opening: str = ""  # what it says before the model's first reply
    later: list[str] = field(default_factory=list)  # all other text but the results
    added: list[str] = field(default_factory=list)  # those of them that the model did not write
    results: list[Result] = field(default_factory=list)
    tools: list[Tool] = field(default_factory=list)

    def as_conversation(self) -> Conversation:
        """For a tokenizer, where the provider counts nothing."""
        texts = [self.opening, *self.later, *(result.text for result in self.results)]
        return Conversation(system=self.system, prompt="\n".join(texts), tools=self.tools)


class Reader:
    """Reads one run's requests. Each repeats the last, so equal texts and tools are kept once."""

    def __init__(self) -> None:
        self._texts: dict[str, str] = {}
        self._tools: list[tuple[Any, list[Tool]]] = []

    def read(self, dialect: Dialect, body: Body) -> Contents:
        declared, contents = _declared(body), Contents()
        system = [_first(body, "system", "instructions", "systemInstruction", "system_instruction")]
        system += [tool.get("description") for tool in declared if tool.get("type") == "namespace"]
        opening: list[Any] = []
        items = _first(body, "messages", "input", "contents") or []
        for item in [{"content": items}] if isinstance(items, str) else items:
            role = item.get("role") or ("model" if "type" in item else "user")
            results, rest = _split(dialect, item)
            contents.results += [each._replace(text=self._once(each.text)) for each in results]
            if contents.later or results or role in ("assistant", "model"):
                contents.later.append(self._once(rest))
                contents.added += contents.later[-1:] * (role not in ("assistant", "model"))
            else:
                (system if role in ("system", "developer") else opening).append(rest)
        contents.system, contents.opening = self._once(system), self._once(opening)
        if not (known := [tools for raw, tools in self._tools if raw == declared]):
            known.append(list(_tools(declared)))
            self._tools.append((declared, known[0]))
        contents.tools = known[0]
        return contents

    def _once(self, content: Any) -> str:
        text = _text(content)
        # A client may cut an emoji in half, which a run file cannot hold.
        text = text if text.isascii() else text.encode(errors="replace").decode()
        return self._texts.setdefault(text, text)


def _split(dialect: Dialect, item: Body) -> tuple[list[Result], Any]:
    """A message's tool results, and the rest of it."""
    if item.get("role") == "tool" and dialect == "Chat":
        return [Result(item.get("tool_call_id", ""), "", _text(item.get("content")))], None
    if str(item.get("type")).endswith("_output"):
        output = item["output"] if "output" in item else json.dumps(item.get("tools"))
        return [Result(item.get("call_id", ""), "", _text(output))], None
    parts = _first(item, "content", "parts") or []
    results, rest = [], [item.get("tool_calls"), item.get("arguments")]
    for part in parts if isinstance(parts, list) else [parts]:
        if not isinstance(part, dict):
            rest.append(part)
        elif part.get("type") == "tool_result":
            results.append(Result(part["tool_use_id"], "", _text(part.get("content"))))
        elif given := _first(part, "functionResponse", "function_response"):
            response = {
                k: v for k, v in (given.get("response") or {}).items() if v != given["name"]
            }
            # Most clients wrap a text in an object of one key, since the API takes no bare one.
            bare = [value for value in response.values() if isinstance(value, str)]
            text = (
                bare[0] if bare and len(response) == 1 else json.dumps(response, ensure_ascii=False)
            )
            results.append(Result("", given["name"], text))
        else:
            rest.append(part)
    return results, rest


def _text(content: Any) -> str:
    """The words in a message's parts, and in its calls. An image has none."""
    if isinstance(content, list):
        return "\n".join(filter(None, map(_text, content)))
    if isinstance(content, dict):
        if call := _first(content, "function", "functionCall", "input"):
            return json.dumps(call, ensure_ascii=False)
        return _text(_first(content, "text", "parts", "thinking", "tool_name"))
    return content if isinstance(content, str) else ""


def _tools(declared: list[Body]) -> Iterator[Tool]:
    """Those that the model is shown. One that is deferred comes later, as a search's result."""
    for entry in declared:
        if group := _first(entry, "tools", *_DECLARATIONS):
            yield from _tools(group)
        elif not entry.get("defer_loading"):
            tool = _first(entry, "function", "custom") or entry
            shown = {
                "name": _first(tool, "name", "type"),
                "description": tool.get("description") or "",
            }
            stored = json.dumps(
                shown | {"parameters": _first(tool, *_SCHEMA_KEYS) or {}}, ensure_ascii=False
            )
            if shown["name"]:
                yield Tool.model_validate_json(stored.encode(errors="replace"))
