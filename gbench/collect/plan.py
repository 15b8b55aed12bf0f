"""The plan: which runs a study asks for, as matched sets, in the order in which they start."""

from collections.abc import Iterable
from itertools import product

from gbench.errors import GbenchError
from gbench.records import RunKey
from gbench.study.params import Study

MAX_RUNS = 100_000

MatchedSet = list[RunKey]


def matched_sets(study: Study, conditions: Iterable[str] | None = None) -> list[MatchedSet]:
    """One model, task and repetition under every condition, so that drift falls on all alike.

    Each model and task has its first set before any has its second, and the conditions take
    turns to go first. A scripted agent repeats itself, so it runs once.

    >>> matched_sets(study)[0]  # doctest: +SKIP
    [RunKey(task='orders', model='openai/gpt-6-luna', effort='default', condition='a', run=1), ...]
    """
    names = list(study.conditions if conditions is None else conditions)
    takes = {name: set(study.tasks_of(name)) for name in names}
    under = {task: [n for n in names if task in takes[n]] for task in study.task_names}
    variants = [
        (model.name, effort, 1 if model.scripted else study.runs)
        for model in study.models
        for effort in (["default"] if model.scripted else dict.fromkeys(model.effort))
    ]
    total = sum(runs for *_, runs in variants) * sum(map(len, under.values()))
    if not 0 < total <= MAX_RUNS:
        raise GbenchError(
            f"the study asks for {total:,} runs; the limit is {MAX_RUNS:,}"
            if total
            else "no condition takes any of the chosen tasks"
        )
    sets = []
    for run, (t, task), (m, (model, effort, runs)) in product(
        range(1, study.runs + 1), enumerate(under), enumerate(variants)
    ):
        if run <= runs and under[task]:
            first = (run + t + m - 1) % len(under[task])
            order = under[task][first:] + under[task][:first]
            sets.append([RunKey(task, model, effort, name, run) for name in order])
    return sets
