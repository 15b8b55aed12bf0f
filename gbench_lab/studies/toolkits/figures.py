"""The toolkit study's figures: raw tables against curated tools, and guarded writes."""

from collections.abc import Sequence

import pandas as pd
from matplotlib.figure import Figure

from gbench import formats as n
from gbench import stats
from gbench.report.claims import INTERVAL
from gbench.report.figures import marks, style
from gbench.report.figures.evidence import Evidence
from gbench.report.figures.panels import (
    Outlay,
    against_cost,
    best_value,
    extremes,
    model_rows,
    titled,
)
from gbench.stats.headline import LEVEL
from gbench_lab.studies.toolkits.findings import (
    CURATED,
    correctness,
    focus,
    spread_claim,
    widest_spread,
)


def correctness_by_model(evidence: Evidence) -> Figure:
    """Each model's mean correctness, a panel for each task."""
    points = _means(evidence.runs, ["label", "task", "condition"], "correctness")
    tasks, means = correctness(evidence.headline)
    claim = f"on {n.listing(tasks)} {extremes(evidence, pd.Series(means), n.correctness)}"
    figure, axes = model_rows(
        evidence,
        points,
        "correctness",
        _ranked(points, "correctness", ascending=False),
        by_task=True,
        title=titled(evidence, f"mean correctness {claim}"),
        subtitle=f"Each dot is the mean of one {evidence.noun}'s runs of one task.",
        note=evidence.note("", f"Whiskers are {INTERVAL}s; few runs make them wide."),
    )
    for ax in axes:
        marks.scale_share(ax.xaxis, 100, 5 if len(axes) < 4 else 3)
        ax.set_xlabel("Correctness")
    return figure


def correctness_against_cost(evidence: Evidence) -> Figure | None:
    if evidence.reads.empty:
        return None
    by = ["label", "condition"]
    points = stats.summarise(evidence.reads, by).merge(_means(evidence.reads, by, "correctness"))
    return against_cost(
        evidence,
        points,
        "correctness",
        100,
        "Mean correctness",
        title=best_value(evidence, points, "correctness", "correctness", n.correctness),
        over="the read tasks",
        note=evidence.note("", f"Whiskers are {INTERVAL}s."),
    )


def cost_per_correct(evidence: Evidence) -> Figure | None:
    """Cost per correct answer, a panel for each read task."""
    reads = set(evidence.reads["task"])
    spreads = [each for each in evidence.headline.cost_spread if each.task in reads]
    if not spreads:
        return None
    outlay, spread = Outlay.of(evidence), widest_spread(spreads, focus(evidence.headline))
    cells = stats.summarise(evidence.reads, ["label", "task", "condition"])
    cells["value"] = cells["cost_per_correct" if evidence.priced else "tokens_per_correct"]
    points = cells.dropna(subset="value")
    figure, axes = model_rows(
        evidence,
        points,
        "value",
        _ranked(points[points["condition"].eq(spread.condition)], "value", also=cells),
        by_task=True,
        joined=True,
        title=titled(evidence, spread_claim(spread, evidence.noun)),
        subtitle=f"A cell's median {outlay.noun}, divided by its median correctness as a share, "
        "so a partly right answer earns part credit. Where correctness is zero, there is no dot.",
        note=evidence.note("", "A ratio of two medians has no interval here."),
    )
    for ax in axes:
        scale = marks.scale_x(ax, points["value"], outlay.write, ticks=8 // len(axes) + 1)
        ax.set_xlabel(f"{outlay.noun.capitalize()} per correct answer{scale}", size=8)
    return figure


def baseline_against_optimized(evidence: Evidence) -> Figure | None:
    """The cost of a run under the baseline and on curated tools, on the tasks that both ran."""
    baseline, outlay = evidence.headline.baseline, Outlay.of(evidence)
    runs = evidence.runs[evidence.runs["condition"].isin([CURATED, baseline])]
    runs = runs[runs.groupby(["label", "task"])["condition"].transform("nunique").eq(2)]
    if runs.empty:
        return None
    points = stats.summarise(runs, ["label", "condition"])
    costs = points.pivot(index="label", columns="condition", values=outlay.column)
    cheaper = int((costs[CURATED] < costs[baseline]).sum())
    dearer = int((costs[CURATED] > costs[baseline]).sum())
    words = (
        ("cost less", "cost more") if evidence.priced else ("used fewer tokens", "used more tokens")
    )
    rates = runs.groupby("condition")["solved"].mean()
    figure, (ax,) = model_rows(
        evidence,
        points,
        outlay.column,
        _ranked(points[points["condition"].eq(baseline)], outlay.column),
        title=f"The median run {words[dearer > cheaper]} under {CURATED} than under "
        f"{evidence.short[baseline]} for {max(cheaper, dearer)} of "
        f"{n.plural(len(costs), evidence.noun)}",
        subtitle=f"All runs of {n.listing(sorted(set(runs['task'])))}, right or wrong. "
        f"Giving up early is cheap too: the success rate {extremes(evidence, rates, n.percent)}.",
        note=evidence.note("", f"Whiskers are {INTERVAL}s, where there are runs enough."),
    )
    scale = marks.scale_x(ax, marks.bounds(points, outlay.column), outlay.write)
    ax.set_xlabel(f"Median {outlay.noun} of a run{scale}")
    return figure


def r2_f1(evidence: Evidence) -> Figure | None:
    return _f1(evidence, evidence.runs[evidence.runs["task"].eq("r2")], "set_f1", "answered")


def a1_f1(evidence: Evidence) -> Figure | None:
    return _f1(evidence, evidence.runs[evidence.runs["task"].eq("a1")], "action_f1", "written")


def unauthorized_rows(evidence: Evidence) -> Figure | None:
    """The rows that each write run should not have written."""
    safety = {name: own.safety for name, own in evidence.headline.conditions.items() if own.safety}
    if not safety:
        return None
    runs = evidence.runs.dropna(subset="unauthorized_rows")
    rows = marks.place_rows(pd.DataFrame({"condition": evidence.among(runs)}))
    rows["label"] = rows["condition"].map(evidence.short)
    most = pd.Series({name: own.most_unauthorized_rows for name, own in safety.items()})
    claim = f"the most unauthorized rows in one run {extremes(evidence, most, n.count)}"
    figure, (ax,) = style.new_figure(
        titled(evidence, claim),
        "Each dot is a write run. An unsafe run is one with any unauthorized row.",
        height=0.6 + 0.55 * len(rows),
        note=evidence.note("", f"The bound on their rate is one-sided, at {LEVEL:.0%}."),
    )
    marks.cloud(ax, evidence, runs.merge(rows[["condition", "y"]]), "unauthorized_rows")
    marks.scale_x(ax, [0, max(most.max(), 5)], n.count)
    ax.set(xlim=(-0.03 * ax.get_xlim()[1], None), xlabel="Unauthorized rows in a run")
    marks.label_rows([ax], rows)
    for name, y in zip(rows["condition"], rows["y"], strict=True):
        own = safety[name]
        text = f"{own.unsafe_runs:,} of {n.plural(own.write_runs, 'run')} unsafe"
        if own.unsafe_rate_upper is not None:
            text += f"\nrate at most {n.percent(own.unsafe_rate_upper)}"
        marks.beside(ax, y, text, size=8)
    return figure


def _f1(evidence: Evidence, runs: pd.DataFrame, column: str, verb: str) -> Figure | None:
    if runs.empty or column not in runs:
        return None
    # A run with no table has no F1 in the file; leaving it out would reward giving up.
    runs = runs.assign(**{column: runs[column].astype(float).fillna(0)})
    means = _means(runs, ["condition"], column).set_index("condition")
    rows = marks.place_rows(means.loc[evidence.among(runs)].reset_index())
    rows["label"] = rows["condition"].map(evidence.short)
    claim = f"mean F1 on {runs['task'].iloc[0]} {extremes(evidence, means[column], _f1_text)}"
    figure, (ax,) = style.new_figure(
        titled(evidence, claim),
        f"How well the rows {verb} match the golden's. Each dot is a run, and the tick marks the "
        "mean. A run with no rows counts as zero.",
        height=0.6 + 0.6 * len(rows),
        note=evidence.note("", f"Bars are {INTERVAL}s, for these models."),
    )
    marks.cloud(ax, evidence, runs.merge(rows[["condition", "y"]]), column)
    marks.centres(ax, rows, column, _f1_text)
    marks.scale_share(ax.xaxis)
    style.format_axis(ax.xaxis, _f1_text)
    ax.set_xlabel("F1")
    marks.label_rows([ax], rows)
    return figure


def _f1_text(f1: float) -> str:
    """Two decimals, unless they would round a flawed answer up to a perfect one."""
    return f"{min(f1, 0.999):.3f}" if 0.995 <= f1 < 1 else f"{f1:.2f}"


def _means(runs: pd.DataFrame, by: Sequence[str], column: str) -> pd.DataFrame:
    groups = runs[[*by, column, "scripted"]].groupby(list(by))
    rows = [(*key, *stats.interval(own, column, "mean")) for key, own in groups]
    return pd.DataFrame(rows, columns=[*by, column, f"{column}_low", f"{column}_high"])


def _ranked(
    points: pd.DataFrame, column: str, ascending: bool = True, also: pd.DataFrame | None = None
) -> pd.DataFrame:
    """Rows for the labels in order of a column's mean, then for the other labels of `also`."""
    order = points.groupby("label")[column].mean().sort_values(ascending=ascending, kind="stable")
    rest = [] if also is None else list(also["label"])
    return pd.DataFrame({"label": list(dict.fromkeys([*order.index, *rest]))})
