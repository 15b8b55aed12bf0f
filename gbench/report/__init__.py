"""Figures, and the report as a PDF and as one HTML page.

    data = ReportData(analysis)
    figure, (ax,) = new_figure("The finding", "What is drawn.", note=data.note())
    show(figure)
    saved = save_figures({"mine": figure}, folder)
    compose(data, {"My section": [saved["mine"]]}).write(folder)

A report of another shape is a `Document` of blocks. `style` has the colours and helps with axes,
`formats` writes numbers, and `claims` words a comparison. Names are loaded on first use, so that
printing a verdict needs neither pandas nor matplotlib.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gbench import formats
    from gbench.report import claims, style
    from gbench.report.data import ReportData
    from gbench.report.document import Bullets, Document, Figure, Heading, Paragraph, Table
    from gbench.report.drawing import new_figure, save_figure, save_figures, show
    from gbench.report.sections import compose
    from gbench.report.verdict import verdict_of

__all__ = [
    "Bullets",
    "Document",
    "Figure",
    "Heading",
    "Paragraph",
    "ReportData",
    "Table",
    "claims",
    "compose",
    "formats",
    "new_figure",
    "save_figure",
    "save_figures",
    "show",
    "style",
    "verdict_of",
]

_MODULES = {"claims": "gbench.report", "formats": "gbench", "style": "gbench.report"}
_HOMES = {
    "data": ["ReportData"],
    "document": ["Bullets", "Document", "Figure", "Heading", "Paragraph", "Table"],
    "drawing": ["new_figure", "save_figure", "save_figures", "show"],
    "sections": ["compose"],
    "verdict": ["verdict_of"],
}


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return import_module(f"{_MODULES[name]}.{name}")
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{home}"), name)
    raise AttributeError(name)
