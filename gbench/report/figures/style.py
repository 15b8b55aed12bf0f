from pathlib import Path

from gbench.report.drawing import new_figure as new_figure
from gbench.report.drawing import save_figure
from gbench.report.style import *  # noqa: F403

save = save_figure


def show(*saved: Path) -> None:
    """Display saved figures in a notebook."""
    from IPython.display import Image, display

    for path in saved:
        display(Image(path.with_suffix(".png").read_bytes(), width=800))  # type: ignore[no-untyped-call]
