"""The catalog study's report."""

from pathlib import Path

from gbench.formats import MISSING, count, percent, plural
from gbench.report.document import Block, Bullets, Document, Figure, Heading, Paragraph, Table
from gbench_lab.studies.catalog.findings import PUBLISHED, BreakEven, Findings, Payoff
from gbench_lab.studies.catalog.measure import Row
from gbench_lab.studies.catalog.params import FULL_SIZE
from gbench_lab.studies.catalog.survey import Survey

CALLS_SHOWN = {1, 2, 5, 10, 20, 40}
TOOLS_SHOWN = 15


def verdict(measured: list[Row]) -> str:
    """The finding in three sentences, from the rows of `measure_all`.

    >>> print(verdict(rows))  # doctest: +SKIP
    """
    rows = {row.mode: row for row in measured if row.tools == FULL_SIZE}
    direct, hidden, peer = rows["direct"], rows["find_run"], rows["fastmcp"]
    return (
        f"Among {FULL_SIZE} tools, one lookup takes {count(direct.workflow_bytes)} bytes with all "
        f"of them listed, and {count(hidden.workflow_bytes)} through find/run, whose first search "
        f"finds the right tool for {recall(hidden)} of {plural(hidden.requests, 'request')}. "
        f"That search has a vocabulary written for these tools, and without it finds "
        f"{recall(rows['find_run_plain'])}. "
        f"FastMCP's search transform, at its defaults, takes {count(peer.workflow_bytes)} bytes, "
        f"and finds {recall(peer)}."
    )


def recall(row: Row) -> str:
    if row.recall_low is None:
        return percent(row.recall)
    return f"{percent(row.recall)} ({percent(row.recall_low)} to {percent(row.recall_high)})"


def modes_table(rows: dict[str, Row]) -> Table:
    return Table(
        ["Mode", "Catalog bytes", "Workflow bytes", "Recall (95%)", "In two searches", "Unchanged"],
        [
            [
                row.mode,
                count(row.catalog_bytes),
                count(row.workflow_bytes),
                recall(row),
                percent(row.recall_in_two) if row.recall_in_two > row.recall else MISSING,
                percent(row.fidelity) + (f"; changes {row.changed}" if row.changed else ""),
            ]
            for row in rows.values()
        ],
        "selected knows the tool beforehand: a lower bound. find_run_plain has no office "
        "vocabulary. FastMCP has no second page, so its "
        "misses are charged a repeat of the search. Unchanged is the share of calls whose text, "
        "image, structured content and _meta all arrived as sent.",
    )


def tokens_table(rows: dict[str, Row]) -> Table:
    return Table(
        ["Mode", "Tokens (o200k)", "Bytes ÷ 4", "Error of the proxy", "Tokens for a model"],
        [
            [
                row.mode,
                count(row.workflow_tokens),
                count(row.proxy_tokens),
                percent(row.proxy_error),
                count(row.model_tokens),
            ]
            for row in rows.values()
        ],
        "The first two are of the same JSON as the bytes. The last is what a model reads and "
        "writes up to its call: a result sent both as text and as structured content counts once.",
    )


def size_table(payoff: Payoff) -> Table:
    def size(tools: int | None) -> str:
        if tools is None:
            return f"> {payoff.sizes[-1]:,}"
        return f"{'≤ ' if tools == payoff.sizes[0] else ''}{tools:,}"

    shown = sorted({point.calls for point in payoff.points} & CALLS_SHOWN)
    return Table(
        ["Caching", "Finds", *(plural(calls, "call") for calls in shown)],
        [
            [*scenario, *(size(point.tools) for point in points if point.calls in shown)]
            for scenario, points in _scenarios(payoff).items()
        ],
        "The number of tools from which find/run is the cheaper.",
    )


def calls_table(payoff: Payoff) -> Table:
    most = max(point.calls for point in payoff.points)

    def lengths(points: list[BreakEven], size: int) -> str:
        calls = [point.calls for point in points if size in point.cheaper_at]
        if len(calls) in (0, len(points)):
            return "all" if calls else "none"
        if len(calls) == 1:
            return f"{calls[0]} only"
        return f"{calls[0]} or more" if calls[-1] == most else f"{calls[0]} to {calls[-1]}"

    return Table(
        ["Caching", "Finds", *(plural(size, "tool") for size in payoff.sizes)],
        [
            [*scenario, *(lengths(points, size) for size in payoff.sizes)]
            for scenario, points in _scenarios(payoff).items()
        ],
        f"The conversations, of 1 to {most} tool calls, in which find/run is the cheaper.",
    )


def _scenarios(payoff: Payoff) -> dict[tuple[str, str], list[BreakEven]]:
    found: dict[tuple[str, str], list[BreakEven]] = {}
    for point in payoff.points:
        found.setdefault((point.caching, point.finds), []).append(point)
    return found


def compose(findings: Findings, drawn: dict[str, Path]) -> Document:
    """The report. `drawn` has the saved figures: workflow, growth, payoff and, if timed, latency.

    >>> compose(findings, drawn).write(folder)  # doctest: +SKIP
    """
    rows, payoff = findings.at_full_size, findings.payoff
    swept = len(payoff.sizes) > 1
    blocks: list[Block] = [
        Paragraph(verdict(findings.rows), "verdict"),
        *(block for found in findings.conditions for block in _condition(found)),
        Heading("One lookup"),
        Figure(drawn["workflow"]),
        modes_table(rows),
        Heading("Tokens and size"),
        tokens_table(rows),
        *([Figure(drawn["growth"])] if swept else []),
        Heading("When find/run pays"),
        Paragraph(
            f"Calculated from the measured token counts, for a conversation with a prompt of "
            f"{payoff.prompt_tokens:,} tokens and {payoff.result_tokens:,} tokens in each tool "
            f"result, at ${payoff.price.input:g} a million input tokens and "
            f"${payoff.price.output:g} for output. A search is one more turn, and its results are "
            "sent again on every later turn. With its own cache, a conversation pays to write the "
            "catalog once; with a shared cache, an earlier conversation has already done so."
        ),
        *([Figure(drawn["payoff"])] if swept else []),
        size_table(payoff),
        calls_table(payoff),
        *_latency(findings, drawn),
        Heading("Method and limits"),
        Bullets(_limits(findings)),
        Paragraph(", ".join(f"{name} {it}" for name, it in findings.versions.items()), "note"),
    ]
    return Document("What a tool catalog costs", f"Study: {findings.name}", blocks)


def _condition(found: Survey) -> list[Block]:
    total = sum(size.tokens for size in found.tools)
    shown = found.tools[:TOOLS_SHOWN]
    table = Table(
        ["Tool", "Bytes", "Tokens", "Share", "Tokens a model is sent"],
        [
            [
                s.tool,
                count(s.bytes),
                count(s.tokens),
                percent(s.tokens / total),
                count(s.model_tokens),
            ]
            for s in shown
        ],
        f"The largest {len(shown)}; catalog_tools.csv has them all.",
    )
    summary = Paragraph(
        f"{plural(len(found.tools), 'tool')} in {found.catalog_bytes:,} bytes, or "
        f"{found.catalog_tokens:,} tokens; its instructions add {found.instructions_tokens:,}. "
        + ("Its lookups are compared below." if found.row else "No tool was called.")
    )
    return [Heading(f"The catalog of {found.condition}"), summary, *([table] if shown else [])]


def _latency(findings: Findings, drawn: dict[str, Path]) -> list[Block]:
    if not (timings := findings.all_timings):
        return []
    table = Table(
        ["Mode", "Transport", "Start", "Runs", "Median ms", "p95 ms", "Unchanged"],
        [
            [
                t.mode,
                t.transport,
                t.start,
                *map(count, (t.runs, t.median_ms, t.p95_ms)),
                percent(t.fidelity),
            ]
            for t in timings
        ],
        "A run lists the tools, searches if it must, and calls one. No model is involved. A cold "
        "run over stdio starts the server's process; in memory and over HTTP it is already up.",
    )
    return [Heading("Latency"), Figure(drawn["latency"]), table]


def _limits(findings: Findings) -> list[str]:
    return [
        f"The tools are model-written. Requests: {findings.requests}.",
        "A search is sent the request word for word. A model would write its own query, and "
        "may pick the wrong tool from any list: recall says only that the right one was offered.",
        "The vocabulary of find_run was written for these 16 kinds of product. On a catalog from "
        "another field, expect a recall nearer to that of find_run_plain.",
        "A miss is charged one more search, and then the call. A tool that two searches do not "
        "find would cost more than that.",
        f"Past {FULL_SIZE} tools the products repeat for further sites. Bytes and tokens there are "
        "real, but recall among as many different tools would be lower.",
        "Sizes are compact JSON, without JSON-RPC or transport framing.",
        f"NCP (github.com/portel-dev/ncp) published {PUBLISHED['direct']:,} bytes direct, "
        f"{PUBLISHED['selected']:,} selected and {PUBLISHED['find_run']:,} through find/run, on "
        "tools of its own and with a search that was told the answer.",
    ]
