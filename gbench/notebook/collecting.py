"""Opening a study from a notebook's parameters, and collecting its runs."""

import asyncio
from copy import deepcopy
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from gbench import paths
from gbench.errors import GbenchError
from gbench.formats import plural, unconfirmed
from gbench.messages import say
from gbench.notebook.parameters import check_parameters
from gbench.results import store
from gbench.results.manifest import MANIFEST
from gbench.results.recording import copy_recording
from gbench.study.params import Study, load_study

if TYPE_CHECKING:
    from gbench.collect import Summary

_NARROWING = ("tasks", "models", "conditions", "runs", "effort", "data", "budget_usd")

# The parameters that `open_study` last read. One that it refused leaves no value here.
_names: list[str] = []
_accepted: dict[str, Any] = {}


def open_study(*own: str) -> tuple[Study, Path]:
    """The study that the parameter cell describes, and its results folder.

    It reads `params`, `out_dir`, `tasks`, `models`, `conditions`, `runs`, `effort`, `data` and
    `budget_usd`. `own` names the notebook's other parameters; any further one is refused.

    >>> study, folder = open_study("report")  # doctest: +SKIP
    """
    _names[:] = ["params", "out_dir", *_NARROWING, *own]
    _accepted.clear()
    given = check_parameters(*_names)
    study = load_study(given["params"], **{name: given[name] for name in _NARROWING})
    folder = given["out_dir"] or paths.results_folder(study.name, study.folder)
    folder = paths.typed(folder, "out_dir")
    if folder.is_file():
        raise GbenchError(f"out_dir takes a folder, and {paths.shown(folder)} is a file")
    _accepted.update(deepcopy(given))
    return study, folder


def planned_runs(study: Study) -> pd.DataFrame:
    """One row for each run that a study asks for, in the order in which they start.

    >>> planned_runs(study).groupby("condition").size()  # doctest: +SKIP
    """
    from gbench.collect.plan import matched_sets

    return pd.DataFrame([key for keys in matched_sets(study, study.conditions) for key in keys])


async def collect(study: Study, folder: Path, **options: Any) -> "Summary":
    """Do the runs that `folder` lacks, and say how far the study is. This can spend money.

    >>> summary = await collect(study, folder)  # doctest: +SKIP
    """
    # Run All can reach this cell after an earlier one has failed, with the last study in `study`.
    if _names and check_parameters(*_names) != _accepted:
        raise GbenchError(
            "the parameters have changed or were refused, so nothing was collected; "
            "run the notebook again from its parameter cell"
        )
    summary = await _collect(study, folder, **options)
    say(
        f"{summary.scored:,} of {plural(summary.planned, 'run')} "
        f"{'is' if summary.planned == 1 else 'are'} done, {summary.new:,} of them "
        f"just now. The study has spent ${summary.spent_usd:,.2f}"
        f"{unconfirmed(summary.unconfirmed_usd)}."
    )
    if summary.unfinished:
        print(summary.unfinished)  # the command line ends with it, so it is not said twice there
    return summary


async def example_results(params: str) -> Path:
    """The results folder of a study, with its scripted agents' runs collected if need be.

    It calls no language model, and leaves alone a folder in which one has run. A study with a
    `recording:` gives a copy of that.

    >>> source = await example_results("gateway")  # doctest: +SKIP
    """
    study = load_study(params)
    if study.recording:
        return copy_recording(study)
    folder = paths.results_folder(study.name)
    if (folder / MANIFEST).exists() and store.run_files(folder):
        manifest = store.read_manifest(folder)
        if not (manifest.unfinished and all(model.scripted for model in manifest.models.values())):
            return folder
    study.models = [model for model in study.models if model.scripted]
    study.judge = None
    if not study.models:
        raise GbenchError(f"{folder} has no runs yet; collect some, or set `source`")
    await _collect(study, folder)
    return folder


async def _collect(study: Study, folder: Path, **options: Any) -> "Summary":
    from gbench.collect import collect  # it imports the MCP client, which takes a second

    try:
        return await collect(study, folder, **options)
    except (asyncio.CancelledError, KeyboardInterrupt):
        raise GbenchError(
            "stopped. Finished runs are saved; run this cell again to go on"
        ) from None
