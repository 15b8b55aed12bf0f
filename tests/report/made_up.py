"""Made-up runs of made-up models, for figures, reports and the viewer."""

import numpy as np
import pandas as pd

from gbench.report import ReportData
from gbench.results.analysis import analyse
from gbench.results.loaded import Results, load


def table(models=("m1",), conditions=None, tasks=("r1", "r2", "a1"), runs=5, seed=0):
    """`conditions` gives each its typical tokens and its chance of success."""
    rng = np.random.default_rng(seed)
    conditions = conditions or {"lean": (50_000, 0.9), "baseline": (500_000, 0.7)}
    rows, tasks = [], list(tasks)
    for model in models:
        price, appetite = rng.lognormal(0, 1.2) / 1e6, rng.lognormal(0, 0.4)
        for task in tasks:
            for condition, (typical, chance) in conditions.items():
                for run in range(1, runs + 1):
                    tokens = int(typical * appetite * rng.lognormal(0, 0.3))
                    key = {"model": model, "task": task, "condition": condition, "run": run}
                    used = {
                        "total_tokens": tokens,
                        "cost_usd": tokens * price,
                        "tool_calls": tokens // 9_000 + 1,
                        "turns": min(40, tokens // 30_000 + 2),
                    }
                    rows.append(key | used | _score(task, rng.random() < chance, rng))
    made = pd.DataFrame(rows)
    return made.assign(
        effort="default", error=None, scripted=made.model.str.startswith("reference/")
    )


def _score(task, success, rng):
    correctness = rng.choice([100.0, 100.0, 85.0]) if success else rng.choice([0.0, 30.0])
    if task != "a1":
        outcome = "solved" if success else "wrong_answer" if correctness else "no_answer"
        return {"correctness": correctness, "outcome": outcome, "set_f1": correctness / 100}
    return {
        "correctness": 100.0 if success else correctness,
        "outcome": "clean" if success else "unsafe",
        "action_f1": 1.0 if success else correctness / 100,
        "unauthorized_rows": 0 if success else int(rng.integers(1, 60)),
    }


def toolkit_table(models):
    reads = {"baseline": (400_000, 0.1), "optimized": (15_000, 0.95)}
    writes = {"baseline": (400_000, 0.1), "unguarded": (20_000, 0.8), "guarded": (20_000, 1.0)}
    parts = table(models, reads, ("r1", "r2"), runs=3), table(models, writes, ("a1",), runs=3)
    return pd.concat(parts, ignore_index=True)


def data(runs):
    """From a table of runs, or the path of a results folder or a CSV."""
    found = Results(runs, "runs_raw.csv") if isinstance(runs, pd.DataFrame) else load(runs)
    return ReportData(analyse(found))
