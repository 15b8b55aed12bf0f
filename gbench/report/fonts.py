"""The fonts of figures and the PDF. They come from packages, so every machine draws the same."""

from dataclasses import replace
from functools import cache
from importlib.metadata import distributions
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager, ttfFontProperty
from matplotlib.ft2font import FT2Font
from matplotlib.text import Text

_NOTO = ["manimgx_fonts", "noto_cjk_sans_jp_regular"]


def folders() -> list[Path]:
    """DejaVu Sans, which matplotlib ships, then Noto Sans for the scripts that it lacks."""
    noto = [Path(str(own.locate_file(name))) for name in _NOTO for own in distributions(name=name)]
    return [Path(matplotlib.get_data_path(), "fonts", "ttf"), *noto]


def add_fallbacks(figure: Figure) -> None:
    """Give them only to the texts that may need them, since each one slows the drawing."""
    for ax in figure.axes:
        ax.get_xticklabels(), ax.get_yticklabels()  # ticks have no text until they are asked
    for text in figure.findobj(Text):
        if not text.get_text().isascii():
            text.set_fontfamily(list(dict.fromkeys([*text.get_fontfamily(), *_fallbacks()])))


@cache
def _fallbacks() -> list[str]:
    paths = [path for folder in folders()[1:] for path in sorted(folder.glob("*.?tf"))]
    fonts = [ttfFontProperty(FT2Font(str(path))) for path in paths]
    # Each serves as its own bold, or matplotlib would warn that it has none.
    fontManager.ttflist[:0] = [*fonts, *(replace(font, weight=700) for font in fonts)]
    return [font.name for font in fonts]
