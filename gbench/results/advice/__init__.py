"""What to change: for each condition, the few changes that would have saved most."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gbench.records import Run
from gbench.results.advice import changes
from gbench.results.advice.bill import Bill
from gbench.results.advice.changes import Case, Change
from gbench.results.advice.fields import Fields
from gbench.results.manifest import Manifest
from gbench.results.store import read_run, run_named

LEAST_SHARE = 0.02  # of a condition's spend
MOST_CHANGES = 5  # for each condition
# About so many runs, or bytes of them, are priced in all, and at least so many for each condition.
SAMPLE_RUNS, SAMPLE_BYTES, LEAST_RUNS = 300, 10_000_000, 20
_REMOVALS = {"unused_tools", "unquoted_fields"}  # runs that all fail do not show what is needed
COLUMNS = [
    *("condition", "kind", "change", "measure", "saving_per_correct", "saving_per_run", "share"),
    *("runs", "runs_examined", "tasks", "tasks_examined", "sampled", "tools", "fields", "run_file"),
]


def advise(
    scored: pd.DataFrame, every_run: pd.DataFrame, folder: Path, manifest: Manifest, measure: str
) -> pd.DataFrame:
    """The rows of advice.csv, each with the `task` and `model` lists of the runs that show it.

    Savings are those of the `scored` runs. Nothing is called unused that any of `every_run` used.
    """
    rows, conditions = [], scored["condition"].nunique()
    for name, runs in scored.groupby("condition", sort=False):
        spend = runs["cost_usd" if measure == "usd" else "total_tokens"].astype(float)
        if not (total := spend.sum()):
            continue
        own = _Condition(every_run[every_run["condition"].eq(name)], folder, manifest)
        cases = own.sample(runs, spend, measure == "usd", conditions)
        correct = int(runs["exact"].sum())
        unsolved = sorted(set(runs["task"]) - set(runs["task"][runs["exact"]]))
        every = own.changes(cases, LEAST_SHARE * total, unsolved)
        found = [each for each in every if correct or each.kind not in _REMOVALS]
        found.sort(key=lambda change: -change.total)
        for change in found[:MOST_CHANGES]:
            if change.total >= LEAST_SHARE * total:
                sizes = {
                    "saving_per_correct": change.total / correct if correct else None,
                    "saving_per_run": change.total / len(runs),
                    "share": change.total / total,
                    "sampled": any(case.weight != 1 for case in cases),
                }
                rows.append({"condition": name, "measure": measure} | sizes | _row(change, cases))
    return pd.DataFrame(rows, columns=[*COLUMNS, "task", "model"])


def _row(change: Change, cases: list[Case]) -> dict[str, Any]:
    showing = [case.row for case, saved in change.saved.items() if saved > 0]
    lists = {key: sorted({row[key] for row in showing}) for key in ("task", "model")}
    return lists | {
        "kind": change.kind,
        "change": change.sentence,
        "runs": len(showing),
        "runs_examined": len(cases),
        "tasks": len(lists["task"]),
        "tasks_examined": len({case.row["task"] for case in cases}),
        "tools": ";".join(change.tools),
        "fields": ";".join(change.fields),
        "run_file": max(change.saved, key=change.saved.__getitem__).row["run_file"],
    }


class _Condition:
    def __init__(self, runs: pd.DataFrame, folder: Path, manifest: Manifest) -> None:
        self._folder, self._manifest = folder, manifest
        self._called = {  # by run file
            file: {re.sub(r" x\d+$", "", step) for step in steps.split(" > ") if step}
            for file, steps in zip(runs["run_file"], runs["tool_sequence"].fillna(""), strict=True)
        }

    def sample(self, runs: pd.DataFrame, spend: pd.Series, priced: bool, among: int) -> list[Case]:
        """All runs if they are few. Else those at even steps of spend, so dear ones count fully."""
        size = np.mean([run_named(self._folder, file).stat().st_size for file in runs["run_file"]])
        most = max(int(min(SAMPLE_RUNS, SAMPLE_BYTES / size) / among), LEAST_RUNS)
        weights = dict.fromkeys(runs.index, 1.0)
        if len(runs) > most:
            spend, step = spend.sort_values(kind="stable"), spend.sum() / most
            hits = spend.cumsum().searchsorted((np.arange(most) + 0.5) * step)
            times = spend.index[hits].value_counts().sort_index()
            weights = (times * step / spend[times.index]).to_dict()
        cases = []
        rows = runs.loc[list(weights), ["task", "model", "run_file"]].to_dict("records")
        for row, weight in zip(rows, weights.values(), strict=True):
            run = read_run(run_named(self._folder, row["run_file"]))
            bill = Bill(run, self._manifest.models[run.key.model].price if priced else None)
            cases.append(Case(bill, self._manifest.tasks[run.task].task, row, weight))
        return cases

    def changes(self, cases: list[Case], least: float, unsolved: list[str]) -> Iterator[Change]:
        record = self._manifest.conditions.get(cases[0].bill.run.condition)
        # Behind a saver, the tools and results that a model sees are not the user's to change.
        if not record or record.endpoint.get("through") in (None, "find-run"):
            yield from changes.definitions(cases, set().union(*self._called.values()), unsolved)
            yield from changes.formats(cases)
            yield from self._unquoted_fields(cases, least)
        yield from changes.instructions(cases)
        yield from changes.wasted_calls(cases)
        yield from changes.unsteady_opening(cases)

    def _unquoted_fields(self, cases: list[Case], least: float) -> Iterator[Change]:
        """The runs outside the sample are read only for fields that would be worth a row."""
        fields = Fields()

        def add(run: Run, results: Any) -> None:
            fields.add(run, self._manifest.tasks[run.task], (each[1:] for each in results))

        def priced(tool: str) -> Change:
            return changes.without_fields(cases, tool, fields.unquoted(tool))

        for case in cases:
            add(case.bill.run, case.results)
        tools = dict.fromkeys(tool for case in cases for _, tool, _ in case.results)
        found = {tool: change for tool in tools if (change := priced(tool)).total >= least}
        read = {case.row["run_file"] for case in cases}
        for file, called in self._called.items():
            if file not in read and any(map(fields.unquoted, called & found.keys())):
                run = read_run(run_named(self._folder, file))
                add(run, changes.results_of(run))
        for tool, change in found.items():
            yield change if change.fields == fields.unquoted(tool) else priced(tool)
