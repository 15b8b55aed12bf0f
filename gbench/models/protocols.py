"""A model as the loop sees it, and the meter that its calls are charged to."""

from typing import Protocol

from gbench.records import Conversation, Turn, Usage


class Model(Protocol):
    async def reply(self, conversation: Conversation) -> Turn:
        """The next turn, with its usage. The loop fills in the results of its calls."""


class Meter(Protocol):
    """Charges one run's model calls to the study's budget."""

    async def permit(self) -> None:
        """Called just before a request is sent. Raises RunEndedError if it may not be."""

    async def charge(self, usage: Usage) -> None: ...
