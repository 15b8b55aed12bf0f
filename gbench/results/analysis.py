"""What the analysis notebook saves, and the report notebooks read."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from gbench import stats
from gbench.cells import definitions, edited
from gbench.files import digest, write_atomically
from gbench.formats import listing
from gbench.messages import say
from gbench.results.csvfile import write_csv
from gbench.results.loaded import Results
from gbench.results.scores import table_as_json, table_from_json
from gbench.stats.analysis import bundled_method
from gbench.stats.cells import agent_of, is_unfinished
from gbench.stats.headline import CELL, Headline, Record

SAVED = Path(".derived", "analysis.json")
_FLAGS = ["scripted", "errored", "solved", "exact", "outcome"]
_NUMBERS = [
    *("correctness", "total_tokens", "cost_usd", "tool_calls", "turns", "unauthorized_rows"),
    *("duplicate_rows", "offtarget_write_attempts", "offtarget_rows_landed"),
]


class Method(Record):
    """What a report may say of the statistics, as the notebook that ran them put it."""

    sentences: list[str]  # the Method section's paragraphs, from the baseline on
    min_models: int  # to speak of models in general
    min_tasks: int  # to speak of other tasks like these
    over_pairs: str  # how the scope of models sums up the pairs, such as "median"
    edits: list[str] = []  # sentences on how this analysis departs from gbench's own


@dataclass(frozen=True, repr=False)
class StudyAnalysis:
    results: Results  # its table holds the runs that were analysed, and no others
    headline: Headline
    pairs: pd.DataFrame  # as pairs.csv
    by_model: pd.DataFrame  # tokens and their reduction, for each model, condition and criterion
    by_task: pd.DataFrame  # the same for each task, in the headline's own agent
    method: Method


def open_analysis(results: Results, folder: Path, baseline: str | None = None) -> StudyAnalysis:
    """The analysis that 03_analysis saved in `folder`, if it is of these runs and that baseline.

    If not, the functions of the working folder's 03_analysis make and save one, and it says so.

    >>> analysis = open_analysis(*open_results("results/pilot"))  # doctest: +SKIP
    >>> analysis.headline.baseline  # doctest: +SKIP
    'direct'
    """
    saved = _read(results, folder)
    if saved and baseline in (None, saved.headline.baseline):
        return saved
    parts = definitions("03_analysis").analysis_of(results, results.table, baseline)
    cause = "There was no saved analysis"
    if (folder / SAVED).exists():
        cause = f"The saved analysis was not of {'this baseline' if saved else 'these very runs'}"
    save_analysis(results, folder, **parts)
    say(f"{cause}, so one was made of all the runs, by the functions in 03_analysis as last saved.")
    return _assembled(results, **parts)


def analyse(results: Results, baseline: str | None = None) -> StudyAnalysis:
    """An analysis of all the runs by gbench's own 03_analysis. It is not saved."""
    return _assembled(results, **bundled_method().analysis_of(results, results.table, baseline))


def save_analysis(results: Results, folder: Path, **parts: Any) -> list[Path]:
    """Write what `analysis_of` in 03_analysis gave, and return the files that people read.

    >>> save_analysis(results, folder, **analysis_of(results, results.table))  # doctest: +SKIP
    """
    analysis = _assembled(results, **parts)
    tables = {name: getattr(analysis, name) for name in ("pairs", "by_model", "by_task")}
    if not analysis.results.table.equals(results.table):
        tables["runs"] = analysis.results.table
    content = {
        "of": _fingerprint(results.table),
        "method": analysis.method.model_dump(),
        "tables": {name: table_as_json(table) for name, table in tables.items()},
    }
    scores = results.save_scores(folder)
    headline_json, pairs_csv = folder / "headline.json", folder / "pairs.csv"
    (folder / SAVED).unlink(missing_ok=True)  # so that a kill leaves no mix of old and new
    write_csv(analysis.pairs, pairs_csv)
    write_atomically(headline_json, analysis.headline.model_dump_json(indent=1) + "\n")
    write_atomically(folder / SAVED, json.dumps(content))
    return [headline_json, pairs_csv, *scores]


def _assembled(
    results: Results, table: pd.DataFrame, method: dict[str, Any], **rest: Any
) -> StudyAnalysis:
    if "names" in method:
        method = dict(method)
        names, headline = method.pop("names"), rest["headline"]
        method["edits"] = list(_edits(results.table, table, names))
        if headline.other_agents:  # a task's row would pool them
            own = table[agent_of(table).eq(headline.agent)]
            rest["by_task"] = names["tables_of"](own, headline.baseline)["by_task"]
    return StudyAnalysis(replace(results, table=table), method=Method(**method), **rest)


def _edits(whole: pd.DataFrame, analysed: pd.DataFrame, names: dict[str, Any]) -> Iterator[str]:
    left_out = (
        whole["condition"].value_counts().sub(analysed["condition"].value_counts(), fill_value=0)
    )
    if counts := [f"{size:,.0f} under {name}" for name, size in left_out.items() if size > 0]:
        yield f"An edited analysis notebook left some runs out of these results: {listing(counts)}."
    elif not whole.sort_index().equals(analysed.reindex(columns=whole.columns).sort_index()):
        yield "An edited analysis notebook changed the table of runs before analysing it."
    if changed := edited(names, "03_analysis"):
        yield f"This is not the standard analysis: an edited notebook changed {listing(changed)}."


def _read(results: Results, folder: Path) -> StudyAnalysis | None:
    with suppress(OSError, ValueError, KeyError, TypeError):
        saved = json.loads((folder / SAVED).read_bytes())
        if saved["of"] == _fingerprint(results.table):
            tables = {name: table_from_json(table) for name, table in saved["tables"].items()}
            headline = Headline.model_validate_json((folder / "headline.json").read_bytes())
            runs = tables.pop("runs", results.table)
            return _assembled(results, runs, saved["method"], headline=headline, **tables)
    return None


def _fingerprint(table: pd.DataFrame) -> str:
    """Of what the statistics read, so it is the same for a table and for its runs_raw.csv."""
    runs = stats.marked(table).reindex(columns=[*CELL, *_FLAGS, *_NUMBERS])
    text = runs.astype(dict.fromkeys(_NUMBERS, float)).to_csv(index=False, float_format="%.10g")
    text += "unfinished" * is_unfinished(table)
    return digest(text.encode(errors="replace"), 64)
