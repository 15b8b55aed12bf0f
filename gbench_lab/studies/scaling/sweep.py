"""Runs one study at several sizes of data and limits on a tool result, and reads it back."""

import tempfile
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import pandas as pd

from gbench import paths
from gbench.errors import GbenchError
from gbench.files import lock
from gbench.formats import plural
from gbench.messages import say
from gbench.notebook import collect
from gbench.records import Ending
from gbench.results import sources, store
from gbench.results.ledger import Budget
from gbench.results.runs import runs_table
from gbench.study.params import Study
from gbench_lab.generate import generate, write_dataset

SERIES = ["scripted", "model", "effort", "task", "condition", "result_chars"]
TURN_CAP, OWN_WINDOW = "turn cap", "own window"


@dataclass(frozen=True)
class Point:
    """The study at one size and one result limit, with a results folder of its own."""

    accounts: int
    result_chars: int
    study: Study
    folder: Path


def points(study: Study, out_dir: Path) -> list[Point]:
    """Smallest data first, so that a budget that runs out has bought the most points."""
    _check(study)
    sources.check_out_dir(None, out_dir)
    assert study.sweep
    found = []
    for size, chars in product(
        sorted({*study.sweep["accounts"]}), sorted({*study.sweep["result_chars"]})
    ):
        limits = study.limits.model_copy(update={"result_chars": chars})
        data = out_dir / "data" / f"{size}-accounts"
        own = study.model_copy(update={"data": data, "limits": limits, "sweep": None})
        found.append(Point(size, chars, own, out_dir / f"{size}-accounts-{chars}-chars"))
    return found


async def collect_sweep(study: Study, out_dir: Path) -> str | None:
    """Do the runs that the points lack, on one budget. Returns why it stopped short, if it did.

    >>> unfinished = await collect_sweep(study, folder)  # doctest: +SKIP
    """
    planned = points(study, out_dir)
    with lock(out_dir / ".collect.lock"):
        for point in planned:
            _generate(point)
        budget = Budget(study.budget_usd, out_dir)
        for place, point in enumerate(planned, 1):
            where = f"{point.accounts:,} accounts, results cut at {point.result_chars:,} characters"
            say(f"Point {place} of {len(planned)}: {where}")
            if why := (await collect(point.study, point.folder, budget=budget)).unfinished:
                return f"the study stopped at point {place} of {len(planned)} ({where}): {why}"
    return None


def read_sweep(study: Study, out_dir: Path) -> pd.DataFrame:
    """The runs of all points, with `peak_tokens`: a run's largest request and its reply.

    >>> read_sweep(study, folder).groupby("accounts").peak_tokens.max()  # doctest: +SKIP
    """
    tables = []
    for point in points(study, out_dir):
        runs = {path.name: run for path, run in store.read_runs(point.folder)}
        if not runs:
            continue
        table = runs_table(point.folder)
        own = [runs[name] for name in table["run_file"]]
        table["peak_tokens"] = [
            max((turn.usage.total for turn in run.conversation.turns), default=0) for run in own
        ]
        table["overflowed"] = [run.ending is Ending.CONTEXT_OVERFLOW for run in own]
        table["run_file"] = f"{point.folder.name}/runs/" + table["run_file"]
        tables.append(table.assign(accounts=point.accounts, result_chars=point.result_chars))
    print(f"Read {paths.shown(out_dir)}: {plural(sum(map(len, tables)), 'run')}.")
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()


def _check(study: Study) -> None:
    if study.sweep is None:
        raise GbenchError(f"{study.name} needs `sweep: {{accounts: [...], result_chars: [...]}}`")
    if min(study.sweep["result_chars"]) < 1:
        raise GbenchError("sweep.result_chars must all be 1 or more")
    if study.data:
        raise GbenchError("a study with a sweep generates its data at each size, so it takes none")
    if remote := [name for name, condition in study.conditions.items() if condition.remote]:
        raise GbenchError(f"a sweep cannot resize the data behind {remote[0]}; use lab or gateway")
    if own := [name for name, task in study.load_tasks().items() if task.golden.over != "lab"]:
        raise GbenchError(f"a sweep resizes the lab's tables, and the task {own[0]} is not on them")


def _generate(point: Point) -> None:
    """The point's data, with the bundled seed. It appears whole or not at all."""
    data = point.study.data
    if data and not data.exists():
        day = point.study.reference_date
        tables = generate(accounts=point.accounts, reference_date=day)
        data.parent.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=data.parent) as scratch:
            write_dataset(tables, Path(scratch) / data.name)
            (Path(scratch) / data.name).rename(data)
