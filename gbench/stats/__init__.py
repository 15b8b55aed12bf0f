"""Describing runs, and calling the method that stands in the notebook 03_analysis.

Names are loaded on first use, so that reading headline.json needs neither pandas nor scipy.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gbench.stats.analysis import analyse as analyse
    from gbench.stats.cells import interval as interval
    from gbench.stats.cells import marked as marked
    from gbench.stats.cells import matrix as matrix
    from gbench.stats.cells import model_names as model_names
    from gbench.stats.cells import scored as scored
    from gbench.stats.cells import summarise as summarise
    from gbench.stats.cells import with_kind as with_kind
    from gbench.stats.flat import findings as findings
    from gbench.stats.headline import LEVEL as LEVEL
    from gbench.stats.headline import Headline as Headline
    from gbench.stats.headline import Verdict as Verdict
    from gbench.stats.matching import by_model as by_model
    from gbench.stats.matching import pairs as pairs
    from gbench.stats.planner import plan as plan

__all__ = ["LEVEL", "analyse", "findings", "interval", "marked", "plan", "scored", "summarise"]

_HOMES = {
    "analysis": ["analyse"],
    "cells": ["interval", "marked", "matrix", "model_names", "scored", "summarise", "with_kind"],
    "flat": ["findings"],
    "headline": ["LEVEL", "Headline", "Verdict"],
    "matching": ["by_model", "pairs"],
    "planner": ["plan"],
}


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{home}"), name)
    raise AttributeError(name)
