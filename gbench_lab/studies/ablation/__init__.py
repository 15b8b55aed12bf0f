"""The ablation's switches and report. Its method and figures are in ablation.ipynb."""

from gbench_lab.studies.ablation.report import compose, shares_title, verdict
from gbench_lab.studies.ablation.switches import NAMES, SWITCHES, design, grouped_runs

__all__ = ["NAMES", "SWITCHES", "compose", "design", "grouped_runs", "shares_title", "verdict"]
