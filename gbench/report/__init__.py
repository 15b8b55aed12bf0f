"""Figures, and the report as a PDF and as one HTML page.

The names in __init__.pyi load on first use, so that printing a verdict needs no matplotlib.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
