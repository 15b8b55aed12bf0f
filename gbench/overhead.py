"""Work that Python would do for nothing while gbench starts."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager


def start_lean() -> None:
    """For gbench's own processes: the command and its kernel."""
    gc.set_threshold(100_000)  # at Python's 700, searches for garbage take a third of the start
    # Two libraries try these and do without: ipykernel its debugger, and jsonschema a parser of
    # IRIs, which takes 0.7 s to build.
    sys.modules.update(debugpy=None, rfc3987_syntax=None)  # type: ignore[call-overload]


@contextmanager
def lasting_objects() -> Iterator[None]:
    """For a block that makes many objects and no garbage, such as a large import."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()  # with the next line, it files them as old without looking at each
        gc.unfreeze()
        if was_on:
            gc.enable()
