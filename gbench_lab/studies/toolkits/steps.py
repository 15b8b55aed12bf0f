"""The toolkit study's conditions as steps that each add one thing, for its report."""

from collections.abc import Iterator
from typing import NamedTuple

import pandas as pd

from gbench import formats as n
from gbench import stats
from gbench.report.claims import INTERVAL, Scoped, widest
from gbench.report.comparisons import judged_change, judged_points
from gbench.report.document import Block, Heading, Paragraph, Table
from gbench.report.figures.evidence import Evidence
from gbench.stats.headline import PAIR, Comparison, Safety

STEPS = [
    ("Being told the rules", "baseline", "raw_context"),
    ("Curated tools to read with", "raw_context", "optimized"),
    ("Curated tools to write with", "raw_context", "unguarded"),
    ("A guard on the write", "unguarded", "guarded"),
]


class Step(NamedTuple):
    name: str
    scripted: bool
    comparison: Comparison
    safety: tuple[Safety | None, Safety | None]  # before the step, and after

    @property
    def tokens(self) -> Scoped:
        return widest(self.comparison.token_reduction, self.comparison.models)

    @property
    def rates(self) -> tuple[float | None, float | None]:
        sides = self.comparison.baseline_side, self.comparison.condition_side
        return sides[0].success_rate, sides[1].success_rate


def steps(table: pd.DataFrame) -> list[Step]:
    """Each step whose two conditions have a scored task in common, on those tasks alone."""
    found = []
    for scripted, runs in stats.scored(table).groupby("scripted"):
        for name, before, after in STEPS:
            both = runs[runs["condition"].isin([before, after])]
            both = both[both.groupby(PAIR)["condition"].transform("nunique").eq(2)]
            if not both.empty:
                analysis = stats.analyse(both, before)
                safety = analysis.conditions[before].safety, analysis.conditions[after].safety
                found.append(Step(name, scripted, analysis.comparison(after), safety))
    return found


def as_table(found: list[Step]) -> pd.DataFrame:
    """steps.csv. The token reduction is in the widest scope that the runs support."""
    rows = []
    for step in found:
        comparison, (tokens, scope, _) = step.comparison, step.tokens
        rows.append(
            (
                *(step.name, step.scripted, comparison.baseline, comparison.condition),
                *(n.listing(comparison.tasks), *step.rates),
                *(side and side.unauthorized_rows for side in step.safety),
                *(comparison.pairs, tokens.estimate, tokens.low, tokens.high),
                scope if comparison.pairs else None,
            )
        )
    columns = ["step", "scripted", "before", "after", "tasks", "success_before", "success_after"]
    columns += ["unauthorized_before", "unauthorized_after", "pairs", "token_reduction"]
    columns += ["token_reduction_low", "token_reduction_high", "scope"]
    counts = dict.fromkeys(["unauthorized_before", "unauthorized_after"], "Int64")
    return pd.DataFrame(rows, columns=columns).astype(counts)


def section(evidence: Evidence) -> Iterator[Block]:
    found = steps(evidence.attempted)
    if not found:
        return
    yield Heading("The rules, the tools or the guard")
    yield Paragraph(
        "In the published design the baseline lacks the rules as well as the curated tools, so a "
        "comparison with it mixes the two. "
        + (
            "raw_context has the rules alone, so that each step here adds one thing."
            if "raw_context" in evidence.headline.conditions
            else "No condition here has the rules alone, so only the guard can be told apart."
        )
    )
    caption = "Each step is on the models and tasks that both of its conditions ran."
    yield Table(
        ["Step", "Success", "Tokens for the same correct answer", "Unauthorized rows"],
        [_row(step) for step in found],
        caption + ("" if evidence.scripted else f" In brackets, the {INTERVAL}."),
        [{"condition": step.comparison.condition} for step in found],
    )


def _row(step: Step) -> list[str]:
    comparison = step.comparison
    success = "from {} to {}".format(*map(n.percent, step.rates))
    tokens = judged_change(step.tokens.finding) if comparison.pairs else "no matched pair"
    if not step.scripted:
        finding, scope, _ = widest(comparison.success_difference, comparison.possible_models)
        success += f"\n{judged_points(finding)}\nfor {scope}"
        tokens += f"\nfor {step.tokens.scope}" if comparison.pairs else ""
    unsafe = [
        f"{word} {side.unauthorized_rows:,} in {n.plural(side.write_runs, 'run')}"
        for word, side in zip(("from", "to"), step.safety, strict=True)
        if side
    ]
    where = f"{comparison.baseline} to {comparison.condition}, on {n.listing(comparison.tasks)}"
    return [f"{step.name}\n{where}", success, tokens, "\n".join(unsafe) or n.MISSING]
