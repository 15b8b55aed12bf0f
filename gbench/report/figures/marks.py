"""The parts that figures share: labelled rows, dots with intervals, stacked bars and scales."""

from collections.abc import Callable, Iterable, Mapping, Sequence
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

Writer = Callable[[float], str]


def place_rows(rows: pd.DataFrame) -> pd.DataFrame:
    """Give each row its `y`, with a line for the heading above each `group`, if it has groups."""
    rows = rows.reset_index(drop=True)
    if "group" not in rows:
        return rows.assign(y=rows.index.astype(float))
    return rows.assign(y=rows.index + 1.2 * rows["group"].ne(rows["group"].shift()).cumsum() - 0.2)


def height(rows: pd.DataFrame, roomy: float = 0.36, tight: float = 0.2) -> float:
    """Inches for placed rows and their axis: rows close up as there are more of them."""
    lines = float(rows["y"].max()) + 1
    return lines * float(np.interp(lines, [4, 16], [roomy, tight])) + 0.55


def label_rows(axes: Sequence[Axes], rows: pd.DataFrame) -> None:
    """Name placed rows at the left of the first panel. Call it after the marks are drawn."""
    for ax in axes:
        ax.set(ylim=(rows["y"].max() + 0.6, -0.6), yticks=[], ylabel="")
    for row in rows.itertuples():
        beside(axes[0], row.y, row.label, side=0, weight=getattr(row, "weight", "normal"))
    if "group" in rows:
        for name, y in rows.groupby("group", sort=False)["y"].min().items():
            beside(axes[0], y - 0.95, name, side=0, weight="bold")


def beside(ax: Axes, y: float, text: str, side: int = 1, gap: float = 6, **look: Any) -> None:
    """Text on a row, outside the panel: to the left (side 0) or the right (side 1)."""
    look = {"ha": "left" if side else "right", "va": "center", "size": 8.5, **look}
    ax.annotate(
        text,
        (side, y),
        (gap if side else -gap, 0),
        xycoords=("axes fraction", "data"),
        textcoords="offset points",
        annotation_clip=False,
        **look,
    )


def tag(ax: Axes, x: float, y: float, text: str, shift: tuple[float, float], **look: Any) -> None:
    """Text by a point, `shift` points away."""
    across = "center" if not shift[0] else "left" if shift[0] > 0 else "right"
    look = {"ha": across, "va": "center", "size": 8, **look}
    ax.annotate(text, (x, y), shift, textcoords="offset points", **look).set_in_layout(False)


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


def scale_x(
    ax: Axes, values: Iterable[float], write: Writer, ticks: int = 7, pad: float = 0.05
) -> str:
    """A log scale for positive values far apart, else a linear one from zero. Returns its note."""
    known = [value for value in values if n.known(value)] or [1.0]
    low, high = min(known), max(known) or 1
    logarithmic = low > 0 and high / low > 6
    if logarithmic:
        ax.set_xscale("log")
        room = (high / low) ** pad
        ax.set_xlim(low / room, high * room)
    else:
        ax.set_xlim(min(0, low - high * (pad - 0.05)), high * (1 + pad))
        ax.locator_params(axis="x", nbins=ticks - 1, steps=[1, 2, 5, 10], integer=high >= 3)
    style.format_axis(ax.xaxis, write, ticks)
    return " (log scale)" if logarithmic else ""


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
