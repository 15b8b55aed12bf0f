"""The catalog study's report."""

from pathlib import Path

from gbench.formats import MISSING, count, percent, plural
from gbench.report.document import Block, Bullets, Document, Figure, Heading, Paragraph, Table
from gbench_lab.studies.catalog import figures
from gbench_lab.studies.catalog.findings import PUBLISHED, Findings
from gbench_lab.studies.catalog.measure import Row
from gbench_lab.studies.catalog.params import FULL_SIZE
from gbench_lab.studies.catalog.payoff import CALLS, SCENARIOS, Payoff
from gbench_lab.studies.catalog.survey import Survey

CALLS_SHOWN = [1, 2, 5, 10, 20, 40]
TOOLS_SHOWN = 15


def verdict(rows: dict[str, Row]) -> str:
    """From each mode's row at the full size."""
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
    return Table(
        ["Caching", "Finds", *(plural(calls, "call") for calls in CALLS_SHOWN)],
        [
            [caching, finds, *(payoff.size_from(caching, finds, n) for n in CALLS_SHOWN)]
            for caching, finds in SCENARIOS
        ],
        "The number of tools from which find/run is the cheaper.",
    )


def calls_table(payoff: Payoff) -> Table:
    return Table(
        ["Caching", "Finds", *(plural(size, "tool") for size in payoff.sizes)],
        [
            [caching, finds, *(payoff.calls_from(caching, finds, n) for n in payoff.sizes)]
            for caching, finds in SCENARIOS
        ],
        f"The conversations, of 1 to {CALLS[-1]} tool calls, in which find/run is the cheaper.",
    )


def document(findings: Findings, drawn: dict[str, Path], out_dir: Path) -> Document:
    """`drawn` holds the workflow, growth and payoff figures."""
    rows, payoff = findings.at_full_size, findings.payoff
    swept = len(payoff.sizes) > 1
    blocks: list[Block] = [
        Paragraph(verdict(rows), "verdict"),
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
        *_latency(findings, out_dir),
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


def _latency(findings: Findings, out_dir: Path) -> list[Block]:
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
    return [Heading("Latency"), Figure(figures.latency(findings, out_dir)), table]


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
