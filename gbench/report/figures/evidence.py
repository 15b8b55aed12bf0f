"""What the figures and the report are made from."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

import gbench_lab as lab
from gbench import formats as n
from gbench import stats
from gbench.report.figures import style
from gbench.results.loaded import Results
from gbench.results.runs import runs_table
from gbench.results.store import BEST_PATH_FOLDER, run_files
from gbench.stats.conditions import is_priced
from gbench.stats.headline import Headline
from gbench_lab.studies.toolkits.findings import is_toolkit_study

MODEL = ["model", "effort"]


@dataclass(frozen=True, repr=False)
class Evidence:
    """A study's runs and their headline.

    Like the headline, `runs` is of the language models, and of scripted agents only when there
    is nothing else. No figure pools the two.
    """

    results: Results
    headline: Headline

    @cached_property
    def every_run(self) -> pd.DataFrame:
        """Marked runs of both kinds, errored ones included, each with its model's `label`."""
        runs = stats.marked(self.results.table)
        models = runs[[*MODEL, "scripted"]].drop_duplicates()
        names = stats.model_names(models.assign(model=models["model"].map(self._names(runs))))
        labels = stats.with_kind(style.short_names(names), models["scripted"])
        return runs.merge(models[MODEL].assign(label=labels), on=MODEL)

    @cached_property
    def best_path(self) -> pd.DataFrame:
        """The frugal agent's runs: the study's own, and those that were made beside it."""
        runs = self.every_run[self.every_run["model"].eq(lab.BEST_PATH_AGENT)]
        folder = self.results.folder
        if folder and run_files(folder / BEST_PATH_FOLDER):
            runs = pd.concat([runs, stats.marked(runs_table(folder / BEST_PATH_FOLDER))])
        return runs.drop_duplicates(["task", "condition"])

    @cached_property
    def attempted(self) -> pd.DataFrame:
        return self.every_run[self.every_run["scripted"].eq(self.scripted)]

    @cached_property
    def runs(self) -> pd.DataFrame:
        return self.attempted[~self.attempted["errored"]]

    @cached_property
    def by_model(self) -> pd.DataFrame:
        """One row a model and condition."""
        return stats.summarise(self.attempted, [*MODEL, "label", "condition"])

    @cached_property
    def write_tasks(self) -> set[str]:
        if self.results.manifest:
            return {name for name, own in self.results.manifest.tasks.items() if own.task.writes}
        written = self.every_run.reindex(columns=["rows_written", "unauthorized_rows"])
        return set(self.every_run["task"][written.notna().any(axis=1)])

    @cached_property
    def reads(self) -> pd.DataFrame:
        return self.runs[~self.runs["task"].isin(self.write_tasks)]

    @cached_property
    def conditions(self) -> list[str]:
        """In the study's order, and the baseline last."""
        return self.results.conditions(self.headline.baseline)

    @cached_property
    def short(self) -> dict[str, str]:
        """Each condition's name, of a length that fits a figure."""
        return dict(
            zip(self.conditions, style.short_names(pd.Series(self.conditions)), strict=True)
        )

    @cached_property
    def colors(self) -> dict[str, str]:
        return style.colors(self.conditions, self.headline.baseline)

    @cached_property
    def markers(self) -> dict[str, str]:
        """Shapes say what colours do, for print in grey."""
        shapes = style.MARKERS
        return {name: shapes[index % len(shapes)] for index, name in enumerate(self.conditions)}

    @property
    def scripted(self) -> bool:
        return self.headline.scripted

    @property
    def noun(self) -> str:
        return "scripted agent" if self.scripted else "model"

    @property
    def priced(self) -> bool:
        """Where nothing costs money, figures of cost show tokens."""
        return is_priced(self.runs)

    @property
    def is_toolkit_study(self) -> bool:
        return is_toolkit_study(self.headline)

    def among(self, frame: pd.DataFrame) -> list[str]:
        """The conditions that a frame has, in order."""
        found = set(frame["condition"])
        return [name for name in self.conditions if name in found]

    def legend(self, conditions: Iterable[str]) -> dict[str, str | tuple[str, str]]:
        return {self.short[name]: (self.colors[name], self.markers[name]) for name in conditions}

    def note(self, method: str = "", intervals: str = "") -> str:
        """A figure's footnote, which makes it true on its own."""
        parts = [method, "" if self.scripted else intervals]
        if self.scripted:
            parts.append("Scripted agents, not language models: they repeat, so no intervals.")
        errored = self.attempted.groupby("condition")["errored"].sum()
        if counts := [f"{size:,} under {self.short[c]}" for c, size in errored.items() if size]:
            parts.append(f"Errored runs left out: {n.listing(counts)}.")
        if self.headline.published_by:
            parts.append(f"Runs published by CData ({self.headline.published_by}).")
        return " ".join(filter(None, parts))

    def _names(self, runs: pd.DataFrame) -> dict[str, str]:
        """A model's label, or its id less the provider, while that tells the models apart."""
        known = self.results.manifest.models if self.results.manifest else {}
        labels = {m: known[m].label if m in known else m for m in runs["model"].unique()}
        names = {m: m.split("/")[-1] if label == m else label for m, label in labels.items()}
        return names if len(set(names.values())) == len(names) else {m: m for m in names}


class ReportData(Evidence):
    """What figures and reports are drawn from: `ReportData(open_analysis(...))`."""

    def __init__(self, analysis: Any) -> None:
        super().__init__(analysis.results, analysis.headline)
