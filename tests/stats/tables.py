"""Small tables of runs for the statistics' tests."""

import pandas as pd

FAILED, BROKE = "failed", "broke"


def cell(condition, tokens, model="m", task="r1", effort="default", price=1e-6, **columns):
    """A run for each of `tokens`: a number is an exact success."""
    rows = []
    for run, spent in enumerate(tokens, 1):
        won = spent not in (FAILED, BROKE)
        used = spent if won else 50_000
        rows.append(
            {"task": task, "model": model, "effort": effort, "condition": condition, "run": run}
            | {"outcome": "solved" if won else "wrong_answer", "correctness": 100 * won}
            | {"total_tokens": used, "cost_usd": used * price, "tool_calls": used // 10, "turns": 3}
            | {"exact": won, "error": "connection lost" if spent == BROKE else None}
            | {"scripted": model.startswith("reference/")}
            | columns
        )
    return pd.DataFrame(rows)


def table(*cells):
    return pd.concat(cells, ignore_index=True)


def around(tokens):
    return [round(tokens * share) for share in (0.85, 0.95, 1.0, 1.1, 1.25)]


def usual(new=500, old=1_000, model="m", **columns):
    """One model, three tasks, five runs, two conditions."""
    return table(
        *(
            cell(condition, around(tokens * size), model, task, **columns)
            for condition, tokens in (("new", new), ("old", old))
            for size, task in enumerate(("r1", "r2", "a1"), 1)
        )
    )
