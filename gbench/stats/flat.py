"""A headline's comparisons as one flat table, for reading and filtering."""

from collections.abc import Iterator

import pandas as pd

from gbench.stats.headline import Analysis, Comparison, Interval

MEASURES = ["token_reduction", "cost_reduction", "call_reduction", "success_difference"]
SCRIPTED = "these scripted agents"
LABELS = ["condition", "criterion", "measure", "scope"]
FIGURES = ["estimate", "low", "high", "p"]


def findings(analysis: Analysis) -> pd.DataFrame:
    """One row for each condition, criterion, measure and scope.

    >>> findings(analyse(runs, "old")).query("verdict == 'worse'")  # doctest: +SKIP
    """
    rows = [
        found.model_dump(mode="json")
        | dict(zip(LABELS, (each.condition, each.criterion, measure, scope), strict=True))
        for each in analysis.comparisons
        for measure, scope, found in _found(each, analysis.scripted)
    ]
    table = pd.DataFrame(rows, columns=[*LABELS, *FIGURES, "verdict"])
    return table.astype(dict.fromkeys(FIGURES, float)).set_index(LABELS)


def _found(comparison: Comparison, scripted: bool) -> Iterator[tuple[str, str, Interval]]:
    overall = comparison.per_correct_reduction
    scope = SCRIPTED if scripted else overall.scope.replace("_", " ")
    yield "per_correct_reduction", scope, overall
    for measure in MEASURES:
        effect = getattr(comparison, measure)
        if effect.scope == "tasks":
            yield measure, "tasks", effect.tasks
        if not scripted:
            yield measure, "these models", effect.these_models
        yield measure, SCRIPTED if scripted else "models in general", effect
