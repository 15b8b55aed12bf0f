"""The one palette and theme, and figures that come out byte for byte the same each time."""

import re
import textwrap
import warnings
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from itertools import cycle
from os.path import commonprefix
from pathlib import Path
from typing import Any

import matplotlib
import pandas as pd
import seaborn as sns
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

# Okabe and Ito's colours, which readers with any common colour blindness can tell apart.
BLUE, ORANGE, GREEN, PURPLE = "#0072b2", "#e69f00", "#009e73", "#cc79a7"
SKY, VERMILION, YELLOW, INK = "#56b4e9", "#d55e00", "#f0e442", "#1f2933"
PALETTE = [BLUE, ORANGE, GREEN, PURPLE, SKY, VERMILION, INK, YELLOW]
MARKERS = ["o", "s", "D", "^", "v", "P", "X", "h", "<"]
MUTED, GREY, HAIRLINE = "#5c6773", "#b4bcc4", "#e6eaee"

WIDTH = 8.0  # inches
NAME_CHARS = 32
_MARGIN = 0.14
_TITLE_LINE, _TEXT_LINE, _LEGEND_LINE = 0.25, 0.17, 0.22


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
    """A colour for each condition. The baseline is always orange."""
    names = list(conditions)
    free = cycle(color for color in PALETTE if color != ORANGE or baseline not in names)
    return {name: ORANGE if name == baseline else next(free) for name in names}


def shorten(name: str, width: int = NAME_CHARS) -> str:
    """A long name less its middle, since names tend to differ at their ends."""
    name = _printable(name)
    return name if len(name) <= width else f"{name[: width // 2 - 1]}…{name[-(width // 2) :]}"


def short_names(names: pd.Series) -> pd.Series:
    """Long names less the start that they share. Those that still read alike are numbered."""
    long = names.str.len() > NAME_CHARS
    start = commonprefix(list(names[long])) if long.sum() > 1 else ""  # noqa: RUF071 (not paths)
    shared = re.sub(r"[^\W_]*$", "", start)  # whole words only
    short = names.mask(long & (len(shared) > 3), "…" + names.str[len(shared) :]).map(shorten)
    numbered = short + " #" + (short.groupby(short).cumcount() + 1).astype(str)
    return short.mask(short.duplicated(keep=False), numbered)


def new_figure(
    title: str,
    subtitle: str = "",
    *,
    height: float = 3.0,
    legend: Mapping[str, str | tuple[str, str]] | None = None,
    note: str = "",
    **grid: Any,
) -> tuple[Figure, list[Axes]]:
    """A figure with its texts in place, and a flat list of its axes.

    `height` is the plot's, in inches; the texts add their own. `legend` gives each label a colour,
    or a colour and a marker. `grid` goes to `Figure.subplots`.
    """
    use_theme()
    legend = legend or {}
    titles, subtitles, notes = _wrap(title, 72), _wrap(subtitle, 118), _wrap(note, 138)
    columns = max(1, 112 // (max(map(len, legend), default=0) + 6))
    if sum(len(label) + 6 for label in legend) <= 112:
        columns = max(1, len(legend))
    below_title = _MARGIN + _TITLE_LINE * len(titles)
    below_subtitle = below_title + _TEXT_LINE * len(subtitles) + 0.04
    top = below_subtitle + _LEGEND_LINE * -(-len(legend) // columns) + 0.04
    bottom = 0.04 + (0.14 * len(notes) + 0.08 if notes else 0)
    total = top + height + bottom

    figure = Figure(figsize=(WIDTH, total), facecolor="white")
    figure.set_label(_printable(title))
    left = _MARGIN / WIDTH
    area = (left / 2, bottom / total, 1 - 1.5 * left, height / total)
    figure.set_layout_engine("constrained", rect=area)
    figure.text(left, 1 - _MARGIN / total, "\n".join(titles), va="top", size=12.5, weight="bold")
    figure.text(left, 1 - below_title / total, "\n".join(subtitles), va="top", size=8.8, c=MUTED)
    figure.text(left, 0.1 / total, "\n".join(notes), va="bottom", size=7.5, color=MUTED)
    if legend:
        figure.legend(
            [_key(look) for look in legend.values()],
            list(legend),
            loc="upper left",
            bbox_to_anchor=(left, 1 - below_subtitle / total),
            ncols=columns,
            borderaxespad=0,
            handlelength=1,
            handletextpad=0.4,
            columnspacing=1.5,
        )
    return figure, list(figure.subplots(squeeze=False, **grid).flat)


def format_axis(axis: Axis, write: Callable[[float], str], ticks: int = 7) -> None:
    """Label an axis, linear or log, with `write`. Call it once the data and the scale are set."""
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


def save(figure: Figure, out_dir: Path, name: str) -> Path:
    """Write `out_dir`/figures/`name`.png and .svg, and return the SVG's path."""
    folder = out_dir / "figures"
    folder.mkdir(parents=True, exist_ok=True)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")  # drawn as a box
        if engine := figure.get_layout_engine():  # lay out once, not once for each format
            engine.execute(figure)
            figure.set_layout_engine(None)
        figure.savefig(folder / f"{name}.png", dpi=160, metadata={"Software": None})
        described = {"Date": None, "Creator": None, "Title": figure.get_label() or None}
        with matplotlib.rc_context({"svg.hashsalt": name}):
            figure.savefig(folder / f"{name}.svg", metadata=described)
    return folder / f"{name}.svg"


def show(*saved: Path) -> None:
    """Display saved figures in a notebook."""
    from IPython.display import Image, display

    for path in saved:
        display(Image(path.with_suffix(".png").read_bytes(), width=800))  # type: ignore[no-untyped-call]


def _wrap(text: str, width: int) -> list[str]:
    return textwrap.wrap(_printable(text), width, break_on_hyphens=False)


def _printable(text: str) -> str:
    """One line, without the control characters that SVG forbids."""
    return "".join(filter(str.isprintable, " ".join(text.split())))


def _key(look: str | tuple[str, str]) -> Line2D:
    color, marker = (look, "s") if isinstance(look, str) else look
    return Line2D([], [], color=color, marker=marker, markersize=7, linestyle="")
