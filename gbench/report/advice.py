"""The report's section on what to change."""

from collections.abc import Iterator
from typing import Any

from gbench import formats as n
from gbench.report.comparisons import link
from gbench.report.data import ReportData
from gbench.report.document import Block, Heading, Paragraph, Table
from gbench.results.advice import LEAST_SHARE

MOST_ROWS = 15  # in all, though each condition keeps its first; advice.csv has the rest


def section(data: ReportData) -> Iterator[Block]:
    if (advice := data.advice) is None or data.runs.empty:
        return
    least = n.percent(LEAST_SHARE)
    if advice.empty:
        yield Paragraph(f"No change was found that would save {least} of a condition's spend.")
        return
    unit = "at the prices and cache hits of the runs" if data.priced else "in tokens"
    said = [
        f"Each saving is a forecast for that change alone, {unit}, if the {data.noun} takes the "
        "same path. Savings overlap, so do not add them up."
    ]
    if data.scripted:
        said.append("A language model may need what a script does not.")
    if advice["sampled"].any():
        said.append("They are priced on a sample, but what is called unused is so in every run.")
    if rest := [name for name in data.among(data.runs) if name not in set(advice["condition"])]:
        said.append(f"Nothing that saves {least} was found under {n.listing(rest, 6)}.")
    shown = advice.groupby("condition").head(max(MOST_ROWS // advice["condition"].nunique(), 1))
    if len(shown) < len(advice):
        said.append(f"advice.csv has {len(advice) - len(shown):,} smaller ones.")
    yield Paragraph(" ".join(said))
    for name, own in shown.groupby("condition", sort=False):
        rows = own.to_dict("records")
        is_correct = own["saving_per_correct"].notna().all()
        yield Heading(f"Under {name}", 2)
        yield Table(
            [
                "Change",
                f"Saves per {'correct answer' if is_correct else 'run'}",
                "Share",
                "Seen in",
            ],
            [
                [
                    row["change"],
                    n.cost(row[f"saving_per_{'correct' if is_correct else 'run'}"], row["measure"]),
                    n.percent(row["share"]),
                    f"{row['runs']:,} of {n.plural(row['runs_examined'], 'run')}\n"
                    f"{row['tasks']:,} of {n.plural(row['tasks_examined'], 'task')}",
                ]
                for row in rows
            ],
            "" if is_correct else "No run was correct, so mend that first.",
            [link(str(name), data.scripted) | _narrowed(row) for row in rows],
        )


def _narrowed(row: dict[Any, Any]) -> dict[str, Any]:
    """To the tasks and models that show it, unless all runs do."""
    return {key: row[key] for key in ("task", "model") if row["runs"] < row["runs_examined"]}
