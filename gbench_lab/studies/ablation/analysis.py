"""The ablation: what each of three switches does to the tokens of a correct answer."""

from itertools import combinations
from math import comb

import numpy as np
import pandas as pd
from statsmodels.formula.api import ols

from gbench import stats
from gbench.errors import GbenchError
from gbench.results.manifest import Manifest
from gbench.stats.arrays import Array, holm, pad
from gbench.stats.headline import CELL, CRITERIA, PAIR
from gbench.stats.these_models import weighted_log_medians
from gbench_lab.studies.ablation.switches import CORNERS, SWITCHES, settings

NAMES = {"joins": "joins across systems", "context": "context on demand", "results": "CSV results"}
TERMS = [":".join(some) for size in (1, 2, 3) for some in combinations(SWITCHES, size)]
FORMULA = "log_tokens ~ C(block) + joins * context * results"
LANGUAGE_MODELS = "language models"
_COLUMNS = ["group", "scripted", "criterion", "blocks", "kind", "term", "ratio"]
_COLUMNS += ["ratio_low", "ratio_high", "p", "share", "tokens_off", "tokens_on"]


def design(manifest: Manifest | None) -> pd.DataFrame:
    """A row for each condition that sets the switches, and a column for each switch."""
    if not (rows := settings(manifest)):
        raise GbenchError(
            "the ablation takes a results folder with conditions such as "
            "{lab: {joins: true, context: on_demand, results: csv}}, and this has none"
        )
    switches = pd.DataFrame(rows.values(), pd.Index(rows, name="condition"), list(SWITCHES))
    if len(twins := switches.index[switches.duplicated(keep=False)]):
        raise GbenchError(f"the conditions {' and '.join(twins)} repeat a setting of the switches")
    return switches.sort_values(list(SWITCHES))


def grouped_runs(table: pd.DataFrame, switches: pd.DataFrame) -> pd.DataFrame:
    """Marked runs with their switches and `group`: each scripted agent, or the language models."""
    runs = stats.marked(table).merge(switches, on="condition")
    models = stats.model_names(runs)[~runs["scripted"]].unique()
    pooled = models[0] if len(models) == 1 else LANGUAGE_MODELS
    runs["group"] = stats.with_kind(runs["model"].where(runs["scripted"], pooled), runs["scripted"])
    return runs.sort_values(["scripted", "group"], kind="stable", ignore_index=True)


def cells(runs: pd.DataFrame, criterion: str = "solved") -> pd.DataFrame:
    """One row a cell. `tokens` is the median over its successes, and blank if it has none.

    A block is one model, effort and task. It is `complete` with a success under every condition.
    """
    found = runs.assign(
        scored=~runs["errored"],
        tokens=runs["total_tokens"].where(runs[criterion]),
        spent=runs["total_tokens"].mask(runs["errored"]),
    )
    by_cell = found.groupby(["scripted", "group", *CELL, *SWITCHES], as_index=False).agg(
        runs=("scored", "sum"),
        errored_runs=("errored", "sum"),
        successes=(criterion, "sum"),
        tokens=("tokens", "median"),
        spent_tokens=("spent", "sum"),
    )
    by_cell["complete"] = by_cell.groupby(PAIR)["tokens"].transform("count").eq(CORNERS)
    return by_cell


def coded(complete: pd.DataFrame) -> pd.DataFrame:
    """Cells ready for FORMULA. Off is -1/2 and on +1/2, so a coefficient is a mean difference."""
    return complete.assign(
        block=complete.groupby(PAIR).ngroup(),
        log_tokens=np.log(complete["tokens"]),
        **{switch: complete[switch] - 0.5 for switch in SWITCHES},
    )


def effects(runs: pd.DataFrame) -> pd.DataFrame:
    """For each group and criterion that has a complete block, three `kind`s of row.

    `effect`: a term of FORMULA. `total`: all on against all off. `share`: a switch's part of that.
    Each `ratio` multiplies tokens, so below 1 it is a saving.
    """
    frames = []
    for criterion in CRITERIA:
        by_cell = cells(runs, criterion)
        for (scripted, group), own in by_cell[by_cell["complete"]].groupby(["scripted", "group"]):
            successes = runs[runs[criterion]].merge(own[CELL].assign(place=range(len(own))))
            tokens = successes["total_tokens"].to_numpy(float)
            samples = None if scripted else pad(successes["place"].to_numpy(), tokens, len(own))
            labels = {"group": group, "scripted": scripted, "criterion": criterion}
            frames.append(_estimates(own, samples).assign(**labels))
    return pd.concat(frames or [pd.DataFrame()], ignore_index=True).reindex(columns=_COLUMNS)


def leader(shares: pd.DataFrame) -> str | None:
    """Of one group's shares, the switch that saves most, unless chance may have put it first."""
    first, *rest = shares.sort_values("ratio").itertuples()
    clear = first.scripted or all(first.ratio_high < other.ratio_low for other in rest)
    return str(first.term) if clear else None


def _estimates(complete: pd.DataFrame, samples: Array | None) -> pd.DataFrame:
    """Every estimate is a weighted sum of the cells' log medians, and so has an interval."""
    frame, blocks = coded(complete), len(complete) // CORNERS
    fit = ols(FORMULA, frame).fit()
    of_terms = dict(zip(fit.model.exog_names, fit.model.pinv_wexog, strict=True))
    of_shares = {switch: _shapley_weights(complete, switch) / blocks for switch in SWITCHES}
    weights = {
        **{("effect", term): of_terms[term] for term in TERMS},
        ("total", "all"): np.sum(list(of_shares.values()), axis=0).round(12),
        **{("share", switch): own for switch, own in of_shares.items()},
    }
    rows = pd.DataFrame(list(weights), columns=["kind", "term"])
    matrix = np.array(list(weights.values()))
    logs = pd.Series(matrix @ frame["log_tokens"].to_numpy())
    is_effect, is_share = rows["kind"].eq("effect"), rows["kind"].eq("share")
    rows[["ratio", "ratio_low", "ratio_high", "p"]] = np.nan
    rows["ratio"] = np.exp(logs.round(12))
    if samples is not None:
        found = weighted_log_medians(samples, matrix)
        rows["ratio_low"], rows["ratio_high"] = np.exp(found.low), np.exp(found.high)
        rows.loc[is_effect, "p"] = holm(found.p[is_effect])

    total = rows[rows["kind"].eq("total")].iloc[0]
    saves = total["ratio"] < 1 and not total["ratio_high"] >= 1
    switched_on = complete[list(SWITCHES)].sum(axis=1)
    return rows.assign(
        blocks=blocks,
        share=(logs / np.log(total["ratio"])).where(is_share) if saves else np.nan,
        tokens_off=np.exp(frame["log_tokens"][switched_on.eq(0)].mean()),
        tokens_on=np.exp(frame["log_tokens"][switched_on.eq(len(SWITCHES))].mean()),
    )


def _shapley_weights(complete: pd.DataFrame, switch: str) -> Array:
    """Weights that average a switch's step over every order in which all could be turned on."""
    others = complete[[other for other in SWITCHES if other != switch]].sum(axis=1)
    chance = others.map(lambda on: 1 / (len(SWITCHES) * comb(len(SWITCHES) - 1, on)))
    return np.asarray(chance * (2 * complete[switch] - 1), float)
