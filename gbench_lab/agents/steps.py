"""A script is a generator: it yields one turn's calls, and is sent their results as text."""

from collections.abc import Generator
from typing import Any, NamedTuple, TypeVar

T = TypeVar("T")
CALLS_A_TURN = 128  # OpenAI's API refuses a message with more


class GiveUpError(Exception):
    """The surface has not shown enough to go on. The message ends the agent's final reply."""


class Request(NamedTuple):
    tool: str
    arguments: dict[str, Any]
    expected_error: str | None = None  # an error with these words is an answer; any other ends it


Steps = Generator[list[Request], list[str], T]


def together(*scripts: Steps[Any]) -> Steps[None]:
    """Run scripts side by side, so that their calls share turns."""
    waiting = [(script, asked) for script in scripts if (asked := next(script, None)) is not None]
    while waiting:
        results = iter((yield [request for _, asked in waiting for request in asked]))
        answered, waiting = waiting, []
        for script, asked in answered:
            try:
                waiting.append((script, script.send([next(results) for _ in asked])))
            except StopIteration:
                continue


def batches(items: list[T], size: int) -> list[list[T]]:
    return [items[start : start + size] for start in range(0, len(items), size)]
