"""Starting an outside program for one run, apart from the machine's keys and settings."""

from dataclasses import dataclass, field
from pathlib import Path

from gbench.records import Limits
from gbench.study.agent import AgentSpec


@dataclass(frozen=True)
class Wiring:
    """All that a program is told about its run."""

    prompt: str
    system: str  # the task's. The server's instructions are for the program to fetch
    model: str  # as the provider names it
    provider: str
    effort: str
    limits: Limits
    base_url: str  # the provider meter's, with no path
    key: str = field(repr=False)  # works only at that meter, for this run
    mcp_url: str  # streamable HTTP, with no header needed


class Program:
    """`folder` is the study's, from which the paths in `spec` start."""

    def __init__(self, spec: AgentSpec, folder: Path) -> None:
        self._spec, self._folder = spec, folder

    def check(self, provider: str) -> str:
        """Its version, which for a script holds a digest, so that an edit changes it.

        Raises GbenchError if it is not installed, or does not speak to this provider.
        """
        raise NotImplementedError

    async def run(self, wiring: Wiring) -> str:
        """Its answer. A crash raises BrokenRunError. Cancelled, it ends with all its children."""
        raise NotImplementedError
