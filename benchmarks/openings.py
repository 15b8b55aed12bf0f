"""Tokens of reference/frugal under other first turns, where no statement may join the systems.

Target: the opening in use is within 5% of the cheapest here. Takes seeds, and gives the mean over
them; by default 1 and 2, so that the choice is not fitted to the bundled data.
"""

import asyncio
import sys
import tempfile
from pathlib import Path

import pandas as pd

from gbench.collect import collect
from gbench.results.runs import runs_table
from gbench.study.params import Study, load_study
from gbench_lab.agents import script
from gbench_lab.agents.pruning import FirstReads
from gbench_lab.generate import generate, write_dataset

OTHERS = [
    FirstReads(1),
    FirstReads(3),
    FirstReads(2, 5, 2),
    FirstReads(1, 4, 3),
    FirstReads(2, 3, 6),
]
CONDITIONS = {"passthrough": {"lab": "passthrough"}, "no joins": {"lab": {"joins": False}}}


def tokens(data: Path, out_dir: Path) -> pd.Series:
    settings = {"data": data, "models": [{"id": "reference/frugal"}], "conditions": CONDITIONS}
    asyncio.run(collect(Study.model_validate(settings | {"limits": load_study().limits}), out_dir))
    table = runs_table(out_dir).set_index(["condition", "task"]).sort_index()
    assert table["exact"].all(), "every opening must be sound"
    return table["total_tokens"]


def main(seeds: list[int]) -> None:
    found = {}
    with tempfile.TemporaryDirectory() as scratch:
        datasets = [Path(scratch) / f"seed {seed}" for seed in seeds]
        for seed, data in zip(seeds, datasets, strict=True):
            write_dataset(generate(seed), data)
        for opening in [None, *OTHERS]:
            name = "-".join(map(str, opening or ["in use"]))
            if opening:
                script.FIRST_READS.update(dict.fromkeys(script.FIRST_READS, opening))
            each = [tokens(data, Path(scratch) / name / data.name) for data in datasets]
            found[name] = sum(each) // len(each)
    table = pd.DataFrame(found)
    table["over the cheapest"] = (table["in use"] / table.min(axis=1) - 1).map("{:.1%}".format)
    print("Columns: bands of jobs, tickets from, pages of the ticket list. Target: 5% or less.")
    print(table.to_string())


if __name__ == "__main__":
    main([int(seed) for seed in sys.argv[1:]] or [1, 2])
