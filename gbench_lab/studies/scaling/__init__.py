"""Collects and reports the scaling study. Its method and figures are in scaling.ipynb."""

from gbench_lab.studies.scaling.report import compose, labels, titles, verdict
from gbench_lab.studies.scaling.sweep import OWN_WINDOW, SERIES, TURN_CAP, collect_sweep, read_sweep

__all__ = [
    "OWN_WINDOW",
    "SERIES",
    "TURN_CAP",
    "collect_sweep",
    "compose",
    "labels",
    "read_sweep",
    "titles",
    "verdict",
]
