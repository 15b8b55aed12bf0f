"""Which condition the others are compared with, where nobody says. No rule looks at a score."""

from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING

from gbench import worlds

if TYPE_CHECKING:
    import pandas as pd


def widest_first(table: "pd.DataFrame") -> list[str]:
    tasks = table.groupby("condition")["task"].nunique()
    return list(tasks.sort_values(ascending=False, kind="stable").index)


def default_baseline(conditions: Collection[str], planned: Iterable[str] = ()) -> tuple[str, str]:
    """One of `conditions`, which come by most tasks, and the rule. `planned` are the study's."""
    usual = [name for world in worlds.installed() for name in world.baselines]
    rules = [
        *((name, "known by its name") for name in usual),
        *((name, "the study's first condition") for name in planned),
        (next(iter(conditions)), "the condition with most tasks, or the first such by name"),
    ]
    return next((name, rule) for name, rule in rules if name in conditions)
