"""The call that a `run` stands for, for whatever judges a call by its tool."""

import json

from gbench.gateway.layers.find_run.signatures import compact_json
from gbench_lab.studies.catalog.params import SearchTools

FIND_RUN = SearchTools(find="find", page="page", run="run", name="tool", arguments="args")
FASTMCP = SearchTools()


def unwrap(name: str, arguments: str) -> tuple[str, str]:
    """The tool and JSON arguments inside a run or FastMCP's call_tool; any other call as it is."""
    search = next((pair for pair in (FIND_RUN, FASTMCP) if pair.run == name), None)
    try:
        given = json.loads(arguments) if search else None
    except (ValueError, RecursionError):
        given = None
    if search and isinstance(given, dict) and isinstance(given.get(search.name), str):
        return given[search.name], compact_json(given.get(search.arguments) or {})
    return name, arguments
