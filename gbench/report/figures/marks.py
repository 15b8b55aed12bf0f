"""The parts that figures share: labelled rows, dots with intervals, stacked bars and scales."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import to_rgb

from gbench import formats as n
from gbench.report.figures import style
from gbench.report.figures.evidence import Evidence
from gbench.report.style import beside as beside
from gbench.report.style import height as height
from gbench.report.style import label_rows as label_rows
from gbench.report.style import place_rows as place_rows
from gbench.report.style import scale_x as scale_x
from gbench.report.style import tag as tag

Writer = Callable[[float], str]


def dots(
    ax: Axes, evidence: Evidence, points: pd.DataFrame, x: str, y: str = "y", **look: Any
) -> None:
    """A dot for each row, in its condition's colour and shape."""
    for name in evidence.among(points := points.dropna(subset=[x, y])):
        own = points[points["condition"].eq(name)]
        sns.scatterplot(
            x=own[x].to_numpy(float),
            y=own[y].to_numpy(float),
            color=evidence.colors[name],
            marker=evidence.markers[name],
            ax=ax,
            **{"s": 42, "linewidth": 0.5, "zorder": 3, "clip_on": False} | look,
        )


def whiskers(ax: Axes, evidence: Evidence, points: pd.DataFrame, x: str, **look: Any) -> None:
    """A line from `x`_low to `x`_high, for each row that has them."""
    known = points.dropna(subset=[f"{x}_low", f"{x}_high"])
    colors = known["condition"].map(evidence.colors).tolist()
    look = {"linewidth": 1.4, "alpha": 0.6, "zorder": 2, "colors": colors} | look
    ax.hlines(known["y"], known[f"{x}_low"], known[f"{x}_high"], **look)


def stack(ax: Axes, rows: pd.DataFrame, colors: Mapping[str, str], least: float = 0.06) -> None:
    """Each row's shares as one bar. `colors` names the columns; wide parts carry their share."""
    shares = rows[list(colors)].div(rows[list(colors)].sum(axis=1), axis=0).fillna(0)
    starts = shares.cumsum(axis=1) - shares
    for part, color in colors.items():
        ax.barh(rows["y"], shares[part], 0.78, starts[part], color=color, linewidth=0.6)
        ink = "white" if np.dot(to_rgb(color), [0.3, 0.59, 0.11]) < 0.5 else style.INK
        for y, share, start in zip(rows["y"], shares[part], starts[part], strict=True):
            if share >= least:
                tag(ax, start + share / 2, y, n.percent(share), (0, -0.5), color=ink, size=7.5)
    ax.set(xlim=(0, 1), xticks=[])
    bare(ax)


def bare(ax: Axes) -> None:
    ax.grid(False)
    ax.spines["bottom"].set_visible(False)


def scale_share(axis: Axis, whole: float = 1, ticks: int = 5) -> None:
    """From none to all: a rate, or with `whole=100` a score."""
    axis.set_ticks(np.linspace(0, whole, ticks))
    axis.axes.set(**{f"{axis.axis_name}lim": (-0.04 * whole, 1.04 * whole)})  # type: ignore[attr-defined]
    style.format_axis(axis, n.percent if whole == 1 else n.count)


def bounds(points: pd.DataFrame, x: str) -> list[float]:
    """The values of a column and of its interval, for a scale."""
    return list(points.filter([x, f"{x}_low", f"{x}_high"]).to_numpy(float).ravel())


def cloud(ax: Axes, evidence: Evidence, runs: pd.DataFrame, x: str) -> None:
    """Every run as a faint dot, spread about its row's `y` by a seeded jitter."""
    spread = runs.assign(y=runs["y"] + np.random.default_rng(0).uniform(-0.24, 0.24, len(runs)))
    largest = runs.groupby("y").size().max()
    alpha, size = (np.interp(largest, [15, 400], ends) for ends in ([0.7, 0.25], [24, 9]))
    layer = 5.5 if largest < 15 else 3  # a few dots go over the tick, and a crowd under it
    many = len(runs) > 2_000  # as an image inside the SVG, which would otherwise be megabytes
    dots(ax, evidence, spread, x, s=size, alpha=alpha, linewidth=0, rasterized=many, zorder=layer)


def centres(ax: Axes, rows: pd.DataFrame, x: str, write: Writer) -> None:
    """Over a cloud: each row's estimate as a tick with its value, and its interval."""
    known = rows.dropna(subset=[x])
    ax.vlines(known[x], known["y"] - 0.26, known["y"] + 0.26, style.INK, linewidth=1.8, zorder=5)
    ax.hlines(known["y"], known[f"{x}_low"], known[f"{x}_high"], style.INK, linewidth=1.8, zorder=5)
    for value, y in zip(known[x], known["y"], strict=True):
        tag(ax, value, y - 0.28, write(value), (0, 4.5), weight="bold", zorder=6)


def names(ax: Axes, points: pd.DataFrame, x: str, y: str, inches: tuple[float, float]) -> None:
    """The `label` of each point that has one, in the first free place around it, if any."""
    spots = (ax.transScale + ax.transLimits).transform(points[[x, y]].to_numpy(float)) * inches * 72
    taken: list[tuple[float, float, float]] = []  # left, right and middle, in points
    for row, (across, up) in zip(points.to_dict("records"), spots, strict=True):
        if not row["label"]:
            continue
        width = 4.4 * len(row["label"])
        for shift in (7, 0), (-7, 0), (4, 10), (-4, 10), (4, -10), (-4, -10):
            left = across + shift[0] - (width if shift[0] < 0 else 0)
            right, middle = left + width, up + shift[1]
            near = [*taken, *((a - 3, a + 3, u) for a, u in spots)]
            clear = all(right < a or left > b or abs(middle - m) > 8 for a, b, m in near)
            if clear and left > 0 and right < inches[0] * 72:
                taken.append((left, right, middle))
                halo = {"facecolor": "white", "alpha": 0.7, "pad": 0.6, "linewidth": 0}
                tag(ax, row[x], row[y], row["label"], shift, size=7.5, bbox=halo, zorder=2.5)
                break
