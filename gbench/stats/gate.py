"""Whether new runs are shown to be worse than old ones of the same models, tasks and conditions."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import comb

from gbench.endings import OF_A_STOP
from gbench.errors import GbenchError
from gbench.formats import listing
from gbench.stats.analysis import bundled_method
from gbench.stats.cells import agent_of, is_unfinished, marked, measure_of, model_names
from gbench.stats.given import UNNAMED
from gbench.stats.headline import CELL, Interval, Record
from gbench.via import VIA


class Status(StrEnum):
    WORSE = "WORSE"
    NOT_SHOWN = "not shown worse"
    NOT_WORSE = "ok"  # where there is no chance: better, or within the tolerance
    UNTESTED = "too few runs to test"


class Check(Record):
    subject: str  # a condition, a task of it that broke, or one cell of a scripted agent
    measure: str  # usd per correct, tokens per correct, or exact
    change: Interval  # new against old: a share of the cost, or a difference in success rate
    p: float | None  # one-sided, and adjusted over all checks
    status: Status


@dataclass(frozen=True)
class Gate:
    checks: list[Check]
    notes: list[str]  # sentences about what was not compared
    absent: tuple[str, ...] = ()  # conditions with no new runs

    @property
    def worse(self) -> bool:
        return any(check.status is Status.WORSE for check in self.checks)


def gate(new: pd.DataFrame, old: pd.DataFrame, tolerance: float = 0.0) -> Gate:
    """Compare two tables of runs, in the default scope. Cost may grow by the share `tolerance`."""
    new, old = marked(new), marked(old)
    for side, table in ("new", new), ("old", old):
        # Runs that only broke are dealt with below: the others may still show a regression.
        only_broke = table["errored"].any() and not table["error"].isin(OF_A_STOP).any()
        if is_unfinished(table) and not only_broke:
            raise GbenchError(f"the {side} study is unfinished; finish it with gbench run first")
    broken = _cells(new[new["errored"]]) & _cells(old[~old["errored"]])
    absent, old_tasks = sorted(set(old["condition"]) - set(new["condition"])), _tasks(old)
    new, old, notes = _common_runs(new, old)
    _refuse_other_models(new, old)
    if not old["exact"].any():
        raise GbenchError("the old runs hold no exact success, so the new ones cannot be worse")
    before = dict(list(old.groupby(_subjects(old))))
    found = [
        pair
        for subject, runs in new.groupby(_subjects(new))
        for pair in _checks(subject, runs, before[subject], tolerance)
    ]
    gains, two_sided = np.array([(each.estimate, each.p) for _, each in found], float).T
    for (check, _), p in zip(found, p_of_worse(gains, two_sided), strict=True):
        if check:
            check.p = None if np.isnan(p) else float(p)
            check.status = Status.WORSE if p < bundled_method().ALPHA else check.status

    checks = [check for check, _ in found if check]
    result = Gate(checks, notes, tuple(absent))
    if result.worse:
        return result
    if broken:
        raise GbenchError(
            f"new runs of {_named(broken)} have an error, which could hide a regression; "
            "repeat them with gbench run"
        )
    repeated = any(runs.duplicated(CELL).any() for runs in (new, old))
    if not repeated and Status.UNTESTED in {check.status for check in checks}:
        raise GbenchError(
            "one run a cell cannot tell a change from chance on so few tasks; "
            f"use --runs 5, or {bundled_method().MIN_TASKS} tasks or more"
        )
    for name, runs in new[~new["scripted"]].groupby("condition"):
        tasks, were = runs["task"].nunique(), old_tasks[name]
        if tasks < bundled_method().MIN_TASKS <= were and tasks < were / 2:
            raise GbenchError(f"{name} has new runs of only {tasks} of its {were} tasks; run more")
    for name, runs in new.groupby("condition"):
        had = _spent(old[old["condition"].eq(name)])
        if had and not had & _spent(runs):
            raise GbenchError(
                f"the new runs under {name} have no {listing(sorted(had), word='or')} above zero, "
                "so their cost cannot be checked"
            )
    return result


def _tasks(runs: pd.DataFrame) -> pd.Series:
    return runs.groupby("condition")["task"].nunique()


def _spent(runs: pd.DataFrame) -> set[str]:
    return {name for name in bundled_method().SPEND.values() if runs[name].gt(0).any()}


def broken_tasks(cells: dict[str, Any]) -> tuple[list[str], float]:
    """The tasks that went from always right to always wrong, and the chance of so clear a one.

    With no change, a cell's successes could have fallen on any of its runs, as in Fisher's test.
    Only a task with as many successes as old runs could look broken, so only those are allowed
    for, after Tarone. The chance is NaN where these runs could show no such thing.
    """
    (ours, theirs), wins = cells["runs"].T, np.rint(cells["runs"] * cells["rate"])
    chance = (wins.sum(axis=1) == theirs) / comb(ours + theirs, ours)
    each = pd.DataFrame({"chance": chance, "broken": (wins[:, 0] == 0) & (chance > 0)})
    tasks = each.groupby(cells["task"][:, 0]).prod()
    chances, broken = tasks["chance"][tasks["chance"] > 0], tasks["chance"][tasks["broken"] > 0]
    p, least = (chances[chances <= of.min()].sum() for of in (broken, chances))
    alpha = bundled_method().ALPHA
    names = list(broken.index[broken <= min(broken.min(), alpha)]) if len(broken) else []
    if not 0 < least < alpha / 2:
        return names, np.nan
    return names, min(p, 1.0) if names else 1.0


def p_of_worse(gains: NDArray[Any], two_sided: NDArray[Any]) -> Any:
    """One-sided, and Holm-adjusted, so that an unchanged gateway fails at most one time in 20."""
    return bundled_method().holm(np.where(gains < 0, two_sided / 2, 1 - two_sided / 2))


def _common_runs(
    new: pd.DataFrame, old: pd.DataFrame
) -> tuple[pd.DataFrame, pd.DataFrame, list[str]]:
    """The scored runs of the cells that both have, and what that leaves out."""
    for key in CELL:
        if not set(new[key]) & set(old[key]):
            now, then = (", ".join(sorted(set(runs[key]))[:5]) for runs in (new, old))
            raise GbenchError(f"no {key} in common: the new runs have {now}, the old {then}")
    tried, ours, theirs = map(_cells, (new, new[~new["errored"]], old[~old["errored"]]))
    if broken := (tried - ours) & theirs:
        raise GbenchError(f"every new run of {_named(broken)} has an error; collect them again")
    if not ours & theirs:
        raise GbenchError("no model has scored runs of one task and condition on both sides")

    notes = []
    for side, runs, only in ("new", new, ours - theirs), ("old", old, theirs - ours):
        if only:
            notes.append(f"Not compared, as only the {side} runs have them: {_named(only)}.")
        if errors := runs["errored"].sum():
            notes.append(f"Left out for an error: {errors} of the {len(runs)} {side} runs.")
    shared = pd.DataFrame(sorted(ours & theirs), columns=CELL)
    return new[~new["errored"]].merge(shared), old[~old["errored"]].merge(shared), notes


def _refuse_other_models(new: pd.DataFrame, old: pd.DataFrame) -> None:
    """A host's new spelling of the model that was asked for is no other model."""
    runs = pd.concat([new, old], keys=["new", "old"])
    runs = runs.reindex(columns=["model", "answered_by", "served_otherwise"])
    for model, own in runs.dropna(subset="answered_by").groupby("model"):
        sides = [set(side) for _, side in own["answered_by"].groupby(level=0)]
        rerouted = own["served_otherwise"].astype(str).str.contains("answered by").any()
        if rerouted and len(sides) == 2 and not sides[0] & sides[1]:
            now, then = map(min, sides)
            raise GbenchError(f"{model} is answered by {now}, and was by {then} in the old runs")


def _cells(runs: pd.DataFrame) -> set[tuple[str, ...]]:
    return set(runs[CELL].itertuples(index=False, name=None))


def _named(cells: set[tuple[str, ...]]) -> str:
    model, _, task, condition = min(cells)
    more = f" and {len(cells) - 1} more" if len(cells) > 1 else ""
    return f"{model} on " * (model != UNNAMED) + f"{task} under {condition}{more}"


def _subjects(runs: pd.DataFrame) -> pd.Series:
    """No gain elsewhere makes up for a loss in one agent, or in any cell of a scripted one."""
    cell = runs["condition"] + ", " + model_names(runs) + ", " + runs["task"]
    agent = agent_of(runs)
    return (runs["condition"] + agent.mask(agent.ne(""), VIA + agent)).mask(runs["scripted"], cell)


def _checks(
    subject: str, new: pd.DataFrame, old: pd.DataFrame, tolerance: float
) -> list[tuple[Check | None, Any]]:
    """Each check before the tests are adjusted, with the finding that it is to be judged on."""
    method, scripted = bundled_method(), bool(new["scripted"].any())
    unpriced = _spent(new) & _spent(old) == {"total_tokens"}
    measure = "tokens" if unpriced else measure_of(pd.concat([new, old]))
    cells = method.match([new, old], "exact", method.SPEND[measure])
    scope = method.default_scope(cells, scripted)

    def check(measure: str, change: Interval, judged: Any) -> tuple[Check, Any]:
        if measure == "exact" and old["exact"].mean() > 0.5 and not new["exact"].any():
            status = Status.WORSE  # however few the runs
        elif not judged.varies:
            status = Status.WORSE if judged.estimate < -1e-9 else Status.NOT_WORSE
        else:
            status = Status.UNTESTED if np.isnan(judged.p) else Status.NOT_SHOWN
        return Check(subject=subject, measure=measure, change=change, p=None, status=status), judged

    rate = method.success_difference(cells, scope, scripted)
    change = Interval(estimate=rate.estimate, low=rate.low, high=rate.high)
    checks: list[tuple[Check | None, Any]] = [check("exact", change, rate)]
    if scope == "tasks":  # a mean over many tasks would hide the one that broke
        names, p = broken_tasks(cells)
        named, lost = f"{subject}, {listing(names, 3)}", Interval(estimate=-1)
        shown = Check(subject=named, measure="exact", change=lost, p=None, status=Status.NOT_SHOWN)
        checks.append((shown if names else None, method.Finding(-1, p=2 * p)))
    if not (new["exact"].any() and old["exact"].any()):
        return checks  # a side with no correct answer has no cost for one
    column = method.SPEND[measure]
    allowed = method.match(
        [new, old.assign(**{column: old[column] * (1 + tolerance)})], "exact", column
    )
    saved, within_tolerance = (
        method.per_correct_reduction(each, scope, scripted) for each in (cells, allowed)
    )
    growth = Interval(estimate=-saved.estimate, low=-saved.high, high=-saved.low)
    return [check(f"{measure} per correct", growth, within_tolerance), *checks]
