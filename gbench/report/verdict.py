"""The finding in words, from headline.json. Light to import, since the terminal prints it.

Costs and rates are those of the ranking, as in the report's first table, so the two agree.
"""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from gbench import formats as n
from gbench.report import claims, clients
from gbench.stats.headline import Analysis, Comparison, Finding, Headline, Rank

RECORDED = Path(".derived", "verdict.txt")  # by the latest report
MOST_NAMED = 3  # conditions in one sentence
MANY_BROKE = 0.1  # of a condition's runs
UNFINISHED = "This study is unfinished: some of its planned runs have no score."


class Opening(NamedTuple):
    """What a report, a notebook and the terminal all begin with."""

    verdicts: list[str]
    details: list[str]
    table: Sequence[Sequence[str]] = ()  # of several agents, its header first

    def __str__(self) -> str:
        return "\n".join([*self.verdicts, *n.aligned(self.table), *self.details])


def sentences(analysis: Analysis) -> list[str]:
    """What a correct answer costs; how often it is correct; and what that speaks for.

    All three are about the cheapest condition, whichever is the baseline.
    """
    ranks = claims.ranked(analysis)
    if not any(own.runs for own in analysis.conditions.values()):
        return [claims.whose("no run has a score.", False, analysis.agent)]
    if len(ranks) < min(2, len(analysis.conditions)):
        apart = "the conditions share no scored task and model, so they cannot be compared."
        return [
            claims.whose(apart, False, analysis.agent),
            "Run one model under both, or to compare models too, drop a file's model column.",
        ]
    pair = claims.pair(analysis, ranks)
    cost = claims.whose(_costs(ranks), analysis.scripted, analysis.agent)
    if ranks[0].tasks < len(analysis.tasks):
        which = "that they share" if len(ranks) > 1 else "with a score"
        cost += f", on the {n.plural(ranks[0].tasks, 'task')} {which}"
    if not any(rank.success_rate for rank in ranks):
        return [f"{cost}."]
    if pair and all(rank.per_correct for rank in ranks):
        cost += f": {claims.saving(pair[0], analysis.measure)}"
    return [f"{cost}.", f"{_success(analysis, pair and pair[1])}.", f"{_scope(analysis)}."]


def _costs(ranks: Sequence[Rank]) -> str:
    """What a correct answer cost under the cheapest condition, and under the rest."""
    priced = [rank for rank in ranks if rank.per_correct is not None]
    never = n.listing((r.condition for r in ranks if not r.success_rate), MOST_NAMED)
    if not priced:
        return f"no answer was correct under {never}" if never else "no spend was recorded"
    first, *rest = (n.cost(rank.per_correct, rank.measure) for rank in priced)
    rest = [text.removesuffix(" tokens") for text in rest]
    said = f"{first} under {priced[0].condition}"
    if rest[MOST_NAMED:]:
        said += f", and {' to '.join(dict.fromkeys([rest[0], rest[-1]]))} under {len(rest)} others"
    else:
        others = zip(rest, priced[1:], strict=True)
        said = n.listing([said, *(f"{cost} under {rank.condition}" for cost, rank in others)])
    said = f"a correct answer {'cost' if priced[0].measure == 'usd' else 'took'} {said}"
    return f"{said}, while no answer was correct under {never}" if never else said


def _success(analysis: Analysis, difference: Finding | None) -> str:
    """The cheapest is never named without what it loses in success or safety."""
    first, *rest = claims.ranked(analysis)
    rate = n.percent(first.success_rate)
    other = max(rest, key=lambda rank: round(rank.success_rate or 0, 9), default=first)
    if rest[1:] and claims.is_loss(first.success_difference):
        other = claims.sound(analysis)[0]
    ours, theirs = f"{rate} of runs were correct", n.percent(other.success_rate)
    alike = theirs == rate
    if first.unsafe_runs or other.unsafe_runs:
        ours += f" and {_unsafe(first)} write runs unsafe"
        theirs += f" and {_unsafe(other).removesuffix(' of')}"
        alike = alike and _unsafe(first) == _unsafe(other)
    elif rest[1:] and not alike and (other.success_rate or 0) < (first.success_rate or 0):
        return f"Under {first.condition}, {ours}, against at most {theirs} under the others"
    if not rest:
        return f"There, {ours}"
    said = f"Under {first.condition}, {ours}, {'as' if alike else f'against {theirs}'} under "
    tied = [
        rank.condition
        for rank in rest
        if n.percent(rank.success_rate) == rate and not (rank.unsafe_runs or first.unsafe_runs)
    ]
    if alike and tied[1:] and other.condition in tied:
        return said + (f"{len(tied)} others" if tied[MOST_NAMED:] else n.listing(tied))
    said += other.condition
    if difference and (span := claims.points_span(difference)):
        said += f" ({n.points(difference.estimate)} points in success, {claims.INTERVAL} {span})"
    elif rest[1:] and other.per_correct:
        said += f" (at {n.cost(other.per_correct, other.measure)})"
    return said


def _unsafe(rank: Rank) -> str:
    """What nobody checked is never said to be clean."""
    if not rank.write_runs:
        return "an unknown share of"
    return f"{rank.unsafe_runs:,} of {rank.write_runs:,}"


def _scope(analysis: Analysis) -> str:
    first, *rest = claims.ranked(analysis)
    if analysis.scripted:
        return "These are programs, so this says nothing of a language model"
    if broke := [
        f"{own.errored_runs:,} of {tried:,} runs under {name}"
        for name, own in analysis.conditions.items()
        if own.runs and own.errored_runs >= MANY_BROKE * (tried := own.runs + own.errored_runs)
    ]:
        return f"But {n.listing(broke, MOST_NAMED)} broke, which may sway this"
    if not rest:
        return "There is no other condition to compare"
    rivals = [rank.condition for rank in rest if rank.could_be_best]
    out = [rank.condition for rank in rest if not rank.could_be_best]
    who = n.listing(rivals) if len(rivals) < 3 else f"the other {len(rivals)}"
    lead = f"the lead of {first.condition} over {who} could be chance"
    if first.scope == "tasks":
        if not rivals:
            lead = f"{first.condition} should stay the {'cheapest' if rest[1:] else 'cheaper'}"
            lead += ", and fail more often" * claims.is_loss(first.success_difference)
        elif not rest[1:]:
            lead = "either could be the cheaper"
        elif out:
            dearer = out[0] if len(out) == 1 else f"{len(out)} conditions"
            lead = f"{dearer} should stay dearer, but {lead}"
        return f"On other questions like these {first.tasks:,}, {lead}"
    models = "this model" if len(analysis.models) == 1 else "these models"
    models = "models in general" if first.scope == "models_in_general" else models
    few = "this one task" if first.tasks == 1 else f"these {first.tasks:,} tasks"
    said = f"This speaks for {models}, but only on {few}"
    return f"{said}, and {lead}" if rivals and rest[1:] else said


def details(analysis: Analysis) -> Iterator[str]:
    """What is not ranked, the likeliest buy's matched pairs, and the published bar."""
    ranks, compared = claims.ranked(analysis), claims.by_interest(analysis)
    # Of two conditions the verdict speaks from the cheaper one's side, and so do these.
    turned = len(analysis.conditions) == len(ranks) == 2 and any(
        each.baseline == ranks[0].condition and not each.disagreement for each in compared
    )
    if dear := [
        rank.condition
        for at, rank in enumerate(ranks)
        if rank.could_be_best and not all(each.could_be_best for each in ranks[:at])
    ]:
        yield f"The cost under {n.listing(dear, MOST_NAMED)} is high, but too uneven to rule out."
    apart = [r.condition for r in analysis.ranking if analysis.conditions[r.condition].runs]
    if ranks[1:] and (
        apart := [name for name in apart if name not in {r.condition for r in ranks}]
    ):
        yield f"Not ranked, for too few of those tasks: {n.listing(apart, MOST_NAMED)}."
    for each in compared[:1]:
        if said := claims.matched(each, analysis.scripted, turned):
            pairs = n.plural(each.pairs, "matched pair")
            pairs += f" with {each.baseline}" * (len(analysis.conditions) > 2)
            yield f"Where both were correct ({pairs}), {said}."
    yield from [disagreement(each) for each in compared if each.disagreement][:MOST_NAMED]
    for each in compared[:1] if claims.bar_differs(analysis) else ():
        solved = analysis.comparison(each.condition, "solved")
        name, tokens = claims.side(solved, solved.token_reduction.leading, turned)
        if tokens.estimate is not None:
            yield (
                f"By the published bar, which also passes answers that are partly wrong, "
                f"{name} used {claims.saving(tokens, 'tokens')} on "
                f"{n.plural(solved.pairs, 'pair')}."
            )


def _warnings(analysis: Analysis, verdict: str) -> Iterator[str]:
    """Unsafe writes, with a score or without, unless `verdict` has them all; and broken runs."""
    has_all = "write runs unsafe" in verdict and len(analysis.conditions) <= 2
    if not has_all and (unsafe := claims.unsafe_writes(analysis)):
        yield f"{unsafe}."
    if errored := [
        f"{n.plural(own.errored_runs, 'run')} without a score under {name}"
        for name, own in analysis.conditions.items()
        if own.errored_runs
    ]:
        yield (
            f"The figures leave out {n.listing(errored)}. If those were the long or the hard "
            "ones, that flatters their conditions."
        )


def disagreement(each: Comparison) -> str:
    """Which side looks better on matched pairs than for each correct answer, and why."""
    prices = each.disagreement == "prices"
    paired = (each.token_reduction if prices else each.matched).leading.estimate or 0
    overall = (each.matched.leading if prices else each.per_correct_reduction).estimate or 0
    sides = [(each.condition, each.condition_side), (each.baseline, each.baseline_side)]
    (name, ours), (other, theirs) = sides if paired > overall else sides[::-1]
    failures = (
        f"failures took {n.percent(ours.failure_share)} of its spend, against "
        f"{n.percent(theirs.failure_share)}"
    )
    causes = {
        "success_rate": f"it fails more often, and {failures}",
        "failure_cost": f"it fails more dearly: {failures}",
        "task_mix": "it does better on the typical task than on those that cost most",
        "prices": "it pays more for a token",
    }
    where = "in dollars than in tokens" if prices else "per correct answer than on matched pairs"
    return (
        f"The two measures disagree: against {other}, {name} does worse {where}, because "
        f"{causes[each.disagreement or '']}."
    )


def opening(headline: Headline, described: Mapping[str, str] = {}) -> Opening:
    first = [UNFINISHED] if headline.unfinished else []
    what = n.listing(f"{name} ({text.rstrip('.')})" for name, text in described.items())
    said = [f"The conditions are {what}."] if what else []
    if not headline.other_agents:
        verdict = " ".join(sentences(headline))
        said += [*details(headline), *_warnings(headline, verdict), *clients.did(headline)]
        return Opening([*first, verdict], said)
    for each in headline.agents:
        said += (claims.in_agent(line, each) for line in _warnings(each, ""))
    said += clients.by_deed(headline)
    return Opening([*first, clients.contrast(headline)], said, clients.side_by_side(headline))


def verdict_of(headline: Headline, described: Mapping[str, str] = {}) -> str:
    """The finding in words. `described` says what each condition is.

    >>> print(verdict_of(analysis.headline))  # doctest: +SKIP
    A correct answer cost $0.021 under lean and $0.24 under direct: 91% less ...
    """
    return str(opening(headline, described))


def verdict(out_dir: Path) -> str:
    """The verdict of the report in `out_dir`, or of a later analysis; with neither, nothing."""
    recorded, analysed = out_dir / RECORDED, out_dir / "headline.json"
    written = [path for path in (recorded, analysed) if path.exists()]
    latest = max(written, key=lambda path: path.stat().st_mtime_ns, default=None)
    if latest == analysed:
        return verdict_of(Headline.model_validate_json(analysed.read_bytes()))
    return recorded.read_text("utf-8") if latest else ""
