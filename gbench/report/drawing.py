"""Making a figure with its title and footnote, showing it, and saving it the same each time."""

import io
import textwrap
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from rich.cells import cell_len

from gbench.files import write_atomically
from gbench.report import document, fonts
from gbench.report.style import MUTED, printable, use_theme

SAVED = Path(".derived", "figures.txt")
WIDTH = 8.0  # inches
_MARGIN = 0.14
_TITLE_LINE, _TEXT_LINE, _LEGEND_LINE = 0.25, 0.17, 0.22
_pngs: WeakKeyDictionary[Figure, bytes] = WeakKeyDictionary()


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

    >>> figure, (left, right) = new_figure("Tokens fell by half", "Each dot is a run.", ncols=2)
    >>> figure.get_label()
    'Tokens fell by half'
    """
    use_theme()
    legend = legend or {}
    titles, subtitles, notes = _wrap(title, 72), _wrap(subtitle, 118), _wrap(note, 138)
    columns = max(1, 112 // (max(map(cell_len, legend), default=0) + 6))
    if sum(cell_len(label) + 6 for label in legend) <= 112:
        columns = max(1, len(legend))
    below_title = _MARGIN + _TITLE_LINE * len(titles)
    below_subtitle = below_title + _TEXT_LINE * len(subtitles) + 0.04
    top = below_subtitle + _LEGEND_LINE * -(-len(legend) // columns) + 0.04
    bottom = 0.04 + (0.14 * len(notes) + 0.08 if notes else 0)
    total = top + height + bottom

    figure = Figure(figsize=(WIDTH, total), facecolor="white")
    figure.set_label(printable(title))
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


def show(figure: Figure | None) -> None:
    """Display a figure in a notebook. None stands for one that the runs cannot give.

    >>> show(None)
    These runs have nothing to show in this figure.
    """
    from IPython.display import Image, display

    if figure is None:
        print("These runs have nothing to show in this figure.")
        return
    display(Image(_png(figure), width=800, alt=figure.get_label()))  # type: ignore[no-untyped-call]


def save_figure(figure: Figure, out_dir: Path, name: str) -> Path:
    """Write `out_dir`/figures/`name`.png and .svg, and return the SVG's path.

    >>> save_figure(figure, Path("results/pilot"), "tokens")  # doctest: +SKIP
    PosixPath('results/pilot/figures/tokens.svg')
    """
    folder = out_dir / "figures"
    folder.mkdir(parents=True, exist_ok=True)
    described = {"Date": None, "Creator": None, "Title": figure.get_label() or None}
    (folder / f"{name}.png").write_bytes(_png(figure))
    with _laid_out(figure), matplotlib.rc_context({"svg.hashsalt": name}):
        figure.savefig(folder / f"{name}.svg", metadata=described)
    return folder / f"{name}.svg"


def save_figures(
    figures: Mapping[str, Figure | None], out_dir: Path
) -> dict[str, document.Figure | None]:
    """Save a report's figures by name, and return them as its blocks.

    An earlier report's figures that are None or absent here are deleted, as they would mislead.

    >>> saved = save_figures({"tokens": figure}, Path("results/pilot"))  # doctest: +SKIP
    """
    listed = out_dir / SAVED
    earlier = listed.read_text("utf-8").splitlines() if listed.exists() else []
    for path in list((out_dir / "figures").glob("*")):
        if path.stem in (*earlier, *figures) and path.suffix in (".png", ".svg"):
            path.unlink()
    write_atomically(listed, "\n".join(figures))
    return {
        name: document.Figure(save_figure(figure, out_dir, name)) if figure else None
        for name, figure in figures.items()
    }


def _png(figure: Figure) -> bytes:
    """A figure that was shown is not drawn again to be saved, unless it has changed since."""
    if figure not in _pngs or any(part.stale for part in figure.findobj()):
        png = io.BytesIO()
        with _laid_out(figure):
            figure.savefig(png, dpi=160, metadata={"Software": None})
        for part in figure.findobj():
            part.stale = False
        _pngs[figure] = png.getvalue()
    return _pngs[figure]


@contextmanager
def _laid_out(figure: Figure) -> Iterator[None]:
    """Layout is slow, so it is done once, and not again for each format."""
    fonts.add_fallbacks(figure)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")  # drawn as a box
        if engine := figure.get_layout_engine():
            engine.execute(figure)
            figure.set_layout_engine(None)
        yield


def _wrap(text: str, width: int) -> list[str]:
    # textwrap counts characters, so a wide one is padded to count as two.
    padded = "".join(each.ljust(cell_len(each), "\0") for each in printable(text))
    return [line.replace("\0", "") for line in textwrap.wrap(padded, width, break_on_hyphens=False)]


def _key(look: str | tuple[str, str]) -> Line2D:
    color, marker = (look, "s") if isinstance(look, str) else look
    return Line2D([], [], color=color, marker=marker, markersize=7, linestyle="")
