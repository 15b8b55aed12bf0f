"""Reads the requests: what a user might type, each with the tools that it needs."""

import random
import re
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from mcp import types

from gbench.errors import GbenchError
from gbench.gateway.served import server_of
from gbench.messages import MOST_LISTED, did_you_mean
from gbench.study.tables import fold, read_sheet
from gbench_lab.studies.catalog.params import FULL_SIZE
from gbench_lab.studies.catalog.tools import SITES, catalog

BUNDLED = Path(__file__).with_name("requests.csv")
COLUMNS = ("request", "tool")
ALIASES = {"question": "request", "query": "request", "prompt": "request", "tools": "tool"}
SPLITS = ("dev", "held_out")
MAX_REQUESTS = 5_000
MAX_CHARS = 2_000
SAMPLE_PAST_FULL_SIZE = 64


class Request(NamedTuple):
    text: str
    needs: list[list[types.Tool]]  # a need has several tools if its name is on several servers


def own_name(tool: types.Tool) -> str:
    """Less the prefix that tells it from another server's tool."""
    prefix, _, name = tool.name.partition("__")
    return name if name and fold(prefix) == fold(server_of(tool)) else tool.name


def label(tool: types.Tool) -> str:
    return f"{server_of(tool)}/{own_name(tool)}" if server_of(tool) else tool.name


def read_requests(
    path: Path = BUNDLED, tools: list[types.Tool] | None = None, split: str = "held_out"
) -> list[Request]:
    """A table with the columns request and tool. If it has a split column, that `split` only."""
    sheet = read_sheet(path, COLUMNS, ALIASES)
    if missing := [name for name in COLUMNS if name not in sheet.columns]:
        raise GbenchError(f"{path.name} has no column {missing[0]}; it needs request and tool")
    texts, cells = sheet.columns["request"], sheet.columns["tool"]
    if len(texts) > MAX_REQUESTS:
        raise GbenchError(f"{path.name} is over the limit of {MAX_REQUESTS:,} requests")
    heading = next((name for name in sheet.columns if fold(name) == "split"), None)
    splits = sheet.columns[heading] if heading else [split] * len(texts)
    exact, any_case = defaultdict(list), defaultdict(list)
    for tool in tools or catalog():
        for name in dict.fromkeys([own_name(tool), label(tool), tool.name]):
            exact[name].append(tool)
            any_case[name.lower()].append(tool)

    def named(name: str) -> list[types.Tool]:
        return exact.get(name) or any_case.get(name.lower(), [])

    def need(name: str, row: int) -> list[types.Tool]:
        if found := named(name):
            return found
        which = "is" if name == cells[row] else f"has {name!r}, which is"
        if any(map(named, re.split(r"[\s|+&]+", name))):  # the nearest name would drop the others
            hint = "put ; between tools"
        else:
            hint = did_you_mean(name, exact) + ("" if tools else " (give your own as `tools:`)")
        raise sheet.error("tool", row, f"{which} not one of the catalog's tools; {hint}")

    def request(row: int) -> Request:
        if not 0 < len(text := " ".join(texts[row].split())) <= MAX_CHARS:
            raise sheet.error("request", row, f"must have 1 to {MAX_CHARS:,} characters")
        parts = _split(";；\n", cells[row])  # a comma may be part of a name
        names = [name for it in parts for name in ([it] if named(it) else _split(",，、", it))]
        if not names:
            raise sheet.error("tool", row, "must name a tool, or several with ; between")
        if heading and splits[row].lower() not in SPLITS:
            raise sheet.error(heading, row, f"must be {' or '.join(SPLITS)}")
        needs = {tuple(map(id, each)): each for each in (need(name, row) for name in names)}
        return Request(text, list(needs.values()))

    requests, faults = [], []
    for row, part in enumerate(splits):
        try:
            requests += [request(row)] * (part.lower() == split)
        except GbenchError as fault:
            faults.append(str(fault))
        if len(faults) == MOST_LISTED:
            faults.append("Any later rows were not checked")
            break
    if faults:
        raise GbenchError("\n".join(faults))
    if not requests:
        raise GbenchError(f"{path.name} holds no {f'{split} ' if heading else ''}requests")
    return requests


def _split(marks: str, text: str) -> list[str]:
    return [part.strip() for part in re.split(f"[{marks}]", text) if part.strip()]


def at_size(requests: list[Request], size: int) -> list[Request]:
    """The requests that `size` of the bundled tools can serve. Past 192, each names a site."""
    chance, tools = random.Random(0), {tool.name: tool for tool in catalog(size)}
    if size <= FULL_SIZE:
        return [each for each in requests if all(tool.name in tools for tool, *_ in each.needs)]
    placed = []
    for text, needs in chance.sample(requests, min(len(requests), SAMPLE_PAST_FULL_SIZE)):
        at = {site: [f"{site}_{tool.name}" for tool, *_ in needs] for site in SITES}
        site = chance.choice([site for site in SITES if tools.keys() >= set(at[site])])
        placed.append(Request(f"{site.title()}: {text}", [[tools[name]] for name in at[site]]))
    return placed
