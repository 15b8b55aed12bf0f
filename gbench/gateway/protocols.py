"""The parts of a run that can be swapped: the model, the endpoint, the session and the meter."""

from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Protocol

from gbench.records import Conversation, EndState, Turn, Usage

if TYPE_CHECKING:
    from mcp import types
    from mcp.server import MCPServer, Server

    from gbench.study.tasks import Task


class Model(Protocol):
    async def reply(self, conversation: Conversation) -> Turn:
        """The next turn, with its usage. The loop fills in the results of its calls."""


class Meter(Protocol):
    """Stands between one run's model calls and the study's money."""

    async def permit(self) -> None:
        """Called just before a request is sent. Raises RunEndedError if it may not be."""

    async def charge(self, usage: Usage) -> None: ...


class Session(Protocol):
    @property
    def instructions(self) -> str: ...

    async def list_tools(self) -> "list[types.Tool]": ...

    async def call(self, name: str, arguments: dict[str, Any]) -> "types.CallToolResult": ...


@dataclass(frozen=True)
class Http:
    url: str
    headers: dict[str, str] = field(default_factory=dict, repr=False)
    auth: Any = field(default=None, repr=False)  # an httpx2.Auth


@dataclass(frozen=True)
class Stdio:
    command: str
    args: list[str] = field(default_factory=list)
    env: dict[str, str] = field(default_factory=dict, repr=False)
    cwd: str | None = None


ReadBack = Callable[[], Awaitable[EndState]]


@dataclass(frozen=True)
class Lease:
    """One run's way in. A write task's lease starts on an empty table and can read it back."""

    target: "Http | Stdio | Server[Any] | MCPServer"
    read_back: ReadBack | None = None
    witness: Callable[[Session], Session] | None = None  # lets the endpoint hear the run's calls


class Endpoint(Protocol):
    def lease(self, task: "Task") -> AbstractAsyncContextManager[Lease]: ...
