"""The toolkit study's conditions as steps that each add one thing, for its report."""

from collections.abc import Iterator
from typing import NamedTuple

import pandas as pd

from gbench import formats as n
from gbench.report.claims import INTERVAL, Scoped, solved, widest
from gbench.report.comparisons import judged_change, judged_points
from gbench.report.data import ReportData
from gbench.report.document import Block, Paragraph, Table
from gbench.stats.headline import Comparison, Headline, Safety


class Step(NamedTuple):
    """A name, and the analysis of two conditions, of which the earlier is the baseline.

    >>> step = Step("A guard on the write", analyse(runs, "unguarded"))  # doctest: +SKIP
    """

    name: str
    analysis: Headline

    @property
    def comparison(self) -> Comparison:
        return solved(self.analysis)[0]

    @property
    def safety(self) -> list[Safety | None]:
        """Before the step, and after."""
        sides = self.comparison.baseline, self.comparison.condition
        return [self.analysis.conditions[name].safety for name in sides]

    @property
    def tokens(self) -> Scoped:
        return widest(self.comparison.token_reduction, self.comparison.models)

    @property
    def rates(self) -> tuple[float | None, float | None]:
        sides = self.comparison.baseline_side, self.comparison.condition_side
        return sides[0].success_rate, sides[1].success_rate


def steps_table(found: list[Step]) -> pd.DataFrame:
    """steps.csv. The token reduction is in the widest scope that the runs support.

    >>> steps_table([]).columns[:4].tolist()
    ['step', 'scripted', 'before', 'after']
    """
    rows = []
    for step in found:
        comparison, (tokens, scope, _) = step.comparison, step.tokens
        rows.append(
            (
                *(step.name, step.analysis.scripted, comparison.baseline, comparison.condition),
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


def steps_section(data: ReportData, steps: list[Step]) -> Iterator[Block]:
    """The steps of the headline's kind of model, as blocks for the report.

    >>> compose(data, {"The steps": steps_section(data, steps)})  # doctest: +SKIP
    """
    found = [step for step in steps if step.analysis.scripted == data.scripted]
    if not found:
        return
    yield Paragraph(
        "In the published design the baseline lacks the rules as well as the curated tools, so a "
        "comparison with it mixes the two. "
        + (
            "raw_context has the rules alone, so that each step here adds one thing."
            if "raw_context" in data.headline.conditions
            else "No condition here has the rules alone, so only the guard can be told apart."
        )
    )
    caption = "Each step is on the models and tasks that both of its conditions ran."
    yield Table(
        ["Step", "Success", "Tokens for the same correct answer", "Unauthorized rows"],
        [_row(step) for step in found],
        caption + ("" if data.scripted else f" In brackets, the {INTERVAL}."),
        [{"condition": step.comparison.condition} for step in found],
    )


def _row(step: Step) -> list[str]:
    comparison = step.comparison
    success = "from {} to {}".format(*map(n.percent, step.rates))
    tokens = judged_change(step.tokens.finding) if comparison.pairs else "no matched pair"
    if not step.analysis.scripted:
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
