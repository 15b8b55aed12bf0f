"""The report of a study, section by section."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace

from gbench import formats as n
from gbench import via
from gbench.report import advice, cautions, claims, comparisons, method, safety, usage, verdict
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
    after the first page. `opening` stands in place of the usual verdict. Where several agents ran,
    those are the first one's, and each of `data.other_agents` takes blocks under its `section`.

    >>> compose(data, {"Spend": [Paragraph("Fees are extra.")]}).write(folder)  # doctest: +SKIP
    """
    headline = data.headline
    kind = "scripted agent" if headline.scripted else "language model"
    models = {
        name.replace(f"{via.VIA}{each.agent}", "")
        for each in headline.agents
        for name in each.models
    }
    counts = [n.plural(len(models), kind)] if models != {UNNAMED} else []
    if headline.agent is not None:
        counts.append(n.listing(via.shown(each.agent or "") for each in headline.agents))
    if headline.scripted_agents:
        counts.append(n.plural(len(headline.scripted_agents.models), "scripted agent"))
    counts += [
        n.plural(len({task for each in headline.agents for task in each.tasks}), "task"),
        n.plural(len(data.conditions), "condition"),
        n.plural(len(data.every_run), "run"),
    ]
    if headline.unfinished and (manifest := data.results.manifest):
        counts[-1] += f" of {len({*manifest.planned, *keys_of(data.every_run)}):,} planned"
    source = f"{data.published.publisher}'s published runs" if data.published else headline.source
    blocks = [
        *_first_page(data, opening or verdict.opening(headline, data.described)),
        *_what_agents_did(data),
        *_each_agents_findings(data, added or {}),
        *_background(data),
    ]
    return Document(
        "What a correct answer costs",
        " · ".join([source, *counts]),
        [_trimmed(block) for block in blocks],
        list_runs(data.results),
        data.advice,
    )


def _what_agents_did(data: ReportData) -> list[Block]:
    tables = list(usage.clients(data.headline))
    return tables and [Heading("What each agent did"), *tables]


def _each_agents_findings(data: ReportData, added: Added) -> Iterator[Block]:
    if not data.other_agents:
        yield from _findings(data, added)
        return
    theirs = {own.section for own in data.other_agents}
    first = {heading: blocks for heading, blocks in added.items() if heading not in theirs}
    said_once = [Paragraph(safety.GRADING), *usage.budget(data)]
    for own in data, *data.other_agents:
        yield Heading(own.section)
        yield Paragraph(
            " ".join([*verdict.sentences(own.headline), *verdict.details(own.headline)])
        )
        yield _linked(comparisons.at_a_glance(own.headline), own)
        yield from filter(None, added.get(own.section, []) if own is not data else [])
        for block in _findings(own, first if own is data else {}):
            if own is data or block not in said_once:
                yield replace(block, level=2) if isinstance(block, Heading) else _linked(block, own)


def _linked(block: Block, data: ReportData) -> Block:
    """A table whose links list only the runs of that agent."""
    if not isinstance(block, Table):
        return block
    return replace(block, links=[{**link, "agent": data.agent or via.LOOP} for link in block.links])


def _of_each_agent(data: ReportData, say: Callable[[ReportData], Iterable[str]]) -> list[str]:
    """A sentence that is not true of all the agents names its own."""
    said = [(own, list(say(own))) for own in (data, *data.other_agents)]
    lines = (
        line if all(line in others for _, others in said) else claims.in_agent(line, own.headline)
        for own, ours in said
        for line in ours
    )
    return list(dict.fromkeys(lines))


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
    yield Bullets(_of_each_agent(data, cautions.threats))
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
    if opening.table:
        links = [{"agent": each.agent or via.LOOP} for each in data.headline.agents]
        yield Table(opening.table[0], opening.table[1:], links=links, style="verdict")
    details = [*opening.details, *_of_each_agent(data, cautions.beside_the_verdict)]
    if details := [*details, *cautions.never_correct(data), *advice.refusal(data.headline)]:
        yield Bullets(details, "verdict")
    if not data.other_agents:
        yield comparisons.at_a_glance(data.headline)
    if notes := _of_each_agent(data, lambda own: cautions.about_the_runs(own, str(opening))):
        yield Bullets(notes)
    if data.published:
        yield Paragraph(data.published.credit, "note")
