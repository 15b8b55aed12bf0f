"""The gateway figures that are of all scored runs, failures included."""

import pandas as pd
from matplotlib.figure import Figure

from gbench import formats as n
from gbench import stats
from gbench.report.claims import INTERVAL
from gbench.report.figures import marks, style
from gbench.report.figures.evidence import Evidence
from gbench.report.figures.panels import against_cost, best_value, extremes, model_rows, titled

PRICE_TIERS = ["Cheapest third", "Middle third", "Dearest third"]
OUTCOMES = {
    "exact": style.GREEN,
    "solved, not exact": "#99d8c7",  # a tint of it, as both are successes
    "wrong_answer": style.PURPLE,
    "no_answer": style.GREY,
    "timeout": style.INK,
    "provider_refusal": style.YELLOW,
}


def effort_per_run(evidence: Evidence) -> Figure:
    """Tokens, tool calls and turns of every run."""
    summary = stats.summarise(evidence.runs, ["condition"]).set_index("condition")
    rows = marks.place_rows(summary.loc[evidence.among(evidence.runs)].reset_index())
    rows["label"] = rows["condition"].map(evidence.short)
    runs = evidence.runs.merge(rows[["condition", "y"]], on="condition")
    medians = extremes(evidence, summary["median_tokens"], n.compact, " tokens")
    figure, axes = style.new_figure(
        titled(evidence, f"the median run {medians}"),
        "Each dot is a run, failures included. The tick marks the median.",
        height=0.6 + len(rows) * (0.8 if len(rows) < 4 else 0.55),
        note=evidence.note(_uneven(evidence), f"Bars are {INTERVAL}s, for these models."),
        ncols=3,
    )
    panels = {"total_tokens": "Tokens", "tool_calls": "Tool calls", "turns": "Turns"}
    for ax, (column, heading) in zip(axes, panels.items(), strict=True):
        marks.cloud(ax, evidence, runs, column)
        marks.centres(ax, rows, f"median_{column.removeprefix('total_')}", n.compact)
        scale = marks.scale_x(ax, runs[column], n.compact, ticks=4, pad=0.08)
        if runs[column].min() == 0 and runs[column].max() > 100:
            ax.set_xscale("symlog", linthresh=1, linscale=0.4)  # a log scale that has a zero
            ax.set_xlim(-0.3, runs[column].max() * 1.4)
            style.format_axis(ax.xaxis, n.compact)
            scale = " (log scale)"
        ax.set_title(heading + scale)
    marks.label_rows(axes, rows)
    return figure


def cost_against_success(evidence: Evidence) -> Figure:
    """What a run costs, against how often it succeeds."""
    return against_cost(
        evidence,
        evidence.by_model,
        "success_rate",
        1,
        "Runs that succeeded",
        title=best_value(evidence, evidence.by_model, "success_rate", "success rate", n.percent),
        over="all its tasks",
        note=evidence.note(_uneven(evidence), f"Whiskers are {INTERVAL}s."),
    )


def success_by_model(evidence: Evidence) -> Figure:
    """Each model's success rate under each condition, by tier."""
    points = evidence.by_model
    rates = points.pivot(index="label", columns="condition", values="success_rate")
    rows = rates.mean(axis=1).sort_values(ascending=False, kind="stable").index.to_frame(False)
    tiers, how = _tiers(evidence)
    if tiers is not None:
        rows = rows.assign(group=tiers[rows["label"]].array).sort_values("group", kind="stable")
        rows["group"] = rows["group"].astype(str)
    overall = extremes(evidence, evidence.runs.groupby("condition")["solved"].mean(), n.percent)
    figure, axes = model_rows(
        evidence,
        points,
        "success_rate",
        rows,
        title=titled(evidence, f"the success rate {overall}"),
        subtitle=f"The share of each {evidence.noun}'s runs that succeeded, over all tasks. {how}",
        note=evidence.note(_uneven(evidence), f"Whiskers are Wilson {INTERVAL}s."),
    )
    for ax in axes:
        marks.scale_share(ax.xaxis, ticks=5 if len(axes) < 4 else 3)
        if len(axes) >= 4:
            style.format_axis(ax.xaxis, lambda share: n.percent(share) if 0 < share < 1 else "")
    if len(axes) == 1:
        axes[0].set_xlabel("Runs that succeeded")
    return figure


def read_outcomes(evidence: Evidence) -> Figure | None:
    """How the runs of each read task ended."""
    runs = evidence.reads
    if runs.empty:
        return None
    outcome = runs["outcome"].replace("solved", "solved, not exact").mask(runs["exact"], "exact")
    counts = pd.crosstab([runs["task"], runs["condition"]], outcome)
    colors = {
        name: OUTCOMES.get(name, style.SKY) for name in [*OUTCOMES, *counts] if name in counts
    }
    attempted = evidence.attempted[evidence.attempted["task"].isin(set(runs["task"]))]
    rows = stats.summarise(attempted, ["task", "condition"]).join(counts, on=["task", "condition"])
    rows = rows.assign(order=rows["condition"].map(evidence.conditions.index))
    rows = rows.assign(group=rows["task"], label=rows["condition"].map(evidence.short))
    rows = marks.place_rows(rows.sort_values(["task", "order"]))
    exact = extremes(evidence, runs.groupby("condition")["exact"].mean(), n.percent)
    stand_in = "Exact here means a success with full correctness."
    figure, (ax,) = style.new_figure(
        titled(evidence, f"the share of exact reads {exact}"),
        "How each run of a read task ended. The greens are successes, counted at the right.",
        height=marks.height(rows, 0.34, 0.22) - 0.35,
        legend={name.replace("_", " "): color for name, color in colors.items()},
        note=evidence.note(
            stand_in if evidence.headline.exact_is_stand_in else "",
            f"In brackets, the Wilson {INTERVAL} of their rate, for these models.",
        ),
    )
    marks.stack(ax, rows, colors)
    marks.label_rows([ax], rows)
    for row in rows.itertuples():
        text = f"{row.successes:,} of {row.runs:,}"
        if n.known(row.success_rate_low):
            text += f" ({n.percent(row.success_rate_low)} to {n.percent(row.success_rate_high)})"
        text += f", {row.errored_runs:,} errored" if row.errored_runs else ""
        marks.beside(ax, row.y, text, color=style.MUTED, size=8)
    return figure


def _uneven(evidence: Evidence) -> str:
    tasks = evidence.runs.groupby("condition")["task"].agg(frozenset)
    return "The conditions did not all run the same tasks." if tasks.nunique() > 1 else ""


def _tiers(evidence: Evidence) -> tuple[pd.Series | None, str]:
    """Each label's tier: the study's own, or else thirds by the price that was paid."""
    runs, manifest = evidence.attempted, evidence.results.manifest
    given = {name: model.tier for name, model in manifest.models.items()} if manifest else {}
    tiers = runs.groupby("label")["model"].first().map(given)
    if tiers.notna().any():
        order = [*dict.fromkeys(filter(None, given.values())), "no tier"]
        return tiers.fillna("no tier").astype(pd.CategoricalDtype(list(dict.fromkeys(order)))), ""
    paid = runs.groupby("label")[["cost_usd", "total_tokens"]].sum()
    prices = (paid["cost_usd"] / paid["total_tokens"]).fillna(0)
    if prices.nunique() < 2 * len(PRICE_TIERS):
        return None, ""
    thirds = pd.qcut(prices.rank(method="first"), len(PRICE_TIERS), PRICE_TIERS)
    return thirds, "No tiers were given, so models are grouped by the dollars paid per token."
