from .best_path import collect_best_path as collect_best_path
from .cross_check import as_date as as_date
from .cross_check import require_same as require_same
from .dataset import read_dataset as read_dataset
from .golden_files import write_goldens as write_goldens
