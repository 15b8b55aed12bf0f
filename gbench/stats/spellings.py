"""Which columns of anyone's table of runs hold the task, the condition, the success and so on."""

from collections.abc import Sequence

import pandas as pd

from gbench.errors import GbenchError
from gbench.formats import listing
from gbench.study.tables import Sheet, fold

NAMES = ["task", "model", "condition"]
# For each column, lists of its spellings. A later list is tried only if the earlier find nothing.
SPELLINGS = {
    "task": [
        "task",
        "task_id task_name question_id instance_id sample_id problem_id case_id test_id",
        "question problem case test_case scenario sample prompt",
    ],
    "condition": [
        "condition",
        "condition_id condition_name variant arm treatment",
        "gateway server setup config configuration",
    ],
    "model": ["model", "model_id model_name llm"],
    "agent": ["agent"],
    "run": ["run", "trial", "repeat", "repetition", "rep", "epoch"],
    "outcome": [
        "success task_success succeeded successful is_success correct is_correct passed pass "
        "solved resolved",
        "outcome",
        "exact",
        "result grade verdict score reward",
    ],
    "cost_usd": ["cost_usd", "total_cost_usd total_cost cost_total cost usd dollars spend"],
    "total_tokens": ["total_tokens", "tokens tokens_total tokens_used token_count num_tokens"],
    "input_tokens": ["input_tokens prompt_tokens tokens_input tokens_in"],
    "output_tokens": ["output_tokens", "completion_tokens tokens_output tokens_out"],
    "cached_input": ["cached_input", "cached_tokens cached_input_tokens input_tokens_cached"],
    "cache_read_input": ["cache_read_input_tokens cache_read_tokens input_tokens_cache_read"],
    "cache_write_input": [
        "cache_write_input",
        "cache_creation_input_tokens cache_creation_tokens cache_write_tokens "
        "input_tokens_cache_write",
    ],
    "tool_calls": ["tool_calls", "calls num_tool_calls n_tool_calls tool_call_count"],
    "turns": ["turns", "turn_count num_turns n_turns"],
    "wall_s": ["wall_s", "wall_clock_seconds duration_s duration_seconds seconds"],
}
KNOWN = [name for lists in SPELLINGS.values() for names in lists for name in names.split()]


def is_runs_raw(sheet: Sheet) -> bool:
    return {"outcome", "correctness"} <= sheet.columns.keys() and "success" not in sheet.columns


def find_columns(sheet: Sheet) -> dict[str, str]:
    """For each of SPELLINGS that the sheet has, the name that it has there."""
    spellings = SPELLINGS | ({"outcome": ["outcome"]} if is_runs_raw(sheet) else {})
    found = {name: _find(sheet, name, lists) for name, lists in spellings.items()}
    return {name: column for name, column in found.items() if column}


def _find(sheet: Sheet, name: str, lists: Sequence[str]) -> str | None:
    for names in lists:
        depths = {
            column: depth
            for column in sheet.columns
            if (depth := _depth(column, set(map(fold, names.split())))) is not None
        }
        # A nested `judge.model` gives way to a plain `model`.
        columns = [column for column, depth in depths.items() if depth == min(depths.values())]
        if len({_content(sheet, column, name) for column in columns}) > 1:
            wanted = "success" if name == "outcome" else name
            raise GbenchError(
                f"{sheet.source}: the columns {listing(columns)} differ, and each could be the "
                f"run's {wanted}; name the right one {wanted}, and rename or remove the rest"
            )
        if columns:
            return columns[0]
    return None


def _depth(column: str, names: set[str]) -> int | None:
    """How many levels stand before a known name: 1 in `usage.cost`, and 0 in `cost.usd`."""
    levels = column.split(".")
    return next((at for at in range(len(levels)) if fold("".join(levels[at:])) in names), None)


def _content(sheet: Sheet, column: str, name: str) -> tuple[object, ...]:
    """An id and a title that group the runs alike say the same."""
    cells = sheet.columns[column]
    return tuple(pd.Series(cells).factorize()[0] if name in NAMES else cells)
