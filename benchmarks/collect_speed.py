"""Collection against a stub provider and MCP server: speed beside Inspect AI, latency, memory.

    python -m benchmarks.collect_speed [whole] [peer] [latency] [memory] [workers]

Collection is timed at the stub, from the first model request to the last reply, and the command
from start to exit. `whole` is the first of `peer`'s workloads. Both install Inspect AI into an
environment of its own, once.
"""

import compileall
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from statistics import median
from typing import Any
from urllib.request import urlopen

import pandas as pd
import psutil

from gbench import paths
from tests.stub.studies import write_study

INSPECT = "inspect-ai==0.3.299"
BIN = Path(sys.executable).parent
REPEATS, TARGET = 5, 2
WORKLOADS = ("t6-c2-l0", 100), ("t17-c3-l0", 32), ("t40-c1-l0", 32)


def compile_gbench() -> None:
    """As an installation does. Where Python may not write bytecode, each start would compile it."""
    for package in "gbench", "gbench_lab":
        compileall.compile_dir(paths.BUNDLED / package, quiet=1)


@contextmanager
def stub() -> Iterator[str]:
    command = [sys.executable, "-m", "tests.stub.server"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, cwd=paths.BUNDLED) as server:
        try:
            yield server.stdout.readline().strip()
        finally:
            server.kill()


def measure(command: list[Any], url: str, runs: int) -> dict[str, float]:
    urlopen(f"{url}/stats").close()  # which clears the counts of whatever used the stub before
    started, peak = time.perf_counter(), 0
    with tempfile.TemporaryFile() as log:
        process = subprocess.Popen(list(map(str, command)), stdout=log, stderr=log)
        while process.poll() is None:
            with suppress(psutil.Error):
                own = psutil.Process(process.pid)
                peak = max(peak, *(p.memory_info().rss for p in [own, *own.children()]))
            with suppress(subprocess.TimeoutExpired):
                process.wait(0.2)
        whole_s = time.perf_counter() - started
        log.seek(0)
        assert process.returncode == 0, log.read().decode()[-2000:]
    stats = json.load(urlopen(f"{url}/stats"))
    assert stats["answers"] == runs
    return {"busy_s": stats["busy_s"], "whole_s": whole_s, "mb": peak / 1e6}


def gbench(url: str, script: str, runs: int, at_once: int, **more: Any) -> dict[str, float]:
    """Through the command line, with every other setting at its default."""
    width = -(-runs // 900)
    conditions = {f"c{n}": {"url": f"{url}/mcp"} for n in range(width)}
    with tempfile.TemporaryDirectory() as scratch:
        study = {"runs": runs // width, "concurrency": at_once, "budget_usd": 1e6} | more
        params = write_study(Path(scratch), url, script, conditions=conditions, **study)
        command = [BIN / "gbench", "run", params, "--out-dir", scratch, "--no-report"]
        measured = measure(command, url, runs)
        table = pd.read_csv(Path(scratch) / "runs_raw.csv")
    return measured | {"model_s": (table.model_time_s / table.turns).median()}


def inspect(url: str, script: str, runs: int, at_once: int) -> dict[str, float]:
    home = paths.cache_folder() / INSPECT.replace("==", "-")
    if not (home / "bin" / "inspect").exists():
        subprocess.run(
            [BIN / "uv", "venv", "-q", "--clear", "-p", sys.executable, home], check=True
        )
        install = ["pip", "install", "-q", "--compile-bytecode", "-p", home]
        subprocess.run([BIN / "uv", *install, INSPECT, "openai", "mcp"], check=True)
    peer_script = Path(__file__).with_name("inspect_peer.py")
    return measure(
        [home / "bin" / "python", "-P", peer_script, url, script, runs, at_once], url, runs
    )


def beside_inspect(url: str, script: str, runs: int, repeats: int = REPEATS) -> None:
    rounds = [[tool(url, script, runs, 32) for tool in (gbench, inspect)] for _ in range(repeats)]
    print(f"{runs} runs of {script}, 32 at once, against {INSPECT}; the median of {repeats}")
    for name, key in ("collection", "busy_s"), ("start to exit", "whole_s"):
        ours, theirs = (median(each[key] for each in side) for side in zip(*rounds, strict=True))
        line = f"  {name}: {ours:.1f} s against {theirs:.1f} s, {theirs / ours:.2f}x"
        if key == "busy_s" or (script, runs) == WORKLOADS[0]:
            line += f"; target {TARGET}x, {'met' if theirs / ours >= TARGET else 'missed'}"
        print(line, flush=True)


def whole(url: str) -> None:
    beside_inspect(url, *WORKLOADS[0])


def peer(url: str) -> None:
    for workload in WORKLOADS:
        beside_inspect(url, *workload)


def latency(url: str) -> None:
    print("2 s of model latency, 128 at once. Target: 90% of the ideal throughput.")
    for turns, calls, runs in (6, 2, 128), (6, 2, 384), (17, 3, 128):
        measured = gbench(url, f"t{turns}-c{calls}-l2000", runs, 128)
        ideal = runs / 128 * turns * 2
        print(
            f"  {runs} runs of {turns} turns: {ideal / measured['busy_s']:.0%}; "
            f"model time recorded {measured['model_s']:.2f} s a call"
        )


def memory(url: str) -> None:
    print("Peak memory of the collecting process, tables included, 32 at once.")
    for runs in 810, 8100:
        measured = gbench(url, "t3-c2-l0", runs, 32)
        print(f"  {runs} runs: {measured['mb']:.0f} MB, {measured['whole_s']:.0f} s in all")


def workers(url: str) -> None:
    print("One process against two Dask workers, 400 runs of t6-c2-l0, 32 at once.")
    for more in {}, {"workers": 2}:
        print(f"  {more or 'default'}: {gbench(url, 't6-c2-l0', 400, 32, **more)['busy_s']:.1f} s")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (whole, peer, latency, memory, workers)}
    compile_gbench()
    with stub() as address:
        for name in sys.argv[1:] or list(parts)[1:]:
            parts[name](address)
