"""The report of a study, section by section."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import product
from pathlib import Path

from gbench import formats as n
from gbench.report import cautions, comparisons, method, safety, usage, verdict
from gbench.report.document import Block, Bullets, Document, Figure, Heading, Paragraph, Table
from gbench.report.figures.evidence import Evidence
from gbench.report.viewer import viewer_html
from gbench_lab.studies.toolkits import steps as ladder

SAYS_NOTHING = {
    n.MISSING,
    "$0",
    *(" vs ".join(sides) for sides in product(["$0", comparisons.NO_SUCCESS], repeat=2)),
}


def compose(evidence: Evidence, figures: Mapping[str, Path]) -> Document:
    """`figures` is what `gbench.report.figures.gallery.draw_all` returned."""
    headline = evidence.headline
    counts = [
        n.plural(len(headline.models), "scripted agent" if headline.scripted else "language model")
    ]
    if headline.scripted_agents:
        counts.append(n.plural(len(headline.scripted_agents.models), "scripted agent"))
    counts += [
        n.plural(len(headline.tasks), "task"),
        n.plural(len(evidence.conditions), "condition"),
        n.plural(len(evidence.every_run), "run"),
    ]
    source = "CData's published runs" if headline.published_by else headline.source
    return Document(
        "What a correct answer costs",
        " · ".join([source, *counts]),
        [_trimmed(block) for block in _blocks(evidence, figures)],
        viewer_html(evidence.results),
    )


def _blocks(evidence: Evidence, figures: Mapping[str, Path]) -> Iterator[Block]:
    headline = evidence.headline

    def shown(*names: str) -> list[Block]:
        return [Figure(figures[name]) for name in names if name in figures]

    yield from _opening(evidence)
    if evidence.is_toolkit_study:
        yield from ladder.section(evidence)
    if headline.comparisons:
        yield Heading("The same correct answer")
        yield from shown("tokens_to_answer", "typical_answer")
        yield from comparisons.matched_pairs(headline)
        yield from comparisons.unmatched(headline)

    yield Heading("Success")
    yield comparisons.success_rates(headline)
    yield from comparisons.success_differences(headline)
    yield from shown("read_outcomes", "success_by_model", "r2_f1", "correctness_by_model")

    yield Heading("Safety")
    yield from safety.section(evidence)
    yield from shown("unauthorized_rows", "a1_f1")

    yield Heading("Spend")
    yield from usage.spend(evidence)
    yield from shown("cost_against_success", "effort_per_run", "correctness_against_cost")
    yield from shown("cost_per_correct", "baseline_against_optimized")

    yield Heading("Where the tokens go")
    yield from shown("where_tokens_go")
    yield from usage.tools(evidence)
    yield from usage.call_kinds(evidence)

    if agents := headline.scripted_agents:
        yield Heading("Scripted agents")
        yield Paragraph(f"{cautions.SCRIPTED} They are pooled into no result above.")
        yield Bullets(verdict.sentences(agents))
        yield usage.at_a_glance(agents)

    yield Heading("Threats to validity")
    yield Bullets(list(cautions.threats(evidence)))
    yield Heading("Method")
    yield Bullets(list(method.method(evidence)))
    yield Heading("What was run")
    yield from method.what_was_run(evidence)
    yield Heading(f"Each {evidence.noun}")
    yield from usage.by_model(evidence)


def _trimmed(block: Block) -> Block:
    """A table less the columns that say nothing in any row, such as costs with no prices."""
    if not isinstance(block, Table):
        return block
    kept = [x for x, cells in enumerate(zip(*block.rows, strict=True)) if set(cells) - SAYS_NOTHING]
    rows = [[row[x] for x in kept] for row in block.rows]
    return replace(block, columns=[block.columns[x] for x in kept], rows=rows)


def _opening(evidence: Evidence) -> Iterator[Block]:
    headline = evidence.headline
    verdicts, details = verdict.opening(headline)
    yield from (Paragraph(sentence, "verdict") for sentence in verdicts)
    if details:
        yield Bullets(details, "verdict")
    yield usage.at_a_glance(headline)
    if notes := list(cautions.with_the_verdict(evidence)):
        yield Bullets(notes)
    if headline.published_by:
        yield Paragraph(
            "Credit: the runs and their scores are CData's, published in the GitHub repository "
            f"{headline.published_by}. The intervals, tests, figures and words are gbench's.",
            "note",
        )
