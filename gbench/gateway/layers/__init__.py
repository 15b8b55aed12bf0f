"""What stands between an agent and a condition's servers. Importing this does not import mcp."""

from collections.abc import AsyncIterator, Iterable
from contextlib import AsyncExitStack, asynccontextmanager

from gbench.gateway.layers.find_run.layer import FindRunLayer
from gbench.gateway.layers.hide_tools import HideTools
from gbench.gateway.layers.instructions import Instructions
from gbench.gateway.layers.masking import Masking
from gbench.gateway.layers.protocol import Layer
from gbench.gateway.layers.through.layer import Through
from gbench.gateway.layers.write_guard.layer import WriteGuard
from gbench.gateway.protocols import Session
from gbench.records import Call
from gbench.study.tasks import Task

# In order, from the servers to the agent.
LAYERS: list[type[Layer]] = [
    Masking,
    WriteGuard,
    HideTools,
    Through,
    FindRunLayer,
    Instructions,
]


@asynccontextmanager
async def wrap(session: Session, layers: Iterable[Layer], task: Task) -> AsyncIterator[Session]:
    async with AsyncExitStack() as stack:
        for layer in layers:
            session = await stack.enter_async_context(layer.wrap(session, task))
        yield session


def unwrap(name: str, arguments: str) -> tuple[str, str]:
    """The tool and JSON arguments that an agent's call has when it reaches the servers.

    >>> unwrap("run", '{"tool": "list_films", "args": {"year": 1999}}')
    ('list_films', '{"year":1999}')
    """
    for layer in reversed(LAYERS):
        name, arguments = layer.unwrap(name, arguments)
    return name, arguments


def tool_of(call: Call) -> str:
    """The tool that a call reached, from behind any layer. One that reached several is its own."""
    reached = {tool_of(each) for each in call.inner}
    return reached.pop() if len(reached) == 1 else unwrap(call.name, call.arguments)[0]
