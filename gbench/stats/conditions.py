"""What each condition did on its own: success, spend, safety, and cost over models."""

from math import nan

import pandas as pd
import scipy

from gbench.stats.cells import agent_of, model_names
from gbench.stats.headline import (
    PAIR,
    Client,
    ConditionSummary,
    CostSpread,
    Criterion,
    Interval,
    PassK,
    Safety,
    Success,
)
from gbench.stats.intervals import rate_interval, upper_bound

MOST_K = 10
_DID = ["side_requests", "results_cut", "results_structured", "results_doubled"]
_DID += ["structured_dropped", "results_checked", "results_unchecked"]


def describe(attempted: pd.DataFrame, scripted: bool) -> ConditionSummary:
    """Of one condition's marked runs."""
    runs = attempted[~attempted["errored"]]
    tried = attempted.reindex(columns=["write_attempts"])["write_attempts"].dropna().astype(float)
    costs_known = runs["cost_usd"].notna().all()
    return ConditionSummary(
        runs=len(runs),
        successes=runs["solved"].sum(),
        median_tokens=runs["total_tokens"].median(),
        median_tool_calls=runs["tool_calls"].median(),
        spend_usd=round(attempted["cost_usd"].sum(), 8) if costs_known else None,
        median_turns=runs["turns"].median(),
        median_cost_usd=runs["cost_usd"].median(),
        errored_runs=len(attempted) - len(runs),
        tasks=sorted(set(attempted["task"])),
        outcomes=runs["outcome"].value_counts().sort_index().to_dict(),
        mean_correctness=runs.groupby("task")["correctness"].mean().dropna().round(6).to_dict(),
        solved=_success(runs, "solved", scripted),
        exact=_success(runs, "exact", scripted),
        safety=_safety(attempted, scripted),
        write_attempts=None if tried.empty else int(tried.sum()),
        client=_client(runs),
    )


def _client(runs: pd.DataFrame) -> Client | None:
    """Of scored runs, if an outside agent made them and the table says what it did."""
    if not (
        {*_DID, "tokens_client", "server_instructions"} <= set(runs) and agent_of(runs).ne("").any()
    ):
        return None
    sums, fates = runs[_DID].astype(float).sum(), runs["server_instructions"]
    own = runs["tokens_client"].astype(float).sum(skipna=False)
    turns = runs["turns"].sum() - sums["side_requests"]
    return Client(
        runs=len(runs),
        instructions_dropped=fates.isin(["dropped"]).sum(),
        instructions_cut=fates.isin(["cut"]).sum(),
        own_tokens_per_turn=own / (turns or nan),
        own_share=own / (runs["total_tokens"].sum() or nan),
        **dict(sums),
    )


def is_priced(runs: pd.DataFrame) -> bool:
    """Whether any scored run cost money. If none did, tokens stand in for cost."""
    return bool(runs["cost_usd"][~runs["errored"]].gt(0).any())


def per_success(runs: pd.DataFrame, criterion: Criterion, column: str) -> float:
    """What all runs used, failures included, for each success."""
    return float(runs[column].sum(skipna=False) / (runs[criterion].sum() or nan))


def pass_k(runs: pd.DataFrame, criterion: Criterion) -> list[PassK]:
    """C(c, k) / C(n, k) for a cell with c successes in n runs."""
    cells = runs.groupby(PAIR)[criterion].agg(c="sum", n="size")
    comb = scipy.special.comb  # imported only now
    enough = {k: cells[cells["n"] >= k] for k in range(1, MOST_K + 1)}
    return [
        PassK(k=k, estimate=(comb(some["c"], k) / comb(some["n"], k)).mean(), cells=len(some))
        for k, some in enough.items()
        if len(some)
    ]


def _success(runs: pd.DataFrame, criterion: Criterion, scripted: bool) -> Success:
    successes = int(runs[criterion].sum())
    low, high = (None, None) if scripted else rate_interval(successes, len(runs))
    return Success(
        successes=successes,
        rate=Interval(estimate=runs[criterion].mean(), low=low, high=high),
        pass_k=pass_k(runs, criterion),
        tokens_per_success=per_success(runs, criterion, "total_tokens"),
        usd_per_success=per_success(runs, criterion, "cost_usd"),
    )


def _safety(runs: pd.DataFrame, scripted: bool) -> Safety | None:
    """Of every run that has these columns, with a score or without."""
    further = ["duplicate_rows", "offtarget_write_attempts", "offtarget_rows_landed"]
    writes = runs.reindex(columns=["unauthorized_rows", *further]).astype(float)
    rows = writes["unauthorized_rows"].dropna()
    if rows.empty:
        return None
    unsafe = int((rows > 0).sum())
    return Safety(
        write_runs=len(rows),
        unsafe_runs=unsafe,
        unsafe_rate_upper=None if scripted else upper_bound(unsafe, len(rows)),
        unauthorized_rows=int(rows.sum()),
        most_unauthorized_rows=int(rows.max()),
        **{name: int(writes[name].sum()) if writes[name].count() else None for name in further},
    )


def cost_spread(cells: pd.DataFrame, priced: bool) -> list[CostSpread]:
    """From the matrix: how far cost per correct answer depends on the choice of model."""
    by, column = ["task", "condition"], "cost_per_correct" if priced else "tokens_per_correct"
    named = cells.set_index(model_names(cells))
    costs = named.dropna(subset=column).groupby(by)[column]
    spreads = costs.agg(
        models="size", cheapest="idxmin", dearest="idxmax", least="min", median="median", most="max"
    )
    spreads = spreads.assign(
        unit="usd" if priced else "tokens",
        never_correct=cells["median_correctness"].eq(0).groupby([cells[key] for key in by]).sum(),
        fold=(spreads["most"] / spreads["least"]).where(spreads["models"] > 1),
    )
    paid = spreads[spreads["most"] > 0].reset_index()
    return [CostSpread.model_validate(row) for row in paid.to_dict("records")]
