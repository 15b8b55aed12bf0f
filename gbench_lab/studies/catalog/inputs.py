"""What the catalog notebook starts from: its parameters, the requests and the tools."""

from pathlib import Path

import pandas as pd

from gbench import paths
from gbench.gateway.layers.find_run import embedding, signatures
from gbench.gateway.layers.find_run.session import as_record
from gbench.notebook import check_parameters
from gbench_lab.studies.catalog.params import CatalogParams, load_params
from gbench_lab.studies.catalog.requests import Request, read_requests
from gbench_lab.studies.catalog.sizes import tool_json
from gbench_lab.studies.catalog.tools import catalog


def open_catalog() -> tuple[CatalogParams, list[Request], Path]:
    """The study that the parameter cell describes, its requests, and the folder to write to.

    >>> study, asked, folder = open_catalog()  # doctest: +SKIP
    """
    narrowing = ("runs", "conditions", "requests")
    given = check_parameters("params", "out_dir", *narrowing, "report")
    study = load_params(given["params"], **{name: given[name] for name in narrowing})
    folder = paths.typed(given["out_dir"] or paths.results_folder(study.name), "out_dir")
    requests = read_requests(study.requests)
    embedding.folder()  # downloaded now, so that a failure comes before the measurements
    return study, requests, folder


def tool_table() -> pd.DataFrame:
    """The 192 tools by name: each one's description, JSON descriptor and one-line signature.

    >>> tool_table().shape
    (192, 3)
    """
    rows = [
        (t.name, t.description, tool_json(t), signatures.write(as_record(t))) for t in catalog()
    ]
    columns = ["tool", "description", "descriptor", "signature"]
    return pd.DataFrame(rows, columns=columns).set_index("tool")
