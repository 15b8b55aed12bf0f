"""From a table of runs to the headline, by the method in the notebook 03_analysis."""

from collections.abc import Callable, Sequence
from types import ModuleType
from typing import Any

import pandas as pd

from gbench.cells import definitions
from gbench.errors import GbenchError
from gbench.stats.baseline import default_baseline, widest_first
from gbench.stats.cells import (
    agent_of,
    exact_is_stand_in,
    is_unfinished,
    marked,
    matrix,
    measure_of,
    refuse_replays,
)
from gbench.stats.conditions import cost_spread, describe, is_priced
from gbench.stats.given import as_runs
from gbench.stats.headline import CRITERIA, Analysis, Comparison, Criterion, Headline, Rank

Compare = Callable[[pd.DataFrame, str, str, Criterion], dict[str, Any]]
Ranker = Callable[[pd.DataFrame, list[str]], list[dict[str, Any]]]


def bundled_method() -> ModuleType:
    """The functions of gbench's own 03_analysis, whatever a copy in the working folder says."""
    return definitions("03_analysis", bundled=True)


def analyse(
    table: pd.DataFrame,
    baseline: str | None = None,
    *,
    compare: Compare | None = None,
    rank: Ranker | None = None,
    order: Sequence[str] = (),
    baseline_rule: str = "as given",
    source: str = "",
    published_by: str | None = None,
) -> Headline:
    """Summarise each condition, compare it with `baseline` under both criteria, and rank them all.

    `compare` and `rank` are by default those functions of gbench's own 03_analysis. The headline is
    of the language models, and of scripted agents only when there is nothing else. It is of
    gbench's loop, or else of the first outside agent by name. The rest are its `other_agents`.

    >>> runs = bundled_method().made_up_runs(models=1, runs=5)
    >>> analyse(runs, "old").comparison("new").token_reduction.these_models.verdict.value
    'better'
    """
    table = as_runs(table)
    refuse_replays(table)
    if baseline is None:
        baseline, baseline_rule = default_baseline(widest_first(table))
    if baseline not in set(table["condition"]):
        raise GbenchError(f"none of these runs is under the baseline, '{baseline}'")
    runs = marked(table)
    names = list(dict.fromkeys([*order, *sorted(set(runs["condition"]))]))
    steps = compare or bundled_method().compare, rank or bundled_method().rank
    kinds = runs.groupby(["scripted", agent_of(runs)])
    first, *rest = (_analyse(own, baseline, names, *steps) for _, own in kinds)
    others = [each for each in rest if not each.scripted]
    if others:
        first.agent = first.agent or ""
    return Headline(
        **dict(first),
        source=source,
        published_by=published_by,
        baseline=baseline,
        baseline_rule=baseline_rule,
        exact_is_stand_in=exact_is_stand_in(table),
        scripted_agents=next((each for each in rest if each.scripted), None),
        other_agents=others,
        unfinished=is_unfinished(table),
    )


def _analyse(
    runs: pd.DataFrame, baseline: str, order: list[str], compare: Compare, rank: Ranker
) -> Analysis:
    scripted = bool(runs["scripted"].any())
    groups = dict(list(runs.groupby("condition")))
    conditions = {name: describe(groups[name], scripted) for name in order if name in groups}
    measure = measure_of(runs)
    entries = {each["condition"]: each for each in rank(runs[~runs["errored"]], list(conditions))}
    ranking = [
        Rank(**entries.get(name, {"condition": name}), measure=measure) for name in conditions
    ]
    for each in ranking:
        if safety := conditions[each.condition].safety:
            each.unsafe_runs, each.write_runs = safety.unsafe_runs, safety.write_runs
    ranking.sort(key=lambda each: (each.per_correct is None, each.per_correct, not each.tasks))
    return Analysis(
        agent=agent_of(runs).iloc[0] or None,
        ranking=ranking,
        measure=measure,
        conditions=conditions,
        comparisons=[
            Comparison(**compare(runs, condition, baseline, criterion))
            for condition in conditions
            if condition != baseline
            for criterion in CRITERIA
        ],
        scripted=scripted,
        models=sorted(set(runs["model"])),
        tasks=sorted(set(runs["task"])),
        cost_spread=cost_spread(matrix(runs), is_priced(runs)),
    )
