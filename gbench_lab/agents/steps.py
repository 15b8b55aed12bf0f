"""A script is a generator: it yields one turn's calls, and is sent their results as text."""

from collections.abc import Generator
from typing import Any, NamedTuple, TypeVar

T = TypeVar("T")
CALLS_A_TURN = 128  # OpenAI's API refuses a message with more


class GiveUpError(Exception):
    """The script lacks a tool or a rule that it needs. The agent's last reply says which."""


class Request(NamedTuple):
    tool: str
    arguments: dict[str, Any]
    expected_error: str | None = None  # an error without these words ends the run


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
