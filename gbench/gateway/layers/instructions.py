"""The servers' instructions: plus `context:`, and as `require_instructions:` asks."""

from contextlib import AbstractAsyncContextManager, nullcontext
from datetime import date
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from gbench import worlds
from gbench.errors import BrokenRunError
from gbench.files import file_digests, read_text
from gbench.gateway.layers.protocol import Layer
from gbench.gateway.protocols import Session
from gbench.study.params import Condition
from gbench.study.tasks import Task

MAX_BYTES = 10_000_000


class Instructions(Layer):
    def __init__(self, condition: Condition, folder: Path, reference_date: date) -> None:
        self.condition = condition
        self._context = condition.context and _read(condition.context, folder, reference_date)

    def wrap(self, session: Session, task: Task) -> AbstractAsyncContextManager[Session]:
        text = "\n\n".join(filter(None, [session.instructions, self._context]))
        if missing := [part for part in self.condition.require_instructions if part not in text]:
            raise BrokenRunError(
                f"its instructions lack {missing[0]!r}: the gateway may be dropping them. "
                "Mend it, or supply them with `context:`"
            )
        return nullcontext(
            SimpleNamespace(instructions=text, list_tools=session.list_tools, call=session.call)
        )

    @staticmethod
    def describe(condition: Condition, folder: Path) -> dict[str, Any]:
        return {"context": condition.context} | file_digests(folder, [condition.context])


def _read(context: str, folder: Path, reference_date: date) -> str:
    """The context of the world, or else the text of the file, that has this name."""
    if world := worlds.named(context):
        return world.context(reference_date)
    return read_text(folder / context, MAX_BYTES)
