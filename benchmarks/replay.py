"""The replay's gate on seeded changes, its speed, and the size of a recording.

    python -m benchmarks.replay [gate] [http] [lab] [stdio]

The recordings are of scripts and of a stand-in provider, and of no language model.
"""

import asyncio
import io
import json
import os
import random
import resource
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import redirect_stderr
from pathlib import Path

from gbench.collect import collect
from gbench.collect.replay import replay
from gbench.models.tokens import count_usage
from gbench.report import replay_gate
from gbench.results import store
from gbench.study.params import load_study
from tests.replay.shop import Shop, each
from tests.stub import sql_server
from tests.stub.server import Stub, calls, turn_of
from tests.stub.studies import write_study

OLD, NEW = Path("old"), Path("new")


def record(study):
    shutil.rmtree(OLD, ignore_errors=True)
    with redirect_stderr(io.StringIO()):
        asyncio.run(collect(study, OLD.resolve()))


def true_rise():
    """By the loop's own count, with the result that holds the varying values as it was recorded."""
    sums = {}
    for (_, old), (_, new) in zip(*map(store.read_runs, (OLD, NEW)), strict=True):
        new.calls[0].result, new.calls[1].arguments = old.calls[0].result, old.calls[1].arguments
        costs = []
        for run in old, new:
            whole = run.conversation
            so_far = (whole.model_copy(update={"turns": whole.turns[:n]}) for n in range(3))
            costs.append(sum(u.total for u in map(count_usage, so_far, whole.turns)))
        sums[old.task] = costs[1] / costs[0] - 1
    return max(sums.values())


def gate(shops=10, changes=20):
    tally = Counter()
    for seed in range(shops):
        with Shop(seed) as shop:
            path = shop.study(
                Path.cwd(),
                models=[
                    {
                        "id": "openai/x",
                        "api_base": f"{shop.url}/v1",
                        "price": {"input": 0, "output": 0},
                    }
                ],
            )
            record(study := load_study(path))
            rng, tools, told = random.Random(seed), dict(shop.tools), shop.instructions
            for _ in range(changes):
                shop.tools, shop.instructions, shop.change = dict(tools), told, list
                kind = rng.choice(["none", "instructions", "definition", "results"])
                more, tool = " more" * rng.randrange(1, 30), rng.choice(list(tools))
                if kind == "instructions":
                    shop.instructions, tool = told + more, None
                elif kind == "definition":
                    shop.tools[tool] += more
                elif kind == "results":
                    extra = more[: 5 * rng.randrange(1, 5)]
                    shop.change, tool = each(note=lambda r, x=extra: r["note"] + x), "read_orders"
                asyncio.run(replay(study, OLD, NEW))
                found, rise = replay_gate.compare(NEW, OLD), true_rise()
                size = (
                    "no change" if kind == "none" else "2% or more" if rise >= 0.02 else "under 2%"
                )
                named = [(cause.kind, cause.tool) for cause in found.checks[0].causes]
                tally[size, "changes"] += 1
                tally[size, "failed"] += found.worse
                tally[size, "rightly named"] += named == [(kind, tool)] * (kind != "none")
    print(json.dumps({", ".join(key): size for key, size in sorted(tally.items())}, indent=1))


def timed(name, params, *flags):
    runs = store.run_files(OLD)
    size = sum(path.stat().st_size for path in [*runs, OLD / "study.json"])
    subprocess.run(["tar", "-cJf", "r.tar.xz", "-C", OLD, "study.json", "runs"], check=True)
    command = [Path(sys.executable).with_name("gbench"), "run", params, *flags]
    began, cpu = time.perf_counter(), resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime
    subprocess.run([*command, "--replay", OLD, "--out-dir", NEW], check=True, capture_output=True)
    cpu = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime - cpu
    print(
        f"{name}: {len(runs)} runs, {sum(len(store.read_run(path).calls) for path in runs)} calls, "
        f"{time.perf_counter() - began:.1f} s ({cpu:.1f} s CPU), load {os.getloadavg()[0]:.1f}; "
        f"{size / 1e6:.2f} MB, packed {Path('r.tar.xz').stat().st_size / 1e3:.0f} kB",
        replay_gate.compare(NEW, OLD).verdict,
        flush=True,
    )


def repeat_to(total, folder=OLD):
    """Copies of the recorded runs stand in for repetitions, which a script has none of."""
    runs = [run for _, run in store.read_runs(folder)]
    for place in range(len(runs), total):
        store.write_run(
            folder, runs[place % len(runs)].model_copy(update={"run": 1 + place // len(runs)})
        )


def http():
    with Shop() as shop:
        record(load_study(path := shop.study(Path.cwd(), runs=25)))
        timed("HTTP", path)


def lab():
    for condition in "federated", "passthrough":
        record(load_study("gateway", conditions=[condition]))
        repeat_to(100)
        timed(f"lab, {condition}", "gateway", "--condition", condition)


def stdio():
    def chat(request):
        return (
            {"content": "Answer: 1"} if turn_of(request) else calls(("query", {"sql": "SELECT 1"}))
        )

    sqlite3.connect("empty.db").close()
    server = {"command": sys.executable, "args": [sql_server.__file__, "empty.db"]}
    with Stub(chat) as stub:
        record(load_study(path := write_study(Path.cwd(), stub.url, conditions={"a": server})))
    repeat_to(100)
    timed("stdio", path)


if __name__ == "__main__":
    for part in sys.argv[1:] or ["gate", "http", "lab", "stdio"]:
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            {"gate": gate, "http": http, "lab": lab, "stdio": stdio}[part]()
