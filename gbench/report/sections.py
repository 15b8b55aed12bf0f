"""The report of a study, section by section."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from gbench import formats as n
from gbench.report import advice, cautions, comparisons, method, safety, usage, verdict
from gbench.report.data import ReportData
from gbench.report.document import Block, Bullets, Document, Heading, Paragraph, Table
from gbench.report.viewer import list_runs
from gbench.results.runs import keys_of
from gbench.stats.given import UNNAMED

SAYS_NOTHING = {n.MISSING, "$0"}
MOST_ROWS = 60  # of any table; the CSV files have the rest

Added = Mapping[str, Iterable[Block | None]]


def compose(
    data: ReportData, added: Added | None = None, opening: verdict.Opening | None = None
) -> Document:
    """The report of a study, with the figures and other blocks in `added` under their headings.

    The headings that take blocks are "Cost per correct answer", "What to change", "The same correct
    answer", "Success", "Safety", "Spend" and "Where the tokens go". Any other starts a new section
    after the first page. `opening` stands in place of the usual verdict.

    >>> compose(data, {"Spend": [Paragraph("Fees are extra.")]}).write(folder)  # doctest: +SKIP
    """
    headline = data.headline
    kind = "scripted agent" if headline.scripted else "language model"
    counts = [n.plural(len(headline.models), kind)] if headline.models != [UNNAMED] else []
    if headline.scripted_agents:
        counts.append(n.plural(len(headline.scripted_agents.models), "scripted agent"))
    counts += [
        n.plural(len(headline.tasks), "task"),
        n.plural(len(data.conditions), "condition"),
        n.plural(len(data.every_run), "run"),
    ]
    if headline.unfinished and (manifest := data.results.manifest):
        counts[-1] += f" of {len({*manifest.planned, *keys_of(data.every_run)}):,} planned"
    source = f"{data.published.publisher}'s published runs" if data.published else headline.source
    blocks = [
        *_first_page(data, opening or verdict.opening(headline, data.described)),
        *_findings(data, added or {}),
        *_background(data),
    ]
    return Document(
        "What a correct answer costs",
        " · ".join([source, *counts]),
        [_trimmed(block) for block in blocks],
        list_runs(data.results),
        data.advice,
    )


def _findings(data: ReportData, added: Added) -> Iterator[Block]:
    # Each heading's own blocks: those before what is added, and those after.
    standard: dict[str, tuple[Iterable[Block], Iterable[Block]]] = {
        "Cost per correct answer": ([], comparisons.per_correct(data.headline)),
        advice.TITLE: (advice.section(data.advice, data.among(data.runs), data.scripted), []),
        "The same correct answer": ([], comparisons.matched_pairs(data.headline)),
        "Success": ([comparisons.success(data.headline)], []),
        "Safety": (safety.section(data), []),
        "Spend": (usage.spend(data), []),
        "Where the tokens go": ([], [*usage.tools(data), *usage.call_kinds(data)]),
    }
    for heading in [*(name for name in added if name not in standard), *standard]:
        before, after = standard.get(heading, ([], []))
        if blocks := [*before, *filter(None, added.get(heading, [])), *after]:
            yield from (Heading(heading), *blocks)


def _background(data: ReportData) -> Iterator[Block]:
    if agents := data.headline.scripted_agents:
        yield Heading("Scripted agents")
        yield Paragraph(f"{cautions.SCRIPTED} They are pooled into no result above.")
        yield Paragraph(" ".join(verdict.sentences(agents)))
        yield comparisons.at_a_glance(agents)

    yield Heading("Threats to validity")
    yield Bullets(list(cautions.threats(data)))
    yield Heading("Method")
    yield Bullets(list(method.method(data)))
    yield Heading("What was run")
    yield from method.what_was_run(data)
    if data.every_run["label"].nunique() > 1:
        yield from (Heading(f"Each {data.noun}"), usage.by_model(data))


def _trimmed(block: Block) -> Block:
    """A table less the columns that say nothing in any row, and of a length that can be read."""
    if not isinstance(block, Table):
        return block
    kept = [x for x, cells in enumerate(zip(*block.rows, strict=True)) if set(cells) - SAYS_NOTHING]
    rest = f" The first {MOST_ROWS} of {len(block.rows):,} rows." if block.rows[MOST_ROWS:] else ""
    return replace(
        block,
        columns=[block.columns[x] for x in kept],
        rows=[[row[x] for x in kept] for row in block.rows[:MOST_ROWS]],
        caption=(block.caption + rest).strip(),
    )


def _first_page(data: ReportData, opening: verdict.Opening) -> Iterator[Block]:
    yield from (Paragraph(sentence, "verdict") for sentence in opening.verdicts)
    if opening.details:
        yield Bullets(opening.details, "verdict")
    yield comparisons.at_a_glance(data.headline)
    if notes := list(cautions.about_the_runs(data, str(opening))):
        yield Bullets(notes)
    if data.published:
        yield Paragraph(data.published.credit, "note")
