"""How long 500 questions take to be ready: read, derived, planned and checked against the servers.

    python -m benchmarks.questions

It times `gbench run --dry-run`, which is all of that, from the start of Python. The conditions
are two HTTP servers, or one on stdio. Half of the questions have an answer, and half have SQL.
"""

import csv
import json
import resource
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import yaml

from tests.stub import stdio_server
from tests.stub.server import Stub
from tests.stub.studies import write_study

TARGET_S = 5
CASES = [(1, "csv", "http"), *((500, suffix, "http") for suffix in ("csv", "json", "yaml"))]
CASES += [(500, "csv", "stdio"), (500, "csv", "goldens"), (5_000, "csv", "http")]
GBENCH = Path(sys.executable).with_name("gbench")


def write_questions(path, count):
    rows = [
        {"question": f"How many orders are over {n}?", "answer": "", "sql": ""}
        | ({"answer": "Leeds, Lyon"} if n % 2 else {"sql": f"SELECT count(*) FROM t WHERE n > {n}"})
        for n in range(count)
    ]
    with path.open("w", newline="") as file:
        if path.suffix == ".csv":
            csv.writer(file).writerows([rows[0], *(row.values() for row in rows)])
        else:
            (json.dump if path.suffix == ".json" else yaml.dump)(rows, file)


def timed(*args):
    """Seconds on the clock, and of CPU, which other work on the machine disturbs less."""
    before, started = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    subprocess.run([GBENCH, *args], check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.perf_counter() - started, sum(after[:2]) - sum(before[:2])


def main():
    print(f"{'':28}{'seconds':>8}{'CPU':>8}   (the target for 500 is {TARGET_S} s)")
    with TemporaryDirectory() as scratch, Stub() as stub:
        folder = Path(scratch)
        with closing(sqlite3.connect(folder / "shop.db")) as database, database:
            database.execute("CREATE TABLE t (n)")
            database.executemany("INSERT INTO t VALUES (?)", zip(range(5_000)))
        stdio = {"a": {"command": sys.executable, "args": [stdio_server.__file__]}}
        for count, suffix, case in CASES:
            write_questions(folder / f"q.{suffix}", count)
            keys = {"tasks": [f"q.{suffix}"], "database": "shop.db", "runs": 5}
            keys |= {"conditions": stdio} if case == "stdio" else {}
            study = write_study(folder, stub.url, **keys)
            args = ["goldens", study] if case == "goldens" else ["run", study, "--dry-run"]
            seconds, cpu = timed(*args, "--out-dir", folder / case)
            print(f"{f'{count:,} in {suffix}, {case}':28}{seconds:8.2f}{cpu:8.2f}")


if __name__ == "__main__":
    main()
