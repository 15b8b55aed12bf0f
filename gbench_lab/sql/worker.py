"""The process that runs statements, one at a time, and exits when one passes a limit.

DuckDB can neither interrupt every statement nor count all of its memory, so the limits are on
the process. It also exits when its input closes, so it never outlives gbench.
"""

import os
import pickle
import sys
import threading
import time

import psutil

from gbench_lab.sql.messages import OUT_OF_MEMORY, OUT_OF_TIME, SqlLimits, ToolError

WATCH_EVERY_S = 0.02


class Watchdog(threading.Thread):
    def __init__(self, limits: SqlLimits) -> None:
        super().__init__(daemon=True)
        self._limits, self._process = limits, psutil.Process()
        self._most_bytes = self._process.memory_info().rss + limits.memory_mb * 2**20
        self._busy, self._deadline = threading.Event(), 0.0

    def __enter__(self) -> None:
        self._deadline = time.process_time() + self._limits.cpu_seconds
        self._busy.set()

    def __exit__(self, *_: object) -> None:
        self._busy.clear()

    def run(self) -> None:
        while self._busy.wait():
            time.sleep(WATCH_EVERY_S)
            if self._busy.is_set() and time.process_time() > self._deadline:
                os._exit(OUT_OF_TIME)
            if self._busy.is_set() and self._process.memory_info().rss > self._most_bytes:
                os._exit(OUT_OF_MEMORY)


def main() -> None:
    # DuckDB would import these at its first parameter, which takes longer than all the rest.
    sys.modules.update(pandas=None, numpy=None)  # type: ignore[call-overload]
    from gbench_lab.sql.database import Database

    requests, replies = sys.stdin.buffer, os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever a library prints must not land among the replies
    image, reference_date, limits = pickle.load(requests)
    database = Database(image, reference_date)
    del image
    watchdog = Watchdog(limits)
    watchdog.start()
    while True:
        request = pickle.load(requests)
        try:
            with watchdog:
                reply: object = database.run(request)
        except ToolError as error:
            reply = error
        pickle.dump(reply, replies)
        replies.flush()


if __name__ == "__main__":
    main()
