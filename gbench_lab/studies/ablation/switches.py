"""The ablation's three switches, as a study's conditions set them."""

import json

import pandas as pd

from gbench import stats
from gbench.errors import GbenchError
from gbench.results.manifest import Manifest
from gbench.stats.cells import model_names, with_kind

# Each switch's two settings: off, as in a pass-through gateway, and on, as in a federated one.
SWITCHES: dict[str, tuple[object, object]] = {
    "joins": (False, True),
    "context": ("up_front", "on_demand"),
    "results": ("json", "csv"),
}
NAMES = {"joins": "joins across systems", "context": "context on demand", "results": "CSV results"}
LANGUAGE_MODELS = "language models"


def _settings(manifest: Manifest | None) -> dict[str, tuple[int, ...]]:
    """The conditions that give the three switches and nothing else, with 1 for on and 0 for off."""
    found = {}
    for name, record in manifest.conditions.items() if manifest else ():
        spec = record.endpoint.get("lab", "") if len(record.endpoint) == 1 else ""
        given = json.loads(spec) if spec.startswith("{") else {}
        if given.keys() == SWITCHES.keys() and all(given[s] in SWITCHES[s] for s in given):
            found[name] = tuple(SWITCHES[switch].index(given[switch]) for switch in SWITCHES)
    return found


def design(manifest: Manifest | None) -> pd.DataFrame:
    """A row for each condition that sets the switches, and a column for each switch.

    >>> design(results.manifest)  # doctest: +SKIP
    """
    if not (rows := _settings(manifest)):
        raise GbenchError(
            "the ablation takes a results folder with conditions such as "
            "{lab: {joins: true, context: on_demand, results: csv}}, and this has none"
        )
    switches = pd.DataFrame(rows.values(), pd.Index(rows, name="condition"), list(SWITCHES))
    if len(twins := switches.index[switches.duplicated(keep=False)]):
        raise GbenchError(f"the conditions {' and '.join(twins)} repeat a setting of the switches")
    return switches.sort_values(list(SWITCHES))


def grouped_runs(table: pd.DataFrame, switches: pd.DataFrame) -> pd.DataFrame:
    """The runs with their switches, and a `group`: each scripted agent, or the language models.

    >>> grouped_runs(results.table, design(results.manifest))  # doctest: +SKIP
    """
    runs = stats.marked(table).merge(switches, on="condition")
    models = model_names(runs)[~runs["scripted"]].unique()
    pooled = models[0] if len(models) == 1 else LANGUAGE_MODELS
    runs["group"] = with_kind(runs["model"].where(runs["scripted"], pooled), runs["scripted"])
    return runs.sort_values(["scripted", "group"], kind="stable", ignore_index=True)
