"""The local stand-in for a CRM, a warehouse, an ITSM and their gateways.

This module is the one seam: the core uses these names and imports nothing deeper. Each is loaded
on first use, so that a command pays only for the libraries it needs.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gbench_lab.agents import reference_agent as reference_agent
    from gbench_lab.backend import Backend as Backend
    from gbench_lab.best_path import collect_best_path as collect_best_path
    from gbench_lab.context import context_text as context_text
    from gbench_lab.dataset import read_columns as read_columns
    from gbench_lab.dataset import read_dataset as read_dataset
    from gbench_lab.dataset_schema import SCHEMA as SCHEMA
    from gbench_lab.gateways import open_gateway as open_gateway
    from gbench_lab.generate import generate_dataset as generate_dataset
    from gbench_lab.generate import write_dataset as write_dataset
    from gbench_lab.http import serve_http as serve_http
    from gbench_lab.live.check import check_live_data as check_live_data
    from gbench_lab.live.check import verify_views as verify_views
    from gbench_lab.live.export import export_live as export_live
    from gbench_lab.live.load import load_live as load_live
    from gbench_lab.surfaces import open_surface as open_surface
    from gbench_lab.toolkit import TOOLKIT_FILE as TOOLKIT_FILE

__all__ = ["collect_best_path", "read_dataset"]

BEST_PATH_AGENT = "reference/frugal"

_HOMES = {
    "reference_agent": "agents",
    "context_text": "context",
    "collect_best_path": "best_path",
    "read_columns": "dataset",
    "read_dataset": "dataset",
    "SCHEMA": "dataset_schema",
    "generate_dataset": "generate",
    "write_dataset": "generate",
    "check_live_data": "live.check",
    "verify_views": "live.check",
    "export_live": "live.export",
    "load_live": "live.load",
    "open_gateway": "gateways",
    "open_surface": "surfaces",
    "serve_http": "http",
    "TOOLKIT_FILE": "toolkit",
    "Backend": "backend",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(name)
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
