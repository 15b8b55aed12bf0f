"""Describing runs, and calling the method that stands in the notebook 03_analysis.

The names in __init__.pyi load on first use, so that reading headline.json needs no scipy.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
