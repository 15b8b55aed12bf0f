"""The lab: gbench's bundled world, a local stand-in for a CRM, a warehouse and an ITSM.

gbench finds it through `plugin.WORLD`. Notebooks import the names in `__all__`, each of which is
loaded on first use, since every command imports this package.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gbench_lab.best_path import collect_best_path
    from gbench_lab.cross_check import as_date, require_same
    from gbench_lab.dataset import read_dataset
    from gbench_lab.golden_files import write_goldens

__all__ = ["as_date", "collect_best_path", "read_dataset", "require_same", "write_goldens"]
_MODULES = {
    "collect_best_path": "best_path",
    "read_dataset": "dataset",
    "as_date": "cross_check",
    "require_same": "cross_check",
    "write_goldens": "golden_files",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
