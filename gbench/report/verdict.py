"""The finding in words, from headline.json. Light to import, since the terminal prints it.

Costs and rates are those of the ranking, as in the report's first table, so the two agree.
"""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from gbench import formats as n
from gbench.report import claims
from gbench.stats.headline import Analysis, Comparison, Headline, Rank

RECORDED = Path(".derived", "verdict.txt")  # by the latest report
MOST_NAMED = 6  # conditions in one sentence
UNFINISHED = "This study is unfinished: some of its planned runs have no score."


class Opening(NamedTuple):
    """What a report, a notebook and the terminal all begin with."""

    verdicts: list[str]
    details: list[str]

    def __str__(self) -> str:
        return "\n".join([*self.verdicts, *self.details])


def sentences(analysis: Analysis) -> list[str]:
    """What a correct answer costs; how often it is correct; and what that speaks for."""
    ranks = claims.ranked(analysis)
    if not any(own.runs for own in analysis.conditions.values()):
        return ["No run has a score."]
    if len(ranks) < min(2, len(analysis.conditions)):
        return ["The conditions share no scored task and model, so they cannot be compared."]
    pair = analysis.leading[0] if len(analysis.conditions) == 2 else None
    if pair:
        ranks.sort(key=lambda rank: rank.condition == pair.baseline)
    cost = claims.whose(_costs(ranks), analysis.scripted)
    if ranks[0].tasks < len(analysis.tasks):
        cost += f", on the {n.plural(ranks[0].tasks, 'task')} that they share"
    if not any(rank.success_rate for rank in ranks):
        return [f"{cost}."]
    if pair and all(rank.per_correct for rank in ranks):
        cost += f": {claims.saving(pair.per_correct_reduction, analysis.measure)}"
    second = _choice(ranks) if len(ranks) > 2 else _success(ranks, pair)
    return [f"{cost}.", f"{second}.", f"{_scope(analysis)}."]


def _costs(ranks: Sequence[Rank]) -> str:
    """What a correct answer cost under each condition, or with very many, the least and most."""
    priced = [rank for rank in ranks if rank.per_correct is not None]
    never = n.listing((r.condition for r in ranks if not r.success_rate), MOST_NAMED)
    if not priced:
        return f"no answer was correct under {never}" if never else "no spend was recorded"
    each = [f"{n.cost(rank.per_correct, rank.measure)} under {rank.condition}" for rank in priced]
    each[1:] = [text.replace(" tokens", "", 1) for text in each[1:]]
    said = n.listing(each) if len(each) <= MOST_NAMED else f"from {each[0]} to {each[-1]}"
    said = f"a correct answer {'cost' if priced[0].measure == 'usd' else 'took'} {said}"
    return f"{said}, while no answer was correct under {never}" if never else said


def _success(ranks: Sequence[Rank], pair: Comparison | None) -> str:
    rates = [f"{n.percent(rank.success_rate)} under {rank.condition}" for rank in ranks]
    said = f"The share of correct runs was {n.listing(rates)}"
    said += f": a difference of {_points(pair)}" if pair else ""
    if any(rank.unsafe_runs for rank in ranks):
        first, *rest = (f"{r.unsafe_runs:,} of {r.write_runs:,}" for r in ranks if r.write_runs)
        said += ", against ".join([f"; {first} write runs were unsafe", *rest])
        if unchecked := [rank.condition for rank in ranks if not rank.write_runs]:
            said += f", with none checked under {n.listing(unchecked)}"
    return said


def _points(each: Comparison) -> str:
    found = each.success_difference.leading
    return f"{n.points(found.estimate)} points{claims.doubt(found, claims.points_span(found))}"


def _choice(ranks: Sequence[Rank]) -> str:
    """No condition is named as a candidate without what it loses in success or safety."""
    best = max(ranks, key=lambda rank: round(rank.success_rate or 0, 9))
    candidates = [rank for rank in ranks if rank.could_be_best]

    def record(rank: Rank) -> str:
        said = f"{n.percent(rank.success_rate)} correct"
        if rank is candidates[0] and best not in candidates[:MOST_NAMED]:
            said += f", against {n.percent(best.success_rate)} under {best.condition}"
        if rank.unsafe_runs:
            said += f"; {rank.unsafe_runs:,} of {rank.write_runs:,} write runs unsafe"
        return f"{rank.condition} ({said})"

    who = n.listing(map(record, candidates), MOST_NAMED, "or")
    out = [rank.condition for rank in ranks if not rank.could_be_best]
    if len(candidates) == 1:
        return f"The cheapest is {who}, and the other {len(out)} are ruled out"
    ruled_out = f"{n.listing(out or ['none'], MOST_NAMED)} {'are' if out[1:] else 'is'} ruled out"
    return f"The cheapest could be {who}; {ruled_out}"


def _scope(analysis: Analysis) -> str:
    ranks = claims.ranked(analysis)
    tasks, scope = ranks[0].tasks, ranks[0].scope
    if analysis.scripted:
        return "These are programs, so this says nothing of a language model or of other questions"
    if len(analysis.conditions) == 1:
        return "There is no other condition to compare"
    if scope == "tasks" and len(ranks) > 2:
        return f"That should hold for other questions like these {tasks:,}"
    if scope == "tasks":
        which = f"{ranks[0].condition} should stay the cheaper"
        which = "either could be the cheaper" if ranks[-1].could_be_best else which
        return f"On other questions like these {tasks:,}, {which}"
    who = "this model" if len(analysis.models) == 1 else "these models"
    who = "models in general" if scope == "models_in_general" else who
    few = "this one task, which is" if tasks == 1 else f"these {tasks:,} tasks, which are"
    return f"This speaks for {who} on {few} too few to say if it holds for other questions"


def details(analysis: Analysis) -> Iterator[str]:
    """The matched pairs of the cheapest, any disagreement, the published bar, and broken runs."""
    order = [rank.condition for rank in analysis.ranking]
    compared = [each for each in analysis.leading if each.possible_pairs]
    compared.sort(key=lambda each: order.index(each.condition))
    ranks = claims.ranked(analysis)
    if dear := [
        rank.condition
        for at, rank in enumerate(ranks)
        if rank.could_be_best and not all(each.could_be_best for each in ranks[:at])
    ]:
        yield f"The cost under {n.listing(dear, MOST_NAMED)} is high, but too uneven to rule out."
    for each in compared[:1]:
        found = each.per_correct_reduction
        if len(order) > 2:
            said = f"{each.condition} differed in success by {_points(each)}"
            if each.condition_side.successes and each.baseline_side.successes:
                spent = claims.saving(found, found.measure)
                said += f", and for each correct answer spent {spent}"
            yield f"Compared with {each.baseline}, {said}."
        if said := claims.matched(each, analysis.scripted):
            pairs = n.plural(each.pairs, "matched pair")
            yield f"Where both were correct ({pairs}), {each.condition} {said}."
    yield from [disagreement(each) for each in compared if each.disagreement][:MOST_NAMED]
    for each in compared[:1] if claims.bar_differs(analysis) else ():
        solved = analysis.comparison(each.condition, "solved")
        if (tokens := solved.token_reduction.leading).estimate is not None:
            yield (
                f"By the published bar, which also passes answers that are partly wrong, "
                f"{each.condition} used {claims.saving(tokens, 'tokens')} on "
                f"{n.plural(solved.pairs, 'pair')}."
            )
    if errored := [
        f"{n.plural(own.errored_runs, 'run')} without a score under {name}"
        for name, own in analysis.conditions.items()
        if own.errored_runs
    ]:
        yield (
            f"That leaves out {n.listing(errored)}. If they were the long or the hard ones, the "
            "figures flatter those conditions."
        )


def disagreement(each: Comparison) -> str:
    """Why the side that is cheaper on matched pairs is not cheaper for each correct answer."""
    effect = each.token_reduction if each.disagreement == "prices" else each.matched
    sides = [(each.condition, each.condition_side), (each.baseline, each.baseline_side)]
    (name, ours), (other, theirs) = sides if (effect.leading.estimate or 0) > 0 else sides[::-1]
    failures = (
        f"failures took {n.percent(ours.failure_share)} of its spend, against "
        f"{n.percent(theirs.failure_share)}"
    )
    causes = {
        "success_rate": f"it fails more often, and {failures}",
        "failure_cost": f"it fails more dearly: {failures}",
        "task_mix": "it saves on the typical task, and not on those that cost most",
        "prices": "its tokens are the dearer kinds: output, or input that misses the cache",
    }
    lead = "uses fewer tokens" if each.disagreement == "prices" else "is cheaper"
    return (
        f"The two measures disagree: {name} {lead} than {other} when both are correct, yet "
        f"spends more for each correct answer, because {causes[each.disagreement or '']}."
    )


def opening(headline: Headline, described: Mapping[str, str] = {}) -> Opening:
    first = [UNFINISHED] if headline.unfinished else []
    what = n.listing(f"{name} ({text.rstrip('.')})" for name, text in described.items())
    said = [f"The conditions are {what}."] if what else []
    return Opening([*first, " ".join(sentences(headline))], [*said, *details(headline)])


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
