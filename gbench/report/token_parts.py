"""Where the tokens go: the parts of the mean run, beside those of the best known path."""

from pathlib import Path

import pandas as pd

from gbench import formats as n
from gbench import stats, worlds
from gbench.results import breakdown
from gbench.results.runs import runs_table
from gbench.results.store import run_files

PARTS = [f"tokens_{part}" for part in breakdown.PARTS]
CLIENT = "tokens_client"  # an outside agent's own
BEST_PATH_LABEL = "best known path (scripted)"
MOST_ROWS = 24  # past it, each condition's models share a row


def best_path_world() -> worlds.World | None:
    return next((world for world in worlds.installed() if world.best_path_agent), None)


def best_path(every_run: pd.DataFrame, folder: Path | None) -> pd.DataFrame:
    """The best-path agent's runs: the study's own, and those that were made beside it."""
    if not (world := best_path_world()):
        return every_run[:0]
    runs = every_run[every_run["model"].eq(world.best_path_agent)]
    if folder and run_files(beside := folder / world.best_path_folder):
        runs = pd.concat([runs, stats.marked(runs_table(beside))])
    return runs.drop_duplicates(["task", "condition"])


def mean_parts(runs: pd.DataFrame, best: pd.DataFrame, noun: str) -> pd.DataFrame:
    """A row for each condition and label, with `total`; `agent` names a best path's agent.

    It is empty when the source does not say where the tokens went.
    """
    runs = runs.dropna(subset=PARTS)
    if runs.empty:
        return pd.DataFrame(columns=["condition"])
    # A best path is over the same tasks as the models ran, and must have solved them all.
    ran = runs[["task", "condition"]].drop_duplicates()
    best = best[best["solved"]].merge(ran)
    complete = best.groupby("condition")["task"].nunique().eq(ran.groupby("condition").size())
    best = best[best["condition"].map(complete).astype(bool)]
    others = runs[~(runs["model"].isin(best["model"]) & runs["condition"].isin(best["condition"]))]
    if others.groupby(["condition", "label"]).ngroups > MOST_ROWS:
        sizes = others.groupby("condition")["model"].transform("nunique")
        others = others.assign(label=[n.plural(size, noun) for size in sizes])

    others = others.drop(columns="agent", errors="ignore")
    both = pd.concat([best.assign(label=BEST_PATH_LABEL, agent=best["model"]), others])
    both[CLIENT], parts = both[CLIENT].astype(float).fillna(0), [*PARTS, CLIENT]
    by = ["condition", "label", "agent"]
    by_task = both.groupby([*by, "task"], dropna=False)[parts].mean()
    rows = by_task.groupby(by, dropna=False).mean().reset_index()
    return rows.assign(total=rows[parts].sum(axis=1)).sort_values(["agent", "total"])
