"""The same features through each interface, at the usual size and at ten times that.

    python -m benchmarks.interfaces

Both datasets come from a seed that nothing was tuned on. JupyterLab's row runs the notebook's cells
in a kernel, as its "Run all" does, without the browser.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import pandas as pd

from gbench import paths

BIN = Path(sys.executable).parent
NOTEBOOKS = paths.BUNDLED / "notebooks"
IMPORT = """
import asyncio, pathlib
from gbench import results, stats
from gbench.collect import collect
from gbench.study.params import load_study
asyncio.run(collect(load_study(data="data"), pathlib.Path("imported")))
stats.analyse(results.load("imported").table, "passthrough")
"""


def seconds(folder: Path, program: str, *args: Any, exit_code: int = 0) -> float:
    environment = os.environ | {"GBENCH_RESULTS": str(folder / "results")}
    started = time.perf_counter()
    done = subprocess.run([BIN / program, *args], cwd=folder, env=environment, capture_output=True)
    assert done.returncode == exit_code, done.stderr.decode()[-2000:]
    return round(time.perf_counter() - started, 2)


def timings(folder: Path, accounts: int) -> dict[str, float]:
    def gbench(command: str, exit_code: int = 0) -> float:
        return seconds(folder, "gbench", *command.split(), exit_code=exit_code)

    def papermill(name: str, *parameter: str) -> float:
        return seconds(folder, "papermill", NOTEBOOKS / name, "out.ipynb", "-p", *parameter)

    (folder / "typo.yaml").write_text("modles: []\n")
    shutil.copy(paths.BUNDLED / "goldens/a1.csv", folder)
    shutil.copy(NOTEBOOKS / "explore.ipynb", folder)
    return {
        "gbench --help (target 0.5)": gbench("--help"),
        "a mistyped parameter (target 0.5)": gbench("run typo.yaml", exit_code=1),
        "gbench generate": gbench(f"generate data --seed 31 --accounts {accounts}"),
        "gbench goldens": gbench("goldens --data data"),
        "gbench score": gbench("score a1 a1.csv --data data"),
        "gbench run --dry-run": gbench("run --data data --dry-run"),
        "gbench run (target 60)": gbench("run --data data"),
        "gbench run, again": gbench("run --data data"),
        "gbench report": gbench("report results/gateway"),
        "papermill 01_goldens": papermill("01_goldens.ipynb", "data", "data"),
        "papermill 03_analysis": papermill("03_analysis.ipynb", "source", "results/gateway"),
        "papermill 04_figures": papermill("04_figures.ipynb", "source", "results/gateway"),
        "JupyterLab explore": seconds(folder, "jupyter", "execute", "explore.ipynb"),
        "import: collect and analyse": seconds(folder, "python", "-c", IMPORT),
        "gbench report --against": gbench("report imported --against results/gateway"),
    }


if __name__ == "__main__":
    table = {}
    for size in 1_200, 12_000:
        with tempfile.TemporaryDirectory() as scratch:
            table[f"{size:,} accounts"] = timings(Path(scratch), size)
    print(pd.DataFrame(table).to_string())
