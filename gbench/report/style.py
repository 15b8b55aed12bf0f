"""The look that figures share: colours, short names, scales and labelled rows.

>>> colors(["lean", "direct"], baseline="direct") == {"lean": BLUE, "direct": ORANGE}
True
"""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from itertools import cycle
from os.path import commonprefix
from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from rich.cells import cell_len

from gbench import formats as n

# Okabe and Ito's colours, which readers with any common colour blindness can tell apart.
BLUE, ORANGE, GREEN, PURPLE = "#0072b2", "#e69f00", "#009e73", "#cc79a7"
SKY, VERMILION, YELLOW, INK = "#56b4e9", "#d55e00", "#f0e442", "#1f2933"
PALETTE = [BLUE, ORANGE, GREEN, PURPLE, SKY, VERMILION, INK, YELLOW]
MARKERS = ["o", "s", "D", "^", "v", "P", "X", "h", "<"]
MUTED, GREY, HAIRLINE = "#5c6773", "#b4bcc4", "#e6eaee"

NAME_CHARS = 32
_ASIDE = r" \([^()]*\)$"
_PANEL = 511, 245  # a full-width panel's size in points, which is wanted before it is laid out


@cache
def use_theme() -> None:
    sns.set_theme(
        style="whitegrid",
        palette=PALETTE,
        font="DejaVu Sans",  # ships with matplotlib
        rc={
            "text.parse_math": False,  # a label may hold dollar signs
            "svg.hashsalt": "gbench",
            "font.size": 9,
            **dict.fromkeys(["xtick.labelsize", "ytick.labelsize", "legend.fontsize"], 8.5),
            **dict.fromkeys(["text.color", "ytick.color"], INK),
            **dict.fromkeys(["axes.labelcolor", "xtick.color"], MUTED),
            **{f"axes.spines.{side}": False for side in ("top", "right", "left")},
            "axes.labelsize": 9,
            "axes.titlesize": 9.5,
            "axes.titleweight": "bold",
            "axes.titlelocation": "left",
            "axes.edgecolor": GREY,
            "axes.linewidth": 0.8,
            "grid.color": HAIRLINE,
            "grid.linewidth": 0.7,
            "xtick.major.size": 0,
            "ytick.major.size": 0,
            "legend.frameon": False,
        },
    )


def colors(conditions: Iterable[str], baseline: str | None = None) -> dict[str, str]:
    """A colour for each condition. The baseline is always orange.

    >>> colors(["new", "old"], baseline="old")["old"] == ORANGE
    True
    """
    names = list(conditions)
    free = cycle(color for color in PALETTE if color != ORANGE or baseline not in names)
    return {name: ORANGE if name == baseline else next(free) for name in names}


def shorten(name: str, width: int = NAME_CHARS) -> str:
    """A long name less its middle, since names tend to differ at their ends.

    >>> shorten("a-very-long-model-name", 12)
    'a-ver…l-name'
    """
    name = printable(name)
    width = width * len(name) // max(cell_len(name), len(name), 1)  # a wide character counts twice
    return name if len(name) <= width else f"{name[: width // 2 - 1]}…{name[-(width // 2) :]}"


def short_names(names: pd.Series) -> pd.Series:
    """Long names less a remark in brackets, or the start that they share. Twins are numbered."""
    bare = names.mask(names.str.len() > NAME_CHARS, names.str.replace(_ASIDE, "", regex=True))
    names = bare if bare.nunique() == names.nunique() else names
    long = names.str.len() > NAME_CHARS
    start = commonprefix(list(names[long])) if long.sum() > 1 else ""  # noqa: RUF071 (not paths)
    shared = re.sub(r"[^\W_]*$", "", start)  # whole words only
    short = names.mask(long & (len(shared) > 3), "…" + names.str[len(shared) :]).map(shorten)
    numbered = short + " #" + (short.groupby(short).cumcount() + 1).astype(str)
    return short.mask(short.duplicated(keep=False), numbered)


def format_axis(axis: Axis, write: Callable[[float], str], ticks: int = 7) -> None:
    """Label an axis, linear or log, with `write`. Call it once the data and the scale are set.

    >>> format_axis(ax.yaxis, formats.percent)  # doctest: +SKIP
    """
    if axis.get_scale() == "log":
        low, high = sorted(axis.get_view_interval())
        if high / low < 4:
            axis.set_major_locator(ticker.MaxNLocator(min(ticks, 4)))
        else:
            sparse = high / low > 10 ** (ticks / 2)
            subs = (1,) if sparse else (1, 3) if high / low > 10 ** (ticks / 3.5) else (1, 2, 5)
            axis.set_major_locator(ticker.LogLocator(subs=subs, numticks=12))
        axis.set_minor_locator(ticker.NullLocator())
    axis.set_major_formatter(lambda value, _: write(value))


def printable(text: str) -> str:
    """One line, without the control characters that SVG forbids."""
    return "".join(filter(str.isprintable, " ".join(text.split())))


def scale_x(
    ax: Axes,
    values: Iterable[float],
    write: Callable[[float], str],
    ticks: int = 7,
    pad: float = 0.05,
) -> str:
    """A log scale for positive values far apart, else a linear one from zero. Returns its note.

    >>> note = scale_x(ax, runs["total_tokens"], formats.compact)  # doctest: +SKIP
    """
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
    format_axis(ax.xaxis, write, ticks)
    return " (log scale)" if logarithmic else ""


def place_rows(rows: pd.DataFrame) -> pd.DataFrame:
    """Give each row its `y`, with a line for the heading above each `group`, if it has groups.

    >>> list(place_rows(pd.DataFrame({"label": ["a", "b"]}))["y"])
    [0.0, 1.0]
    """
    rows = rows.reset_index(drop=True)
    if "group" not in rows:
        return rows.assign(y=rows.index.astype(float))
    return rows.assign(y=rows.index + 1.2 * rows["group"].ne(rows["group"].shift()).cumsum() - 0.2)


def height(rows: pd.DataFrame, roomy: float = 0.36, tight: float = 0.2) -> float:
    """Inches for placed rows and their axis: rows close up as there are more of them.

    >>> round(height(pd.DataFrame({"y": [0, 1]})), 2)
    1.27
    """
    lines = float(rows["y"].max()) + 1
    return lines * float(np.interp(lines, [4, 16], [roomy, tight])) + 0.55


def label_rows(axes: Sequence[Axes], rows: pd.DataFrame) -> None:
    """Name placed rows at the left of the first panel. Call it after the marks are drawn.

    >>> label_rows(axes, place_rows(rows))  # doctest: +SKIP
    """
    for ax in axes:
        ax.set(ylim=(rows["y"].max() + 0.6, -0.6), yticks=[], ylabel="")
    for row in rows.itertuples():
        beside(axes[0], row.y, row.label, side=0, weight=getattr(row, "weight", "normal"))
    if "group" in rows:
        for name, y in rows.groupby("group", sort=False)["y"].min().items():
            beside(axes[0], y - 0.95, name, side=0, weight="bold")


def beside(ax: Axes, y: float, text: str, side: int = 1, gap: float = 6, **look: Any) -> None:
    """Text on a row, outside the panel: to the left (side 0) or the right (side 1).

    >>> beside(ax, 0, "89% fewer")  # doctest: +SKIP
    """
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
    """Text by a point, `shift` points away.

    >>> tag(ax, 5_201, 0, "5.2k", shift=(6, 0))  # doctest: +SKIP
    """
    across = "center" if not shift[0] else "left" if shift[0] > 0 else "right"
    look = {"ha": across, "va": "center", "size": 8, **look}
    ax.annotate(text, (x, y), shift, textcoords="offset points", **look).set_in_layout(False)


def name_points(ax: Axes, points: pd.DataFrame, x: str, y: str) -> None:
    """Write each point's `label` in the first free place around it. Set the scales first.

    >>> name_points(ax, points, "cost_usd", "success_rate")  # doctest: +SKIP
    """
    spots = (ax.transScale + ax.transLimits).transform(points[[x, y]].to_numpy(float)) * _PANEL
    taken: list[tuple[float, float, float]] = []  # left, right and middle, in points
    for row, (across, up) in zip(points.to_dict("records"), spots, strict=True):
        if not row["label"]:
            continue
        width = 4.9 * cell_len(row["label"])
        for shift in (7, 0), (-7, 0), (4, 10), (-4, 10), (4, -10), (-4, -10):
            left = across + shift[0] - (width if shift[0] < 0 else 0)
            right, middle = left + width, up + shift[1]
            near = [*taken, *((a - 3, a + 3, u) for a, u in spots)]
            clear = all(right < a or left > b or abs(middle - m) > 8 for a, b, m in near)
            if clear and left > 0 and right < _PANEL[0]:
                taken.append((left, right, middle))
                halo = {"facecolor": "white", "alpha": 0.7, "pad": 0.6, "linewidth": 0}
                tag(ax, row[x], row[y], row["label"], shift, size=7.5, bbox=halo, zorder=2.5)
                break
