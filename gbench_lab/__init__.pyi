from .best_path import collect_best_path as collect_best_path
from .dataset import read_dataset as read_dataset
from .goldens import as_date as as_date
from .goldens import require_same as require_same
from .goldens import write_goldens as write_goldens
