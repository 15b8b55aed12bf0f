"""The time to index 3,000 tools, without and with their vectors on disk, and to search them."""

import os
import time
from itertools import cycle, islice
from tempfile import TemporaryDirectory

import numpy as np

from gbench.gateway.layers.find_run import embedding, search, signatures
from gbench.records import Tool

SIZE = 3_000
TARGET_MS = 100


def timed(work, *arguments):
    """Seconds on the clock, and of CPU."""
    before = time.perf_counter(), time.process_time()
    work(*arguments)
    return np.subtract((time.perf_counter(), time.process_time()), before)


def main(rows, queries):
    # The real tools in turn, each numbered so that no two share any work.
    rows = list(islice(cycle(rows), SIZE))
    tools = [
        Tool(
            name=f"{r['name']}_{n}",
            description=f"{n} {r['description']}",
            parameters=r["inputSchema"],
        )
        for n, r in enumerate(rows)
    ]
    servers = tuple(row["server"] for row in rows)

    def build():
        return search.Index(tuple(map(signatures.write, tools)), servers)

    os.environ[embedding.FOLDER_VARIABLE] = str(embedding.folder())
    with TemporaryDirectory() as os.environ["XDG_CACHE_HOME"]:
        times = {"first index": timed(build), "later index": timed(build)}
        index = build()
    searches = [timed(index.find, query) for query in queries]
    longest = " ".join(queries)[: search.MAX_QUERY_CHARS]
    times |= {
        "search, median": np.median(searches, axis=0),
        "search, p95": np.percentile(searches, 95, axis=0),
        "search, longest query": timed(index.find, longest),
    }
    print(f"{f'{SIZE:,} tools':24}{'ms':>8}{'CPU ms':>8}   target for a search: {TARGET_MS}")
    for label, (clock, cpu) in times.items():
        print(f"{label:24}{clock * 1e3:8.0f}{cpu * 1e3:8.0f}")
