"""A study's runs as tables, from a results folder, a file or a DataFrame."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from gbench import paths, worlds
from gbench.errors import GbenchError
from gbench.formats import plural
from gbench.records import Run, RunKey
from gbench.results import scores, sources
from gbench.results.breakdown import tool_of
from gbench.results.csvfile import write_csv
from gbench.results.manifest import Manifest
from gbench.results.outdated import drop_replaced
from gbench.results.rulings import Rulings
from gbench.results.run_view import RunView
from gbench.results.runs_csv import read_runs_csv
from gbench.results.scores import Revise
from gbench.results.store import read_manifest, read_run, run_named
from gbench.stats.baseline import widest_first
from gbench.stats.cells import is_unfinished, matrix
from gbench.stats.given import from_frame

_SHARED = {*RunKey._fields, "agent", "scripted", "provider", "cost_per_correct"}


@dataclass(frozen=True, repr=False)
class Results:
    table: pd.DataFrame  # one row a run, as in runs_raw.csv
    name: str
    manifest: Manifest | None = None
    folder: Path | None = None
    file: Path | None = None  # the file that was read
    fingerprint: str = ""  # of the folder, when it was read
    own_rule: str | None = None  # set when the scores are not those of gbench's scorer

    def __repr__(self) -> str:
        counts = [plural(self.table[key].nunique(), key) for key in ("model", "task", "condition")]
        counts += ["unfinished"] if self.unfinished else []
        return f"<{self.name}: {plural(len(self.table), 'run')}, {', '.join(counts)}>"

    @property
    def unfinished(self) -> str | None:
        """Why some runs have no score, and how to go on."""
        if self.manifest and self.manifest.unfinished:
            return self.manifest.unfinished
        return "it was stopped before all its runs were done" if is_unfinished(self.table) else None

    @property
    def path(self) -> Path:
        """The folder or the file that was read."""
        return self.folder or self.file or Path(self.name)

    @property
    def published_by(self) -> str | None:
        """The repository in which these runs were published, if any."""
        found = worlds.published(list(self.table["total_tokens"]))
        return found.repository if found else None

    @cached_property
    def turns(self) -> pd.DataFrame:
        """One row a model call, with its tokens, cost and text."""
        rows = [
            key
            | {"turn": number, "calls": len(turn.calls), "input": turn.usage.input}
            | turn.usage.model_dump(exclude={"served"})
            | {"cost_usd": self._manifest.models[run.key.model].price.cost(turn.usage)}
            | turn.model_dump(include={"finish_reason", "seconds", "text", "aside"})
            | ({"thread": turn.thread} if "agent" in key else {})
            for key, run in self._runs()
            for number, turn in enumerate(run.conversation.turns, 1)
        ]
        return pd.DataFrame(rows)

    @cached_property
    def calls(self) -> pd.DataFrame:
        """One row a tool call, with its arguments and its result as the model saw it."""
        rows = [
            key | {"turn": number, "tool": tool_of(call)} | call.model_dump()
            for key, run in self._runs()
            for number, turn in enumerate(run.conversation.turns, 1)
            for call in turn.calls
        ]
        return pd.DataFrame(rows)

    def run(self, row: Any = None, /, **wanted: str | int) -> RunView:
        """The run of a row of any of these tables, or the first with these values.

        >>> results.run(results.table.iloc[3])  # doctest: +SKIP
        >>> results.run(model="openai/gpt-6-luna", run=2)  # doctest: +SKIP
        """
        found = self._row(row, wanted)
        run = self._read(found)
        price = self._manifest.models[run.key.model].price
        return RunView(
            run, self._manifest.tasks[run.task], price, found.to_dict(), Rulings(self.path)
        )

    def baseline(self, given: str | None = None) -> tuple[str, str]:
        """The condition that the others are compared with, and why."""
        return sources.choose_baseline(widest_first(self.table), given, self.manifest)

    def conditions(self, baseline: str) -> list[str]:
        """In the study's order, or else by name, and the baseline last."""
        found = set(self.table["condition"])
        names = dict.fromkeys(
            [*(self.manifest.conditions if self.manifest else ()), *sorted(found)]
        )
        return sorted((name for name in names if name in found), key=baseline.__eq__)

    def save_scores(self, out_dir: Path) -> list[Path]:
        """Write runs_raw.csv and matrix.csv, and keep these scores for the later notebooks."""
        sources.check_out_dir(self.file or self.folder, out_dir)
        runs_csv, matrix_csv = out_dir / sources.RUNS_CSV, out_dir / "matrix.csv"
        if not sources.same_file(self.file, runs_csv):
            write_csv(self.table, runs_csv)
        write_csv(matrix(self.table), matrix_csv)
        if self.folder:
            scores.save(self.table, self.own_rule, self.fingerprint, out_dir)
        drop_replaced(out_dir)
        return [runs_csv, matrix_csv]

    @property
    def _manifest(self) -> Manifest:
        if self.manifest is None:
            raise self._scores_only()
        return self.manifest

    def _read(self, row: pd.Series) -> Run:
        if self.folder is None:
            raise self._scores_only()
        return read_run(run_named(self.folder, row["run_file"]))

    def _scores_only(self) -> GbenchError:
        return GbenchError(f"{self.name} holds scores only; runs open from a results folder")

    def _runs(self) -> Iterator[tuple[dict[str, Any], Run]]:
        """Each with its key as the table has it."""
        names = [*RunKey._fields, *self.table.columns.intersection(["agent"])]
        for _, row in self.table.iterrows():
            yield {name: row[name] for name in names}, self._read(row)

    def _row(self, given: Any, wanted: dict[str, Any]) -> pd.Series:
        """A row that is shown may lack some of a run's key, so its label settles a tie."""
        if isinstance(given, pd.DataFrame):
            if given.empty:
                raise GbenchError("that table has no rows")
            given = given.iloc[0]
        label = given.name if isinstance(given, pd.Series) else given
        if isinstance(given, pd.Series):
            wanted = {key: given[key] for key in RunKey._fields if key in given} | wanted
        rows = self.table
        for column, value in wanted.items():
            if column not in rows:
                raise GbenchError(f"there is no column '{column}'; use {', '.join(RunKey._fields)}")
            if not rows[column].eq(value).any():
                known = ", ".join(map(str, rows[column].unique()[:20]))
                raise GbenchError(f"no such run has {column} {value!r}; there is {known}")
            rows = rows[rows[column].eq(value)]
        if given is None or len(rows) == 1:
            return rows.iloc[0]
        # A row of a summary has a label too, but none of one run's own measurements.
        own = not isinstance(given, pd.Series) or len(set(given.index) & set(rows) - _SHARED)
        if not (own and pd.api.types.is_integer(label) and label in rows.index):
            raise GbenchError("that is no row of one run; give a row of the table, or its values")
        return rows.loc[label]


def load(
    source: str | Path | pd.DataFrame,
    name: str | None = None,
    revise: Revise | None = None,
    saved_in: str | Path | None = None,
) -> Results:
    """A folder's runs are scored afresh, unless `saved_in` holds the scores of these very runs."""
    if isinstance(source, pd.DataFrame):
        return Results(from_frame(source), name or "runs")
    with sources.located(source) as path:
        if not path.is_dir():
            return Results(read_runs_csv(path), name or sources.label(source, path), file=path)
    manifest = read_manifest(path)
    state = scores.fingerprint(path, manifest)
    saved = scores.read(state, paths.typed(saved_in, "source")) if saved_in else None
    table, rule = saved or scores.derive(path, revise, state)
    return Results(table, name or manifest.name, manifest, path, None, state, rule)
