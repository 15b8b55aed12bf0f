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
    for number in _parameter_cells(history.input_hist_raw, names):
        if number in history.exceptions:
            raise GbenchError("the parameter cell failed; mend it, and run it again")
        for name in _ASSIGNED.findall(history.input_hist_raw[number]):
            if name not in names:
                raise GbenchError(f"unknown parameter '{name}'; {did_you_mean(name, names)}")
    return {name: shell.user_ns.get(name) for name in names}


def _parameter_cells(executed: list[str], names: Collection[str]) -> list[int]:
    """The latest cell to set most of `names`, and the cell just run if it only sets constants."""
    earlier = [n for n, cell in enumerate(executed) if cell != executed[-1]][::-1]
    setting_most = (
        n for n in earlier if 2 * len(set(_ASSIGNED.findall(executed[n])) & set(names)) > len(names)
    )
    just_run = [n for n in earlier[:1] if _sets_constants(executed[n])]
    return [next(setting_most, 0), *just_run]


def _sets_constants(cell: str) -> bool:
    with suppress(SyntaxError, ValueError):
        for statement in ast.parse(cell).body:
            if not isinstance(statement, ast.Assign):
                return False
            ast.literal_eval(statement.value)
        return True
    return False
