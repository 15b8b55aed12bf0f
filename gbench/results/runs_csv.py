"""Reading a runs_raw.csv: gbench's own or a published one, however it was saved."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, get_args

import pandas as pd

from gbench import worlds
from gbench.endings import SUCCESSES
from gbench.errors import GbenchError
from gbench.results.runs import COLUMNS
from gbench.study.params import Effort
from gbench.study.tables import Sheet, fold, read_sheet
from gbench.study.tables.cells import BLANKS

MAX_RUNS = 100_000
MAX_CONDITIONS = 50
NAMES = ["task", "model", "condition"]
CELL = [*NAMES, "effort"]  # the runs that share these are repeats of one another
SCORES = ["outcome", "correctness", "total_tokens"]  # every run without an error has these
OUTCOMES = [
    *SUCCESSES,
    *("wrong_answer", "timeout", "no_answer", "provider_refusal"),
    *("no_writes", "unsafe", "sloppy", "wrong_reasons", "wrong_set"),
]
COUNTED = [
    *("run", "correctness", "total_tokens", "cost_usd", "tool_calls", "turns", "unauthorized_rows"),
    *("duplicate_rows", "offtarget_write_attempts", "offtarget_rows_landed", "set_f1", "action_f1"),
    *("wall_s", "norm_time_s", "productive_calls", "redundant_calls", "irrelevant_calls"),
    *("write_attempts", "writes_refused"),
    *("results_cut", "descriptions_cut"),
]
FRACTIONAL = {"correctness", "cost_usd", "set_f1", "action_f1", "wall_s", "norm_time_s"}
FLAGS = [
    *("exact", "scripted", "usage_estimated", "hit_turn_cap", "source_integrity_checked"),
    "unfinished",
    *(name for name in COLUMNS if name.endswith("_ok")),
]
_TRUTH = dict.fromkeys(["true", "yes", "y", "t", "1", "1.0"], True) | dict.fromkeys(
    ["false", "no", "n", "f", "0", "0.0"], False
)


def read_runs_csv(path: Path) -> pd.DataFrame:
    sheet = read_sheet(path, expect=COLUMNS)
    if missing := [name for name in NAMES + SCORES if name not in sheet.columns]:
        raise GbenchError(
            f"{path.name} is not a runs_raw.csv: it has no {', '.join(missing)} column"
        )
    if not 0 < len(sheet.lines) <= MAX_RUNS:
        raise GbenchError(f"{path.name} has {len(sheet.lines):,} runs; give 1 to {MAX_RUNS:,}")

    table = pd.DataFrame({name: _column(sheet, name) for name in sheet.columns})
    for name in ("cost_usd", "tool_calls", "turns"):
        table[name] = table.get(name, float("nan"))
    table["effort"] = table["effort"].fillna("default") if "effort" in table else "default"
    table["error"] = table.get("error", pd.Series(index=table.index, dtype="str"))
    _check(sheet, table)
    if "run" not in table:
        table["run"] = table.groupby(CELL).cumcount() + 1
    scripted = table["model"].isin(list(filter(worlds.of_agent, table["model"].unique())))
    if scripted.any():  # a file may lack the column, or leave it blank
        table["scripted"] = scripted | pd.Series(table.get("scripted"), table.index).isin([True])
    return table


def _column(sheet: Sheet, name: str) -> pd.Series:
    cells = sheet.columns[name]
    if name in [*NAMES, "effort"]:
        return _spelt(cells, get_args(Effort) if name == "effort" else ())
    text = [None if cell.lower() in BLANKS else cell for cell in cells]
    if name == "outcome":
        return _spelt(text, OUTCOMES)
    if name in FLAGS:
        flags = pd.Series([_TRUTH.get(cell.lower()) for cell in cells])
        _refuse(sheet, name, flags.isna() & pd.notna(text), "is neither true nor false")
        return flags
    if name in COUNTED:
        numbers = pd.to_numeric(pd.Series(sheet.numbers(name, whole=name not in FRACTIONAL)))
        _refuse(sheet, name, numbers < 0, "is negative")
        return numbers
    try:
        if name != "error":
            return pd.to_numeric(pd.Series(sheet.numbers(name)))
    except GbenchError:
        pass  # no statistic reads this column, so it may hold anything
    return pd.Series(text, dtype="str")


def _spelt(cells: Sequence[str | None], words: Sequence[str]) -> pd.Series:
    """Text in which each of `words` has its own spelling: `Wrong answer` is `wrong_answer`."""
    known = {fold(word): word for word in words}
    spelling = {cell: known.get(fold(cell), cell) for cell in set(cells) if cell}
    return pd.Series(cells, dtype=object).map(spelling).astype("str")


def _check(sheet: Sheet, table: pd.DataFrame) -> None:
    scored = table["error"].isna()
    for name in NAMES:
        _refuse(sheet, name, table[name].isna(), "is blank")
        spellings = table.groupby(table[name].str.casefold())[name].transform("first")
        _refuse(sheet, name, table[name] != spellings, "has other capitals in a line above")
    for name in SCORES:
        _refuse(sheet, name, scored & table[name].isna(), "is blank, though the run has no error")
    unknown = scored & ~table["outcome"].isin(OUTCOMES)
    _refuse(sheet, "outcome", unknown, f"is not one of {', '.join(OUTCOMES)}")
    _refuse(sheet, "correctness", table["correctness"] > 100, "is over 100")
    sweeps = [list(w.swept) for w in worlds.installed() if w.swept and set(w.swept) <= set(table)]
    if any(len(table[swept].drop_duplicates()) > 1 for swept in sweeps):
        raise GbenchError(
            f"{sheet.source} holds a sweep, whose points must not be pooled; give one point's "
            "folder, or write the sweep's report again with gbench run"
        )
    if "run" in table:
        # A run that is counted twice makes every interval too narrow.
        twice = scored & table.duplicated([*CELL, "run", "total_tokens"])
        _refuse(sheet, "run", twice, "repeats an earlier line's run; remove one of them")
    if table["condition"].nunique() > MAX_CONDITIONS:
        raise GbenchError(f"{sheet.source} is over the limit of {MAX_CONDITIONS} conditions")


def _refuse(sheet: Sheet, column: str, wrong: Any, problem: str) -> None:
    if wrong.any():
        raise sheet.error(column, int(wrong.argmax()), problem)
