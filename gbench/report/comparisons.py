"""The report's tables of results: the ranking, each difference from the baseline, and success."""

from collections.abc import Callable, Iterator

from gbench import formats as n
from gbench.report import claims
from gbench.report.claims import INTERVAL, change, span
from gbench.report.document import Block, Heading, Paragraph, Table
from gbench.stats.headline import (
    Analysis,
    Comparison,
    Criterion,
    Finding,
    PerCorrect,
    Rank,
    Verdict,
)

MEASURES: dict[str, tuple[str, Callable[[float | None], str], str]] = {
    "token_reduction": ("tokens", n.count, "fewer"),
    "cost_reduction": ("cost", n.dollars, "less"),
    "call_reduction": ("tool calls", n.count, "fewer"),
}
_VERDICTS = {
    Verdict.BETTER: "better",
    Verdict.WORSE: "worse",
    Verdict.NOT_SHOWN: "no difference shown",
}


def link(condition: str, scripted: bool) -> dict[str, str]:
    """The filters that list the runs behind a row: the scored ones of one kind."""
    kind = "yes" if scripted else "no"
    return {"condition": condition, "scripted": kind, "outcome": "scored"}


def at_a_glance(analysis: Analysis) -> Table:
    """The ranking, whose figures are also the verdict's."""
    write = n.dollars if analysis.measure == "usd" else n.compact
    ranks, rows = claims.ranked(analysis), []
    for rank in analysis.ranking:
        own = analysis.conditions[rank.condition]
        raw = getattr(own.exact, f"{analysis.measure}_per_success"), own.exact.rate.estimate
        cost, rate = (rank.per_correct, rank.success_rate) if rank.tasks else raw
        plain, shown = (f"{write(c)}, {n.percent(r)}" for c, r in (raw, (cost, rate)))
        rows.append(
            [
                rank.condition,
                write(cost) if rate != 0 else "none correct",
                n.extent([rank.low or 0, rank.high], write) if rank.high else n.MISSING,
                n.percent(rate),
                f"{rank.unsafe_runs:,} of {rank.write_runs:,}" if rank.write_runs else n.MISSING,
                _standing(rank, ranks),
                n.count(own.runs),
                n.count(rank.runs) if 0 < rank.runs < own.runs else n.MISSING,
                plain if plain != shown else n.MISSING,
            ]
        )
    word = "Notional cost" if analysis.scripted else "Cost"
    columns = ["Condition", f"{word if analysis.measure == 'usd' else 'Tokens'} per correct answer"]
    columns += [INTERVAL, "Correct", "Unsafe write runs", "Cheapest?", "Scored runs"]
    columns += ["Of them, compared", "Over all its runs"]
    caption = claims.definition(analysis)
    if ranks and ranks[0].tasks < len(analysis.tasks):
        caption += f" Ranked on the {n.plural(ranks[0].tasks, 'task')} that those ranked all ran."
    if any(row[-1] != n.MISSING for row in rows):
        caption += (
            " The conditions' numbers of runs differ, so each task is given the same weight under "
            "all. The last column has the plain cost and rate."
        )
    return Table(columns, rows, caption, [link(row[0], analysis.scripted) for row in rows])


def _standing(rank: Rank, ranks: list[Rank]) -> str:
    if len(ranks) < 2:
        return n.MISSING
    if not rank.tasks:
        return "not ranked"
    if not rank.could_be_best:
        return "ruled out"
    if not rank.success_rate:
        return "cannot say"
    return "yes" if sum(each.could_be_best for each in ranks) == 1 else "could be"


def per_correct(analysis: Analysis) -> Iterator[Block]:
    compared = [each for each in analysis.leading if each.possible_pairs]
    rows = []
    for each in compared:
        found, ours, theirs = each.per_correct_reduction, each.condition_side, each.baseline_side
        saving = judged_change(found, claims.LESS[found.measure])
        sides = {each.condition: ours, each.baseline: theirs}
        never = n.listing(name for name, side in sides.items() if not side.successes)
        scope = claims.scope_words(found.scope, each.possible_models)
        rows.append(
            [
                each.condition,
                f"none correct under {never}" if never else saving,
                judged_points(each.success_difference.leading) + _odds(each),
                f"{n.percent(ours.failure_share)} vs {n.percent(theirs.failure_share)}",
                n.count(len(each.tasks)),
                n.MISSING if analysis.scripted else scope,
            ]
        )
    if compared:
        caption = f"Each condition against {compared[0].baseline}, on the tasks that both ran."
        if compared[1:] and not analysis.scripted:
            caption += (
                " Each test takes its pair alone. The ranking allows for all the pairs, so it may "
                "not rule out a condition that is worse here."
            )
        columns = ["Condition", "Per correct answer", "Correct runs", "Spent on failures", "Tasks"]
        links = [
            link(each.condition, analysis.scripted)
            | ({"task": each.tasks} if len(each.tasks) < len(analysis.tasks) else {})
            for each in compared
        ]
        yield Table([*columns, "Speaks for"], rows, caption + _brackets(analysis), links)


def matched_pairs(analysis: Analysis) -> Iterator[Block]:
    if not analysis.comparisons:
        return
    yield _reductions(analysis, "exact")
    if unpaired := [each for each in analysis.leading if each.pairs < each.possible_pairs]:
        yield Table(
            ["Condition", "Pairs", "Only it was correct", "Only the baseline", "Neither"],
            [
                [each.condition, f"{each.pairs:,} of {each.possible_pairs:,}"]
                + [n.count(count) for _, count in each.unpaired]
                for each in unpaired
            ],
            "What matching hides: a pair needs a correct answer on both sides.",
        )
    if claims.bar_differs(analysis):
        yield Heading("By the published bar", 2)
        yield Paragraph("Here an answer that is partly wrong also counts, if it is “solved”.")
        yield _reductions(analysis, "solved")


def _reductions(analysis: Analysis, criterion: Criterion) -> Block:
    """A row for each condition and measure, and a column for each scope that has an interval."""
    compared = [each for each in analysis.comparisons if each.criterion == criterion]
    if not (rows := [row for each in compared for row in _rows(each, analysis.scripted)]):
        return Paragraph(f"No condition has a matched pair with {compared[0].baseline}.")
    scopes = [
        claims.scope_words(scope, len(analysis.models)).capitalize()
        for scope in ("tasks", "models_in_general", "these_models")
    ]
    scopes = ["Median change"] if analysis.scripted else scopes
    return Table(
        ["Condition", "Measure", "Pairs", "Median", "Baseline's", *scopes],
        rows,
        f"Against {compared[0].baseline}. A pair is one {claims.noun(analysis.scripted)} on one "
        f"task.{_brackets(analysis)}",
    )


def _rows(comparison: Comparison, scripted: bool) -> Iterator[list[str]]:
    for key, (name, write, less) in MEASURES.items():
        found = getattr(comparison, key)
        if found.leading.estimate is None:
            continue
        cells = [
            judged_change(each, less)
            if each.low is not None or each is found.leading
            else n.MISSING
            for each in ([found] if scripted else [found.tasks, found, found.these_models])
        ]
        if found.wilcoxon_p is not None:
            cells[1] += f"\nWilcoxon {n.p_equals(found.wilcoxon_p)}"
        medians = map(write, (found.condition_median, found.baseline_median))
        pairs = f"{found.pairs:,} of {comparison.possible_pairs:,}"
        yield [comparison.condition, name, pairs, *medians, *cells]


def success(analysis: Analysis) -> Table:
    rows, differs = [], claims.bar_differs(analysis)
    for name, own in analysis.conditions.items():
        # The largest k that every cell has runs for; a larger one would speak for a few.
        whole = [each for each in own.exact.pass_k if each.cells == own.exact.pass_k[0].cells][1:]
        rows.append(
            [
                name,
                f"{own.exact.successes:,} of {own.runs:,}",
                f"{own.solved.successes:,} of {own.runs:,}" if differs else n.MISSING,
                f"{n.percent(whole[-1].estimate)} (k = {whole[-1].k})" if whole else n.MISSING,
                _errored(own.exact.successes, own.runs, own.errored_runs),
            ]
        )
    caption = "Over all scored runs."
    if any(row[3] != n.MISSING for row in rows):
        caption += " Pass^k is the chance that k runs of one model on one task are all correct."
    columns = ["Condition", "Correct", "Solved (the published bar)", "Pass^k", "Without a score"]
    return Table(columns, rows, caption, [link(row[0], analysis.scripted) for row in rows])


def judged_change(finding: Finding | PerCorrect, less: str = "fewer") -> str:
    """A reduction as a table's cell, with its interval and what the test says."""
    return _judged(finding, change(finding.estimate, less), span(finding.low, finding.high, less))


def judged_points(finding: Finding) -> str:
    """The same for a difference in success rate."""
    return _judged(finding, f"{n.points(finding.estimate)} points", claims.points_span(finding))


def _judged(finding: Finding | PerCorrect, estimate: str, interval: str) -> str:
    if finding.verdict is Verdict.TOO_FEW:
        return f"{estimate}\ntoo few runs to test"
    if finding.verdict not in _VERDICTS:
        return estimate
    estimate += f" ({interval})" if interval else ""
    return f"{estimate}\n{_VERDICTS[finding.verdict]}, {n.p_equals(finding.p)}"


def _odds(comparison: Comparison) -> str:
    odds = comparison.gee
    ratio, low, high = map(n.times, (odds.estimate, odds.low, odds.high))
    return "" if odds.low is None else f"\nodds {ratio} ({low} to {high})"


def _brackets(analysis: Analysis) -> str:
    return "" if analysis.scripted else f" In brackets, the {INTERVAL}."


def _errored(successes: int, runs: int, errored: int) -> str:
    """How far the runs that have no score could move the rate."""
    if not errored:
        return n.MISSING
    low, high = (n.percent((successes + more) / (runs + errored)) for more in (0, errored))
    return f"{errored:,}; with them, {low} to {high}"
