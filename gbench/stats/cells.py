"""Describing runs: by cell, by condition, or by any other grouping."""

from collections.abc import Callable, Sequence
from typing import Any, Literal

import numpy as np
import pandas as pd

from gbench.endings import OF_A_STOP, SUCCESSES
from gbench.errors import GbenchError
from gbench.stats.headline import CELL, Measure
from gbench.stats.intervals import median_interval, rate_interval, share_interval

MEDIANS = {
    "median_correctness": "correctness",
    "median_tokens": "total_tokens",
    "median_cost_usd": "cost_usd",
    "median_tool_calls": "tool_calls",
    "median_turns": "turns",
}
# Given without an interval, where the table has the column.
FURTHER = [
    *("set_f1", "action_f1", "unauthorized_rows", "wall_s", "norm_time_s"),
    *("productive_calls", "redundant_calls", "irrelevant_calls"),
]


def marked(table: pd.DataFrame) -> pd.DataFrame:
    """All runs, with true-or-false columns `scripted`, `errored`, `solved` and `exact`.

    >>> table = pd.DataFrame({"outcome": ["solved", "wrong_answer"], "correctness": [80, 20]})
    >>> marked(table)[["solved", "exact"]]
       solved  exact
    0    True  False
    1   False  False
    """

    def column(name: str, default: object) -> pd.Series:
        return table[name] if name in table else pd.Series(default, index=table.index)

    errored = column("error", "").notna() & column("error", "").ne("")
    solved = table["outcome"].isin(SUCCESSES) & ~errored
    given = column("exact", np.nan)
    exact = given.isin([True]) | (given.isna() & column("correctness", 100).fillna(100).eq(100))
    return table.assign(
        effort=column("effort", "default").fillna("default"),
        scripted=column("scripted", False).isin([True]),
        errored=errored,
        solved=solved,
        exact=solved & exact,
        **{name: column(name, np.nan).astype(float) for name in MEDIANS.values()},
    )


def agent_of(runs: pd.DataFrame) -> pd.Series:
    """Each run's outside agent, which is empty for gbench's loop."""
    return runs["agent"].fillna("") if "agent" in runs else pd.Series("", runs.index)


def is_replay(table: pd.DataFrame) -> bool:
    """Whether these runs are replays. A table of both those and real runs is refused."""
    replayed = table["replayed"].isin([True]) if "replayed" in table else pd.Series([False])
    if replayed.any() and not replayed.all():
        raise GbenchError("these runs are partly replays, which are never pooled with real runs")
    return bool(replayed.any())


def refuse_replays(table: pd.DataFrame) -> None:
    if is_replay(table):
        raise GbenchError(
            "these runs are replays, and statistics are about models: `gbench report FOLDER` "
            "reports on a replay, and `--against RECORDING` gates it"
        )


def exact_is_stand_in(table: pd.DataFrame) -> bool:
    """Whether a success has no `exact` value, so that correctness 100 has to stand in."""
    runs = marked(table)
    unmarked = table["exact"].isna() if "exact" in table else True
    return bool((unmarked & runs["solved"] & runs["correctness"].notna()).any())


def measure_of(runs: pd.DataFrame) -> Measure:
    """What these marked runs' spend is counted in: dollars, unless more of them have tokens.

    >>> runs = pd.DataFrame({"condition": ["a"], "outcome": "solved", "total_tokens": 9})
    >>> measure_of(marked(runs)), measure_of(marked(runs.assign(cost_usd=0.1)))
    ('tokens', 'usd')
    """
    runs = runs[~runs["errored"]]
    costs, tokens = runs["cost_usd"], runs["total_tokens"]
    return "usd" if costs.gt(0).any() and costs.count() >= tokens.count() else "tokens"


def is_unfinished(table: pd.DataFrame) -> bool:
    """Whether these runs are of a study that was stopped. gbench 0.1.0 had no column for it."""
    if "unfinished" in table:
        return bool(table["unfinished"].isin([True]).any())
    return "error" in table and bool(table["error"].isin(OF_A_STOP).any())


def scored(table: pd.DataFrame) -> pd.DataFrame:
    """The marked runs that have a score.

    >>> table = pd.DataFrame({"outcome": "solved", "correctness": 100, "error": [None, "lost"]})
    >>> len(scored(table))
    1
    """
    runs = marked(table)
    return runs[~runs["errored"]]


def summarise(table: pd.DataFrame, by: Sequence[str]) -> pd.DataFrame:
    """One row a group, with rates and medians, and their intervals as `_low` and `_high`.

    Each outside agent forms groups of its own. So do scripted agents, with no interval.

    >>> table = pd.DataFrame({"task": ["a", "a", "b"], "outcome": "solved", "correctness": 100})
    >>> summarise(table, ["task"])[["task", "runs", "success_rate_low"]].round(2)
      task  runs  success_rate_low
    0    a     2              0.20
    1    b     1              0.05
    """
    runs = marked(table)
    further = {f"median_{name}": name for name in FURTHER if name in runs}
    measured = list((MEDIANS | further).values())
    runs[measured] = runs[measured].astype(float).mask(runs["errored"], axis=0)
    apart = ["scripted", *runs.columns.intersection(["agent"])]
    groups = runs.groupby(list(dict.fromkeys([*by, *apart])), dropna=False, observed=True)

    errored = groups["errored"].sum()
    summary = pd.DataFrame({"runs": groups.size() - errored, "errored_runs": errored})
    chance = ~summary.index.get_level_values("scripted").to_numpy(bool) & (not is_replay(runs))

    def add(
        name: str, estimates: pd.Series, bounds: Callable[..., tuple[float, float]], *of: Any
    ) -> None:
        summary[name] = estimates
        groups = zip(chance, *of, strict=True)
        found = [bounds(*own) if varies else (np.nan, np.nan) for varies, *own in groups]
        summary[[f"{name}_low", f"{name}_high"]] = np.reshape(found, (-1, 2))

    for flag, total, rate in (
        ("solved", "successes", "success_rate"),
        ("exact", "exact_runs", "exact_rate"),
    ):
        summary[total] = groups[flag].sum()
        add(rate, summary[total] / summary["runs"], rate_interval, summary[total], summary["runs"])
    group = groups.ngroup().to_numpy()
    order, ends = np.argsort(group), np.cumsum(np.bincount(group))
    for name, column in MEDIANS.items():
        samples = np.split(runs[column].to_numpy()[order], ends)[:-1]
        add(name, groups[column].median(), median_interval, samples)
    for name, column in further.items():
        summary[name] = groups[column].median()

    correct = summary["median_correctness"].replace(0, np.nan) / 100
    summary["cost_per_correct"] = summary["median_cost_usd"] / correct
    summary["tokens_per_correct"] = summary["median_tokens"] / correct
    for each, total in ("success", "successes"), ("exact", "exact_runs"):
        successes = summary[total].replace(0, np.nan)
        summary[f"tokens_per_{each}"] = groups["total_tokens"].sum(min_count=1) / successes
        summary[f"usd_per_{each}"] = groups["cost_usd"].sum(min_count=1) / successes
    judged = pd.Series(runs.get("judged"), runs.index).isin([True])
    for name, flag in {
        "unread_runs": runs["outcome"].isin(["unread"]),
        "judged_right": judged & runs["solved"],
        "judged_wrong": judged & ~runs["solved"],
    }.items():
        summary[name] = np.bincount(group, flag & ~runs["errored"]).astype(int)
    return summary.reset_index()


def interval(
    runs: pd.DataFrame, column: str, statistic: Literal["median", "mean"] = "median"
) -> tuple[float, float, float]:
    """Estimate, low and high for any of the scored runs. A mean is of correctness or of a share.

    >>> interval(pd.DataFrame({"turns": [1, 2, 3, 4, 5, 6], "scripted": False}), "turns")
    (3.5, 1.0, 6.0)
    """
    values = runs[column].dropna().to_numpy(float)
    if not len(values):
        return np.nan, np.nan, np.nan
    if statistic == "median":
        estimate, (low, high) = np.median(values), median_interval(values)
    else:
        whole = 100 if column == "correctness" else 1
        if values.min() < 0 or values.max() > whole:
            raise ValueError(f"{column} is not a share, so only its median has an interval")
        estimate, (low, high) = values.mean(), np.multiply(share_interval(values / whole), whole)
    return (
        (float(estimate), np.nan, np.nan)
        if runs["scripted"].any() or is_replay(runs)
        else (float(estimate), low, high)
    )


def matrix(table: pd.DataFrame) -> pd.DataFrame:
    """matrix.csv: one row a cell."""
    cells = summarise(table, CELL)
    return cells.assign(unfinished=True) if is_unfinished(table) else cells


def model_names(cells: pd.DataFrame) -> pd.Series:
    """Each row's model, with its effort where the model ran at several."""
    several = cells.groupby("model")["effort"].transform("nunique") > 1
    return cells["model"].mask(several, cells["model"] + " @" + cells["effort"])


def with_kind(names: pd.Series, scripted: pd.Series) -> pd.Series:
    """Names, of which a scripted agent's says what it is."""
    return names.mask(scripted.astype(bool), names + " (scripted)")
