"""Raw tables against curated tools, and guarded against unguarded writes, worded for the report.

The `toolkits` notebook compares the steps, which each add one thing, and draws the figures. The
baseline seldom succeeds, so matched pairs have little to say of it.
"""

from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean
from typing import NamedTuple

import pandas as pd

from gbench import formats as n
from gbench import stats
from gbench.report import ReportData, claims, usage, verdict
from gbench.report.claims import INTERVAL, Scoped, widest
from gbench.report.comparisons import judged_change, judged_points, link
from gbench.report.document import Block, Paragraph, Table
from gbench.stats.headline import Comparison, CostSpread, Headline, Safety

__all__ = [
    "Step",
    "mean_correctness",
    "means",
    "opening",
    "steps_section",
    "steps_table",
    "token_spread",
    "widest_spread",
]

CURATED = "optimized"


def opening(headline: Headline, described: Mapping[str, str] = {}) -> verdict.Opening:
    """The usual verdict, and under it what the published study led with, and the unsafe writes.

    >>> print(opening(data.headline))  # doctest: +SKIP
    A correct answer cost $0.021 under optimized, ...
    """
    usual, said = verdict.opening(headline, described), []
    tasks, by_condition = mean_correctness(headline)
    if under := [f"{n.correctness(mean)} under {name}" for name, mean in by_condition.items()]:
        said.append(f"With part credit, correctness on {n.listing(tasks)} was {n.listing(under)}")
    if headline.cost_spread:
        said.append(f"With part credit, {widest_spread(headline, headline.cost_spread)[1]}")
    said.append(claims.unsafe_writes(headline, clean_too=True))
    said = [f"{each}." for each in said if each]
    if headline.other_agents:
        said = [claims.in_agent(each, headline) for each in said]
    kept = [line for line in usual.details if not line.startswith("Unauthorized rows")]
    return usual._replace(details=[*kept, *said])


def mean_correctness(headline: Headline) -> tuple[list[str], dict[str, float]]:
    """The curated tools' tasks, and the mean over them under each condition that ran them all.

    >>> mean_correctness(data.headline)  # doctest: +SKIP
    (['r1', 'r2'], {'optimized': 92.2, 'baseline': 0.0})
    """
    by_task = {name: own.mean_correctness for name, own in headline.conditions.items()}
    tasks = list(by_task.get(_focus(headline) or "", ()))
    return tasks, {
        name: fmean(own[task] for task in tasks)
        for name, own in by_task.items()
        if tasks and own.keys() >= set(tasks)
    }


def widest_spread(headline: Headline, spreads: list[CostSpread]) -> tuple[CostSpread, str]:
    """Where the choice of model matters most, on curated tools if possible, and that in words.

    >>> spread, claim = widest_spread(data.headline, data.headline.cost_spread)  # doctest: +SKIP
    """
    spread = max(spreads, key=lambda each: (each.condition == _focus(headline), each.fold or 0))
    low, high = (n.cost(value, spread.unit) for value in (spread.least, spread.most))
    claim = f"a correct answer to {spread.task} under {spread.condition} took"
    if low == high:
        return spread, f"{claim} {low}"
    fold = f", a {n.times(spread.fold)} spread" if spread.fold else ""
    models = n.plural(spread.models, claims.noun(headline.scripted))
    return spread, f"{claim} from {low.removesuffix(' tokens')} to {high}{fold} over {models}"


def token_spread(data: ReportData) -> list[Block]:
    """The table of cost per correct answer in tokens. With prices, every report has it in dollars.

    >>> compose(data, {"Spend": token_spread(data)})  # doctest: +SKIP
    """
    return [] if data.priced else list(usage.cost_spread(data))


def means(runs: pd.DataFrame, by: Sequence[str], column: str) -> pd.DataFrame:
    """The mean of correctness or of a share in each group, with its interval as _low and _high.

    >>> means(data.runs, ["task", "condition"], "correctness")  # doctest: +SKIP
    """
    groups = runs[[*by, column, "scripted"]].groupby(list(by))
    rows = [(*key, *stats.interval(own, column, "mean")) for key, own in groups]
    return pd.DataFrame(rows, columns=[*by, column, f"{column}_low", f"{column}_high"])


def _focus(headline: Headline) -> str | None:
    """The curated tools, or without them the first condition that has a scored run."""
    scored = [name for name, own in headline.conditions.items() if own.runs]
    return CURATED if CURATED in scored else next(iter(scored), None)


class Step(NamedTuple):
    """A name, and the analysis of two conditions, of which the earlier is the baseline.

    >>> step = Step("A guard on the write", analyse(runs, "unguarded"))  # doctest: +SKIP
    """

    name: str
    analysis: Headline

    @property
    def comparison(self) -> Comparison:
        return self.analysis.leading[0]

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
        ["Step", "Correct runs", "Tokens for the same correct answer", "Unauthorized rows"],
        [_row(step) for step in found],
        caption + ("" if data.scripted else f" In brackets, the {INTERVAL}."),
        [link(step.comparison.condition, data.scripted) for step in found],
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
