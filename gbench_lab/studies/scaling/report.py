"""The scaling study's report."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from gbench import formats as n
from gbench.report import ReportData, cautions, method
from gbench.report.cautions import without_errors
from gbench.report.claims import whose
from gbench.report.document import Block, Bullets, Document, Figure, Heading, Paragraph, Table
from gbench.results import load, store
from gbench.results.analysis import analyse
from gbench.stats.cells import model_names, with_kind
from gbench.study.params import Study
from gbench_lab.studies.scaling.sweep import OWN_WINDOW, SERIES, points

_ROW = ["task", "condition", "result_chars"]
_ROW_HEADINGS = ["Task", "Condition", "Results cut at"]
_METHOD = [
    "Each size is generated from the bundled seed, and has goldens of its own. Each size and "
    "result limit has a results folder, which gbench report opens like any other.",
    "Tokens are summed over all turns, with what is sent again on each. The context that a run "
    "needs is its largest request with the reply to it.",
    "A size fits a limit only if a run was correct there. It exceeds the turn cap, or a model's "
    "own window, if that ended most runs. It exceeds a given window if the median run needs more.",
    "An estimate is where a power law through the two nearest sizes crosses the window. Nothing "
    "is said of sizes beyond the largest that was run.",
    "A scripted agent computes for free and has no window, so its context shows what a model "
    "would need to take the same path, and not that a model could.",
]


def labels(frame: pd.DataFrame) -> pd.Series:
    """Each row's model, marked if it is scripted.

    >>> summary.assign(label=labels)  # doctest: +SKIP
    """
    return with_kind(model_names(frame), frame["scripted"])


def titles(cells: pd.DataFrame) -> dict[str, str]:
    """The finding of each figure, by the column that it draws.

    >>> titles(summary)["turns"]  # doctest: +SKIP
    "A run's turns reached 6 under federated and 15 under passthrough"
    """
    own = cells[cells["scripted"].eq(cells["scripted"].all())]  # language models, if there are any
    return {
        "tokens": _growth(own),
        "peak_tokens": _most(own, "peak_tokens", "the largest request, with its reply,", " tokens"),
        "turns": _most(own, "turns", "a run's turns"),
    }


def verdict(summary: pd.DataFrame, breaks: pd.DataFrame, study: Study) -> list[str]:
    """For each model and task, the smallest and largest size at the limit nearest the study's.

    >>> print(*verdict(summary, breaks, study))  # doctest: +SKIP
    """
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
    out_dir: Path,
    summary: pd.DataFrame,
    breaks: pd.DataFrame,
    figures: list[Path],
    unfinished: str | None,
) -> Document:
    """The report, from what the notebook computed and drew.

    >>> compose(study, folder, summary, breaks, drawn, None).write(folder)  # doctest: +SKIP
    """
    notes = [cautions.SCRIPTED] if summary["scripted"].any() else []
    if unfinished:
        notes.append(f"Unfinished: {without_errors(unfinished)}")
    if errored := int(summary["errored_runs"].sum()):
        notes.append(f"{n.plural(errored, 'run')} broke or were cut short, and have no score.")
    blocks: list[Block] = [Paragraph(text, "verdict") for text in verdict(summary, breaks, study)]
    blocks += [*([Bullets(notes)] if notes else []), Heading("Tokens to a correct answer")]
    blocks += [*map(Figure, figures[:1]), *_token_tables(summary)]
    blocks += [Heading("Where a run stops fitting"), *map(Figure, figures[1:])]
    blocks += [*limit_tables(breaks), Heading("Method"), Bullets(_METHOD)]
    blocks += [Heading("What was run"), *_what_was_run(study, out_dir)]
    subtitle = f"{study.name} · {n.plural(int(summary['runs'].sum()), 'scored run')}"
    return Document("How the cost of a correct answer scales", subtitle, blocks)


def _what_was_run(study: Study, out_dir: Path) -> Iterator[Block]:
    first = next(point for point in points(study, out_dir) if store.run_files(point.folder))
    yield Paragraph(
        f"This is the point with {first.accounts:,} accounts and results cut at "
        f"{first.result_chars:,} characters. The others differ in that limit, and in their data "
        "and so their goldens; each has its settings in its own folder's study.json."
    )
    yield from method.what_was_run(ReportData(analyse(load(first.folder))))


def _growth(cells: pd.DataFrame) -> str:
    """How tokens grew from the smallest size to the largest, under each condition."""
    by_size = cells[cells["exact_runs"] > 0].pivot(
        index=SERIES, columns="accounts", values="tokens"
    )
    if (
        by_size.shape[1] < 2
        or (growth := (by_size.iloc[:, -1] / by_size.iloc[:, 0]).dropna()).empty
    ):
        return "Tokens to a correct answer, by the size of the data"
    said = [f"{n.extent(own, n.times)} under {name}" for name, own in growth.groupby("condition")]
    small, large = by_size.columns[[0, -1]]
    claim = (
        f"from {small:,} to {large:,} accounts, tokens to a correct answer grew {n.listing(said)}"
    )
    return whose(claim, cells["scripted"].all())


def _most(cells: pd.DataFrame, y: str, name: str, unit: str = "") -> str:
    most = cells.groupby("condition")[y].max()
    said = [f"{n.compact(value)}{unit} under {condition}" for condition, value in most.items()]
    return whose(f"{name} reached {n.listing(said)}", cells["scripted"].all())


def _token_tables(summary: pd.DataFrame) -> Iterator[Table]:
    sizes = sorted(summary["accounts"].unique())
    for model, own in summary.assign(label=labels).groupby("label", sort=False):
        rows = [
            [task, condition, n.count(chars)]
            + [_with_successes(series[series["accounts"].eq(size)]) for size in sizes]
            for (task, condition, chars), series in own.groupby(_ROW)
        ]
        columns = [*_ROW_HEADINGS, *(f"{size:,} accounts" for size in sizes)]
        caption = f"{model}: median tokens of the correct runs. A bare number means that all were."
        yield Table(columns, rows, caption)


def _tokens(cell: pd.DataFrame) -> str:
    if not cell["runs"].sum():
        return "no scored run"
    return n.count(cell["tokens"].iloc[0]) if cell["exact_runs"].sum() else "none correct"


def _with_successes(cell: pd.DataFrame) -> str:
    runs, solved, exact = cell[["runs", "successes", "exact_runs"]].sum()
    bar = f"; {solved} solved by the published bar" if solved > exact else ""
    return _tokens(cell) + (f" ({exact} of {runs} correct{bar})" if exact < runs else "")


def _limit_name(limit: int | str) -> str:
    return limit if isinstance(limit, str) else f"{n.compact(limit)} window"


def _limits_passed(passed: pd.DataFrame) -> str:
    def limit(row: pd.Series) -> str:
        at = "at " if n.known(row["estimate"]) else ""
        owner = "its" if row["limit"] == OWN_WINDOW else "the"
        return f"{owner} {_limit_name(row['limit'])} {at}{_fit(row)} accounts"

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
    return f"fits at {fits}" if n.known(row["fits_at"]) else "unknown: none correct"
