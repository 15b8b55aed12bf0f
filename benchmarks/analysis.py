"""How long the statistics take, at 810 runs, at ten times that, and on 200 tasks.

It uses the published runs when GBENCH_PUBLISHED names their folder, and else simulated ones.
"""

import os
import time
from pathlib import Path

import pandas as pd

from benchmarks.simulation.worlds import WORLDS, Studies
from gbench.results.analysis import analyse
from gbench.results.loaded import Results


def seconds(table: pd.DataFrame) -> float:
    start = time.perf_counter()
    analyse(Results(table, "runs"), table["condition"].max())
    return time.perf_counter() - start


def main() -> None:
    if published := os.environ.get("GBENCH_PUBLISHED"):
        table = pd.read_csv(Path(published, "gateway_runs.csv"))
    else:
        table = Studies(next(w for w in WORLDS if w.name == "as published"), 27, 3).table()
    more_runs = pd.concat(table.assign(run=table["run"] + 5 * n) for n in range(10))
    more_models = pd.concat(table.assign(model=table["model"] + f"-{n}") for n in range(10))

    seconds(table)  # imports are counted in the report's time, in benchmarks/report.py
    base = seconds(table)
    print(f"{'published runs' if published else 'simulated runs':<28} seconds  target")
    print(f"{'810 runs':<28}{base:8.2f}  under 2")
    for kind, runs in ("runs a cell", more_runs), ("models", more_models):
        taken = seconds(runs.reset_index(drop=True))
        print(f"{f'ten times the {kind}':<28}{taken:8.2f}  under {10 * base:.1f}")
    many = Studies(WORLDS[0], 1, 200, sides=5).table()
    print(f"{'200 tasks, 5 conditions':<28}{seconds(many):8.2f}  under 2")


if __name__ == "__main__":
    main()
