"""The catalog study's measurements and report. Its method and figures are in catalog.ipynb.

The names in __init__.pyi load on first use: a stdio server is timed with its imports.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
