"""A session with MCP servers, and an endpoint, which gives each run something to connect to."""

from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Protocol

from gbench.records import EndState

if TYPE_CHECKING:
    from mcp import types
    from mcp.server import MCPServer, Server

    from gbench.study.tasks import Task


class Session(Protocol):
    @property
    def instructions(self) -> str: ...

    async def list_tools(self) -> "list[types.Tool]":
        """The tools as they are now. In a run it is called on every turn, and is cheap."""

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
    scratch: str = ""  # a folder that is removed when it ends, however gbench does
    offline: bool = False  # it is not told of the user's HTTP proxy, whose URL may hold a password


@dataclass(frozen=True)
class Servers:
    """Several targets that make one session, by their names in `source`."""

    source: str
    targets: dict[str, Http | Stdio]
    hidden: dict[str, list[str]] = field(default_factory=dict)  # patterns of each one's tools
    ungraded: tuple[str, ...] = ()  # those that this run may only read: a write would go unseen


def members(target: Any) -> list[Any]:
    """The servers that a session with `target` connects to."""
    return list(target.targets.values()) if isinstance(target, Servers) else [target]


@dataclass(frozen=True)
class RunSetup:
    """What one run connects to. For a write task, `read_back` gives what it has written."""

    target: "Http | Stdio | Servers | Server[Any] | MCPServer"
    read_back: Callable[[], Awaitable[EndState]] | None = None
    watch: Callable[[Session], Session] = lambda session: session  # to see the run's calls
    disconnect_first: bool = False  # before `read_back`, so that a server commits or lets go


class Endpoint(Protocol):
    """A condition's servers. One may also have `findings`: lines that the report repeats."""

    def set_up(self, task: "Task") -> AbstractAsyncContextManager[RunSetup]:
        """Get ready for one run. A write task starts on an empty table."""
