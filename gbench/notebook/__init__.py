"""What notebooks import to read their parameters, collect runs and open results."""

import warnings

from gbench import formats
from gbench.cells import definitions
from gbench.errors import GbenchError
from gbench.messages import say
from gbench.notebook.collecting import collect, example_results, open_study, planned_runs
from gbench.notebook.parameters import check_parameters
from gbench.notebook.reading import link, open_results
from gbench.notebook.replaying import replay
from gbench.paths import typed as typed_path
from gbench.results.analysis import open_analysis, save_analysis
from gbench.results.csvfile import write_csv
from gbench.results.goldens import goldens_table, save_goldens
from gbench.study.tasks import load_task

__all__ = [
    "GbenchError",
    "check_parameters",
    "collect",
    "definitions",
    "example_results",
    "formats",
    "goldens_table",
    "link",
    "load_task",
    "open_analysis",
    "open_results",
    "open_study",
    "planned_runs",
    "replay",
    "save_analysis",
    "save_goldens",
    "say",
    "typed_path",
    "write_csv",
]

# Libraries that import tqdm.auto ask for ipywidgets, which no notebook here uses.
warnings.filterwarnings("ignore", "IProgress not found")
