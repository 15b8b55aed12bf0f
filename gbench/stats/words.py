"""The statistics in words."""

from collections.abc import Iterator
from typing import Any

from gbench.stats.headline import ALPHA, Headline
from gbench.stats.in_general import MIN_MODELS, RESAMPLES
from gbench.stats.these_models import ASSUMED_SKEW, ASSUMED_SPREAD


def method(headline: Headline) -> dict[str, Any]:
    return {
        "sentences": list(_sentences(headline)),
        "min_models": MIN_MODELS,
        "over_pairs": "median",
    }


def _sentences(headline: Headline) -> Iterator[str]:
    if not headline.comparisons:
        return
    yield (
        f"The baseline is {headline.baseline_rule}: {headline.baseline}. A matched pair is a "
        "model, at one effort, and a task with a success under both conditions. Each side is the "
        "median of its successes."
    )
    if headline.scripted:
        yield "Scripted agents repeat themselves, so they get no interval and no test."
        return
    yield (
        "These models: one less the geometric mean of the pairs' ratios, with a t interval and "
        "test from run-to-run variance on the log scale. A side with almost no repeated success "
        f"is assumed to have a standard deviation of at least {ASSUMED_SPREAD:g} there. A "
        "difference in success has Price and Bonett's interval and Fisher's exact test, "
        "stratified by model and task. Both hold from one model up."
    )
    if any(each.success_difference.low is not None for each in headline.comparisons):
        yield (
            "Models in general: the median over pairs, or for success the mean difference, with "
            f"an interval from {RESAMPLES:,} resamples of whole models and a sign-flip test by "
            f"model. It needs {MIN_MODELS} models. Wilcoxon's test, and the odds ratio from a "
            "logistic GEE clustered by model, are second opinions that decide no verdict."
        )
    yield (
        "A median of a few skewed runs is too high on average. So a reduction's interval and test "
        "also allow for the bias that a skewness of "
        f"{ASSUMED_SKEW:g} on the log scale would give. The estimate itself is not corrected."
    )
    yield (
        f"A difference is shown when its interval leaves out zero and p is below {ALPHA:g}, after "
        "Holm's adjustment across tokens, cost and calls. “No difference shown” does not mean that "
        "there is none: the interval says how large one could still be."
    )
