"""A gateway's process: started under a supervisor, waited for, and always stopped."""

import asyncio
import socket
import subprocess
import tempfile
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager, suppress
from pathlib import Path

from gbench.errors import GbenchError
from gbench.gateway.serving import LOOPBACK
from gbench.gateway.supervisor import supervised
from gbench.gateway.transports import how_it_ended
from gbench.study.secrets import redact

START_SECONDS = 300


def free_port() -> int:
    with socket.create_server((LOOPBACK, 0)) as probe:
        return int(probe.getsockname()[1])


@asynccontextmanager
async def running(
    name: str, command: list[str], env: dict[str, str], folder: Path, port: int
) -> AsyncIterator[None]:
    """Entered once the command listens on `port`. On the way out, `folder` is removed."""
    with (
        tempfile.TemporaryFile("w+", errors="replace") as log,
        subprocess.Popen(
            supervised(command, scratch=str(folder)),
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            env=env,
            start_new_session=True,
        ) as process,
        ExitStack() as stack,
    ):
        stack.callback(process.terminate)
        if not await _listens(process, port):
            why = how_it_ended(log) or f"; it was silent for {START_SECONDS} s"
            raise GbenchError(f"{name} did not start{redact(why)}")
        yield


async def _listens(process: subprocess.Popen[bytes], port: int) -> bool:
    with suppress(TimeoutError):
        async with asyncio.timeout(START_SECONDS):
            while process.poll() is None:
                await asyncio.sleep(0.1)
                with suppress(ConnectionError):
                    _, writer = await asyncio.open_connection(LOOPBACK, port)
                    writer.close()
                    return True
    return False
