"""The scaling study: one study repeated at several sizes of data and limits on a tool result."""

import tempfile
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

import gbench_lab as lab
from gbench import stats
from gbench.collect import collect
from gbench.collect.preflight import load_tasks
from gbench.errors import GbenchError
from gbench.files import lock
from gbench.messages import say
from gbench.records import Ending
from gbench.results import sources, store
from gbench.results.ledger import Budget
from gbench.results.runs import runs_table
from gbench.study.params import Study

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
        sorted({*study.sweep.accounts}), sorted({*study.sweep.result_chars})
    ):
        limits = study.limits.model_copy(update={"result_chars": chars})
        data = out_dir / "data" / f"{size}-accounts"
        own = study.model_copy(update={"data": data, "limits": limits, "sweep": None})
        found.append(Point(size, chars, own, out_dir / f"{size}-accounts-{chars}-chars"))
    return found


async def collect_all(study: Study, out_dir: Path) -> str | None:
    """Do the runs that the points lack, on one budget. Returns why it stopped short, if it did."""
    planned = points(study, out_dir)
    with lock(out_dir / ".collect.lock"):
        for point in planned:
            _generate(point)
        budget = Budget(study.budget_usd, out_dir)
        for place, point in enumerate(planned, 1):
            where = f"{point.accounts:,} accounts, results cut at {point.result_chars:,} characters"
            say(f"Point {place} of {len(planned)}: {where}")
            if why := (await collect(point.study, point.folder, budget)).unfinished:
                return f"the study stopped at point {place} of {len(planned)} ({where}): {why}"
    return None


def runs_of(collected: list[Point]) -> pd.DataFrame:
    """runs_raw.csv of all points, with `peak_tokens`: a run's largest request and its reply."""
    tables = []
    for point in collected:
        runs = {path.name: store.read_run(path) for path in store.run_files(point.folder)}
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
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()


def summarise(table: pd.DataFrame) -> pd.DataFrame:
    """One row a cell and point. `tokens` is the median over successes, and blank with none.

    Turns and peak tokens are medians over the successes too or, with none, over the failures.
    """
    rows = []
    for key, attempted in stats.marked(table).groupby([*SERIES, "accounts"]):
        runs = attempted[~attempted["errored"]]
        successes = runs[runs["solved"]]
        typical = successes if len(successes) else runs
        tokens, low, high = stats.interval(successes, "total_tokens")
        rows.append(
            dict(zip([*SERIES, "accounts"], key, strict=True))
            | {"runs": len(runs), "errored_runs": len(attempted) - len(runs)}
            | {"successes": len(successes), "exact_runs": runs["exact"].sum()}
            | {"capped_runs": runs["hit_turn_cap"].sum(), "overflows": runs["overflowed"].sum()}
            | {"tokens": tokens, "tokens_low": low, "tokens_high": high}
            | {"spent_tokens": runs["total_tokens"].median()}
            | {name: typical[name].median() for name in ("tool_calls", "turns", "peak_tokens")}
            | {"turn_cap": attempted["turn_cap"].max()}
        )
    return pd.DataFrame(rows)


def breaking_points(summary: pd.DataFrame, windows: list[int]) -> pd.DataFrame:
    """For each series and limit, the first size that exceeds it and the last before that to fit.

    A size fits only with a success: a run that gave up early shows nothing. `estimate` is where a
    power law through those two sizes crosses a window; nothing is extrapolated.
    """
    rows = []
    for key, series in summary[summary["runs"] > 0].sort_values("accounts").groupby(SERIES):
        labels = dict(zip(SERIES, key, strict=True))
        exceeded: dict[str | int, pd.Series] = {
            TURN_CAP: 2 * series["capped_runs"] > series["runs"]
        }
        if not labels["scripted"]:
            exceeded[OWN_WINDOW] = 2 * series["overflows"] > series["runs"]
        exceeded |= {window: series["peak_tokens"] > window for window in sorted(windows)}
        for limit, over in exceeded.items():
            last, first = series[~over.cummax() & (series["successes"] > 0)][-1:], series[over][:1]
            both, estimate = pd.concat([last, first]), np.nan
            if isinstance(limit, int) and both["successes"].gt(0).sum() == 2:
                peaks, sizes = np.log(both[["peak_tokens", "accounts"]].to_numpy(float)).T
                estimate = float(f"{np.exp(np.interp(np.log(limit), peaks, sizes)):.2g}")
            found = {"fits_at": last["accounts"].max(), "exceeded_at": first["accounts"].min()}
            rows.append(labels | {"limit": limit} | found | {"estimate": estimate})
    return pd.DataFrame(rows, columns=[*SERIES, "limit", "fits_at", "exceeded_at", "estimate"])


def _check(study: Study) -> None:
    if study.sweep is None:
        raise GbenchError(f"{study.name} needs `sweep: {{accounts: [...], result_chars: [...]}}`")
    if min(study.sweep.result_chars) < 1:
        raise GbenchError("sweep.result_chars must all be 1 or more")
    if study.data:
        raise GbenchError("a study with a sweep generates its data at each size, so it takes none")
    if remote := [name for name, condition in study.conditions.items() if condition.remote]:
        raise GbenchError(f"a sweep cannot resize the data behind {remote[0]}; use lab or gateway")
    if own := [name for name, task in load_tasks(study).items() if task.golden.over != "lab"]:
        raise GbenchError(f"a sweep resizes the lab's tables, and the task {own[0]} is not on them")


def _generate(point: Point) -> None:
    """The point's data, with the bundled seed. It appears whole or not at all."""
    data = point.study.data
    if data and not data.exists():
        day = point.study.reference_date
        tables = lab.generate_dataset(accounts=point.accounts, reference_date=day)
        data.parent.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=data.parent) as scratch:
            lab.write_dataset(tables, Path(scratch) / data.name)
            (Path(scratch) / data.name).rename(data)
