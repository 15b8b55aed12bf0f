"""Each feature from start to exit: through the command line, a notebook and Python, at two sizes.

    python -m benchmarks.interfaces [--targets] [--repeats N] [--list] [WORDS]...

With WORDS, it times only the rows whose names hold one of them. A row's inputs are made first, and
not timed. The data comes from a seed that nothing was tuned on, and models are stand-ins.
"""

import argparse
import json
import os
import resource
import shlex
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from functools import cache, partial
from pathlib import Path
from statistics import median
from typing import NamedTuple

from benchmarks import collect_speed
from benchmarks.questions import write_questions
from benchmarks.replay import repeat_to
from benchmarks.report import many_tasks
from gbench import paths
from tests.stub import stdio_server
from tests.stub.studies import write_study

BIN = Path(sys.executable).parent
OUT = "out"  # removed before each timing
PYTHON = """
import asyncio, pathlib
from gbench import results, stats
from gbench.study.params import load_study
out = pathlib.Path("out").resolve()
"""
COLLECT = "from gbench.collect import collect; asyncio.run(collect(load_study({}), out))"
REPLAY = "from gbench.collect.replay import replay; asyncio.run(replay(load_study(), {!r}, out))"
ANALYSE = "stats.analyse(results.load({!r}).table, {!r})"
REPORT = """
from gbench.notebook import open_analysis, open_results
from gbench.report import ReportData, compose
compose(ReportData(open_analysis(*open_results({!r}, out))), {{}}).write(out)
"""
servers = ExitStack()


class Row(NamedTuple):
    name: str
    command: Callable[[], str]  # it makes the inputs
    target: float | None = None
    exit_code: int = 0


def run(command: str, exit_code: int = 0) -> tuple[float, float]:
    """Seconds on the clock, and of CPU in all its processes."""
    program, *args = shlex.split(command)
    before, started = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    done = subprocess.run([BIN / program, *args], capture_output=True, text=True)
    seconds, after = time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN)
    assert done.returncode == exit_code, f"{command}\n{done.stderr[-2000:]}"
    return seconds, sum(after[:2]) - sum(before[:2])


def papermill(name: str, **parameters: object) -> str:
    parameters |= {} if name == "explore" else {"out_dir": OUT}  # which writes nothing
    given = " ".join(f"-p {key} {value}" for key, value in parameters.items())
    notebook = shlex.quote(str(paths.BUNDLED / "notebooks" / f"{name}.ipynb"))
    return f"papermill {notebook} executed.ipynb {given}"


def python(code: str) -> str:
    return f"python -c {shlex.quote(PYTHON + code)}"


@cache
def stub() -> str:
    return servers.enter_context(collect_speed.stub())


@cache
def data(accounts: int) -> str:
    run(f"gbench generate data-{accounts} --seed 31 --accounts {accounts}")
    return f"data-{accounts}"


@cache
def results_of(arguments: str) -> str:
    folder = Path(tempfile.mkdtemp(dir=".")).name
    run(f"gbench run {arguments} --out-dir {folder}")
    return folder


@cache
def many() -> str:
    return many_tasks(Path("many")).name


@cache
def recording(runs: int) -> str:
    folder = shutil.copytree(results_of("--condition passthrough --no-report"), f"recorded-{runs}")
    repeat_to(runs, Path(folder))
    return folder


@cache
def questions(count: int, condition: str = "http") -> str:
    """A study of that many questions, half of them with SQL, beside a client's config."""
    folder, http = Path(f"{condition}-{count}"), {"url": f"{stub()}/mcp"}
    direct = {"command": sys.executable, "args": [stdio_server.__file__]}
    one = {"http": http, "stdio": direct, "saver": http | {"through": "terse"}}[condition]
    keys = {"tasks": ["q.csv"], "database": "shop.db", "budget_usd": 1e3, "conditions": {"a": one}}
    study = write_study(folder, stub(), **keys)
    write_questions(folder / "q.csv", count)
    (folder / "mcp.json").write_text(json.dumps({"mcpServers": {"a": http}}))
    with closing(sqlite3.connect(folder / "shop.db")) as database, database:
        database.execute("CREATE TABLE t (n)")
        database.executemany("INSERT INTO t VALUES (?)", zip(range(5_000)))
    return str(study)


def target_rows() -> Iterator[Row]:
    def mistyped() -> str:
        Path("typo.yaml").write_text("modles: []\n")
        return "gbench run typo.yaml"

    yield Row("gbench --help", lambda: "gbench --help", 0.5)
    yield Row("a mistyped parameter", mistyped, 0.5, exit_code=1)
    yield Row("gbench run", lambda: f"gbench run --out-dir {OUT}", 9)
    yield Row("gbench run, again", lambda: f"gbench run --out-dir {results_of('')}", 3)
    large = "gbench run --out-dir {} --data {}".format
    yield Row("gbench run, 12,000 accounts", lambda: large(OUT, data(12_000)), 20)
    yield Row("gbench run catalog", lambda: f"gbench run catalog --out-dir {OUT}", 20)
    report = "gbench report --out-dir {} {}".format
    yield Row("gbench report, 200 tasks, 5 conditions", lambda: report(OUT, many()), 10)
    plan = "gbench run --dry-run {}".format
    yield Row("gbench run --dry-run, 500 on stdio", lambda: plan(questions(500, "stdio")), 5)


def lab(accounts: int) -> dict[str, Callable[[], str]]:
    own, golden = partial(data, accounts), shlex.quote(str(paths.BUNDLED / "goldens/a1.csv"))
    done = partial(results_of, f"--data data-{accounts}")
    return {
        "gbench generate": lambda: f"gbench generate {OUT} --seed 31 --accounts {accounts}",
        "gbench goldens": lambda: f"gbench goldens --data {own()} --out-dir {OUT}",
        "gbench score": lambda: f"gbench score a1 {golden} --data {own()}",
        "gbench run --dry-run": lambda: f"gbench run --data {own()} --dry-run",
        "gbench run, again": lambda: f"gbench run --data {own()} --out-dir {done()}",
        "papermill 01_goldens": lambda: papermill("01_goldens", data=own()),
        "papermill 02_collect": lambda: papermill("02_collect", data=own()),
        "Python collect": lambda: python(COLLECT.format(f"data={own()!r}")),
    }


def own_questions(count: int, condition: str = "http") -> dict[str, Callable[[], str]]:
    study = partial(questions, count, condition)
    return {
        "gbench run": lambda: f"gbench run {study()} --out-dir {OUT}",
        "papermill 01_questions": lambda: papermill("01_questions", params=study()),
        "papermill 02_collect": lambda: papermill("02_collect", params=study()),
        "Python collect": lambda: python(COLLECT.format(repr(study()))),
    }


def savers(count: int) -> dict[str, Callable[[], str]]:
    def compare() -> str:
        folder = Path(questions(count, "saver")).parent
        return (
            f"gbench compare {folder}/mcp.json {folder}/q.csv --database {folder}/shop.db "
            f"--model openai/t2-c1-l0 --api-base {stub()}/v1 --price 1,5 --through terse "
            f"--budget 1000 --out-dir {OUT}"
        )

    rows = own_questions(count, "saver") | {"gbench compare": compare}
    return {name: command for name, command in rows.items() if "01_" not in name}


def reports(runs: int) -> dict[str, Callable[[], str]]:
    source, base = (many, "baseline") if runs > 18 else (partial(results_of, ""), "passthrough")

    def against() -> str:
        return f"gbench report {shutil.copytree(source(), OUT)} --against {source()}"

    def printed(form: str) -> str:
        return f"gbench report {source()} --out-dir {OUT} --format {form}"

    return {
        **{f"gbench report --format {f}": partial(printed, f) for f in ("markdown", "json")},
        "gbench report --against": against,
        "papermill 03_analysis": lambda: papermill("03_analysis", source=source()),
        "papermill 04_figures": lambda: papermill("04_figures", source=source()),
        "papermill explore": lambda: papermill("explore", source=source()),
        "Python analyse": lambda: python(ANALYSE.format(source(), base)),
        "Python compose": lambda: python(REPORT.format(source())),
    }


def replays(runs: int) -> dict[str, Callable[[], str]]:
    return {
        "gbench run --replay": lambda: f"gbench run --replay {recording(runs)} --out-dir {OUT}",
        "papermill replay": lambda: papermill("replay", recording=recording(runs)),
        "Python replay": lambda: python(REPLAY.format(recording(runs))),
    }


def all_rows() -> Iterator[Row]:
    yield from target_rows()
    yield Row("savers, recorded: gbench run savers", lambda: f"gbench run savers --out-dir {OUT}")
    for feature, unit, sizes in (
        (lab, "accounts", (1_200, 12_000)),
        (own_questions, "questions", (10, 500)),
        (savers, "questions", (2, 50)),
        (reports, "runs", (18, 1_000)),
        (replays, "runs of passthrough", (9, 100)),
    ):
        for size in sizes:
            title = f"{feature.__name__.replace('_', ' ')}, {size:,} {unit}"
            yield from (Row(f"{title}: {name}", each) for name, each in feature(size).items())


def timed(row: Row, repeats: int) -> str:
    times = []
    for _ in range(repeats):
        shutil.rmtree(OUT, ignore_errors=True)
        times.append(run(row.command(), row.exit_code))
    seconds, cpu = map(median, zip(*times, strict=True))
    line = f"{row.name:<60}{seconds:8.2f}{cpu:8.2f}"
    if row.target:
        line += f"{row.target:8g}  {'met' if seconds <= row.target else 'missed'}"
    return line


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("words", nargs="*")
    parser.add_argument("--targets", action="store_true", help="only the rows that have one")
    parser.add_argument("--repeats", type=int, default=1, help="the median of so many is shown")
    parser.add_argument("--list", action="store_true", help="name the rows, and time none")
    given = parser.parse_args()
    rows = list(target_rows() if given.targets else all_rows())
    named = [row for row in rows if row.name in given.words]
    rows = named or [r for r in rows if any(word in r.name for word in given.words or [""])]
    if given.list:
        print("\n".join(row.name for row in rows))
        return
    collect_speed.compile_gbench()
    with tempfile.TemporaryDirectory() as scratch, servers:
        os.chdir(scratch)
        os.environ["GBENCH_RESULTS"] = str(Path(scratch, "results"))
        print(f"{'':<60}{'seconds':>8}{'CPU':>8}{'target':>8}")
        for row in rows:
            print(timed(row, given.repeats), flush=True)
        if not given.words:
            collect_speed.beside_inspect(stub(), *collect_speed.WORKLOADS[0], given.repeats)


if __name__ == "__main__":
    main()
