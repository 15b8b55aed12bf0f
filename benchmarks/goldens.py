"""How long 500 questions take to get their goldens, on each database and over files.

    python -m benchmarks.goldens

The table has 20,000 rows. Two in five of the queries have a LIMIT, and so are run twice.
"""

import csv
import random
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
import psycopg

from tests.stub import postgres

TARGET_S = 5
QUERIES = [
    "SELECT count(*) FROM orders WHERE units > {n}",
    "SELECT city, sum(price * units) FROM orders WHERE units > {n} GROUP BY city",
    "SELECT shop FROM orders WHERE units < {n} GROUP BY shop ORDER BY sum(price) DESC LIMIT 5",
    "SELECT id, shop, price FROM orders WHERE units = {n}",
    "SELECT shop, units FROM orders WHERE id > {n} ORDER BY units DESC LIMIT 1",
]
READY = (
    "import sys; from gbench.score import derive_goldens; from gbench.study.params import "
    "load_study; s = load_study(sys.argv[1]); assert len(derive_goldens(s, s.load_tasks())) == 500"
)


def write_csv(path, rows):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows(rows)


def make_sources(folder, url):
    draw = random.Random(0).randrange
    rows = [
        (n, f"Shop {draw(200)}", f"City {draw(12)}", draw(600), draw(10_000) / 100)
        for n in range(20_000)
    ]
    (folder / "data").mkdir()
    write_csv(folder / "data/orders.csv", [("id", "shop", "city", "units", "price"), *rows])
    script = "CREATE TABLE orders (id int, shop text, city text, units int, price float8);"
    script += f"INSERT INTO orders VALUES {', '.join(map(str, rows))}"
    with closing(sqlite3.connect(folder / "shop.sqlite")) as connection:
        connection.executescript(script)
    for connection in duckdb.connect(folder / "shop.duckdb"), psycopg.connect(url):
        with connection:
            connection.execute(f"{script}; ANALYZE")
    return {
        "SQLite": "database: shop.sqlite",
        "DuckDB": "database: shop.duckdb",
        "PostgreSQL": f"database: {url}",
        "files": "data: data",
    }


def main():
    print(f"{'':12}{'seconds':>8}{'target':>8}   (with starting Python and reading the questions)")
    with TemporaryDirectory() as scratch, postgres.running() as url:
        folder = Path(scratch)
        asked = [(f"Question {n}?", QUERIES[n % 5].format(n=n)) for n in range(500)]
        write_csv(folder / "questions.csv", [("question", "sql"), *asked])
        for name, source in make_sources(folder, url.format("postgres")).items():
            (study := folder / "study.yaml").write_text(
                f"{source}\ntasks: [questions.csv]\n"
                "models: [{id: none}]\nconditions: {none: {command: none}}\n"
            )
            started = time.perf_counter()
            subprocess.run([sys.executable, "-c", READY, study], check=True)
            seconds = time.perf_counter() - started
            print(f"{name:12}{seconds:8.2f}{TARGET_S:8}{'  missed' * (seconds > TARGET_S)}")


if __name__ == "__main__":
    main()
