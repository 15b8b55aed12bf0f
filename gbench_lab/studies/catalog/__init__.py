"""The catalog study's measurements and report. Its method and figures are in catalog.ipynb.

Names are loaded on first use: a server that is started over stdio is timed with its imports.
"""

from importlib import import_module
from typing import Any

_MODULES = {
    "FULL_SIZE": "params",
    "Findings": "findings",
    "PUBLISHED": "findings",
    "compose": "report",
    "measure_all": "measure",
    "open_catalog": "inputs",
    "survey_all": "survey",
    "time_all": "latency",
    "tool_table": "inputs",
    "verdict": "report",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(name)
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
