"""The report of a replay: what changed since the recording. It has no interval and no test."""

import json
from pathlib import Path

import pandas as pd

from gbench import formats as n
from gbench.files import write_atomically
from gbench.report import advice
from gbench.report.document import Block, Document, Heading, Paragraph, Table
from gbench.report.replay_gate import CAUTION, Change, as_causes, findings, summed
from gbench.report.viewer import list_runs
from gbench.results.advice import advise
from gbench.results.loaded import Results
from gbench.results.recording import withheld_notes
from gbench.results.store import read_run, run_named
from gbench.stats.cells import marked

SUMMARY = "replay.json"


def replay_report(
    results: Results, out_dir: Path, report: bool = True, pdf: bool = False
) -> list[Path]:
    """Write a replay's tables, replay.json and report, and return their paths.

    >>> replay_report(*open_results("results/pilot-replay"))  # doctest: +SKIP
    """
    runs = marked(results.table)
    runs = runs[~runs["errored"]]
    changes = [_change(row, results.folder) for row in runs.to_dict("records")]
    checks = summed(changes)
    said = [_sentence(check) for check in checks if not check.task]
    if broken := len(results.table) - len(runs):
        said.append(f"{n.plural(broken, 'replay')} broke, and had no score.")
    said += withheld_notes([tool for change in changes for tool in change.withheld])
    # A verdict and its details are what the terminal prints.
    blocks = [Paragraph(CAUTION, "verdict"), *(Paragraph(text, "verdict") for text in said)]
    summary = {"replay": True, "checks": [check.model_dump(exclude={"worse"}) for check in checks]}
    written = [*results.save_scores(out_dir), out_dir / SUMMARY]
    write_atomically(written[-1], json.dumps(summary, indent=1, allow_nan=False))
    advised, section = _advice(results, runs) if report else (None, [])
    document = Document(
        "What the same path costs now",
        f"{results.name} · {n.plural(len(results.table), 'replayed run')}",
        [*blocks, *findings(checks), _per_correct(runs), *section],
        list_runs(results) if report else None,
        advised,
    )
    document.record(out_dir)
    return [*document.write(out_dir, pdf), *written] if report else written


def _advice(results: Results, runs: pd.DataFrame) -> tuple[pd.DataFrame | None, list[Block]]:
    """On the paths of language models, if there are any."""
    if runs.empty or not (results.folder and results.manifest):
        return None, []
    scripted = bool(runs["scripted"].all())
    runs = runs[runs["scripted"].eq(scripted)]
    measure = "usd" if runs["cost_usd"].gt(0).all() else "tokens"
    found = advise(runs, results.table, results.folder, results.manifest, measure)
    section = advice.section(found, list(runs["condition"].unique()), scripted)
    return found, [Heading(advice.TITLE), *section]


def _change(row: dict, folder: Path | None) -> Change:  # type: ignore[type-arg]
    replay = folder and read_run(run_named(folder, row["run_file"])).replay
    is_lost = pd.notna(row["replay_loss"])
    return Change(
        condition=str(row["condition"]),
        task=str(row["task"]),
        runs=1,
        old_tokens=row["recorded_tokens"],
        new_tokens=row["total_tokens"],
        old_usd=row["recorded_cost_usd"],
        new_usd=row["cost_usd"],
        lost_successes=is_lost,
        losses=(replay.lost if replay else [row["replay_loss"]]) if is_lost else [],
        withheld=replay.withheld if replay else [],
        causes=as_causes(replay.changes if replay else ()),
    )


def _sentence(check: Change) -> str:
    rise = check.rises[0]
    change = f"{n.percent(abs(rise))} {'more' if rise > 0 else 'fewer'} tokens than"
    tokens = change if rise else "the same tokens as"
    lost = f"; successes lost: {check.lost_successes:,}" * bool(check.lost_successes)
    runs = n.plural(check.runs, "run")
    return f"Under {check.condition}, {runs} took {tokens} recorded{lost}."


def _per_correct(runs: pd.DataFrame) -> Table:
    rows = []
    for (condition, model), own in runs.groupby(["condition", "model"]):
        correct = int(own["exact"].sum())
        tokens, usd = own[["total_tokens", "cost_usd"]].sum() / (correct or float("nan"))
        counts = f"{correct:,} of {len(own):,}", n.count(tokens), n.dollars(usd)
        rows.append([str(condition), str(model), *counts])
    columns = ["Condition", "Recorded from", "Correct", "Tokens per correct", "Cost per correct"]
    return Table(columns, rows, "On the recorded paths, at the recorded prices.")
