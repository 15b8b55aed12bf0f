"""Describing runs, and calling the method that stands in the notebook 03_analysis.

Names are loaded on first use, so that reading headline.json needs neither pandas nor scipy.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gbench.stats.analysis import analyse
    from gbench.stats.cells import interval, marked, scored, summarise
    from gbench.stats.cells import matrix as matrix
    from gbench.stats.cells import model_names as model_names
    from gbench.stats.cells import with_kind as with_kind
    from gbench.stats.flat import findings
    from gbench.stats.headline import LEVEL
    from gbench.stats.planner import plan

__all__ = ["LEVEL", "analyse", "findings", "interval", "marked", "plan", "scored", "summarise"]

_HOMES = {
    "analysis": ["analyse"],
    "cells": ["interval", "marked", "matrix", "model_names", "scored", "summarise", "with_kind"],
    "flat": ["findings"],
    "headline": ["LEVEL"],
    "planner": ["plan"],
}


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{home}"), name)
    raise AttributeError(name)
