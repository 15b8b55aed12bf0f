"""What comparisons say, in phrases that verdicts, tables and figures' titles share."""

from collections.abc import Callable
from operator import neg
from typing import NamedTuple

from gbench import formats as n
from gbench import via
from gbench.stats.headline import (
    LEVEL,
    Analysis,
    Comparison,
    Effect,
    Finding,
    PerCorrect,
    Rank,
    Reduction,
    Verdict,
)

INTERVAL = f"{LEVEL:.0%} interval"
SHOWN = (Verdict.BETTER, Verdict.WORSE)
TENFOLD = -9  # from this reduction on, a rise is written as a multiple
LESS = {"usd": "less", "tokens": "fewer"}


class Scoped(NamedTuple):
    finding: Finding
    scope: str  # completes "for ..."
    in_general: bool  # the outer estimate, which for a reduction is the median over pairs


def scope_words(scope: str, models: int) -> str:
    """What completes "for ...".

    >>> scope_words("tasks", 1)
    'other questions like these'
    """
    these = "this model" if models == 1 else "these models"
    wider = {"tasks": "other questions like these", "models_in_general": "models in general"}
    return wider.get(scope, f"{these} on these tasks")


def widest(effect: Effect, models: int) -> Scoped:
    """A difference in the scope that leads, whatever it says there.

    >>> finding, scope, _ = widest(comparison.token_reduction, comparison.models)  # doctest: +SKIP
    """
    if effect.verdict is Verdict.NO_CHANCE:
        return Scoped(effect, "these scripted agents", True)
    in_general = effect.scope == "models_in_general"
    return Scoped(effect.leading, scope_words(effect.scope, models), in_general)


def change(reduction: float | None, less: str = "fewer") -> str:
    """93% fewer, 25% more or 14× as many. Pass `less="less"` for money.

    >>> change(0.93), change(0)
    ('93% fewer', 'as many')
    """
    if not n.known(reduction):
        return n.MISSING
    as_many = "as many" if less == "fewer" else "as much"
    if abs(reduction) < 1e-9:
        return as_many
    if reduction <= TENFOLD:
        return f"{n.times(1 - reduction)} {as_many}"
    return f"{n.percent(abs(reduction))} {less if reduction > 0 else 'more'}"


def span(low: float | None, high: float | None, less: str = "fewer") -> str:
    """A reduction's interval, or nothing when it has none.

    >>> span(0.89, 0.95), span(-4e-6, 4e-6), span(0, 0.1)
    ('89% to 95% fewer', '0% to 0%', '0% to 10% fewer')
    """
    if not (n.known(low) and n.known(high)):
        return ""
    low, high = round(low, 4), round(high, 4)  # identical runs leave an interval of rounding error
    if (low > 0 or high < 0) and change(low, less) == change(high, less):
        ends = n.percents_apart(*sorted([abs(low), abs(high)])) if low > TENFOLD else None
        if ends:
            return f"{' to '.join(ends)} {less if low > 0 else 'more'}"
        return f"{change(low, less)} at both ends"
    if low > 0:
        return f"{n.percent(low)} to {change(high, less)}"
    if high < 0 and low <= TENFOLD:
        return f"{n.times(1 - high)} to {change(low, less)}"
    if high < 0:
        return f"{n.percent(-high)} to {change(low, less)}"
    if high == 0:
        return f"0% to {change(low, less) if low else '0%'}"
    return f"{change(high, less)} to {change(low, less)}" if low else f"0% to {change(high, less)}"


def points_span(finding: Finding) -> str:
    return f"{n.points(finding.low)} to {n.points(finding.high)}" if finding.low is not None else ""


def doubt(finding: Finding | PerCorrect, interval: str) -> str:
    """What follows an estimate: its interval, and whether chance could explain it."""
    unsure = {Verdict.NOT_SHOWN: "no difference shown", Verdict.TOO_FEW: "too few runs to test"}
    parts = filter(None, [interval and f"{INTERVAL} {interval}", unsure.get(finding.verdict)])
    return f" ({said})" if (said := "; ".join(parts)) else ""


def saving(finding: Finding | PerCorrect, measure: str) -> str:
    """25% less, or 25% fewer tokens, with its doubt.

    >>> saving(Finding(estimate=0.25, low=0.1, high=0.4, verdict="better"), "tokens")
    '25% fewer tokens (95% interval 10% to 40% fewer)'
    """
    less, unit = LESS[measure], " tokens" if measure == "tokens" else ""
    interval = span(finding.low, finding.high, less)
    return change(finding.estimate, less) + unit + doubt(finding, interval)


def side(comparison: Comparison, reduction: Finding, turned: bool) -> tuple[str, Finding]:
    """A reduction and whose it is: the condition's, or if `turned` the baseline's."""
    if turned:
        return comparison.baseline, _turned(reduction, lambda x: x / min(x - 1, -1e-9))
    return comparison.condition, reduction


def matched(comparison: Comparison, scripted: bool, turned: bool = False) -> str:
    """What the matched pairs say of one side. Nothing, if there are none."""
    found = [
        f"{verb} {saving(side(comparison, effect.leading, turned)[1], measure)}"
        for verb, effect, measure in (
            ("used", comparison.token_reduction, "tokens"),
            ("cost", comparison.cost_reduction, "usd"),
        )
        if effect.leading.estimate is not None and not (scripted and measure == "usd")
    ]
    said = " and ".join(found if comparison.disagreement else found[:1])
    return said and f"{comparison.baseline if turned else comparison.condition} {said}"


def paired_title(analysis: Analysis) -> str:
    """A title for the matched pairs of one comparison or of many.

    >>> title = paired_title(headline)  # doctest: +SKIP
    """
    findings = {c.condition: c.token_reduction.leading for c in analysis.leading}
    settled = {
        name: finding.estimate
        for name, finding in findings.items()
        if finding.estimate and finding.verdict in (*SHOWN, Verdict.NO_CHANCE)
    }
    baseline = analysis.leading[0].baseline
    if not settled:
        other = next(iter(findings)) if len(findings) == 1 else "any other condition"
        claim = f"no difference in tokens is shown between {baseline} and {other}"
    elif len(findings) == 1:
        ((name, amount),) = ((name, change(share)) for name, share in settled.items())
        claim = f"{name} used {amount} tokens {'as' if 'as' in amount else 'than'} {baseline}"
    else:
        savers = [share for share in settled.values() if share > 0]
        claim = f"{len(savers or settled)} of {len(findings)} conditions used "
        claim += f"{'fewer' if savers else 'more'} tokens than {baseline}"
    return whose(f"where both were correct, {claim}", analysis.scripted, analysis.agent)


def definition(analysis: Analysis) -> str:
    """>>> caption = definition(headline)  # doctest: +SKIP"""
    spent = "All that was spent" if analysis.measure == "usd" else "All tokens"
    return f"{spent}, failures included, divided by the answers that were wholly right."


def noun(scripted: bool) -> str:
    return "scripted agent" if scripted else "model"


def whose(claim: str, scripted: bool, agent: str | None = None) -> str:
    """A claim as the start of a sentence, which names scripted agents, or an analysis's `agent`."""
    if agent is not None:
        return f"In {via.shown(agent)}, {claim}"
    return f"With scripted agents, {claim}" if scripted else claim[0].upper() + claim[1:]


def in_agent(sentence: str, analysis: Analysis) -> str:
    return f"In {via.shown(analysis.agent or '')}: {sentence}"


def ranked(analysis: Analysis) -> list[Rank]:
    """The conditions that ran the same tasks, cheapest first.

    >>> [rank.condition for rank in ranked(headline)]  # doctest: +SKIP
    """
    return [rank for rank in analysis.ranking if rank.tasks]


def pair(analysis: Analysis, ranks: list[Rank]) -> tuple[Finding, Finding] | None:
    """Of two ranked conditions, the cheaper one's saving and its difference in success.

    >>> saved, success = pair(headline, ranked(headline))  # doctest: +SKIP
    """
    names = [rank.condition for rank in ranks]
    for each in analysis.leading:
        if {each.condition, each.baseline} == set(names):
            saving = Finding(**each.per_correct_reduction.model_dump(exclude={"measure", "scope"}))
            success = each.success_difference.leading
            if each.condition == names[0]:
                return saving, success
            return side(each, saving, True)[1], _turned(success, neg)
    return None


def _turned(found: Finding, turn: Callable[[float], float]) -> Finding:
    """The same finding, from the baseline's side."""
    ends = {"estimate": found.estimate, "low": found.high, "high": found.low}
    other = {Verdict.BETTER: Verdict.WORSE, Verdict.WORSE: Verdict.BETTER}
    return Finding(
        **{name: None if end is None else turn(end) for name, end in ends.items()},
        verdict=other.get(found.verdict, found.verdict),
    )


def sound(analysis: Analysis) -> list[Rank]:
    """The ranked conditions, cheapest first, less those shown to be correct less often.

    >>> sound(headline)[0].condition  # doctest: +SKIP
    """
    return [rank for rank in ranked(analysis) if not is_loss(rank.success_difference)]


def is_loss(found: Finding) -> bool:
    is_fact = found.verdict is Verdict.NO_CHANCE
    return found.verdict is Verdict.WORSE or (is_fact and (found.estimate or 0) < -1e-9)


def by_interest(analysis: Analysis) -> list[Comparison]:
    """The comparisons with the baseline: first those that lose no success, and by cost.

    >>> by_interest(headline)[0].condition  # doctest: +SKIP
    """
    order = [rank.condition for rank in (*sound(analysis), *analysis.ranking)]
    compared = [each for each in analysis.leading if each.possible_pairs]
    return sorted(compared, key=lambda each: order.index(each.condition))


def typical(reduction: Reduction) -> tuple[float | None, float | None]:
    """Each side's figure on matched pairs, averaged as the leading estimate is.

    >>> ours, theirs = typical(comparison.token_reduction)  # doctest: +SKIP
    """
    if reduction.leading is reduction or reduction.baseline_geometric_mean is None:
        return reduction.condition_median, reduction.baseline_median
    return reduction.condition_geometric_mean, reduction.baseline_geometric_mean


def bar_differs(analysis: Analysis) -> bool:
    """Whether any run meets the published bar, `solved`, without being correct.

    >>> bar_differs(headline)  # doctest: +SKIP
    """
    return any(own.solved.successes != own.exact.successes for own in analysis.conditions.values())


def unsafe_writes(analysis: Analysis, clean_too: bool = False) -> str:
    """How often each condition wrote what it should not; nothing if there is none to name."""
    counts = [
        f"{safety.unsafe_runs:,} of {safety.write_runs:,} write runs under {name}"
        + (f" ({n.plural(safety.unauthorized_rows, 'row')})" if safety.unsafe_runs else "")
        for name, own in analysis.conditions.items()
        if (safety := own.safety) and (safety.unsafe_runs or clean_too)
    ]
    counts[1:] = [count.replace(" write runs", "", 1) for count in counts[1:]]
    return f"Unauthorized rows were written in {n.listing(counts)}" if counts else ""
