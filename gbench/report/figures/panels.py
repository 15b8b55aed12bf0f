"""Two layouts that both studies use: a row for each model, and a score against its cost."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gbench import formats as n
from gbench.report.claims import whose
from gbench.report.figures import marks, style
from gbench.report.figures.evidence import Evidence

MOST_DODGED = 70  # dots in a panel; past it, three or more conditions get a panel each
MOST_NAMED = 12  # points; past it, only the frontier is named


@dataclass(frozen=True)
class Outlay:
    """What a figure of cost measures: dollars, or tokens where nothing has a price."""

    column: str  # of a summary
    noun: str
    write: marks.Writer
    unit: str = ""

    @classmethod
    def of(cls, evidence: Evidence) -> "Outlay":
        if not evidence.priced:
            return cls("median_tokens", "tokens", n.compact, " tokens")
        return cls("median_cost_usd", "notional cost" if evidence.scripted else "cost", n.dollars)

    def say(self, value: float) -> str:
        return self.write(value) + self.unit


def model_rows(
    evidence: Evidence,
    points: pd.DataFrame,
    x: str,
    rows: pd.DataFrame,
    *,
    by_task: bool = False,
    joined: bool = False,
    **texts: Any,
) -> tuple[Figure, list[Axes]]:
    """A row for each `label` of `rows`, and a dot for each condition. The caller sets the scale.

    `joined` puts a row's dots on one line, for points without intervals.
    """
    rows = marks.place_rows(rows)
    points = points.merge(rows[["label", "y"]], on="label")
    conditions = evidence.among(points)
    if by_task:
        panels = dict(list(points.groupby("task")))
    elif len(conditions) > 2 and len(points) > MOST_DODGED:
        panels = {name: points[points["condition"].eq(name)] for name in conditions}
    else:
        panels = {"": points}
    dodged = 1 if joined else max(own["condition"].nunique() for own in panels.values())
    height = marks.height(rows, max(0.36, 0.15 * dodged), max(0.19, 0.075 * dodged + 0.06))
    figure, axes = style.new_figure(
        height=height + 0.2 * ("" not in panels),
        legend=evidence.legend(conditions),
        ncols=len(panels),
        **texts,
    )
    for ax, (heading, own) in zip(axes, panels.items(), strict=True):
        here = evidence.among(own)
        for y in rows["y"][::2]:
            ax.axhspan(y - 0.5, y + 0.5, color=style.HAIRLINE, alpha=0.4, linewidth=0, zorder=0)
        if joined:
            ends = own.groupby("y")[x].agg(["min", "max"])
            ax.hlines(ends.index, ends["min"], ends["max"], style.GREY, linewidth=1)
        else:
            step = own["condition"].map(here.index) - (len(here) - 1) / 2
            own = own.assign(y=own["y"] + 0.8 * step / len(here))
            marks.whiskers(
                ax, evidence, own, x, linewidth=1.2, alpha=0.6 if len(points) < 60 else 0.3
            )
        marks.dots(ax, evidence, own, x, s=42 if len(rows) < 12 else 26)
        if by_task or len(panels) < 5:  # narrower panels are told apart by the legend
            ax.set_title(style.shorten(heading, 48 // len(panels) + 2), size=9)
    marks.label_rows(axes, rows)
    return figure, axes


def against_cost(
    evidence: Evidence,
    points: pd.DataFrame,
    y: str,
    whole: float,
    y_label: str,
    over: str,
    **texts: Any,
) -> Figure:
    """A point for each model and condition, and each condition's frontier."""
    outlay = Outlay.of(evidence)
    x = outlay.column
    points = points.dropna(subset=[x, y]).sort_values([x, y], ascending=[True, False])
    best_so_far = points.groupby("condition")[y].transform(lambda own: own.cummax().shift())
    frontier = points[points[y] > best_so_far.fillna(0)]
    legend = evidence.legend(evidence.among(points))
    subtitle = f"Each point is one {evidence.noun} under one condition, over {over}."
    if frontier["condition"].duplicated().any():
        subtitle += " A dashed line joins a condition's best: those that no cheaper one equals."
    figure, (ax,) = style.new_figure(subtitle=subtitle, height=3.9, legend=legend, **texts)

    faint: dict[str, Any] = {
        "linewidth": 0.9,
        "alpha": float(np.interp(len(points), [6, 60, 200], [0.55, 0.16, 0.06])),
    }
    marks.whiskers(ax, evidence, points.assign(y=points[y]), x, **faint)
    colors = points["condition"].map(evidence.colors).tolist()
    ax.vlines(points[x], points[f"{y}_low"], points[f"{y}_high"], colors, **faint)
    for name, own in frontier.groupby("condition"):
        ax.step(own[x], own[y], where="post", color=evidence.colors[name], linewidth=1.1, ls="--")
    marks.dots(ax, evidence, points, x, y)
    scale = marks.scale_x(ax, marks.bounds(points, x), outlay.write, ticks=8, pad=0.05)
    marks.scale_share(ax.yaxis, whole)
    ax.set_ylim(top=1.08 * whole)
    ax.set(xlabel=f"Median {outlay.noun} of a run{scale}", ylabel=y_label)
    if evidence.runs["label"].nunique() > 1 or evidence.scripted:
        others = points.drop(frontier.index)
        others = others if len(points) <= MOST_NAMED else others.assign(label="")
        marks.names(
            ax,
            pd.concat([frontier.sort_values(y, ascending=False, kind="stable"), others]),
            x,
            y,
            (7.1, 3.4),
        )
    return figure


def best_value(
    evidence: Evidence, points: pd.DataFrame, y: str, name: str, write: marks.Writer
) -> str:
    """A title on the cheapest of the points with the highest `y`, which `name` names."""
    outlay = Outlay.of(evidence)
    best = points.sort_values([y, outlay.column], ascending=[False, True]).iloc[0]
    claim = (
        f"the cheapest way to the top {name}, {write(best[y])}, was "
        f"{best['label'].removesuffix(' (scripted)')} under {evidence.short[best['condition']]}, "
        f"at {outlay.say(best[outlay.column])} a run"
    )
    return titled(evidence, claim if best[y] > 0 else f"the {name} was {write(0)} throughout")


def extremes(evidence: Evidence, values: pd.Series, write: marks.Writer, unit: str = "") -> str:
    """The lowest and the highest of values by condition, as the rest of a title's sentence."""
    ordered = values.dropna().sort_values(kind="stable")
    alike: dict[str, list[str]] = {}
    if len(ordered) == 2:
        ordered = ordered[[name for name in evidence.conditions if name in ordered]]
    for name, value in ordered.items():
        alike.setdefault(write(value) + unit, []).append(evidence.short[name])
    if len(alike) == 1 and len(ordered) > 1:
        return f"was {next(iter(alike))} under every condition"
    said = [
        f"{value} under {n.listing(names) if len(names) < 3 else f'{len(names)} conditions'}"
        for value, names in alike.items()
    ]
    if len(ordered) > 2:
        return f"ranged from {said[0]} to {said[-1]}"
    return f"was {n.listing(said) or 'not recorded'}"


def titled(evidence: Evidence, claim: str) -> str:
    """A title, which for scripted agents says so."""
    return whose(claim, evidence.scripted)
