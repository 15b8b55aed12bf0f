"""The scaling study's report."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from gbench import formats as n
from gbench.report import cautions
from gbench.report.document import Block, Bullets, Document, Figure, Heading, Paragraph, Table
from gbench.study.params import Study
from gbench_lab.studies.scaling.figures import labels
from gbench_lab.studies.scaling.sweep import OWN_WINDOW

_ROW = ["task", "condition", "result_chars"]
_ROW_HEADINGS = ["Task", "Condition", "Results cut at"]
_METHOD = [
    "Each size is generated from the bundled seed, and has goldens of its own. Each size and "
    "result limit has a results folder, which gbench report opens like any other.",
    "Tokens are summed over all turns, with what is sent again on each. The context that a run "
    "needs is its largest request with the reply to it.",
    "A size fits a limit only if a run succeeded there. It exceeds the turn cap, or a model's own "
    "window, if that ended most runs. It exceeds a given window if the median run needs more.",
    "An estimate is where a power law through the two nearest sizes crosses the window. Nothing "
    "is said of sizes beyond the largest that was run.",
    "A scripted agent computes for free and has no window, so its context shows what a model "
    "would need to take the same path, and not that a model could.",
]


def sentences(summary: pd.DataFrame, breaks: pd.DataFrame, study: Study) -> list[str]:
    """For each model and task, the smallest and largest size at the limit nearest the study's."""
    cells = summary[summary["runs"] > 0].assign(label=labels)
    if cells.empty:
        return ["No run has a score."]
    chars = min(cells["result_chars"], key=lambda own: abs(own - study.limits.result_chars))
    passed = breaks.assign(label=labels).dropna(subset="exceeded_at")
    passed = passed[passed["result_chars"].eq(chars)]
    said = []
    for (model, task), own in cells[cells["result_chars"].eq(chars)].groupby(["label", "task"]):
        ends = sorted({own["accounts"].min(), own["accounts"].max()})
        parts = [
            f"{', then '.join(_tokens(series[series['accounts'].eq(size)]) for size in ends)} "
            f"under {condition}"
            for condition, series in own.groupby("condition")
        ]
        said.append(
            f"{model} on {task}, with results cut at {chars:,} characters. Tokens to a correct "
            f"answer at {' and then '.join(map(n.count, ends))} accounts: {'; '.join(parts)}."
            + _limits_passed(passed[passed["label"].eq(model) & passed["task"].eq(task)])
        )
    return said


def limit_tables(breaks: pd.DataFrame) -> Iterator[Table]:
    for model, own in breaks.assign(label=labels).groupby("label", sort=False):
        names = [_limit_name(limit) for limit in own["limit"].unique()]
        rows = [
            [task, condition, n.count(chars), *(_fit(row) for _, row in series.iterrows())]
            for (task, condition, chars), series in own.groupby(_ROW)
        ]
        caption = f"{model}: the number of accounts at which each limit is passed."
        yield Table([*_ROW_HEADINGS, *names], rows, caption)


def compose(
    study: Study,
    summary: pd.DataFrame,
    breaks: pd.DataFrame,
    figures: list[Path],
    unfinished: str | None,
) -> Document:
    notes = [cautions.SCRIPTED] if summary["scripted"].any() else []
    if unfinished:
        notes.append(f"Unfinished: {unfinished}")
    if errored := int(summary["errored_runs"].sum()):
        notes.append(f"{n.plural(errored, 'run')} broke or were cut short, and have no score.")
    blocks: list[Block] = [Paragraph(text, "verdict") for text in sentences(summary, breaks, study)]
    blocks += [*([Bullets(notes)] if notes else []), Heading("Tokens to a correct answer")]
    blocks += [*map(Figure, figures[:1]), *_token_tables(summary)]
    blocks += [Heading("Where a surface stops fitting"), *map(Figure, figures[1:])]
    blocks += [*limit_tables(breaks), Heading("Method"), Bullets(_METHOD)]
    subtitle = f"{study.name} · {n.plural(int(summary['runs'].sum()), 'scored run')}"
    return Document("How the cost of a correct answer scales", subtitle, blocks)


def _token_tables(summary: pd.DataFrame) -> Iterator[Table]:
    sizes = sorted(summary["accounts"].unique())
    for model, own in summary.assign(label=labels).groupby("label", sort=False):
        rows = [
            [task, condition, n.count(chars)]
            + [_with_successes(series[series["accounts"].eq(size)]) for size in sizes]
            for (task, condition, chars), series in own.groupby(_ROW)
        ]
        columns = [*_ROW_HEADINGS, *(f"{size:,} accounts" for size in sizes)]
        caption = f"{model}: median tokens of the successes. A bare number means all were exact."
        yield Table(columns, rows, caption)


def _tokens(cell: pd.DataFrame) -> str:
    if not cell["runs"].sum():
        return "no scored run"
    return n.count(cell["tokens"].iloc[0]) if cell["successes"].sum() else "no success"


def _with_successes(cell: pd.DataFrame) -> str:
    runs, successes, exact = cell[["runs", "successes", "exact_runs"]].sum()
    rest = f" ({successes} of {runs} succeeded, {exact} exact)" if exact < runs else ""
    return _tokens(cell) + (rest if successes else "")


def _limit_name(limit: int | str) -> str:
    return limit if isinstance(limit, str) else f"{n.compact(limit)} window"


def _limits_passed(passed: pd.DataFrame) -> str:
    def limit(row: pd.Series) -> str:
        at = "at " if n.known(row["estimate"]) else ""
        whose = "its" if row["limit"] == OWN_WINDOW else "the"
        return f"{whose} {_limit_name(row['limit'])} {at}{_fit(row)} accounts"

    return "".join(
        f" Under {condition} it outgrows {n.listing(limit(row) for _, row in own.iterrows())}."
        for condition, own in passed.groupby("condition")
    )


def _fit(row: pd.Series) -> str:
    fits, exceeded = n.count(row["fits_at"]), n.count(row["exceeded_at"])
    if n.known(row["estimate"]):
        return f"about {n.count(row['estimate'])}"
    if n.known(row["exceeded_at"]):
        return f"between {fits} and {exceeded}" if n.known(row["fits_at"]) else f"by {exceeded}"
    return f"fits at {fits}" if n.known(row["fits_at"]) else "unknown: no success"
