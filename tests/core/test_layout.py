"""The rules that keep the engine thin: which way imports run, and what the engine may name."""

import ast
import re
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
# Each may import those before it, and the loose modules of gbench/, which import none of these.
PACKAGES = ["study", "gateway", "models", "agents", "score", "stats", "results", "collect"]
PACKAGES += ["report", "notebook", "cli"]
BUNDLED_NAMES = re.compile(
    r"(?<![a-z0-9])(r1|r2|a1|federated|pass-?through|(un)?guarded|raw_context|optimized|toolkits?"
    r"|ablation|scaling|frugal|thorough|careless|(?<!jupyter )lab|crm|itsm|whitepaper|review_queue"
    r"|cdata)(?![a-z0-9])",
    re.IGNORECASE,
)


def module_name(path):
    return ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")


MODULES = {
    module_name(path): path
    for top in ("gbench", "gbench_lab")
    for path in (ROOT / top).rglob("*.py")
}


def imported_by(path):
    """Every import, also those inside functions and those for type checking alone."""
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path} has a relative import"
            for alias in node.names:
                whole = f"{node.module}.{alias.name}"
                yield node.module if node.module in MODULES and whole not in MODULES else whole


IMPORTS = {name: set(imported_by(path)) - {name} for name, path in MODULES.items()}


def level(module):
    top, package, *_ = [*module.split("."), ""]
    if top == "gbench_lab":
        return len(PACKAGES)
    return PACKAGES.index(package) if package in PACKAGES else -1


def test_every_package_has_its_place_in_the_order():
    assert {path.parent.name for path in (ROOT / "gbench").glob("*/__init__.py")} == set(PACKAGES)


def test_imports_run_one_way():
    upward = [
        f"{name} imports {other}"
        for name, others in IMPORTS.items()
        for other in others & MODULES.keys()
        if level(other) > level(name)
    ]
    assert sorted(upward) == []


def test_no_modules_import_each_other_in_a_circle():
    graph = {name: others & MODULES.keys() for name, others in IMPORTS.items()}
    assert len(list(TopologicalSorter(graph).static_order())) == len(MODULES)


def test_the_engine_names_no_bundled_scenario_task_condition_or_study():
    found = [
        f"{path.relative_to(ROOT)}:{number}: {match[0]}"
        for path in sorted((ROOT / "gbench").rglob("*"))
        if path.is_file() and path.suffix != ".pyc"
        for number, line in enumerate(path.read_text().splitlines(), 1)
        if (match := BUNDLED_NAMES.search(line))
    ]
    assert found == []


@pytest.mark.parametrize(
    ("library", "owner"),
    [
        (("litellm",), "gbench.models"),
        (("mcp.Client", "mcp.client"), "gbench.gateway"),
        (("difflib",), "gbench.messages"),
        (("urllib.request", "aiohttp", "httpx_aiohttp"), "gbench.network"),
    ],
)
def test_one_place_imports_it(library, owner):
    users = [name for name, others in IMPORTS.items() if any(o.startswith(library) for o in others)]
    assert users
    assert [name for name in users if not name.startswith(owner)] == []


def test_help_loads_no_heavy_library():
    code = "import sys, gbench.cli; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {"pandas", "mcp", "litellm", "duckdb", "papermill", "numpy"}.isdisjoint(loaded)
