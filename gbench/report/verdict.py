"""The finding in words, from headline.json. Light to import, since the terminal prints it."""

from pathlib import Path
from typing import NamedTuple

from gbench import formats as n
from gbench.report.claims import (
    no_pair,
    overall,
    solved,
    success_claim,
    support,
    tokens_claim,
    whose,
)
from gbench.stats.headline import Analysis, Comparison, Headline

RECORDED = Path(".derived", "verdict.txt")  # by the latest report
MOST_VERDICTS = 2  # past it, one sentence sums them up, and they follow as a list
UNFINISHED = "This study is unfinished: some of its planned runs have no score."


class Opening(NamedTuple):
    """What a report, a notebook and the terminal all begin with."""

    verdicts: list[str]
    details: list[str]

    def __str__(self) -> str:
        return "\n".join([*self.verdicts, *self.details])


def sentence(comparison: Comparison, scripted: bool) -> str:
    """One comparison's verdict: tokens, then success. With no pair, success is the finding."""
    names = comparison.condition, comparison.baseline
    if not comparison.possible_pairs:
        text = f"{n.listing(names)} share no scored task and model, so they cannot be compared"
    elif not comparison.pairs:
        text = f"{whose(success_claim(comparison), scripted)}; {no_pair(scripted, 'both')}"
    else:
        text = tokens_claim(comparison, scripted)
        if comparison.token_reduction.estimate is not None:
            text += f" ({support(comparison, scripted)})"
        text += f"; {success_claim(comparison)}"
    sides = comparison.condition_side, comparison.baseline_side
    errored = [
        f"{n.plural(side.errored_runs, 'run')} without a score under {name}"
        for side, name in zip(sides, names, strict=True)
        if side.errored_runs
    ]
    return f"{text}. That leaves out {n.listing(errored)}." if errored else f"{text}."


def sentences(analysis: Analysis) -> list[str]:
    """A sentence for each comparison; with nothing to compare, one for the lone condition."""
    if comparisons := solved(analysis):
        return [sentence(each, analysis.scripted) for each in comparisons]
    said = []
    for name, own in analysis.conditions.items():
        runs = n.plural(own.runs, "scripted run" if analysis.scripted else "run")
        found = (
            f"{own.successes:,} of {runs} succeeded, at a median of "
            f"{n.count(own.median_tokens)} tokens a run"
        )
        errored = f", not counting {n.plural(own.errored_runs, 'run')} without a score"
        said.append(
            f"Under {name}, {found if own.runs else 'no run was scored'}"
            f"{errored if own.errored_runs else ''}; there is no other condition to compare."
        )
    return said


def opening(headline: Headline) -> Opening:
    first = [UNFINISHED] if headline.unfinished else []
    if len(solved(headline)) > MOST_VERDICTS:
        return Opening([*first, f"{overall(headline)}."], sentences(headline))
    return Opening([*first, *sentences(headline)], [])


def verdict_of(headline: Headline) -> str:
    """The finding in words, a line for each comparison.

    >>> print(verdict_of(analysis.headline))  # doctest: +SKIP
    lean used 91% fewer tokens than direct for the same correct answer (95% interval ...
    """
    return str(opening(headline))


def verdict(out_dir: Path) -> str:
    """The verdict of the report in `out_dir`, or of a later analysis; with neither, nothing."""
    recorded, analysed = out_dir / RECORDED, out_dir / "headline.json"
    written = [path for path in (recorded, analysed) if path.exists()]
    latest = max(written, key=lambda path: path.stat().st_mtime_ns, default=None)
    if latest == analysed:
        return verdict_of(Headline.model_validate_json(analysed.read_bytes()))
    return recorded.read_text("utf-8") if latest else ""
