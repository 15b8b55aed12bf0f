"""What figures and reports are drawn from: an analysis, with its runs labelled for display."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import cycle
from pathlib import PurePath
from urllib.parse import urlsplit

import numpy as np
import pandas as pd

from gbench import formats as n
from gbench import stats, via, worlds
from gbench.report import claims, style, token_parts
from gbench.results.advice import advise
from gbench.results.analysis import StudyAnalysis
from gbench.results.loaded import Results
from gbench.results.manifest import ConditionRecord
from gbench.stats.cells import agent_of, model_names, with_kind
from gbench.stats.headline import Comparison, Headline
from gbench.study.agent import SCRIPT

MODEL = ["model", "effort"]
# A runs_raw.csv may lack these, which is the same as leaving them blank.
_OPTIONAL = [
    *("rows_written", "unauthorized_rows", "write_attempts", "offtarget_rows_landed"),
    *("source_tables_changed", "source_integrity_checked", "set_f1", "action_f1"),
    *("productive_calls", "redundant_calls", "irrelevant_calls", *token_parts.PARTS),
    *("usage_estimated", "turn_cap", "hit_turn_cap", "results_cut", "descriptions_cut"),
    "writes_refused",
]


@dataclass(frozen=True, repr=False)
class ReportData:
    """An analysis and its runs, with the names, colours and footnotes that figures share.

    Like the headline, `runs` is of the language models, and of scripted agents only when there
    is nothing else. It is also of one agent: `other_agents` has the rest. No figure pools them.

    >>> data = ReportData(open_analysis(results, folder))  # doctest: +SKIP
    >>> data.runs.groupby("condition").total_tokens.median()  # doctest: +SKIP
    """

    analysis: StudyAnalysis

    @property
    def results(self) -> Results:
        return self.analysis.results

    @property
    def headline(self) -> Headline:
        return self.analysis.headline

    @property
    def agent(self) -> str:
        """The outside agent that made these runs. It is empty for gbench's loop."""
        return self.headline.agent or ""

    @cached_property
    def other_agents(self) -> list["ReportData"]:
        """The same data for each further agent, less the rows by task."""
        alone = self.headline.model_copy(update={"other_agents": [], "scripted_agents": None})
        rest = replace(self.analysis, by_task=self.analysis.by_task[:0])
        return [
            ReportData(replace(rest, headline=alone.model_copy(update=dict(each))))
            for each in self.headline.other_agents
        ]

    @property
    def section(self) -> str:
        """The heading of this agent's part of the report, where several ran."""
        return f"In {via.shown(self.agent)}"

    @cached_property
    def every_run(self) -> pd.DataFrame:
        """Runs of every kind and agent, errored ones included, each with its model's `label`."""
        runs = stats.marked(self.results.table)
        runs = runs.assign(**{name: np.nan for name in _OPTIONAL if name not in runs})
        runs["tokens_client"] = runs.get("tokens_client", 0)
        models = runs[[*MODEL, "scripted"]].drop_duplicates()
        names = model_names(models.assign(model=models["model"].map(self._names(runs))))
        labels = with_kind(style.short_names(names), models["scripted"])
        return runs.merge(models[MODEL].assign(label=labels), on=MODEL)

    @cached_property
    def attempted(self) -> pd.DataFrame:
        """The runs of the headline's kind and agent, errored ones included."""
        runs = self.every_run
        return runs[runs["scripted"].eq(self.scripted) & agent_of(runs).eq(self.agent)]

    @cached_property
    def runs(self) -> pd.DataFrame:
        """Those of them that have a score."""
        return self.attempted[~self.attempted["errored"]]

    @cached_property
    def reads(self) -> pd.DataFrame:
        """The scored runs of tasks that write nothing."""
        return self.runs[~self.runs["task"].isin(self.write_tasks)]

    @cached_property
    def write_tasks(self) -> set[str]:
        if self.results.manifest:
            return {name for name, own in self.results.manifest.tasks.items() if own.task.is_write}
        written = self.every_run[["rows_written", "unauthorized_rows"]].notna().any(axis=1)
        return set(self.every_run["task"][written])

    @cached_property
    def token_parts(self) -> pd.DataFrame:
        """The mean run's tokens by part, for each condition's best known path and models."""
        best = token_parts.best_path(self.every_run, self.results.folder)
        return self.in_order(token_parts.mean_parts(self.runs, best, self.noun))

    @cached_property
    def advice(self) -> pd.DataFrame | None:
        """The changes that would save most, as in advice.csv. It takes a results folder.

        An outside agent chooses what the model gets, so its runs do not show what a change saves.
        """
        folder, manifest = self.results.folder, self.results.manifest
        if self.agent or not (folder and manifest):
            return None
        scored = self.in_order(self.runs)
        return advise(scored, self.every_run, folder, manifest, self.headline.measure)

    @property
    def paired(self) -> list[Comparison]:
        """The comparisons of correct runs that have tokens to compare."""
        return [c for c in self.headline.leading if c.token_reduction.leading.estimate is not None]

    @cached_property
    def described(self) -> dict[str, str]:
        """What each condition is, where the study, a world or the publisher says."""
        known = dict(self.published.conditions) if self.published else {}
        if manifest := self.results.manifest:
            known = {name: _describe(record) for name, record in manifest.conditions.items()}
            alike = Counter(known.values())
            for name, record in manifest.conditions.items():
                size = max(record.opening_chars.values(), default=0)
                if size and known[name] and alike[known[name]] > 1 and not record.description:
                    known[name] += f"; {size:,} characters of definitions and instructions"
        return {name: style.printable(known[name]) for name in self.conditions if known.get(name)}

    @cached_property
    def conditions(self) -> list[str]:
        """In the study's order, and the baseline last."""
        return self.results.conditions(self.headline.baseline)

    @cached_property
    def short(self) -> dict[str, str]:
        """Each condition's name, of a length that fits a figure."""
        return _short(self.conditions)

    @cached_property
    def short_tasks(self) -> dict[str, str]:
        return _short(self.headline.tasks)

    def shortened(self, text: str) -> str:
        """A text with the conditions' short names."""
        for name in sorted(self.short, key=len, reverse=True):
            text = text.replace(name, self.short[name])
        return text

    @cached_property
    def colors(self) -> dict[str, str]:
        return style.colors(self.conditions, self.headline.baseline)

    @cached_property
    def markers(self) -> dict[str, str]:
        """Shapes say what colours do, for print in grey."""
        return dict(zip(self.conditions, cycle(style.MARKERS)))

    @property
    def scripted(self) -> bool:
        return self.headline.scripted

    @property
    def noun(self) -> str:
        return claims.noun(self.scripted)

    @property
    def priced(self) -> bool:
        """Where nothing costs money, figures of cost show tokens."""
        return self.headline.measure == "usd"

    @property
    def published(self) -> worlds.Published | None:
        return worlds.published_in(self.headline.published_by)

    def summary(self, runs: pd.DataFrame, by: Sequence[str]) -> pd.DataFrame:
        """matrix.csv's rates, medians and intervals, for any groups within conditions."""
        return self.in_order(stats.summarise(runs, by))

    def among(self, frame: pd.DataFrame) -> list[str]:
        """The conditions that a frame has, in order."""
        found = set(frame["condition"])
        return [name for name in self.conditions if name in found]

    def in_order(self, frame: pd.DataFrame) -> pd.DataFrame:
        """A frame's rows, in the order of their conditions."""
        order = frame["condition"].map(self.conditions.index).to_numpy()
        return frame.iloc[order.argsort(kind="stable")].reset_index(drop=True)

    def legend(self, conditions: Iterable[str]) -> dict[str, str | tuple[str, str]]:
        return {self.short[name]: (self.colors[name], self.markers[name]) for name in conditions}

    def title(self, claim: str) -> str:
        """A claim as a figure's title, which names any scripted or outside agent."""
        return claims.whose(claim, self.scripted, self.headline.agent)

    def extremes(self, values: pd.Series, write: Callable[[float], str], unit: str = "") -> str:
        """Values by condition as the end of a title: "was 5 under a and 9 under b", or a range."""
        ordered = values.dropna().sort_values(kind="stable")
        if len(ordered) == 2:
            ordered = ordered[[name for name in self.conditions if name in ordered]]
        alike: dict[str, list[str]] = {}
        for name, value in ordered.items():
            alike.setdefault(write(value) + unit, []).append(self.short[name])
        if len(alike) == 1 and len(ordered) > 1:
            return f"was {next(iter(alike))} under every condition"
        said = [
            f"{value} under {n.listing(names) if len(names) < 3 else f'{len(names)} conditions'}"
            for value, names in alike.items()
        ]
        if len(ordered) > 2:
            return f"ranged from {said[0]} to {said[-1]}"
        return f"was {n.listing(said) or 'not recorded'}"

    def note(self, method: str = "", intervals: str = "", drawn: bool = True) -> str:
        """A figure's footnote, with what it needs to be true away from the report.

        It speaks of `intervals` only if any is `drawn`.
        """
        intervals = intervals if drawn else "There are too few runs for an interval."
        scripted = "Scripted agents, not language models: they repeat, so no intervals."
        parts = [method, scripted if self.scripted else intervals, self.results.own_rule]
        parts += self.analysis.method.edits
        errored = self.attempted.groupby("condition")["errored"].sum()
        if counts := [f"{size:,} under {self.short[c]}" for c, size in errored.items() if size]:
            parts.append(f"Left out, without a score: {n.listing(counts)}.")
        if published := self.published:
            parts.append(f"Runs published by {published.publisher} ({published.repository}).")
        return " ".join(filter(None, parts)).strip()

    def _names(self, runs: pd.DataFrame) -> dict[str, str]:
        """A model's label, or its id less the provider, while that tells the models apart."""
        known = self.results.manifest.models if self.results.manifest else {}
        labels = {m: known[m].label if m in known else m for m in runs["model"].unique()}
        names = {
            m: m.split("/")[-1]
            if label in (m, via.split(m)[0])
            else via.name_of(label, via.split(m)[1])
            for m, label in labels.items()
        }
        return names if len(set(names.values())) == len(names) else {m: m for m in names}


def _short(names: Sequence[str]) -> dict[str, str]:
    return dict(zip(names, style.short_names(pd.Series(names)), strict=True))


def _program(command: str) -> str:
    """With the script's name, since `python` alone tells no two apart."""
    first, *rest = command.split()
    return " ".join([first, *(PurePath(word).name for word in rest[:1] if SCRIPT.fullmatch(word))])


def _describe(record: ConditionRecord) -> str:
    """A command's arguments and a URL's path may be secret, and reports are sent on."""
    given = record.endpoint
    said = [world.describe(given) for world in worlds.installed()]
    said += [f"the MCP server at {urlsplit(given['url']).hostname}"] if "url" in given else []
    said += [f"an MCP server run by {_program(given['command'])}"] if "command" in given else []
    if servers := [key.removeprefix("server ") for key in given if key.startswith("server ")]:
        said.append(f"the MCP server{'s' * (len(servers) > 1)} {n.listing(servers, 5)}")
    what = next(filter(None, said), "")
    layers = {"find_run": "behind find and run", "hide_tools": "partly hidden"}
    parts = [what, *(text for key, text in layers.items() if what and key in given)]
    if what and "through" in given:
        parts.append(f"through {_program(given['through'])}")
    if "MCP server" in what and (tools := max(map(len, record.tools.values()), default=0)):
        parts.append(f"with {n.plural(tools, 'tool')}")
    return record.description or ", ".join(parts)
