"""What the catalog notebook starts from: its parameters, the tools and the requests."""

import gc
from pathlib import Path

from mcp import types

from gbench import paths
from gbench.errors import GbenchError
from gbench.formats import plural
from gbench.gateway.layers.find_run import embedding
from gbench.messages import say
from gbench.notebook import check_parameters
from gbench_lab.studies.catalog.descriptors import read_tools
from gbench_lab.studies.catalog.gateways import list_tools
from gbench_lab.studies.catalog.params import CatalogParams, load_params
from gbench_lab.studies.catalog.requests import BUNDLED, Request, read_requests
from gbench_lab.studies.catalog.tools import catalog

MAX_TOOLS = 5_000


async def open_catalog() -> tuple[CatalogParams, list[types.Tool], list[Request], Path]:
    """The study that the parameter cell describes, its tools, its requests and its folder.

    >>> study, tools, asked, folder = await open_catalog()  # doctest: +SKIP
    """
    narrowing = ("runs", "conditions", "tools", "requests")
    given = check_parameters("params", "out_dir", *narrowing, "report")
    study = load_params(given["params"], **{name: given[name] for name in narrowing})
    folder = paths.typed(given["out_dir"] or paths.results_folder(study.name), "out_dir")
    tools, requests = await read_inputs(study)
    if requests:
        embedding.folder()  # downloaded now, so that a failure comes before the measurements
    if study.tools and requests:
        say(f"Searching {plural(len(tools), 'tool')} for {plural(len(requests), 'request')}")
    gc.freeze()  # or the libraries' objects are walked at each full collection, in timed runs too
    return study, tools, requests, folder


async def read_inputs(study: CatalogParams) -> tuple[list[types.Tool], list[Request]]:
    if not study.tools:
        return catalog(), read_requests(study.requests or BUNDLED)
    if isinstance(study.tools, list):
        tools = await read_tools(*map(Path, study.tools))
    else:
        tools = await list_tools(study.tools, study.folder)
    if not 0 < len(tools) <= MAX_TOOLS:
        raise GbenchError(f"tools: it has {len(tools):,} tools; the study takes 1 to {MAX_TOOLS:,}")
    for tool in tools:  # what providers and lax servers pass, and the SDK or FastMCP would not
        tool.input_schema["type"] = "object"
        for key, kind in ("properties", dict), ("required", list):
            if not isinstance(tool.input_schema.get(key), kind):
                tool.input_schema.pop(key, None)
    return tools, read_requests(study.requests, tools) if study.requests else []
