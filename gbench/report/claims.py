"""What comparisons say, in phrases that verdicts, tables and figures' titles share.

>>> change(0.93), span(0.89, 0.95)
('93% fewer', '89% to 95% fewer')
>>> change(0), span(0, 0), span(0, 0.1)
('as many', '0% to 0%', '0% to 10% fewer')
"""

from math import isclose
from typing import NamedTuple

from gbench import formats as n
from gbench.stats.headline import LEVEL, Analysis, Comparison, Effect, Finding, Verdict

INTERVAL = f"{LEVEL:.0%} interval"
SAME = "for the same correct answer"
SHOWN = (Verdict.BETTER, Verdict.WORSE)


class Scoped(NamedTuple):
    finding: Finding
    scope: str  # completes "for ..."
    in_general: bool  # the outer estimate, which for a reduction is the median over pairs


def widest(effect: Effect, models: int) -> Scoped:
    """A difference in the widest scope that the data supports, whatever it says there.

    >>> finding, scope, _ = widest(comparison.token_reduction, comparison.models)  # doctest: +SKIP
    """
    if effect.verdict is Verdict.NO_CHANCE:
        return Scoped(effect, "these scripted agents", True)
    if effect.low is not None:
        return Scoped(effect, "models in general", True)
    return Scoped(effect.these_models, "this model" if models == 1 else "these models", False)


def change(reduction: float | None, less: str = "fewer") -> str:
    """93% fewer, 25% more or 14× as many. Pass `less="less"` for money."""
    if not n.known(reduction):
        return n.MISSING
    as_many = "as many" if less == "fewer" else "as much"
    if abs(reduction) < 1e-9:
        return as_many
    if reduction <= -1:
        return f"{n.times(1 - reduction)} {as_many}"
    return f"{n.percent(abs(reduction))} {less if reduction > 0 else 'more'}"


def span(low: float | None, high: float | None, less: str = "fewer") -> str:
    """A reduction's interval, or nothing when it has none."""
    if not (n.known(low) and n.known(high)):
        return ""
    if low > 0:
        return f"{n.percent(low)} to {change(high, less)}"
    if high <= -1:
        return f"{n.times(1 - high)} to {change(low, less)}"
    if low > -1 and high < 0:
        return f"{n.percent(-high)} to {change(low, less)}"
    first, last = (high, low) if high < 0 else (low, high)
    return f"{_figure(first, less)} to {_figure(last, less)}"


def _figure(reduction: float, less: str = "fewer") -> str:
    """A change that stands alone, with no "tokens" after it."""
    return "0%" if abs(reduction) < 1e-9 else change(reduction, less)


def scoped_change(effect: Effect, models: int, less: str = "fewer") -> tuple[str, str]:
    """A reduction in its widest scope, in a few words; and its interval and scope, if any.

    >>> said, interval = scoped_change(comparison.token_reduction, 3)  # doctest: +SKIP
    """
    finding, scope, _ = widest(effect, models)
    said = change(finding.estimate, less)
    if finding.low is None:
        return said + (", untested" if finding.verdict is Verdict.TOO_FEW else ""), ""
    said = "no difference shown" if finding.verdict is Verdict.NOT_SHOWN else said
    return said, f"{span(finding.low, finding.high, less)},\nfor {scope}"


def tokens_claim(comparison: Comparison, scripted: bool) -> str:
    """What the matched pairs say of tokens, short enough for a title."""
    ours, theirs = comparison.condition, comparison.baseline
    finding, scope, _ = widest(comparison.token_reduction, comparison.models)
    if finding.estimate is None:
        return f"The runs under {ours} and {theirs} have no token counts to compare"
    if finding.verdict is Verdict.NOT_SHOWN:
        return f"No difference shown in tokens between {ours} and {theirs}, for {scope}"
    amount = change(finding.estimate)
    than = "as" if amount.endswith("as many") else "than"
    if scripted:
        return f"Scripted agents used {amount} tokens under {ours} {than} under {theirs}, {SAME}"
    if finding.verdict is Verdict.TOO_FEW:
        so_far = f"{ours} used {amount} tokens {than} {theirs}"
        return f"No difference shown, in too few runs to test: {so_far}"
    return f"{ours} used {amount} tokens {than} {theirs} {SAME}"


def support(comparison: Comparison, scripted: bool) -> str:
    """The interval, scope and sample behind `tokens_claim`.

    >>> subtitle = support(comparison, scripted=False)  # doctest: +SKIP
    """
    finding, scope, _ = widest(comparison.token_reduction, comparison.models)
    who = n.plural(comparison.models, noun(scripted))
    sample = f"{n.plural(comparison.pairs, 'matched pair')} from {who}"
    if scripted:
        return f"{sample}; no language model, so no interval"
    if finding.verdict is Verdict.NO_CHANCE:
        return f"{sample}; the runs repeat exactly, so no interval"
    if finding.low is None:
        return sample
    interval = f"{INTERVAL} {span(finding.low, finding.high)}"
    if finding.verdict is Verdict.NOT_SHOWN:
        estimate = _figure(finding.estimate or 0)
        return f"estimate {estimate}, {interval}, adjusted {n.p_equals(finding.p)}; {sample}"
    return f"{interval}, for {scope}; {sample}"


def success_claim(comparison: Comparison) -> str:
    """The two success rates, and whether they are shown to differ."""
    sides = comparison.condition_side, comparison.baseline_side
    ours, theirs = (n.percent(side.success_rate) for side in sides)
    finding, scope, _ = widest(comparison.success_difference, comparison.possible_models)
    text = f"{ours} of runs succeeded under {comparison.condition}"
    if finding.verdict is Verdict.WORSE:
        text = f"only {text}" if sides[0].successes else text.replace("0% of runs", "no run", 1)
        text += f", against {theirs} under {comparison.baseline}"
    else:
        text += f" and {theirs} under {comparison.baseline}"
    if not all(isclose(side.success_rate or 0, side.successes / side.runs) for side in sides):
        text += ", weighting each model and task alike"
    if finding.verdict in SHOWN:
        return f"{text} (a difference shown for {scope})"
    return text + (" (no difference shown)" if finding.verdict is Verdict.NOT_SHOWN else "")


def noun(scripted: bool) -> str:
    return "scripted agent" if scripted else "model"


def whose(claim: str, scripted: bool) -> str:
    """A claim as the start of a sentence, which for scripted agents says so."""
    return f"With scripted agents, {claim}" if scripted else claim[0].upper() + claim[1:]


def solved(analysis: Analysis) -> list[Comparison]:
    """The comparisons under the criterion `solved`.

    >>> [each.condition for each in solved(headline)]  # doctest: +SKIP
    """
    return [each for each in analysis.comparisons if each.criterion == "solved"]


def no_pair(scripted: bool, conditions: str) -> str:
    who = "agent" if scripted else "model"
    return f"no {who} succeeded at one task under {conditions}, so tokens cannot be compared"


def overall(analysis: Analysis) -> str:
    """A title for one comparison or for many.

    >>> title = overall(headline)  # doctest: +SKIP
    """
    comparisons = solved(analysis)
    if len(comparisons) == 1:
        return tokens_claim(comparisons[0], analysis.scripted)
    baseline = comparisons[0].baseline
    findings = {c.condition: widest(c.token_reduction, c.models).finding for c in comparisons}
    settled = {
        name: finding.estimate
        for name, finding in findings.items()
        if finding.estimate and finding.verdict in (*SHOWN, Verdict.NO_CHANCE)
    }
    savers = {name: saving for name, saving in settled.items() if saving > 0}
    if not any(each.pairs for each in comparisons):
        rates = [
            f"{n.percent(own.solved.rate.estimate)} under {name}"
            for name, own in analysis.conditions.items()
            if own.runs
        ]
        claim = f"the success rate was {n.listing(rates) or 'not measured'}; "
        claim += no_pair(analysis.scripted, f"both {baseline} and another condition")
    elif not settled:
        claim = f"no difference shown in tokens between {baseline} and any other condition"
    else:
        claim = (
            f"{len(savers or settled)} of {len(comparisons)} conditions used "
            f"{'fewer' if savers else 'more'} tokens than {baseline} {SAME}"
        )
        claim += f", by up to {n.percent(max(savers.values()))}" if savers else ""
    return whose(claim, analysis.scripted)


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
