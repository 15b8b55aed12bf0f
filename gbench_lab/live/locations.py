"""Where a study says that the lab's tables and views are in a live system."""

import re
from datetime import datetime
from typing import Any

from gbench.errors import GbenchError
from gbench.score.verifier.database import split_path
from gbench.study import secrets
from gbench.study.goldens import cell_text
from gbench.study.params import Study, VerifierSpec
from gbench_lab.schema import QUEUE, TABLES

_ISO_ZONE = re.compile(r"(\d{4}-\d\d-\d\d[T ][\d:.]+)(?:Z|[+-]\d\d:?\d\d)")


def verifier_of(study: Study) -> VerifierSpec | None:
    """The study's verifier, or else the first among its conditions. It also reads .env."""
    secrets.load_env(study.folder, study.project)
    specs = [study.verifier, *(condition.verifier for condition in study.conditions.values())]
    return next(filter(None, specs), None)


def table_paths(spec: VerifierSpec, views: list[str]) -> dict[str, str]:
    """The path of every table and view. One that the study does not place goes by its bare name."""
    paths = {name: name for name in [*TABLES, *views]}
    names = {name.lower(): name for name in paths}
    for name, path in ({QUEUE: spec.table} | spec.tables).items():
        if name.lower() not in names:
            raise GbenchError(f"verifier.tables: '{name}' is none of {', '.join(paths)}")
        if path:
            paths[names[name.lower()]] = expanded = secrets.expand(path)
            split_path(expanded)
    return paths


def live_text(value: Any) -> str:
    """A live cell as text. A time loses its zone, since that system's SQL compares local times."""
    if isinstance(value, datetime):
        value = value.replace(tzinfo=None)
    zoned = isinstance(value, str) and _ISO_ZONE.fullmatch(value)
    return zoned[1] if zoned else cell_text(value)
