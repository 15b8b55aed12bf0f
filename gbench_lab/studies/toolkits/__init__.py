"""Raw tables against curated tools, and guarded against unguarded writes.

The `toolkits` notebook compares the steps and draws the figures. This words them for the report.
"""

from gbench_lab.studies.toolkits.findings import (
    mean_correctness,
    means,
    opening,
    token_spread,
    widest_spread,
)
from gbench_lab.studies.toolkits.steps import Step, steps_section, steps_table

__all__ = [
    "Step",
    "mean_correctness",
    "means",
    "opening",
    "steps_section",
    "steps_table",
    "token_spread",
    "widest_spread",
]
