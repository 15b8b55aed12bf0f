"""A model as the loop sees it, and the meter that its calls are charged to."""

from typing import Protocol

from gbench.errors import RunEndedError
from gbench.records import Conversation, Ending, Turn, Usage


class Model(Protocol):
    async def reply(self, conversation: Conversation) -> Turn:
        """The next turn, with its usage. The loop fills in the results of its calls."""


class Meter(Protocol):
    """Charges one run's model calls to the study's budget. Calls at once have their own `lane`."""

    async def permit(self, worst: Usage | None = None, lane: int = 0) -> None:
        """Called just before a request is sent, with the most that it can use, which is set aside.

        Waits for room in the budget. Raises RunEndedError if the request may not be sent.
        """

    async def charge(self, usage: Usage | None, lane: int = 0) -> None:
        """Settle the call. With None, its fate is unknown and its worst case stands.

        After Ctrl-C it then raises RunEndedError, so that the reply's tool calls are not made.
        """


async def charge_reply(meter: Meter, turn: Turn, *lane: int) -> None:
    """A reply that calls no tool outlives a stop: it is paid for, and may finish its run."""
    try:
        await meter.charge(turn.usage, *lane)
    except RunEndedError as ended:
        if turn.calls or ended.ending is not Ending.STOPPED:
            raise
