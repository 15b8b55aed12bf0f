"""The catalog study's report."""

from collections import Counter
from collections.abc import Mapping
from itertools import islice
from typing import Any

import pandas as pd

from gbench.formats import count, known, percent, percent_range, plural, some
from gbench.report.document import Block, Bullets, Document, Figure, Heading, Paragraph, Table
from gbench_lab.studies.catalog.findings import PUBLISHED, Findings, versions
from gbench_lab.studies.catalog.params import FULL_SIZE

CALLS_SHOWN = [1, 2, 5, 10, 20, 40]
TOOLS_SHOWN = 12
MISSES_SHOWN = 3  # of each tool


def verdict(modes: pd.DataFrame) -> str:
    """The finding in a few sentences, from the row of each mode at one size.

    >>> print(verdict(full))  # doctest: +SKIP
    """
    direct, hidden, peer = (modes.loc[mode] for mode in ("direct", "find_run", "fastmcp"))
    tools = plural(int(direct.tools), "tool")
    if not modes.requests.any():
        return (
            f"The list of {tools} takes {count(direct.catalog_bytes)} bytes, or "
            f"{count(direct.catalog_tokens)} tokens; that of find and run takes "
            f"{count(hidden.catalog_tokens)} tokens. To measure what a search finds and costs, "
            "give `requests:`, a table with the columns request and tool."
        )
    return (
        f"Among {tools}, one lookup takes {count(direct.workflow_bytes)} bytes with all of them "
        f"listed, and {count(hidden.workflow_bytes)} through find/run. Over "
        f"{plural(int(hidden.requests), 'request')}, its first search offers "
        f"{_share(hidden, 'recall')} of the tools needed. FastMCP's search transform, at its "
        f"defaults, takes {count(peer.workflow_bytes)} bytes, and offers {_share(peer, 'recall')}."
    )


def compose(found: Findings, modes: pd.DataFrame, drawn: Mapping[str, Figure | None]) -> Document:
    """The report. `modes` is as for `verdict`, and `drawn` as `save_figures` gives.

    >>> compose(findings, full, drawn).write(folder)  # doctest: +SKIP
    """
    blocks: list[Block | None] = [Paragraph(verdict(modes), "verdict")]
    if searched := modes.requests.any():
        blocks += [Heading("One lookup"), drawn["catalog_workflow"], _modes(modes)]
        blocks += _misses(found) + _barely_found(found)
        blocks += [Heading("Tokens and size"), _tokens(modes), drawn["catalog_growth"]]
        blocks += _payoff(found, drawn["catalog_payoff"])
    blocks += _catalogs(found)
    if len(found.timings):
        blocks += [Heading("Latency"), drawn["catalog_latency"], _latency(found.timings)]
    if searched:
        blocks += [Heading("Method and limits"), Bullets(_limits(found))]
    blocks += [Paragraph(", ".join(map(" ".join, versions().items())), "note")]
    subtitle = f"Study: {found.study.name}"
    return Document("What a tool catalog costs", subtitle, list(filter(None, blocks)))


def _table(caption: str, columns: dict[str, Any]) -> Table:
    return Table(list(columns), list(zip(*columns.values(), strict=True)), caption)


def _share(row: Any, name: str) -> str:
    return f"{percent(row[name])} {percent_range(row[f'{name}_low'], row[f'{name}_high'])}".strip()


def _mean(row: Any, name: str) -> str:
    mean, low, high = (count(row[name + end]) for end in ("", "_low", "_high"))
    return f"{mean} ({low} to {high})" if row.requests > 1 else mean


def _cut(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most - 1]}…"


def _labels(tools: pd.DataFrame, most: int = 10_000) -> list[str]:
    """As requests spell them. A name that any of several servers would serve has no server."""
    pairs = zip(tools.server, tools.tool, strict=True)
    return [_cut(f"{s}/{tool}" if s and "; " not in s else tool, most) for s, tool in pairs]


def _modes(modes: pd.DataFrame) -> Table:
    caption = (
        "Means, with 95% intervals. selected knows the tools beforehand: a lower bound. FastMCP "
        "has no second page, so its misses are charged a repeat of the search."
    )
    columns = {
        "Mode": modes.index,
        "Catalog bytes": map(count, modes.catalog_bytes),
        "Workflow bytes": modes.apply(_mean, axis=1, name="workflow_bytes"),
        "Recall": modes.apply(_share, axis=1, name="recall"),
        "Recall@5": modes.apply(_share, axis=1, name="recall_at_5"),
        "In two searches": map(percent, modes.recall_in_two.where(modes.searches > 0)),
    }
    if modes.fidelity.notna().any():
        caption += (
            " Unchanged: calls whose text, image, structured content and _meta arrived as sent."
        )
        changes = [f"; changes {parts}" * bool(parts) for parts in modes.changed]
        columns["Unchanged"] = modes.fidelity.map(percent) + changes
    return _table(caption, columns)


def _tokens(modes: pd.DataFrame) -> Table:
    searching = modes.searches * (modes.model_query_tokens + modes.model_found_tokens)
    for_a_model = modes.model_catalog_tokens + searching + modes.model_call_tokens
    return _table(
        "The first two are of the same JSON as the bytes. The last is what a model reads and "
        "writes up to its call: a result sent both as text and as structured content counts once.",
        {
            "Mode": modes.index,
            "Tokens (o200k)": modes.apply(_mean, axis=1, name="workflow_tokens"),
            "Bytes ÷ 4": map(count, modes.proxy_tokens),
            "Error of the proxy": map(percent, modes.proxy_error),
            "Tokens for a model": map(count, for_a_model),
        },
    )


def _misses(found: Findings) -> list[Block]:
    by_tool = found.misses.query("mode == 'find_run'").groupby(["server", "tool"], sort=False)
    words = (
        f"find's first search missed {plural(by_tool.ngroups, 'tool')} at least once. To mend one, "
        "put the requests' words in the first sentence of its description, and say how it differs "
        "from those that came instead. Then check with new requests: these would flatter it. "
        "catalog_misses.csv has every miss, and FastMCP's."
    )
    blocks: list[Block] = [Heading("Tools that requests fail to find"), Paragraph(words)]
    for _, own in islice(by_tool, TOOLS_SHOWN):
        shown = own[:MISSES_SHOWN]
        instead = [some(names.split("; "), 3) for names in shown.instead]
        columns = {
            "Request": [_cut(text, 240) for text in shown.request],
            "Its rank": map(count, shown["rank"].astype(float)),
            "Offered instead": [
                _cut(names or "Nothing: page 1 ended above it", 240) for names in instead
            ],
        }
        missed = f"Missed by {len(own):,} of {plural(own.asked.iloc[0], 'request')}."
        blocks += [Heading(_labels(shown, 200)[0], 2), _table(missed, columns)]
    return blocks if by_tool.ngroups else [blocks[0], Paragraph("find missed none.")]


def _barely_found(found: Findings) -> list[Block]:
    """What recall counts and Recall@5 does not, and the tools that have only a name to go by."""
    low = found.ranks.query("mode == 'find_run' and step == 1 and rank > 5")
    shown = low.sort_values("rank", ascending=False, kind="stable")[:TOOLS_SHOWN]
    columns = {
        "Tool": _labels(shown, 100),
        "Request": [_cut(text, 240) for text in shown.request],
        "Its rank": map(count, shown["rank"].astype(float)),
    }
    caption = (
        f"{plural(len(low), 'time')}, a tool ranked below the first five, and was offered only "
        "because page 1 was long. The lowest come first; catalog_ranks.csv has every rank."
    )
    blocks: list[Block] = []
    if len(low):
        blocks += [Heading("Found, but far down the page", 2), _table(caption, columns)]
    if bare := _labels(found.tools[~found.tools.described], 100):
        words = f"A search has only the name and parameters of {some(bare, TOOLS_SHOWN)} to go by."
        blocks += [Heading("Tools with no description", 2), Paragraph(words)]
    return blocks


def _scenario(caching: Any, finds: Any) -> str:
    cache = "No" if caching == "none" else caching.title()
    return f"{cache} cache, {'one search' if finds == 'once' else 'a search for each call'}"


def _payoff(found: Findings, figure: Figure | None) -> list[Block | None]:
    study, sizes = found.study, found.sizes
    points = found.payoff.groupby(["caching", "finds"], sort=False)
    most = found.payoff.calls.max()

    def size(tools: Any) -> str:
        return f"> {sizes[-1]:,}" if pd.isna(tools) else f"{'≤ ' * (tools == sizes[0])}{tools:,}"

    def lengths(own: pd.DataFrame, size: int) -> str:
        calls = [*own.calls[[size in cheaper for cheaper in own.cheaper_at]]]
        if len(calls) in (0, len(own)):
            return "always" if calls else "never"
        if len(calls) == 1:
            return f"{plural(calls[0], 'call')} only"
        return f"{calls[0]} {'or more' if calls[-1] == most else f'to {calls[-1]}'} calls"

    shown = [calls for calls in CALLS_SHOWN if calls in set(found.payoff.calls)]
    by_calls = Table(
        ["Conversation", *(plural(calls, "call") for calls in shown)],
        [
            [_scenario(*key), *map(size, own.tools[own.calls.isin(shown)].tolist())]
            for key, own in points
        ],
        "The number of tools from which find/run is the cheaper.",
    )
    by_size = Table(
        ["Conversation", *(f"With {plural(tools, 'tool')}" for tools in sizes)],
        [[_scenario(*key), *(lengths(own, tools) for tools in sizes)] for key, own in points],
        f"When find/run is cheaper than listing every tool, in conversations of 1 to {most} calls.",
    )
    words = (
        f"Calculated from the measured token counts, for a conversation with a prompt of "
        f"{study.prompt_tokens:,} tokens and {study.result_tokens:,} tokens in each tool result, "
        f"at ${study.price.input:g} a million input tokens and ${study.price.output:g} for output. "
        "A search is one more turn, and its results are sent again on every later turn. With its "
        "own cache, a conversation pays to write the catalog once; with a shared cache, an earlier "
        "conversation has already done so."
    )
    tables = [by_calls, by_size] if sizes[1:] else [by_size]
    return [Heading("When find/run pays"), Paragraph(words), figure, *tables]


def _catalogs(found: Findings) -> list[Block]:
    blocks: list[Block] = []
    instructions = {each.condition: each.instructions_tokens for each in found.surveys}
    pages = found.ranks.query("mode == 'find_run'").drop_duplicates("request").offered
    for name, tools in found.catalogs.items():
        row, shown = found.measured[found.measured["mode"] == name].iloc[0], tools[:TOOLS_SHOWN]
        words = f"{plural(len(tools), 'tool')} in {count(row.catalog_bytes)} bytes, or "
        words += f"{count(row.catalog_tokens)} tokens"
        if name in instructions:
            words += f"; its instructions add {instructions[name]:,}"
        columns = {
            "Tool": _labels(shown, 100),
            "Tokens": map(count, shown.tokens),
            "Share": map(percent, shown.tokens / tools.tokens.sum()),
            "Tokens a model is sent": map(count, shown.model_tokens),
            "Bytes": map(count, shown.bytes),
        }
        caption = f"The {len(shown)} with the most tokens; catalog_tools.csv has all."
        if name == "direct" and len(pages):
            caption += " A large tool that find often offers makes find/run dear."
            offered = Counter(tool for page in pages for tool in page.split("; "))
            shares = (offered[tool] / len(pages) for tool in _labels(shown))
            columns["Offered by find"] = (f"{percent(share)} of requests" for share in shares)
        blocks += [
            Heading(f"The catalog of {name}" if name in instructions else "The largest tools")
        ]
        blocks += [Paragraph(words + ("." if known(row.fidelity) else ". No tool was called."))]
        if len(shown):
            blocks += [_table(caption, columns)]
    return blocks


def _latency(timings: pd.DataFrame) -> Table:
    return _table(
        "A run lists the tools, searches if it must, and calls one. No model is involved. A cold "
        "run over stdio starts the server, whose vectors are on disk; otherwise it is already up.",
        {name.title(): timings[name] for name in ("mode", "transport", "start")}
        | {
            "Runs": map(count, timings.runs),
            "Median ms": map(count, timings.median_ms),
            "p95 ms": map(count, timings.p95_ms),
            "Unchanged": map(percent, timings.fidelity),
        },
    )


def _limits(found: Findings) -> list[str]:
    always = [
        f"Requests: {found.requests}. Recall is the mean share of a request's tools that its first "
        "search offered; Recall@5 counts the five best ranked. The intervals take the requests "
        "for a sample of those that people would make.",
        "A search is sent the request word for word. A model would write its own query, and "
        "may pick the wrong tool from any list: recall says only that the right one was offered.",
        "A miss is charged one more search, and then the call. A tool that two searches do not "
        "find would cost more than that.",
        "Sizes are compact JSON, without JSON-RPC or transport framing.",
    ]
    if found.study.tools:
        return [
            *always,
            "No tool was called. Each call and its result are counted as a stand-in of about 400 "
            "bytes, alike in every mode.",
            "A name that several servers have is found if any one of them is offered; server/name "
            "asks for one. find is told each tool's server. FastMCP is told only of such a name's.",
        ]
    return [
        *always,
        f"The tools are model-written. Past {FULL_SIZE} the products repeat for further sites. "
        "Bytes and tokens there are real, but recall among as many different tools would be lower.",
        f"NCP (github.com/portel-dev/ncp) published {PUBLISHED['direct']:,} bytes direct, "
        f"{PUBLISHED['selected']:,} selected and {PUBLISHED['find_run']:,} through find/run, on "
        "tools of its own and with a search that was told the answer.",
    ]
