"""The ablation's report."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from gbench import formats as n
from gbench.report import cautions, method
from gbench.report.claims import INTERVAL, change, span
from gbench.report.document import Block, Bullets, Document, Figure, Heading, Paragraph, Table
from gbench.report.figures.evidence import Evidence
from gbench.report.viewer import viewer_html
from gbench.stats.headline import PAIR
from gbench_lab.studies.ablation.analysis import FORMULA, NAMES, leader
from gbench_lab.studies.ablation.switches import SWITCHES

_METHOD = [
    "A block is one model, effort and task. It counts only with a success under all eight "
    "conditions, and each condition's value is the median over its successes. A run that fails "
    "early is cheap, so tokens are never compared without a correct answer.",
    f"The effects are the coefficients of {FORMULA}, fitted by statsmodels, with off as −½ and on "
    "as +½. A switch's effect is averaged over the settings of the other two. An interaction is "
    "how much one switch multiplies the effect of another: below 1, they help each other.",
    "A switch's share is its Shapley value in log tokens, as a part of the whole. It is given "
    "only where the three together save tokens.",
    f"{INTERVAL}s and tests come from the variance between runs, and speak for these models, not "
    "for models in general. Tests are Holm-adjusted across the seven terms. Scripted agents get "
    "neither, and are pooled with nothing.",
    "With all three switches off, each system still takes SQL and there are few tools. A "
    "pass-through gateway also has more tools and weaker query languages, so it may cost more.",
]


def sentences(cells: pd.DataFrame, effects: pd.DataFrame) -> list[str]:
    """The finding, a sentence for each group."""
    said = []
    for group, own in cells.groupby("group", sort=False):
        blocks = own.groupby(PAIR)["complete"].first()
        found = effects[effects["group"].eq(group) & effects["criterion"].eq("solved")]
        if found.empty:
            said.append(
                f"{group}: no task had a success under all eight conditions, so nothing can be "
                "said of the switches."
            )
            continue
        total = found[found["kind"].eq("total")].iloc[0]
        text = f"{group}: with all three switches on, {_amount(total)}"
        shares = found.dropna(subset="share").sort_values("share", ascending=False)
        parts = [f"{n.percent(row.share)} from {NAMES[row.term]}" for row in shares.itertuples()]
        text += (
            f". On the log scale, that saving is {n.listing(parts)}."
            if parts
            else "; no saving is shown."
        )
        if parts and leader(shares) is None:
            text += " These runs do not show which switch saves most."
        if not blocks.all():
            text += (
                f" This leaves out {(~blocks).sum()} of {len(blocks)} blocks (a model on a task), "
                "which lack a success under some condition."
            )
        said.append(text)
    return said


def compose(
    evidence: Evidence, cells: pd.DataFrame, effects: pd.DataFrame, figures: list[Path]
) -> Document:
    blocks: list[Block] = [Paragraph(text, "verdict") for text in sentences(cells, effects)]
    notes = [cautions.SCRIPTED] if cells["scripted"].any() else []
    notes += cautions.about_the_runs(evidence)
    blocks += [*([Bullets(notes)] if notes else []), *map(Figure, figures)]
    if not effects.empty:
        blocks += [Heading("Effects and interactions"), *_effect_tables(effects)]
    blocks += [Heading("Success under each condition"), *_cell_tables(cells)]
    blocks += [Heading("Method"), Bullets(_METHOD), Heading("What was run")]
    return Document(
        "Which difference saves the tokens",
        f"{evidence.headline.source} · {n.plural(len(evidence.every_run), 'run')}",
        [*blocks, *method.what_was_run(evidence)],
        viewer_html(evidence.results),
    )


def _amount(total: pd.Series) -> str:
    text = (
        f"a correct answer took {n.count(total['tokens_on'])} tokens against "
        f"{n.count(total['tokens_off'])} with all off, {change(1 - total['ratio'])}"
    )
    if interval := span(1 - total["ratio_high"], 1 - total["ratio_low"]):
        return f"{text} ({INTERVAL} {interval})"
    return text if total["scripted"] else f"{text} (too few differing runs for an interval)"


def _effect_tables(effects: pd.DataFrame) -> Iterator[Table]:
    def times(ratio: float | None) -> str:
        return f"{ratio:.2f}×" if n.known(ratio) else n.MISSING

    terms = effects[effects["kind"].ne("share")]
    for group, own in terms.groupby("group", sort=False):
        solved, exact = (own[own["criterion"].eq(name)] for name in ("solved", "exact"))
        exact_ratios = dict(zip(exact["term"], exact["ratio"], strict=True))
        chance = solved["ratio_low"].notna().any()
        rows = []
        for row in solved.itertuples():
            name = " × ".join(
                NAMES.get(part, "all three, on against off") for part in row.term.split(":")
            )
            inference = [f"{times(row.ratio_low)} to {times(row.ratio_high)}", n.p_value(row.p)]
            exactly = times(exact_ratios.get(row.term))
            rows.append([name, times(row.ratio), *(inference if chance else []), exactly])
        columns = ["Term", "Tokens", *([INTERVAL, "p"] if chance else []), "Exact runs only"]
        blocks = n.plural(int(solved["blocks"].iloc[0]), "block")
        yield Table(
            columns,
            rows,
            f"{group}, over {blocks}. Below 1×, a switch saves tokens, or two help each other.",
        )


def _cell_tables(cells: pd.DataFrame) -> Iterator[Table]:
    for group, own in cells.groupby("group", sort=False):
        rows, links = [], []
        for condition, under in own.sort_values(list(SWITCHES)).groupby("condition", sort=False):
            successes = int(under["successes"].sum())
            rows.append(
                [
                    condition,
                    f"{successes:,} of {under['runs'].sum():,}",
                    n.count(under["errored_runs"].sum()),
                    n.count(under["successes"].eq(0).sum()),
                    n.count(under["spent_tokens"].sum() / successes if successes else None),
                ]
            )
            links.append({"condition": condition})
        columns = ["Successes", "Errored runs", "Cells with no success", "Tokens per success"]
        caption = f"{group}. Tokens per success are over all scored runs, failures included."
        yield Table(["Condition", *columns], rows, caption, links)
