"""A program under the supervisor, from its start to the end of its last child."""

import asyncio
from contextlib import suppress
from pathlib import Path

from gbench.errors import BrokenRunError
from gbench.gateway.supervisor import supervised
from gbench.gateway.transports import last_words

MOST_PRINTED = 2**26  # bytes. Some programs print every result that they get
KEPT_OF_STDERR = 2**16
MESSAGE_CHARS = 350


class _Output(asyncio.SubprocessProtocol):
    def __init__(self) -> None:
        self.stdout, self.stderr, self.printed = bytearray(), bytearray(), 0
        self.over, self.exited = asyncio.Event(), asyncio.Event()

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        self.printed += len(data)
        if self.printed > MOST_PRINTED:
            self.over.set()
        else:
            (self.stdout if fd == 1 else self.stderr).extend(data)
            del self.stderr[:-KEPT_OF_STDERR]

    def process_exited(self) -> None:
        self.exited.set()

    def connection_lost(self, _error: Exception | None) -> None:
        self.over.set()


async def output_of(name: str, command: list[str], env: dict[str, str], folder: Path) -> str:
    """It works in `folder`/work and reads `folder`/input. The supervisor removes `folder`."""
    with (folder / "input").open("rb") as given:
        process, output = await asyncio.get_running_loop().subprocess_exec(
            _Output,
            *supervised(command, str(folder), "agent"),
            stdin=given,
            env=env,
            cwd=folder / "work",
            start_new_session=True,  # Ctrl-C is for gbench to pass on
        )
    try:
        await output.over.wait()
    finally:
        with suppress(ProcessLookupError):
            process.terminate()
        await output.exited.wait()
        process.close()
    if output.printed > MOST_PRINTED:
        raise BrokenRunError(f"{name} printed over {MOST_PRINTED // 2**20} MB, and was ended")
    if status := process.get_returncode():
        said = (output.stdout[-KEPT_OF_STDERR:] + b"\n" + output.stderr).decode(errors="replace")
        raise BrokenRunError(f"{name} exited with {status}: {last_words(said)[-MESSAGE_CHARS:]}")
    return output.stdout.decode(errors="replace")
