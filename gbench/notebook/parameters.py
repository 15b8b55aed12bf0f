"""A notebook's parameters, checked alike whether papermill injected them or a person typed them."""

import ast
import re
import sys
from collections.abc import Collection
from contextlib import suppress
from typing import Any

from IPython.core.getipython import get_ipython

from gbench.errors import GbenchError
from gbench.messages import did_you_mean

_ASSIGNED = re.compile(r"^(\w+)\s*(?::[^=\n]*)?=(?!=)", re.MULTILINE)
_CHECKS = re.compile(r"\b(check_parameters|open_\w+)\(")


def check_parameters(*names: str) -> dict[str, Any]:
    """Refuse a parameter that is not one of `names`, and return the values of those that are.

    A misspelt one would be ignored, and a whole study paid for in place of a part of it.

    >>> check_parameters("source", "out_dir")  # doctest: +SKIP
    {'source': 'results/pilot', 'out_dir': None}
    """
    shell: Any = get_ipython()
    if shell is None:  # a notebook exported as a script has no cells to check
        return {name: getattr(sys.modules["__main__"], name, None) for name in names}
    history = shell.history_manager
    executed = history.input_hist_raw
    numbers = _parameter_cells(executed, names)
    if any(number in history.exceptions for number in numbers):
        raise GbenchError("the parameter cell failed; mend it, and run the notebook from there")
    for name in _unused("\n".join(history.input_hist_parsed[number] for number in numbers)):
        if name not in names:
            raise GbenchError(f"unknown parameter '{name}'; {did_you_mean(name, names)}")
    return {name: shell.user_ns.get(name) for name in names}


def _parameter_cells(executed: list[str], names: Collection[str]) -> list[int]:
    """The latest cell to set most of `names`, and those run between it and the first check."""
    now = len(executed) - 1
    setting_most = (
        number
        for number in reversed(range(now))
        if 2 * len(set(_ASSIGNED.findall(executed[number])) & set(names)) > len(names)
    )
    first = next(setting_most, max(now - 1, 0))
    checked = next((n for n in range(first + 1, now) if _CHECKS.search(executed[n])), now)
    # A cell of constants that was added later counts too, if it was run just now.
    added = [now - 1] if now - 1 > checked and _sets_constants(executed[now - 1]) else []
    return [*range(first, checked), *added]


def _unused(code: str) -> list[str]:
    """The variables that the code sets, less those that only serve to set another."""
    settings = [
        node for node in ast.parse(code).body if isinstance(node, ast.Assign | ast.AnnAssign)
    ]
    names = [node for each in settings for node in ast.walk(each) if isinstance(node, ast.Name)]
    read = {node.id for node in names if isinstance(node.ctx, ast.Load)}
    return [node.id for node in names if node.id not in read and not node.id.startswith("_")]


def _sets_constants(cell: str) -> bool:
    with suppress(SyntaxError, ValueError):
        for statement in ast.parse(cell).body:
            if not isinstance(statement, ast.Assign):
                return False
            ast.literal_eval(statement.value)
        return True
    return False
