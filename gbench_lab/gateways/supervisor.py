"""Runs a command until its own input closes, then ends it and removes its folder.

gbench holds the other end of that input, and the system closes it however gbench ends, so not
even `kill -9` leaves a gateway running. Usage: python supervisor.py FOLDER COMMAND...
"""

import os
import shutil
import signal
import subprocess
import sys
import threading
from contextlib import suppress


def main(folder: str, *command: str) -> None:
    over = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: over.set())
    child = subprocess.Popen(command, cwd=folder, stdin=subprocess.DEVNULL, start_new_session=True)

    def watch_input() -> None:
        os.read(0, 1)
        over.set()

    threading.Thread(target=watch_input, daemon=True).start()
    while child.poll() is None and not over.wait(0.1):
        pass
    with suppress(ProcessLookupError):  # the group has the gateway's own workers too
        os.killpg(child.pid, signal.SIGKILL)
    child.wait()
    shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
