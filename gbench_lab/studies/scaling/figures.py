"""The scaling study's figures: a measure against the number of accounts."""

from collections.abc import Mapping
from itertools import cycle, product

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gbench import formats as n
from gbench import stats
from gbench.report.claims import whose
from gbench.report.figures import marks, style
from gbench_lab.studies.scaling.sweep import SERIES


def labels(frame: pd.DataFrame) -> pd.Series:
    """Each row's model, marked if it is scripted."""
    return stats.with_kind(stats.model_names(frame), frame["scripted"])


def draw_all(summary: pd.DataFrame, windows: list[int], baseline: str | None) -> dict[str, Figure]:
    cells = summary[summary["runs"] > 0].assign(
        label=labels, tokens=lambda own: own["tokens"].fillna(own["spent_tokens"])
    )
    if cells.empty:
        return {}
    colors = style.colors(cells["condition"].unique(), baseline)
    leading = cells[cells["scripted"].eq(cells["scripted"].all())]  # a title pools no two kinds
    in_reach = [size for size in windows if size < 3 * cells["peak_tokens"].max()]
    return {
        "tokens_by_size": _by_size(cells, "tokens", colors, {}, _growth(leading)),
        "context_by_size": _by_size(
            cells,
            "peak_tokens",
            colors,
            {f"{n.compact(size)} window": size for size in in_reach},
            _most(leading, "peak_tokens", "the largest request, with its reply,", " tokens"),
        ),
        "turns_by_size": _by_size(
            cells,
            "turns",
            colors,
            {f"cap of {cap}": cap for cap in cells["turn_cap"].unique()},
            _most(leading, "turns", "a run's turns"),
        ),
    }


def _growth(cells: pd.DataFrame) -> str:
    """A title: how tokens grew from the smallest size to the largest, under each condition."""
    by_size = cells[cells["successes"] > 0].pivot(index=SERIES, columns="accounts", values="tokens")
    if (
        by_size.shape[1] < 2
        or (growth := (by_size.iloc[:, -1] / by_size.iloc[:, 0]).dropna()).empty
    ):
        return "Tokens to a correct answer, by the size of the data"
    said = [
        f"{' to '.join(dict.fromkeys(map(n.times, (own.min(), own.max()))))} under {name}"
        for name, own in growth.groupby("condition")
    ]
    small, large = by_size.columns[[0, -1]]
    claim = (
        f"from {small:,} to {large:,} accounts, tokens to a correct answer grew {n.listing(said)}"
    )
    return whose(claim, cells["scripted"].all())


def _most(cells: pd.DataFrame, y: str, name: str, unit: str = "") -> str:
    most = cells.groupby("condition")[y].max()
    said = [f"{n.compact(value)}{unit} under {condition}" for condition, value in most.items()]
    return whose(f"{name} reached {n.listing(said)}", cells["scripted"].all())


def _by_size(
    cells: pd.DataFrame, y: str, colors: dict[str, str], lines: Mapping[str, float], title: str
) -> Figure:
    """A row of panels for each model, and a column for each result limit."""
    models, limits = cells["label"].unique(), sorted(cells["result_chars"].unique())
    markers = dict(zip(cells["task"].unique(), cycle(style.MARKERS), strict=False))
    legend: dict[str, str | tuple[str, str]] = {style.shorten(c): colors[c] for c in colors}
    if len(markers) > 1:
        legend |= {task: (style.MUTED, marker) for task, marker in markers.items()}
    if cells["successes"].eq(0).any():
        legend["no success: what the failed runs took"] = (style.MUTED, "x")
    scripted = "Scripted agents are not language models, and have no context window of their own."
    figure, axes = style.new_figure(
        title,
        "A point is the median over a task's successes. Both axes are logarithmic.",
        height=1.75 * len(models) + 0.6,
        legend=legend,
        note=scripted if cells["scripted"].any() else "",
        nrows=len(models),
        ncols=len(limits),
        sharex=True,
        sharey=True,
    )
    for ax, (model, chars) in zip(axes, product(models, limits), strict=True):
        own = cells[cells["label"].eq(model) & cells["result_chars"].eq(chars)]
        for (condition, task), series in own.groupby(["condition", "task"]):
            _series(ax, series, y, colors[condition], markers[task])
        for name, level in lines.items():
            ax.axhline(level, color=style.MUTED, linewidth=0.8, linestyle=":")
            if chars == limits[-1]:
                marks.beside(ax, level, name, gap=3, size=7, color=style.MUTED)
        name = f"{style.shorten(model, 40)}\n" if chars == limits[0] else ""
        ax.set_title(f"{name}results cut at {chars:,}", size=8.5)

    sizes = sorted(cells["accounts"].unique())
    values = pd.Series([*marks.bounds(cells, y), *lines.values()]).clip(lower=1)
    axes[0].set(xscale="log", yscale="log", ylim=(values.min() / 1.5, values.max() * 1.5))
    axes[0].set_xlim(sizes[0] / 1.6, sizes[-1] * 1.6)
    axes[0].set_xticks(sizes, [n.compact(size) for size in sizes])
    axes[0].set_xticks([], minor=True)
    style.format_axis(axes[0].yaxis, n.compact, ticks=6)
    for ax in axes[-len(limits) :]:
        ax.set_xlabel("Accounts")
    return figure


def _series(ax: Axes, series: pd.DataFrame, y: str, color: str, marker: str) -> None:
    failed = series["successes"].eq(0)
    ax.plot(series["accounts"], series[y].mask(failed), color=color, marker=marker, markersize=4.5)
    ax.scatter(series["accounts"][failed], series[y][failed], color=color, marker="x", zorder=3)
    if f"{y}_low" in series:
        ax.vlines(series["accounts"], series[f"{y}_low"], series[f"{y}_high"], color, alpha=0.6)
