"""The catalog study: what a large tool list costs, and what hiding it costs."""

import warnings

from gbench_lab.studies.catalog.params import CatalogParams, load_params

# bm25s and huggingface_hub import tqdm's notebook bar, which gbench never shows.
warnings.filterwarnings("ignore", "IProgress not found")

__all__ = ["CatalogParams", "load_params"]
