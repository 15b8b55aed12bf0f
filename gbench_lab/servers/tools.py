"""A tool with typed parameters, and an MCP server that offers a list of them."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property
from typing import Annotated, Any, Literal, Self

from mcp import types
from mcp.server import Server
from pydantic import Field, FiniteFloat, TypeAdapter, ValidationError, model_validator

from gbench.gateway.session import text_result
from gbench.validation import Strict
from gbench_lab.backend import Store
from gbench_lab.servers import mcp_server
from gbench_lab.sql.messages import ToolError

Handler = Callable[..., Awaitable[str]]  # of the run's store, then the arguments by name
_ADAPTERS: dict[str, TypeAdapter[Any]] = {
    "string": TypeAdapter(str, config={"coerce_numbers_to_str": True}),
    "integer": TypeAdapter(Annotated[int, Field(gt=-(2**62), lt=2**62)]),
    "number": TypeAdapter(FiniteFloat),
    "boolean": TypeAdapter(bool),
    "date": TypeAdapter(date),
    "object": TypeAdapter(dict[str, str | int | float | bool | None]),
}


class Parameter(Strict):
    """Required, unless it has a `default` or is `optional`, when its default is null."""

    description: str = ""
    type: Literal["string", "integer", "number", "boolean", "date", "object"] = "string"
    values: list[str | int] | None = Field(default=None, min_length=1)
    default: str | int | float | bool | date | None = None
    optional: bool = False

    @model_validator(mode="after")
    def _fits_its_type(self) -> Self:
        try:
            if self.values:
                self.values = [self._typed("each of values", value) for value in self.values]
            if self.default is not None:
                self.default = self.read("default", self.default)
        except ToolError as error:
            raise ValueError(str(error)) from None
        return self

    @property
    def required(self) -> bool:
        return self.default is None and not self.optional

    def json_schema_of_value(self) -> dict[str, Any]:
        schema = {
            "type": "string" if self.type == "date" else self.type,
            "format": "date" if self.type == "date" else None,
            "description": self.description or None,
            "enum": self.values,
            "default": str(self.default) if isinstance(self.default, date) else self.default,
        }
        return {key: value for key, value in schema.items() if value is not None}

    def read(self, name: str, given: Any) -> Any:
        # Models often fill an argument that they do not need with null or an empty string.
        if given is None or (given == "" and not self.required):
            if self.required:
                raise ToolError(f"{name} is required.")
            return self.default
        value = self._typed(name, given)
        if not self.values:
            return value
        for allowed in self.values:
            if str(allowed).lower() == str(value).strip().lower():
                return allowed
        raise ToolError(f"{name} cannot be {value!r}; use {', '.join(map(str, self.values))}.")

    def _typed(self, name: str, given: Any) -> Any:
        adapter = _ADAPTERS[self.type]
        if self.type == "string" and isinstance(given, list):
            given = ",".join(map(str, given))
        try:
            if self.type == "object" and isinstance(given, str):
                return adapter.validate_json(given)
            return adapter.validate_python(given)
        except ValidationError:
            kind = "a date like 2026-01-31" if self.type == "date" else f"of type {self.type}"
            raise ToolError(f"{name} must be {kind}.") from None


@dataclass(frozen=True)
class LabTool:
    name: str
    description: str
    handler: Handler
    parameters: dict[str, Parameter] = field(default_factory=dict)
    writes: bool = False

    @cached_property
    def listing(self) -> types.Tool:
        properties = {name: p.json_schema_of_value() for name, p in self.parameters.items()}
        schema: dict[str, Any] = {"type": "object", "properties": properties}
        if required := [name for name, p in self.parameters.items() if p.required]:
            schema["required"] = required
        hints = types.ToolAnnotations(read_only_hint=not self.writes)
        return types.Tool(
            name=self.name, description=self.description, input_schema=schema, annotations=hints
        )

    async def call(self, store: Store, given: dict[str, Any]) -> str:
        if unknown := [name for name in given if name not in self.parameters]:
            takes = ", ".join(self.parameters) or "no arguments"
            raise ToolError(f"There is no argument '{unknown[0]}'; {self.name} takes {takes}.")
        arguments = {name: p.read(name, given.get(name)) for name, p in self.parameters.items()}
        return await self.handler(store, **arguments)


class Tools(list[LabTool]):
    def add(self, description: str, **parameters: Parameter | str) -> Callable[[Handler], None]:
        """A decorator that lists a function as a tool. Text alone describes a required string."""
        typed = {
            name: Parameter(description=given) if isinstance(given, str) else given
            for name, given in parameters.items()
        }
        return lambda handler: self.append(LabTool(handler.__name__, description, handler, typed))


def optional(description: str, **more: Any) -> Parameter:
    return Parameter(description=description, optional=True, **more)


def tool_server(server: str, instructions: str, tools: list[LabTool], store: Store) -> Server[Any]:
    by_name = {tool.name: tool for tool in tools}

    async def call(name: str, arguments: dict[str, Any]) -> types.CallToolResult:
        if name not in by_name:
            return no_such_tool(name, list(by_name))
        try:
            return text_result(await by_name[name].call(store, arguments))
        except ToolError as error:
            store.refusals[f"{server}-{name}"] += 1
            return text_result(str(error), is_error=True)

    return mcp_server(server, instructions, [tool.listing for tool in tools], call)


def no_such_tool(name: str, known: list[str]) -> types.CallToolResult:
    return text_result(f"There is no tool {name}; the tools are {', '.join(known)}.", is_error=True)
