"""The table of runs as the scoring notebook left it, for the notebooks that follow."""

import hashlib
import json
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

import pandas as pd

from gbench.files import write_atomically
from gbench.results.manifest import MANIFEST
from gbench.results.store import run_files

SAVED = Path(".derived", "scores.json")


def fingerprint(folder: Path) -> str:
    """Changes with anything that a score is derived from."""
    files = [(path.name, (s := path.stat()).st_size, s.st_mtime_ns) for path in run_files(folder)]
    inputs = [version("gbench"), (folder / MANIFEST).read_text("utf-8"), files]
    return hashlib.sha256(json.dumps(inputs).encode()).hexdigest()


def save(table: pd.DataFrame, rule: str | None, of: str, out_dir: Path) -> None:
    # runs_raw.csv cannot serve: it loses the columns' types, and escapes text for spreadsheets.
    types = table.dtypes.astype(str).to_dict()
    content = {"of": of, "rule": rule, "types": types, "table": table.to_dict("list")}
    write_atomically(out_dir / SAVED, json.dumps(content))


def read(of: str, out_dir: Path) -> tuple[pd.DataFrame, str | None] | None:
    """The saved table and its rule, unless it is missing or of other runs."""
    with suppress(OSError, ValueError, KeyError):
        saved = json.loads((out_dir / SAVED).read_bytes())
        if saved["of"] == of:
            return pd.DataFrame(saved["table"]).astype(saved["types"]), saved["rule"]
    return None
