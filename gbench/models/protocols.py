"""A model as the loop sees it, and the meter that its calls are charged to."""

from typing import Protocol

from gbench.records import Conversation, Turn, Usage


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
        """Settle the call. With None, its fate is unknown and its worst case stands."""
