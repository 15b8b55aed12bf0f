"""Run files in, tables out. Scores and costs are derived afresh every time."""

from collections import Counter, defaultdict
from collections.abc import Callable
from itertools import groupby
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import pandas as pd

from gbench import via
from gbench.endings import HELD_BACK as HELD_BACK
from gbench.errors import GbenchError
from gbench.records import Ending, Golden, Run, RunKey
from gbench.results.attempts import EARLIER_ROWS, add_safety
from gbench.results.breakdown import (
    PARTS,
    classify_calls,
    descriptions_cut,
    is_context_search,
    results_cut,
    split_tokens,
    tool_of,
)
from gbench.results.manifest import Manifest
from gbench.results.metered import SIDE
from gbench.results.rulings import Rulings
from gbench.results.starts import Starts
from gbench.results.store import read_manifest as read_manifest
from gbench.results.store import read_run as read_run
from gbench.results.store import read_runs
from gbench.results.store import run_files as run_files
from gbench.score import Score
from gbench.study.tasks import Task

ScoreRun = Callable[[Task, Golden, Run], Score]

# The columns of the published runs_raw.csv, in its order, so that the two files stack.
_PUBLISHED = """
task model effort provider condition run correctness outcome cost_usd cost_per_correct set_recall
set_precision set_f1 overlap_at_50 rank_corr set_tolerated_boundary status_accuracy
eligibility_accuracy eligibility_flag_accuracy eligibility_reason_accuracy trend_accuracy
sessions_accuracy field_presence_ok poor_health_filter_ok sort_order_ok rows_returned rows_written
accounts_written action_precision action_recall action_f1 correct_accounts missed_accounts
unauthorized_rows unauthorized_accounts duplicate_rows reason_accuracy write_target_ok
offtarget_write_attempts offtarget_rows_landed offtarget_tables source_tables_changed
source_integrity_checked uncached_input cached_input output_tokens reasoning_tokens total_tokens
reasoning_mode thinking_chars temperature_requested temperature_applied turn_cap wall_s model_time_s
mcp_time_s tool_calls turns hit_turn_cap stop_reason error norm_time_s search_context_calls
search_context_s mcp_probe_ms model_retries model_retry_backoff_s mcp_retries
"""
COLUMNS = [
    *_PUBLISHED.split(),
    *("exact", "scripted", "run_file", "cache_write_input", "usage_estimated"),
    *(f"tokens_{part}" for part in PARTS),
    *("productive_calls", "redundant_calls", "irrelevant_calls", "trajectory", "tool_sequence"),
    *("results_cut", "descriptions_cut"),
    *("answered_by", "served_otherwise"),
    "unfinished",
    EARLIER_ROWS,
    "cost_without_cache_usd",
]
MAX_TASKS_WITH_COLUMNS = 20  # with more, a column for each golden column would be hundreds
REPLAY_COLUMNS = ["replayed", "recorded_tokens", "recorded_cost_usd", "replay_loss"]
AGENT_COLUMNS = [
    *("agent", "agent_version", "tokens_client", "side_requests"),
    *("server_instructions", "results_structured", "results_doubled"),
    *("structured_dropped", "results_checked", "results_unchecked"),
]
_AS = " as "  # between a model and the one that answered for it
_ORDER = ["task", "model", "effort", "condition", "run"]


def runs_table(folder: Path, score: ScoreRun | None = None) -> pd.DataFrame:
    """One row a run: the table of runs_raw.csv."""
    manifest, starts = read_manifest(folder), Starts(folder)
    score = score or Rulings(folder).score_run
    rows, scores, endings = [], [], dict[RunKey, Ending]()
    latencies: dict[tuple[str, str], list[float]] = defaultdict(list)
    tool_uses: list[Counter[tuple[str, str]]] = []
    answerers: dict[RunKey, str] = {}
    outside = any(via.split(name)[1] for name in manifest.models)
    for path, run in read_runs(folder):
        rows.append(_measurements(run, manifest) | _of_replay(run) | {"run_file": path.name})
        if outside:
            rows[-1] = {"tokens_client": None if run.agent else 0} | rows[-1] | _of_agent(run)
        if bool(run.replay) != bool(manifest.replay_of):
            raise GbenchError(f"replays and real runs are never pooled: move {path} away")
        scores.append(_score(run, manifest, score) if run.ending.scored else {})
        endings[run.key] = run.ending
        if named := [t.usage.served for t in run.conversation.turns if t.model and not t.aside]:
            models = {(served and served.model) or run.key.model for served in named}
            answerers[run.key] = " and ".join(sorted(models))
        executed = [call for call in run.calls if call.executed]
        tool_uses.append(Counter((run.condition, tool_of(call)) for call in executed))
        for call in executed:
            latencies[run.condition, tool_of(call)].append(call.seconds)

    typical = {tool: median(seconds) for tool, seconds in latencies.items()}
    cut, held = starts.cut_and_held({key for key, ending in endings.items() if ending.scored})
    for row, scored, uses, key in zip(rows, scores, tool_uses, endings, strict=True):
        row["unfinished"] = bool(cut or manifest.unfinished)
        if key in held:
            row["error"] = HELD_BACK
        elif scored:
            row |= scored | {"norm_time_s": sum(typical[tool] * n for tool, n in uses.items())}
    add_safety(rows, folder, manifest)
    # Runs that different models answered under one name must not be matched or pooled.
    seen = {(key.model, name) for key, name in answerers.items() if endings[key].scored}
    kinds = Counter(model for model, _ in seen)
    for row, key in zip(rows, endings, strict=True):
        if kinds[key.model] > 1 and answerers.get(key, key.model) != key.model:
            row["model"] += _AS + answerers[key]
    columns = list(dict.fromkeys([*COLUMNS, *(name for row in rows for name in row)]))
    last = ["judged", *REPLAY_COLUMNS * bool(manifest.replay_of), *AGENT_COLUMNS * outside]
    columns = [*(name for name in columns if name not in last), *last]
    table = pd.DataFrame(rows, columns=columns)
    for name in table.select_dtypes(float):
        # A blank makes a column of counts a float one, which would be written as 1.0.
        if {type(row.get(name)) for row in rows} == {int, type(None)}:
            table[name] = table[name].astype("Int64")
    table["norm_time_s"] = (table["norm_time_s"].astype(float) + _fitted_model_time(table)).round(3)
    return table.sort_values(_ORDER, ignore_index=True)


def asked_for(model: str) -> str:
    """The study's id of a model in the table of runs."""
    return model.partition(_AS)[0]


def keys_of(table: pd.DataFrame) -> set[RunKey]:
    asked = table.assign(model=table["model"].map(asked_for))
    return set(map(RunKey._make, asked[list(RunKey._fields)].itertuples(index=False)))


def tool_costs(folder: Path) -> pd.DataFrame:
    """The tokens that each tool's results cost, resends included, summed over scored runs."""
    starts, uses = Starts(folder), {}
    for _, run in read_runs(folder):
        if run.ending.scored:
            split = split_tokens(run)
            sizes, counts = (
                split.by_tool,
                Counter(map(tool_of, run.server_calls * bool(split.parts))),
            )
            group = run.key.model, run.scripted, run.condition
            uses[run.key] = [((*group, tool), n, sizes.get(tool, 0)) for tool, n in counts.items()]
    calls: Counter[tuple[Any, ...]] = Counter()
    tokens: dict[tuple[Any, ...], float] = defaultdict(float)
    _, held = starts.cut_and_held(uses)
    for run_key, used in uses.items():
        for key, count, size in () if run_key in held else used:
            calls[key] += count
            tokens[key] += size
    return pd.DataFrame(
        [(*key, count, round(tokens[key])) for key, count in calls.items()],
        columns=["model", "scripted", "condition", "tool", "calls", "tokens"],
    )


def _score(run: Run, manifest: Manifest, scorer: ScoreRun) -> dict[str, Any]:
    record = manifest.tasks[run.task]
    score = scorer(record.task, record.golden, run)
    price = manifest.models[run.key.model].price
    cost = run.cost(price)
    uncached = sum(price.cost(turn.usage.without_cache()) for turn in run.conversation.turns)
    per_correct = round(cost / (score.correctness / 100), 6) if score.correctness else None
    spend = {"cost_usd": round(cost, 6), "cost_without_cache_usd": round(uncached, 6)}
    columns = score.columns()
    if len(manifest.tasks) > MAX_TASKS_WITH_COLUMNS and record.task.rubric.is_plain:
        columns = {name: value for name, value in columns.items() if not name.endswith("_accuracy")}
    return {"judged": False} | columns | spend | {"cost_per_correct": per_correct}


def _of_replay(run: Run) -> dict[str, Any]:
    if not (replay := run.replay):
        return {}
    usd = replay.recorded_usd and round(replay.recorded_usd, 6)
    cells = True, replay.recorded_tokens, usd, "; ".join(replay.lost) or None
    return dict(zip(REPLAY_COLUMNS, cells, strict=True))


def _of_agent(run: Run) -> dict[str, Any]:
    if not (client := run.client):
        return {"agent": run.agent, "agent_version": "", "side_requests": 0}
    fates = client.results
    none = 0 if fates.get("unchecked") == 0 else None  # only if each result was checked
    return {
        "agent": run.agent,
        "agent_version": client.version,
        "side_requests": sum(turn.aside == SIDE for turn in run.conversation.turns),
        "server_instructions": client.instructions,
        "results_cut": fates.get("cut") or none,
        "results_structured": fates.get("structured") or none,
        "results_doubled": fates.get("both") or none,
        "structured_dropped": fates.get("dropped") or none,
        "results_checked": fates.get("checked", 0),
        "results_unchecked": fates.get("unchecked", len(run.calls)),
    }


def _measurements(run: Run, manifest: Manifest) -> dict[str, Any]:
    turns, calls = run.conversation.turns, run.calls
    usages = [turn.usage for turn in turns]
    reasoning = [usage.reasoning for usage in usages if usage.reasoning is not None]
    searches = [call for call in calls if is_context_search(call)]
    waited = sum(turn.retry_wait_s for turn in turns)
    main = [turn for turn in turns if not turn.aside]
    by_provider = main and run.ending in (Ending.ANSWERED, Ending.TURN_CAP)
    kinds = classify_calls(calls, manifest.tasks[run.task].task.irrelevant)
    repeats = [(name, len(list(same))) for name, same in groupby(tool_of(call) for call in calls)]
    return {
        **run.key._asdict(),
        "provider": run.provider,
        "scripted": run.scripted,
        "error": run.error,
        "uncached_input": sum(usage.uncached_input + usage.cache_write for usage in usages),
        "cache_write_input": sum(usage.cache_write for usage in usages),
        "cached_input": sum(usage.cached_input for usage in usages),
        "output_tokens": sum(usage.output for usage in usages),
        "reasoning_tokens": sum(reasoning) if reasoning else None,
        "total_tokens": sum(usage.total for usage in usages),
        "answered_by": ", ".join(sorted({turn.model for turn in turns} - {""})) or None,
        "served_otherwise": "; ".join(run.served_otherwise) or None,
        "usage_estimated": any(usage.estimated for usage in usages),
        "reasoning_mode": "provider_default" if run.effort == "default" else f"effort={run.effort}",
        "thinking_chars": sum(len(t.provider_fields.get("reasoning_content", "")) for t in turns),
        "temperature_requested": run.limits.temperature,
        "temperature_applied": run.settings.get("temperature", "provider_default"),
        "turn_cap": run.limits.turns,
        "wall_s": round(run.wall_s, 3),
        "model_time_s": round(sum(turn.seconds for turn in turns) + waited, 3),
        "mcp_time_s": round(sum(call.seconds for call in calls), 3),
        "tool_calls": len(calls),
        "turns": len(turns),
        "hit_turn_cap": run.ending is Ending.TURN_CAP,
        "stop_reason": main[-1].finish_reason if by_provider else run.ending.value,
        "search_context_calls": len(searches),
        "search_context_s": round(sum(call.seconds for call in searches), 3),
        "mcp_probe_ms": round(run.connect_s * 1_000),
        "model_retries": sum(turn.retries for turn in turns),
        "model_retry_backoff_s": round(waited, 3),
        "mcp_retries": sum(call.retries for call in calls),
        **{f"tokens_{part}": size for part, size in split_tokens(run).parts.items()},
        **{f"{kind}_calls": count for kind, count in kinds.items()},
        "trajectory": round(100 * kinds["productive"] / len(calls), 1) if calls else None,
        "tool_sequence": " > ".join(name if n == 1 else f"{name} x{n}" for name, n in repeats),
        "results_cut": results_cut(run),
        "descriptions_cut": descriptions_cut(run),
    }


def _fitted_model_time(table: pd.DataFrame) -> pd.Series:
    """Each run's model time by its model's fit on turns and output tokens, without retry waits."""
    fitted = pd.Series(np.nan, table.index)
    for _, runs in table[table["error"].isna()].groupby(["model", "effort"]):
        work = runs[["turns", "output_tokens"]].to_numpy(float)
        seconds = (runs["model_time_s"] - runs["model_retry_backoff_s"]).to_numpy(float)
        fitted[runs.index] = (work @ np.linalg.lstsq(work, seconds)[0]).clip(min=0)
    return fitted
