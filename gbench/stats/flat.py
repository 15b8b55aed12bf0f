"""A headline's comparisons as one flat table, for reading and filtering."""

import pandas as pd

from gbench.stats.headline import Analysis, Effect, Finding

MEASURES = ["token_reduction", "cost_reduction", "call_reduction", "success_difference"]
LABELS = ["condition", "criterion", "measure", "scope"]
FIGURES = ["estimate", "low", "high", "p"]


def findings(analysis: Analysis) -> pd.DataFrame:
    """One row for each condition, criterion, measure and scope.

    >>> findings(analyse(runs, "old")).query("verdict == 'worse'")  # doctest: +SKIP
    """
    rows = [
        dict(zip(LABELS, (each.condition, each.criterion, measure, scope), strict=True))
        | found.model_dump(mode="json")
        for each in analysis.comparisons
        for measure in MEASURES
        for scope, found in _scopes(getattr(each, measure), analysis.scripted).items()
    ]
    table = pd.DataFrame(rows, columns=[*LABELS, *FIGURES, "verdict"])
    return table.astype(dict.fromkeys(FIGURES, float)).set_index(LABELS)


def _scopes(effect: Effect, scripted: bool) -> dict[str, Finding]:
    if scripted:
        return {"these scripted agents": effect}
    return {"these models": effect.these_models, "models in general": effect}
