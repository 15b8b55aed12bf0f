"""How long the dataset takes to generate, read, turn into goldens, load and export."""

import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from gbench.score import derive_golden
from gbench.study.tasks import load_task
from gbench_lab.dataset import read_dataset
from gbench_lab.defaults import REFERENCE_DATE
from gbench_lab.generate import generate, write_dataset

GBENCH = Path(sys.executable).with_name("gbench")


def steps(scratch):
    """Each with its target in seconds. A command's time includes starting Python."""
    large, r2 = scratch / "large", load_task("r2")
    write_dataset(generate(1, 12_000), large)

    def command(*arguments):
        return lambda: subprocess.run([GBENCH, *arguments], check=True, capture_output=True)

    database = f"sqlite:///{scratch / 'live.db'}"
    return [
        ("generate 12,000 accounts", 2, lambda: generate(1, 12_000)),
        ("read 1,200 accounts", 1, read_dataset),
        ("read 12,000 accounts", 5, lambda: read_dataset(large)),
        ("r2's golden, 1,200 accounts", 0.5, lambda: derive_golden(r2, None, REFERENCE_DATE)),
        ("r2's golden, 12,000 accounts", 5, lambda: derive_golden(r2, large, REFERENCE_DATE)),
        ("gbench goldens", 10, command("goldens", "--out-dir", scratch / "goldens")),
        ("gbench goldens --verify", 10, command("goldens", "--verify")),
        ("gbench load, into SQLite", 10, command("load", database)),
        ("gbench export", 15, command("export", scratch / "export")),
    ]


def main():
    print(f"{'':32}{'seconds':>8}{'target':>8}")
    with TemporaryDirectory() as scratch:
        for name, target, step in steps(Path(scratch)):
            started = time.perf_counter()
            step()
            seconds = time.perf_counter() - started
            print(f"{name:32}{seconds:8.2f}{target:8}{'' if seconds <= target else '  missed'}")


if __name__ == "__main__":
    main()
