"""The import rules that keep the core thin and the command line quick."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

import gbench

PACKAGE = Path(gbench.__file__).parent


def importers(*prefixes):
    found = set()
    for path in PACKAGE.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                base = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                if any((base + alias.name).startswith(prefixes) for alias in node.names):
                    found.add(path.relative_to(PACKAGE).as_posix())
    return found


@pytest.mark.parametrize(
    ("library", "owner"),
    [
        (("litellm",), "models/"),
        (("mcp.Client", "mcp.client"), "gateway/"),
    ],
)
def test_one_place_imports_it(library, owner):
    assert importers(*library)
    assert [path for path in importers(*library) if not path.startswith(owner)] == []


def test_help_loads_no_heavy_library():
    code = "import sys, gbench.cli; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {"pandas", "mcp", "litellm", "duckdb", "papermill", "numpy"}.isdisjoint(loaded)
