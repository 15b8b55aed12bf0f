"""Write tasks on a server that gbench did not start: the verifier empties and reads the table."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from gbench.gateway.protocols import Endpoint, RunSetup
from gbench.study.params import VerifierSpec
from gbench.study.tasks import Task

CLAIMS = "claims"  # the folder in which the verifier notes the rows that a run has written


class Verified:
    def __init__(self, endpoint: Endpoint, spec: VerifierSpec, out_dir: Path, folder: Path) -> None:
        from gbench.score.verifier import Verifier  # it imports SQLAlchemy

        self.verifier = Verifier(spec, out_dir / CLAIMS, folder)
        self._endpoint = endpoint

    @asynccontextmanager
    async def set_up(self, task: Task) -> AsyncIterator[RunSetup]:
        async with self._endpoint.set_up(task) as setup:
            if not task.writes:
                yield setup
                return
            async with self.verifier.reserve(task) as table:
                yield RunSetup(setup.target, table.read_back, table.journaled)
