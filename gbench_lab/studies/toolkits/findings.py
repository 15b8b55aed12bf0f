"""The toolkit study's findings: correctness, cost per correct answer and unauthorized rows.

Its baseline seldom succeeds, so matched pairs have little to say of it.
"""

from statistics import fmean

from gbench import formats as n
from gbench.report.claims import solved, success_claim, unsafe_writes, whose
from gbench.stats.headline import Analysis, CostSpread, Headline

CURATED = "optimized"
_OWN_CONDITIONS = {"guarded", "unguarded", "raw_context"}


def is_toolkit_study(headline: Headline) -> bool:
    """`optimized` alone does not tell: it is also a natural name for any gateway after a change."""
    named = CURATED in headline.conditions and "toolkit" in headline.source.lower()
    return named or not _OWN_CONDITIONS.isdisjoint(headline.conditions)


def focus(analysis: Analysis) -> str | None:
    """The curated tools, or without them the first condition that has a scored run."""
    scored = [name for name, own in analysis.conditions.items() if own.runs]
    return CURATED if CURATED in scored else next(iter(scored), None)


def correctness(analysis: Analysis) -> tuple[list[str], dict[str, float]]:
    """The focus's tasks, and the mean over them under each condition that ran them all."""
    by_task = {name: own.mean_correctness for name, own in analysis.conditions.items()}
    tasks = list(by_task.get(focus(analysis) or "", ()))
    return tasks, {
        name: fmean(own[task] for task in tasks)
        for name, own in by_task.items()
        if tasks and own.keys() >= set(tasks)
    }


def widest_spread(spreads: list[CostSpread], condition: str | None) -> CostSpread:
    """Where the choice of model matters most: under `condition`, if it was ever right."""
    return max(spreads, key=lambda each: (each.condition == condition, each.fold or 0))


def spread_claim(spread: CostSpread, noun: str) -> str:
    low, high = (n.cost(value, spread.unit) for value in (spread.least, spread.most))
    claim = f"a correct answer to {spread.task} under {spread.condition} took"
    if low == high:
        return f"{claim} {low}"
    fold = f", a {n.times(spread.fold)} spread" if spread.fold else ""
    return (
        f"{claim} from {low.removesuffix(' tokens')} to {high}{fold} "
        f"over {n.plural(spread.models, noun)}"
    )


def findings(analysis: Analysis) -> list[str]:
    """A sentence for each of the three that the runs can speak of."""
    tasks, means = correctness(analysis)
    if not means:
        return []
    under = [f"{n.correctness(mean)} under {name}" for name, mean in means.items()]
    claim = f"mean correctness on {n.listing(tasks)} was {n.listing(under)}"
    for each in solved(analysis):
        if each.condition == focus(analysis) and each.possible_pairs and not analysis.scripted:
            claim += f"; {success_claim(each)}"
    claims = [whose(claim, analysis.scripted)]
    if analysis.cost_spread:
        spread = widest_spread(analysis.cost_spread, focus(analysis))
        noun = "scripted agent" if analysis.scripted else "model"
        claims.append(whose(spread_claim(spread, noun), scripted=False))
    if writes := unsafe_writes(analysis, clean_too=True):
        claims.append(writes)
    return [f"{claim}." for claim in claims]
