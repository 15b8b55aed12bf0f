"""Lines for the person who is waiting, or who has mistyped a name."""

import difflib
import sys
from collections.abc import Iterable

MOST_LISTED = 30


def say(text: str) -> None:
    """Print a line that shows in the notebook, and at the terminal of `gbench run` too.

    >>> say("16 of 16 runs are done.")
    """
    print(text, file=sys.stderr, flush=True)


def nearest(given: str, known: Iterable[str], cutoff: float = 0.6) -> str | None:
    """The known name that is most like `given`, if any is like it."""
    return next(iter(difflib.get_close_matches(given, known, n=1, cutoff=cutoff)), None)


def did_you_mean(given: str, known: Iterable[str], cutoff: float = 0.6) -> str:
    """The end of an error message: the nearest known name, or else the names if they are few.

    >>> did_you_mean("modles", ["models", "tasks"])
    "did you mean 'models'?"
    """
    names = {name.lower(): name for name in known}
    if near := nearest(given.lower(), names, cutoff):
        return f"did you mean '{names[near]}'?"
    if len(names) > MOST_LISTED:
        return "no known name is like it"
    return f"use {', '.join(names.values())}"
