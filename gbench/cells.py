"""Using a notebook's functions elsewhere, so that a method which stands in cells stands once."""

import inspect
import json
import linecache
import sys
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

from gbench import paths
from gbench.errors import GbenchError

TAG = "definitions"


def definitions(notebook: str, bundled: bool = False) -> ModuleType:
    """The cells of a notebook that are tagged `definitions`, executed as a module.

    The notebook is the working folder's as last saved, if it has one and `bundled` is false.

    >>> definitions("03_analysis").ALPHA
    0.05
    """
    path = paths.find(notebook, "notebooks", ".ipynb", paths.BUNDLED if bundled else None)
    return _executed(path, path.read_text("utf-8"))


def edited(names: Mapping[str, Any], notebook: str) -> list[str]:
    """The functions and constants of a bundled notebook's definitions that differ in `names`."""
    bundled = definitions(notebook, bundled=True)
    return [
        name
        for name, value in vars(bundled).items()
        if (name.isupper() or getattr(value, "__module__", None) == bundled.__name__)
        and not isinstance(value, type)
        and _content(value) != _content(names.get(name))
    ]


def _content(value: Any) -> Any:
    """A function as its instructions alone, which are the same wherever it was typed."""
    if isinstance(value, CodeType):
        return value.co_code, value.co_names, [_content(each) for each in value.co_consts]
    function = inspect.unwrap(value)
    if isinstance(function, FunctionType):
        return _content(function.__code__), function.__defaults__
    return value


def refuse_outdated(source: str, name: str) -> None:
    """Raise for the source of a notebook that `gbench init` 0.1.0 copied: its imports are gone."""
    if "check_parameters(globals())" in source:
        raise GbenchError(
            f"{name} is from gbench 0.1.0; rename its notebooks/ folder, and run `gbench init .` "
            "beside that for today's"
        )


@cache
def _executed(path: Path, content: str) -> ModuleType:
    refuse_outdated(content, str(path))
    module = ModuleType(f"gbench_notebook_{path.stem}")
    sys.modules[module.__name__] = module  # dataclasses and pickle look a class's module up there
    cells = json.loads(content)["cells"]
    tagged = {n: c for n, c in enumerate(cells, 1) if TAG in c["metadata"].get("tags", [])}
    if not tagged:
        raise GbenchError(
            f"{path} has no cell tagged '{TAG}'; move it away, and gbench uses its own copy"
        )
    for number, cell in tagged.items():
        source, where = "".join(cell["source"]), f"<{path.name}, cell {number}>"
        linecache.cache[where] = len(source), None, source.splitlines(keepends=True), where
        exec(compile(source, where, "exec"), vars(module))
    return module
