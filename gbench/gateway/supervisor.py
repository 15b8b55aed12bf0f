"""Runs a server or an agent, and ends it and its children however gbench ends, `kill -9` included.

It passes on the MCP messages in a server's output, one to a line, and the rest goes to stderr.
An agent's output and exit status pass as they are.
It is run as a script, once a session, so it starts on the standard library alone.
"""

import codecs
import json
import os
import re
import select
import shutil
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress

EXITED = "it exited with "  # starts the last line of a failed server's stderr
QUIET_SECONDS = 0.05
GRACE_SECONDS = 1  # the MCP SDK kills this process 2 s after asking it to end
_SET_CHILD_SUBREAPER = 36
_MESSAGE = re.compile(r'\{\s*"(jsonrpc|id|result|error|method|params)"\s*:')
_A_SERVERS_REQUEST = ("ping", "elicitation/", "sampling/", "roots/")
_DECODER = json.JSONDecoder(parse_int=str)


def supervised(command: list[str], scratch: str = "", role: str = "server") -> list[str]:
    """`command` under this supervisor, which removes the folder `scratch` at the end."""
    return [sys.executable, "-I", __file__, role, str(os.getpid()), scratch, *command]


def split(text: str) -> tuple[list[str], str]:
    """The whole messages in a line or in the start of one, and what follows the last of them."""
    messages, taken, place = [], 0, 0
    while found := _MESSAGE.search(text, place):
        start = found.start()
        try:
            value, place = _DECODER.raw_decode(text, start)
        except (json.JSONDecodeError, RecursionError) as error:
            place = max(getattr(error, "pos", len(text)), found.end())
            continue
        # A server that logs what it receives would otherwise seem to be asking it back.
        echo = not str(value.get("method", "ping")).startswith(_A_SERVERS_REQUEST) and "id" in value
        if "jsonrpc" in value and not (echo and text[taken:start].strip()):
            messages.append(text[start:place])
            taken = place
    return messages, text[taken:]


def _pass_on(text: str) -> str:
    messages, rest = split(text)
    sys.stdout.buffer.writelines(f"{message}\n".encode() for message in messages)
    sys.stdout.buffer.flush()
    return rest


def _relay(server: "subprocess.Popen[bytes]", wanted: Callable[[], bool]) -> None:
    assert server.stdout
    decoder = codecs.getincrementaldecoder("utf-8")("replace")
    pieces: list[str] = []  # of a line that has not ended
    while wanted():
        ended = server.poll() is not None  # a child of it may hold the output open
        if select.select([server.stdout], [], [], QUIET_SECONDS)[0]:
            if not (read := os.read(server.stdout.fileno(), 2**16)):
                break
            *ends, start = decoder.decode(read).split("\n")
            for end in ends:
                if noise := _pass_on("".join([*pieces, end])).strip():
                    print(noise, file=sys.stderr, flush=True)
                pieces.clear()
            pieces.append(start)
        elif ended:
            break
        elif len(pieces) > 1 or (pieces and pieces[0]):
            pieces = [_pass_on("".join(pieces))]  # a reply may lack its newline
    print(_pass_on("".join(pieces)), end="", file=sys.stderr, flush=True)


def _end(child: "subprocess.Popen[bytes]", with_strays: bool) -> None:
    children = []
    if with_strays:
        import psutil  # for children that have left the process group, as browsers do

        children = psutil.Process().children(recursive=True)
    # Asked first, since a launcher such as `docker run` must pass that on.
    for how in signal.SIGTERM, signal.SIGKILL:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(child.pid, how)
        for each in children:
            with suppress(psutil.Error):
                each.send_signal(how)
        with suppress(subprocess.TimeoutExpired):
            child.wait(GRACE_SECONDS)


def _server(command: tuple[str, ...], wanted: Callable[[], bool]) -> int:
    server = subprocess.Popen(command, stdout=subprocess.PIPE, start_new_session=True)
    try:
        _relay(server, wanted)
    finally:
        with suppress(subprocess.TimeoutExpired):
            server.wait(GRACE_SECONDS / 4)  # an idle one ends with its input
        if status := server.poll():
            with suppress(OSError):
                print(f"\n{EXITED}{status if status > 0 else 128 - status}", file=sys.stderr)
        _end(server, with_strays=status is None)
    return 0


def _agent(command: tuple[str, ...], wanted: Callable[[], bool]) -> int:
    if sys.platform == "linux":
        import ctypes

        ctypes.CDLL(None).prctl(_SET_CHILD_SUBREAPER, 1, 0, 0, 0)  # its daemons stay in reach
    agent = subprocess.Popen(command, start_new_session=True)
    while wanted() and agent.poll() is None:
        time.sleep(QUIET_SECONDS)
    _end(agent, with_strays=True)
    status = agent.wait()
    return status if status >= 0 else 128 - status  # as a shell gives a signal


def main(role: str, parent: str, scratch: str, *command: str) -> None:
    told_to_end = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: told_to_end.set())
    run = {"server": _server, "agent": _agent}[role]
    try:
        sys.exit(run(command, lambda: os.getppid() == int(parent) and not told_to_end.is_set()))
    except OSError as error:
        sys.exit(str(error))
    finally:
        if scratch:
            shutil.rmtree(scratch, ignore_errors=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
