"""Reads the requests: what a user might type, each with the tool that does it."""

import random
from pathlib import Path
from typing import NamedTuple

from mcp import types

from gbench.errors import GbenchError
from gbench.messages import did_you_mean
from gbench.study.tables import fold, read_sheet
from gbench_lab.studies.catalog.params import FULL_SIZE
from gbench_lab.studies.catalog.tools import SITES, catalog

BUNDLED = Path(__file__).with_name("requests.csv")
COLUMNS = ("request", "tool")
SPLITS = ("dev", "held_out")
MAX_REQUESTS = 5_000
MAX_CHARS = 2_000
SAMPLE_PAST_FULL_SIZE = 64  # FastMCP goes through every descriptor on every search


class Request(NamedTuple):
    text: str
    tool: types.Tool


def read_requests(path: Path | None = None, split: str = "held_out") -> list[Request]:
    """A table with the columns request and tool. If it has a split column, that `split` only."""
    path = path or BUNDLED
    sheet = read_sheet(path, expect=COLUMNS)
    if missing := [name for name in COLUMNS if name not in sheet.columns]:
        raise GbenchError(f"{path.name} has no column {missing[0]}; it needs request and tool")
    texts, names = sheet.columns["request"], sheet.columns["tool"]
    if len(texts) > MAX_REQUESTS:
        raise GbenchError(f"{path.name} is over the limit of {MAX_REQUESTS:,} requests")
    heading = next((name for name in sheet.columns if fold(name) == "split"), None)
    splits = sheet.columns[heading] if heading else [split] * len(texts)
    tools = {tool.name: tool for tool in catalog()}
    requests = []
    for row, (text, name, part) in enumerate(zip(texts, names, splits, strict=True)):
        text, name, part = " ".join(text.split()), name.strip().lower(), part.strip().lower()
        if not 0 < len(text) <= MAX_CHARS:
            raise sheet.error("request", row, f"must have 1 to {MAX_CHARS:,} characters")
        if name not in tools:
            hint = did_you_mean(name, tools)
            raise sheet.error("tool", row, f"is not one of the catalog's tools; {hint}")
        if heading and part not in SPLITS:
            raise sheet.error(heading, row, f"must be {' or '.join(SPLITS)}")
        if part == split:
            requests.append(Request(text, tools[name]))
    if not requests:
        raise GbenchError(f"{path.name} holds no {f'{split} ' if heading else ''}requests")
    return requests


def at_size(requests: list[Request], size: int) -> list[Request]:
    """The requests that a catalog of `size` can serve. Past 192, each must say which site."""
    if size <= FULL_SIZE:
        names = {tool.name for tool in catalog(size)}
        return [request for request in requests if request.tool.name in names]
    chance, tools = random.Random(0), {tool.name: tool for tool in catalog(size)}
    placed = []
    for text, tool in chance.sample(requests, min(len(requests), SAMPLE_PAST_FULL_SIZE)):
        site = chance.choice([site for site in SITES if f"{site}_{tool.name}" in tools])
        placed.append(Request(f"{site.title()}: {text}", tools[f"{site}_{tool.name}"]))
    return placed
