"""Users keep copies of the notebooks, so all that those import must be listed and explained."""

import ast
import inspect
import re
from importlib import import_module

import nbformat
import pytest

from gbench import paths

PAGE = (paths.BUNDLED / "docs/notebooks.md").read_text()
LISTED = {
    module: re.findall(r"`(\w+)`", " ".join(row.split("|")[1] for row in rows.splitlines()))
    for module, rows in re.findall(r"\| From `([\w.]+)` .*\n.*\n((?:\|.*\n)+)", PAGE)
}
NOTEBOOKS = sorted((paths.BUNDLED / "notebooks").glob("*.ipynb"))


def nodes_of(path):
    cells = nbformat.read(path, 4).cells
    return ast.walk(ast.parse("\n".join(cell.source for cell in cells if cell.cell_type == "code")))


def imported(path):
    """Each name that a notebook takes from gbench, with those of the modules that it imports."""
    modules = {}
    for node in nodes_of(path):
        if isinstance(node, ast.Import):
            assert not any(alias.name.startswith(("gbench", "inspect")) for alias in node.names)
        if isinstance(node, ast.ImportFrom) and node.module.startswith("gbench"):
            home = import_module(node.module)
            for alias in node.names:
                assert node.module in LISTED or node.module.startswith("gbench_lab")
                if node.module == "gbench_lab.studies":
                    found = import_module(f"{node.module}.{alias.name}")
                else:
                    assert alias.name in home.__all__, f"{node.module}.{alias.name} is not public"
                    found = getattr(home, alias.name)
                if inspect.ismodule(found):
                    modules[alias.name] = found
                yield found
    for node in nodes_of(path):
        if isinstance(node, ast.Attribute) and getattr(node.value, "id", None) in modules:
            yield getattr(modules[node.value.id], node.attr)


def lacks_an_example(thing):
    is_code = inspect.isfunction(inspect.unwrap(thing)) or inspect.isclass(thing)
    return is_code and ">>>" not in (thing.__doc__ or "")


@pytest.mark.parametrize("module", ["notebook", "score", "stats", "report"])
def test_the_docs_list_every_public_name_and_each_has_an_example(module):
    home = import_module(f"gbench.{module}")
    assert sorted(LISTED[home.__name__]) == sorted(home.__all__)
    assert [name for name in home.__all__ if lacks_an_example(getattr(home, name))] == []


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebook_imports_only_public_names(path):
    things = list(imported(path))
    assert things
    assert sorted({thing.__name__ for thing in things if lacks_an_example(thing)}) == []


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_committed_notebook_is_executed_and_shows_no_absolute_path(path):
    cells = [cell for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]
    assert all(cell.execution_count for cell in cells)
    outputs = [output for cell in cells for output in cell.outputs]
    shown = " ".join(o.get("text") or o.get("data", {}).get("text/plain", "") for o in outputs)
    assert re.findall(r"(?<!\S)/\w+/\S+", shown) == []
