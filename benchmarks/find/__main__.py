"""Recall@5 of find and of FastMCP's search on LiveMCPBench's real tools, and find's speed.

    python -m benchmarks.find FOLDER [published|dev|held_out|speed]

FOLDER has two files from icip-cas/LiveMCPBench, with a JSON object a line. tools.jsonl has server,
name, description and inputSchema; queries.jsonl has question, and tools, a list of names.

`published` scores those questions, which nothing may be tuned on. find was tuned on the `dev` rows
of requests.csv, and its finalists were compared on `held_out`. A model wrote and labelled those
requests without seeing the questions.

The query is the whole question. Every tool with a labelled name counts, on whichever server; a
label that no tool has does not. Recall is the share of those tools in the first five, and the mean
is over questions. Both searches are called as a client calls them.
"""

import asyncio
import csv
import json
import sys
from contextlib import AsyncExitStack
from pathlib import Path

import pandas as pd
from fastmcp import FastMCP
from fastmcp.server.transforms.search import BM25SearchTransform
from fastmcp.tools import Tool
from mcp import types
from scipy.stats import ttest_1samp

from benchmarks.find import speed
from gbench.gateway import session as gateway
from gbench.gateway.joined import Joined
from gbench.gateway.layers.find_run import signatures
from gbench.gateway.layers.find_run.session import find_run
from gbench_lab.servers import mcp_server

TARGET = 0.53
TOP = 5


def read_lines(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def read_questions(folder, which):
    if which == "published":
        return [(row["question"], row["tools"]) for row in read_lines(folder / "queries.jsonl")]
    with Path(__file__).with_name("requests.csv").open(encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file) if row["split"] == which]
    return [(r["request"], [name.split("/")[-1] for name in r["tool"].split(";")]) for r in rows]


async def ours(session, query):
    names, page = [], 1
    while len(names) < TOP:
        text = gateway.flatten(await session.call("find", {"query": query, "page": page}))
        names += [signatures.read(line).name for line in text.split("\n")]
        page += 1
    return names[:TOP]


async def theirs(session, query):
    text = gateway.flatten(await session.call("search_tools", {"query": query}))
    return [tool["name"] for tool in json.loads(text)] if text.startswith("[") else []


def fastmcp(tools, names):
    own = [
        Tool(name=name, description=tool.description, parameters=tool.input_schema)
        for tool, name in zip(tools, names, strict=True)
    ]
    return FastMCP("all", tools=own, transforms=[BM25SearchTransform(max_results=TOP)])._mcp_server


async def recalls(rows, questions):
    """A row for each question, and a column for each search."""
    by_server = {}
    for row in rows:
        by_server.setdefault(row["server"], []).append(types.Tool.model_validate(row))
    own = [(server, tool.name) for server, tools in by_server.items() for tool in tools]
    async with AsyncExitStack() as stack:

        async def connect(server):
            return await stack.enter_async_context(gateway.connect(server))

        async def hide(session):
            return await stack.enter_async_context(find_run(session))

        servers = {s: await connect(mcp_server(s, "", t, None)) for s, t in by_server.items()}
        joined = Joined(servers, "tools.jsonl")
        tools = await joined.list_tools()
        listed = [tool.name for tool in tools]
        mounted = [f"{server.replace(' ', '_')}_{name}" for server, name in own]
        as_one = await connect(mcp_server("all", "", tools, None))
        searches = {
            "find": (ours, await hide(joined), listed),
            "find, all on one server": (ours, await hide(as_one), listed),
            "FastMCP": (theirs, await connect(fastmcp(tools, mounted)), mounted),
            "FastMCP, all on one server": (theirs, await connect(fastmcp(tools, listed)), listed),
        }
        table = {}
        for label, (search, session, names) in searches.items():
            table[label] = []
            for query, labels in questions:
                right = {name for name, (_, was) in zip(names, own, strict=True) if was in labels}
                if right:
                    table[label].append(len(right & set(await search(session, query))) / len(right))
    return pd.DataFrame(table)


def main(folder, which="published"):
    rows = read_lines(Path(folder) / "tools.jsonl")
    if which == "speed":
        speed.main(rows, [query for query, _ in read_questions(folder, "dev")])
        return
    table = asyncio.run(recalls(rows, read_questions(Path(folder), which)))
    table["find less FastMCP"] = table["find"] - table["FastMCP"]
    print(f"{len(table)} questions, {len(rows)} tools. Recall@{TOP}, with a 95% t interval")
    for label, values in table.items():
        low, high = ttest_1samp(values, 0).confidence_interval()
        print(f"{label:28}{values.mean():6.3f} ({low:.3f} to {high:.3f})")
    print(f"{'target, when published':28}{TARGET:6.3f}")


if __name__ == "__main__":
    main(*sys.argv[1:]) if len(sys.argv) > 1 else sys.exit(__doc__)
