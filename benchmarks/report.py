"""How long `gbench report` takes, and how quick the page is with 810 long runs in it.

Run it as `python -m benchmarks.report`. It uses the published runs when GBENCH_PUBLISHED names
their folder, and else as many made-up ones. The long runs are made up, and are the worst case
for the page: no tool result repeats.
"""

import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import pandas as pd
from playwright.sync_api import sync_playwright

from benchmarks.collect_speed import compile_gbench
from gbench.records import Run
from tests.report import made_up, made_up_folder

MODELS = [f"model-{index}" for index in range(27)]
RESULTS_A_RUN, RECORDS_A_RESULT = 40, 45  # about 300 KB a run


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def report(source: Path, out_dir: Path) -> float:
    command = [Path(sys.executable).with_name("gbench"), "report", source, "--out-dir", out_dir]
    return seconds(lambda: subprocess.run(command, check=True, stdout=subprocess.DEVNULL))


def many_tasks(folder: Path) -> Path:
    """A results folder of 200 tasks under 5 conditions, one run each."""
    rng = random.Random(0)
    runs = [
        made_up_folder.run(
            condition=condition,
            task=f"question-{number}",
            results=["row " * rng.randrange(50, 200 * size)] * rng.randint(1, 4),
            text="I do not know." if rng.random() < 0.2 else None,
        )
        for number in range(200)
        for size, condition in enumerate(["a", "b", "c", "d", "baseline"], 1)
    ]
    return made_up_folder.write(folder, runs)


def long_runs() -> Iterator[Run]:
    rng = random.Random(0)
    records = [
        json.dumps(
            {
                "attributes": {"type": "Account", "url": f"/sobjects/Account/{index:018}"},
                "Name": f"Company {rng.getrandbits(24):x}",
                "SLA": rng.choice(["Platinum", "Gold", "Silver", "Bronze"]),
                "Value": rng.randrange(10**6),
                "Tickets": rng.randrange(9),
            }
        )
        for index in range(1_200)
    ]
    for model in MODELS:
        for condition in "lean", "baseline":
            for number in range(1, 16):
                pages = [rng.choices(records, k=RECORDS_A_RESULT) for _ in range(RESULTS_A_RUN)]
                yield made_up_folder.run(model, condition, number, list(map(",".join, pages)))


def browse(html: Path, chromium: str) -> dict[str, float]:
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page()
        times = {"load the page": seconds(lambda: page.goto(html.as_uri()))}
        times["filter the list"] = seconds(lambda: page.select_option("[name=model]", MODELS[-1]))
        page.locator("#list tbody button").last.scroll_into_view_if_needed()

        def open_run() -> None:
            page.locator("#list tbody button").last.click()
            page.wait_for_selector("#opened[open] .turn")

        return times | {"open a run": seconds(open_run)}


def main() -> None:
    compile_gbench()
    published = os.environ.get("GBENCH_PUBLISHED")
    table = pd.read_csv(Path(published, "gateway_runs.csv")) if published else made_up.table(MODELS)
    tenfold = pd.concat(table.assign(run=table["run"] + 5 * copy) for copy in range(10))
    kind = "published" if published else "made-up"
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        table.to_csv(folder / "once.csv", index=False)
        tenfold.to_csv(folder / "tenfold.csv", index=False)
        once = report(folder / "once.csv", folder / "once")
        more = report(folder / "tenfold.csv", folder / "tenfold")
        long = made_up_folder.write(folder / "long", long_runs())
        many = many_tasks(folder / "tasks")
        sources = {"folder": (many, many), "CSV": (many / "runs_raw.csv", folder / "again")}
        rows = [
            (f"report of {len(table):,} {kind} runs", f"{once:.1f} s", "under 20 s"),
            (f"report of {len(tenfold):,} runs", f"{more:.1f} s", f"at most {10 * once:.0f} s"),
            *(
                (f"200 tasks, from a {name}", f"{report(*places):.1f} s", "under 10 s")
                for name, places in sources.items()
            ),
            ("report of 810 long runs", f"{report(long, long):.1f} s", ""),
        ]
        for name, files in ("their run files", "runs/*"), ("their transcripts", "transcripts.js"):
            size = sum(path.stat().st_size for path in long.glob(files))
            rows.append((name, f"{size / 1e6:.0f} MB", ""))
        if chromium := shutil.which("chromium"):
            times = browse(long / "report.html", chromium)
            rows += [(name, f"{taken:.2f} s", "") for name, taken in times.items()]
        else:
            rows.append(("the page in a browser", "not run", "needs chromium on PATH"))
    print(pd.DataFrame(rows, columns=["what", "measured", "target"]).to_string(index=False))


if __name__ == "__main__":
    main()
