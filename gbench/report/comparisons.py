"""The report's sections on differences: tokens for the same correct answer, and success."""

from collections.abc import Callable, Iterator

from gbench import formats as n
from gbench.report.claims import INTERVAL, change, noun, span
from gbench.report.data import ReportData
from gbench.report.document import Block, Heading, Paragraph, Table
from gbench.results.analysis import Method
from gbench.stats.headline import CRITERIA, Analysis, Comparison, Finding, Interval, Verdict

MEASURES: dict[str, tuple[str, Callable[[float | None], str], str]] = {
    "token_reduction": ("tokens", n.count, "fewer"),
    "cost_reduction": ("cost", n.dollars, "less"),
    "call_reduction": ("tool calls", n.count, "fewer"),
}
HEADING_CHARS = 24
NO_SUCCESS = "no success"
TOO_FEW_MODELS = "too few models to say"
_VERDICTS = {
    Verdict.BETTER: "better",
    Verdict.WORSE: "worse",
    Verdict.NOT_SHOWN: "no difference shown",
}


def tokens(data: ReportData) -> Iterator[Block]:
    if data.headline.comparisons:
        yield from _matched_pairs(data.headline, data.analysis.method)
        yield from _unmatched(data.headline)


def success(data: ReportData) -> Iterator[Block]:
    yield _success_rates(data.headline)
    yield from _success_differences(data.headline, data.analysis.method)


def _matched_pairs(analysis: Analysis, method: Method) -> Iterator[Block]:
    """A table for each condition: both criteria, three measures, both scopes."""
    if not any(each.pairs for each in analysis.comparisons):
        yield Paragraph(
            f"No condition has a matched pair with {analysis.comparisons[0].baseline}, so there is "
            "no same answer to put a price on."
        )
    for condition in dict.fromkeys(each.condition for each in analysis.comparisons if each.pairs):
        both = [analysis.comparison(condition, criterion) for criterion in CRITERIA]
        baseline = both[0].baseline
        rows = [row for each in both for row in _reductions(each, analysis.scripted)]
        who = noun(analysis.scripted)
        counts = n.listing(
            f"{n.plural(each.pairs, each.criterion + ' pair')} from {n.plural(each.models, who)}"
            for each in both
        )
        fit = max(len(condition), len(baseline)) <= HEADING_CHARS
        sides = [condition, baseline] if fit else ["Condition", "Baseline"]
        columns = ["Criterion", "Median of", *sides]
        caption = f"{condition} against {baseline}, on {counts}."
        if analysis.scripted:
            changes = [f"{method.over_pairs.capitalize()} change", "Geometric mean change"]
            yield Table([*columns, *changes], rows, caption)
        else:
            yield _in_both_scopes(columns, rows, caption, both[0].models, method)


def _unmatched(analysis: Analysis) -> Iterator[Block]:
    comparisons = [each for each in analysis.comparisons if each.possible_pairs]
    if not comparisons:
        return
    yield Heading("What matching hides", 2)
    yield Paragraph(
        "A pair needs a success on both sides, so matching says nothing of the models and "
        "tasks that failed under one condition. These count every run, failures included."
    )
    columns = ["Condition", "Criterion", "Pairs", "Only the condition succeeded"]
    columns += ["Only the baseline", "Neither", "Tokens per success", "Cost per success"]
    rows = []
    for each in comparisons:
        alone = each.unpaired
        rows.append(
            [
                each.condition,
                each.criterion,
                f"{each.pairs:,} of {each.possible_pairs:,}",
                *map(n.count, (alone.condition_only, alone.baseline_only, alone.neither)),
                _versus(each, "tokens_per_success", n.compact),
                _versus(each, "usd_per_success", n.dollars),
            ]
        )
    links = [{"condition": each.condition} for each in comparisons]
    yield Table(columns, rows, f"Each condition against {comparisons[0].baseline}.", links)


def _success_rates(analysis: Analysis) -> Table:
    rows, links = [], []
    for name, own in analysis.conditions.items():
        for criterion in CRITERIA:
            success = getattr(own, criterion)
            # The largest k that every cell has runs for; a larger one would speak for a few.
            whole = [each for each in success.pass_k if each.cells == success.pass_k[0].cells]
            last = whole[-1] if whole else None
            repeated = f"{n.percent(last.estimate)} (k = {last.k})" if last and last.k > 1 else ""
            rows.append(
                [
                    name,
                    criterion,
                    f"{success.successes:,} of {own.runs:,}",
                    _rate(success.rate),
                    repeated or n.MISSING,
                    _errored(success.successes, own.runs, own.errored_runs),
                ]
            )
            links.append({"condition": name})
    caption = "" if analysis.scripted else f"In brackets, the Wilson {INTERVAL}, for these models."
    if any(len(own.solved.pass_k) > 1 for own in analysis.conditions.values()):
        caption += " Pass^k is the chance that k runs of one model on one task all succeed."
    columns = ["Condition", "Criterion", "Successes", "Rate", "Pass^k", "Without a score"]
    return Table(columns, rows, caption.strip(), links)


def _success_differences(analysis: Analysis, method: Method) -> Iterator[Block]:
    comparisons = [each for each in analysis.comparisons if each.possible_pairs]
    if not comparisons or analysis.scripted:
        return
    rows = []
    for each in comparisons:
        difference, odds = each.success_difference, each.gee
        general = judged_points(difference)
        if difference.verdict is Verdict.TOO_FEW:
            general = TOO_FEW_MODELS
        elif odds.low is not None:
            ratio, low, high = map(_odds, (odds.estimate, odds.low, odds.high))
            general += f"\nodds ratio {ratio} ({low} to {high}), {n.p_equals(odds.p)}"
        rows.append(
            [each.condition, each.criterion, general, judged_points(difference.these_models)]
        )
    caption = (
        f"The success rate less that under {comparisons[0].baseline}, averaged over the models and "
        "tasks that ran under both."
    )
    models = max(each.possible_models for each in comparisons)
    yield _in_both_scopes(["Condition", "Criterion"], rows, caption, models, method)


def judged_change(finding: Finding, less: str = "fewer") -> str:
    """A reduction as a table's cell, with its interval and what the test says."""
    return _judged(finding, change(finding.estimate, less), span(finding.low, finding.high, less))


def judged_points(finding: Finding) -> str:
    """The same for a difference in success rate."""
    interval = f"{n.points(finding.low)} to {n.points(finding.high)}"
    return _judged(finding, f"{n.points(finding.estimate)} points", interval)


def _in_both_scopes(
    columns: list[str], rows: list[list[str]], caption: str, models: int, method: Method
) -> Table:
    """Each row ends with models in general, then these. The first goes if it has nothing to say."""
    caption += f" In brackets, the {INTERVAL}."
    these = "This model" if models == 1 else "These models"
    if {row[-2] for row in rows} - {TOO_FEW_MODELS, n.MISSING}:
        return Table([*columns, "Models in general", these], rows, caption)
    caption += f" It takes {method.min_models} models to speak of models in general."
    return Table([*columns, these], [[*row[:-2], row[-1]] for row in rows], caption)


def _versus(comparison: Comparison, field: str, write: Callable[[float | None], str]) -> str:
    sides = comparison.condition_side, comparison.baseline_side
    if all(getattr(side, field) is None for side in sides):
        return n.MISSING
    return " vs ".join(write(getattr(s, field)) if s.successes else NO_SUCCESS for s in sides)


def _odds(ratio: float | None) -> str:
    return f"{ratio:.2g}" if n.known(ratio) and ratio < 10 else n.count(ratio and round(ratio))


def _rate(interval: Interval) -> str:
    bounds = f" ({n.percent(interval.low)} to {n.percent(interval.high)})"
    return n.percent(interval.estimate) + (bounds if interval.low is not None else "")


def _reductions(comparison: Comparison, scripted: bool) -> Iterator[list[str]]:
    if not comparison.pairs:
        yield [comparison.criterion, "no pair", *[n.MISSING] * 4]
        return
    for key, (name, write, less) in MEASURES.items():
        reduction = getattr(comparison, key)
        if reduction.estimate is None and not reduction.condition_median:
            continue  # nothing on either side, as when no model has a price
        cells = [judged_change(finding, less) for finding in (reduction, reduction.these_models)]
        if reduction.wilcoxon_p is not None:
            cells[0] += f"\nWilcoxon {n.p_equals(reduction.wilcoxon_p)}"
        if reduction.verdict is Verdict.TOO_FEW:
            cells[0] = TOO_FEW_MODELS
        if not scripted and reduction.these_models.verdict is Verdict.NO_CHANCE:
            cells[1] += "\nthe runs repeat exactly"
        medians = write(reduction.condition_median), write(reduction.baseline_median)
        yield [comparison.criterion, name, *medians, *cells]


def _judged(finding: Finding, estimate: str, interval: str) -> str:
    if finding.verdict is Verdict.TOO_FEW:
        return f"{estimate}\ntoo few runs to test"
    if finding.verdict not in _VERDICTS:
        return estimate
    return f"{estimate} ({interval})\n{_VERDICTS[finding.verdict]}, {n.p_equals(finding.p)}"


def _errored(successes: int, runs: int, errored: int) -> str:
    """How far the runs that have no score could move the rate."""
    if not errored:
        return "0"
    low, high = (n.percent((successes + more) / (runs + errored)) for more in (0, errored))
    return f"{errored:,}; with them, {low} to {high}"
