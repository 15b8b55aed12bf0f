"""Anyone's table of runs, checked and given the columns of runs_raw.csv."""

from collections.abc import Mapping, Sequence
from typing import Any, get_args

import pandas as pd

from gbench import worlds
from gbench.endings import SUCCESSES
from gbench.errors import GbenchError
from gbench.formats import listing, plural
from gbench.stats.cells import agent_of
from gbench.stats.headline import CELL
from gbench.stats.spellings import NAMES, find_columns, is_runs_raw
from gbench.study.params import Effort
from gbench.study.tables import Sheet, fold
from gbench.study.tables.cells import BLANKS
from gbench.via import VIA

MAX_RUNS = 100_000
MAX_CONDITIONS = 50
UNNAMED = "unnamed"  # the model, where the table names none
OUTCOMES = [
    *SUCCESSES,
    *("wrong_answer", "unread", "timeout", "no_answer", "provider_refusal"),
    *("no_writes", "unsafe", "sloppy", "wrong_reasons", "wrong_set"),
    "lost",  # a replay whose answer no longer follows from its calls
    "failed",  # where the table does not say how
]
SPEND = ["total_tokens", "cost_usd"]
COUNTED = [
    *("correctness", *SPEND, "tool_calls", "turns", "unauthorized_rows"),
    *("duplicate_rows", "offtarget_write_attempts", "offtarget_rows_landed", "set_f1", "action_f1"),
    *("wall_s", "norm_time_s", "productive_calls", "redundant_calls", "irrelevant_calls"),
    *("write_attempts", "writes_refused", "results_cut", "descriptions_cut"),
    *("input_tokens", "output_tokens", "cached_input", "cache_read_input", "cache_write_input"),
    *("tokens_client", "side_requests", "results_structured", "results_doubled"),
    *("structured_dropped", "results_checked", "results_unchecked"),
]
FRACTIONAL = {"correctness", "cost_usd", "set_f1", "action_f1", "wall_s", "norm_time_s"}
FLAGS = [
    *("exact", "scripted", "usage_estimated", "hit_turn_cap", "source_integrity_checked"),
    *("unfinished", "field_presence_ok", "poor_health_filter_ok", "sort_order_ok"),
    *("write_target_ok", "judged", "replayed"),
]
_TRUE = "true yes y t 1 1.0 1,0 1.00 pass passed success succeeded correct right ok c ✓ ✔ ✅"
_FALSE = "false no n f 0 0.0 0,0 0.00 fail failed failure incorrect wrong i ✗ ✘ ❌"
_TRUTH = dict.fromkeys(_TRUE.split(), True) | dict.fromkeys(_FALSE.split(), False)


def as_sheet(records: Sequence[Mapping[Any, Any]], source: str, lines: Sequence[int] = ()) -> Sheet:
    """Records as a table of text, in which a nested field's name has dots."""
    _check_size(source, len(records))
    frame = pd.json_normalize(list(records)).astype(object)
    columns = {
        str(name): [str(cell).strip() for cell in cells.where(cells.notna(), "")]
        for name, cells in frame.items()
    }
    rows = range(1, len(records) + 1)
    return Sheet(source, columns, lines or rows, ".", set(), "line" if lines else "row")


def as_runs(table: pd.DataFrame) -> pd.DataFrame:
    """A table of gbench's own as it is, and any other read as a file would be."""
    is_own = {"model", "outcome", "correctness"} <= set(table)
    return _via_agents(table) if is_own else from_frame(table)


def _via_agents(table: pd.DataFrame) -> pd.DataFrame:
    """With each run's agent in its model's name, where a file has the two apart."""
    if "agent" not in table:
        return table
    agent, model = agent_of(table), table["model"]
    plain = agent.ne("") & ~model.str.contains(VIA, na=True)
    return table.assign(agent=agent, model=model.mask(plain, model + VIA + agent))


def from_frame(frame: pd.DataFrame) -> pd.DataFrame:
    frame = frame.reset_index([name for name in frame.index.names if name and name not in frame])
    if len(twice := frame.columns[frame.columns.duplicated()]):
        raise GbenchError(f"the DataFrame: two columns are named {twice[0]}")
    return from_sheet(as_sheet(frame.to_dict("records"), "the DataFrame"))


def from_sheet(sheet: Sheet) -> pd.DataFrame:
    found = find_columns(sheet)
    _check_columns(sheet, found)
    _check_size(sheet.source, len(sheet.lines))
    names = {column: column for column in sheet.columns if column not in found}
    names |= {column: name for name, column in found.items()}
    found = {names[column]: column for column in sheet.columns if column in names}
    table = pd.DataFrame({name: _column(sheet, column, name) for name, column in found.items()})

    _add_tokens(table, sheet, found)
    for name in ("correctness", *SPEND, "tool_calls", "turns"):
        table[name] = table.get(name, float("nan"))
    table["model"] = table.get("model", UNNAMED)
    # In another harness's table, an agent that goes with the condition is a part of it.
    if not is_runs_raw(sheet) and agent_of(table).groupby(table["condition"]).nunique().max() < 2:
        table = table.drop(columns="agent", errors="ignore")
    table = _via_agents(table)
    table["effort"] = table["effort"].fillna("default") if "effort" in table else "default"
    table["error"] = table.get("error", pd.Series(index=table.index, dtype="str"))
    if not is_runs_raw(sheet):
        # A failure that was judged and paid for counts, whatever is noted beside it.
        judged = table["outcome"].notna() & table[SPEND].gt(0).any(axis=1)
        table["error"] = table["error"].mask(judged)
        table["exact"] = table.get("exact", table["outcome"].isin(SUCCESSES))
    _check_cells(sheet, table, found)
    # Tokens are not free in one run and paid for in the next, so such a zero is no cost at all.
    is_paid = table["cost_usd"].gt(0).groupby([table["model"], table["condition"]]).transform("any")
    is_unpriced = is_paid & table["cost_usd"].eq(0) & table["total_tokens"].gt(0)
    table["cost_usd"] = table["cost_usd"].mask(is_unpriced)
    if "run" not in table:
        table["run"] = table.groupby(CELL).cumcount() + 1
    scripted = table["model"].isin(list(filter(worlds.of_agent, table["model"].unique())))
    if scripted.any():  # a file may lack the column, or leave it blank
        table["scripted"] = scripted | pd.Series(table.get("scripted"), table.index).isin([True])
    return table


def _column(sheet: Sheet, column: str, name: str) -> pd.Series:
    cells = sheet.columns[column]
    if name in (*CELL, "agent", "agent_version"):
        return _spelt(cells, get_args(Effort) if name == "effort" else ())
    text = [None if cell.lower() in BLANKS else cell for cell in cells]
    truth = pd.Series([_TRUTH.get(cell.lower()) for cell in cells])
    if name == "outcome":
        return _spelt(text, OUTCOMES).mask(
            truth.notna(), truth.map({True: "solved", False: "failed"})
        )
    if name == "error":
        return pd.Series(text, dtype="str").mask(truth.isin([False]))
    if name in FLAGS:
        _refuse(sheet, column, truth.isna() & pd.notna(text), "is neither true nor false")
        return truth
    if name == "cost_usd":
        other = pd.Series(cells).str.contains("[€£¥₹]|EUR|GBP|CHF")
        _refuse(sheet, column, other, "is not in dollars; convert it")
    if name in COUNTED:
        numbers = pd.to_numeric(pd.Series(sheet.numbers(column, whole=name not in FRACTIONAL)))
        _refuse(sheet, column, numbers < 0, "is negative")
        return numbers
    try:
        return pd.to_numeric(pd.Series(sheet.numbers(column, whole=name == "run")))
    except GbenchError:  # no statistic reads this column, so it may hold anything
        words = pd.Series(text, dtype="str")
        return pd.Series(words.factorize()[0] + 1) if name == "run" else words


def _spelt(cells: Sequence[str | None], words: Sequence[str]) -> pd.Series:
    """Text in which each of `words` has its own spelling: `Wrong answer` is `wrong_answer`."""
    known = {fold(word): word for word in words}
    spelling = {cell: known.get(fold(cell), cell) for cell in set(cells) if cell}
    return pd.Series(cells, dtype=object).map(spelling).astype("str")


def _add_tokens(table: pd.DataFrame, sheet: Sheet, found: dict[str, str]) -> None:
    """OpenAI counts the cache within the input, and Anthropic beside it."""
    named_apart = "cache_read_input" in table and "cached_input" not in table
    if named_apart:
        table["cached_input"] = table.pop("cache_read_input")
    if "total_tokens" not in table and {"input_tokens", "output_tokens"} <= set(table):
        cache = table.filter(["cached_input", "cache_write_input"]).sum(axis=1)
        apart = cache.gt(table["input_tokens"]).any()
        if named_apart and cache.any() and not apart:
            raise GbenchError(
                f"{sheet.source}: {found['input_tokens']} may or may not include "
                f"{found['cache_read_input']}; add a column total_tokens"
            )
        table["total_tokens"] = table["input_tokens"] + table["output_tokens"] + apart * cache
        found["total_tokens"] = found["input_tokens"]
    parts = {"total_tokens", "cached_input", "output_tokens"}
    if "uncached_input" not in table and parts <= set(table):
        rest = table["total_tokens"] - table["output_tokens"] - table["cached_input"]
        if not rest.lt(0).any():  # else the total leaves out the cache
            table["uncached_input"] = rest


def _check_size(source: str, runs: int) -> None:
    if not 0 < runs <= MAX_RUNS:
        raise GbenchError(f"{source} has {runs:,} runs; give 1 to {MAX_RUNS:,}")


def _check_columns(sheet: Sheet, found: dict[str, str]) -> None:
    present = {
        "task": "task" in found,
        "condition": "condition" in found,
        "success": "outcome" in found,
        "cost or tokens": found.keys() & SPEND or {"input_tokens", "output_tokens"} <= found.keys(),
    }
    if missing := [name for name, there in present.items() if not there]:
        has = ", ".join(name[:40] for name in list(sheet.columns)[:20])
        raise GbenchError(f"{sheet.source} has no column for {listing(missing)}; it has {has}")


def _check_cells(sheet: Sheet, table: pd.DataFrame, found: dict[str, str]) -> None:
    def refuse(name: str, wrong: Any, problem: str) -> None:
        if name in found:
            _refuse(sheet, found[name], wrong, problem)

    scored, blank = table["error"].isna(), "is blank, though the run has no error"
    for name in NAMES:
        refuse(name, table[name].isna(), "is blank")
        alike = table[name].str.normalize("NFKC").str.casefold().str.rstrip(".")
        first = table.groupby(alike)[name].transform("first")
        refuse(name, table[name] != first, "has other capitals or marks in a line above")
    refuse("outcome", scored & table["outcome"].isna(), blank)
    words = ", ".join(OUTCOMES)
    problem = f"is not one of {words}" if is_runs_raw(sheet) else "is neither true nor false"
    refuse("outcome", scored & ~table["outcome"].isin(OUTCOMES), problem)
    refuse("correctness", scored & table.filter(["correctness", "exact"]).isna().all(axis=1), blank)
    refuse("correctness", table["correctness"] > 100, "is over 100")
    # Runs are compared in one unit, so one of the two must be known throughout.
    fullest = max(filter(found.get, SPEND), key=lambda name: table[name][scored].count())
    unknown = scored & table[fullest].isna()
    remedy = "all runs need a cost, or all need tokens, so fill them in or give them an error"
    refuse(fullest, unknown, f"{blank} ({plural(int(unknown.sum()), 'such run')}); {remedy}")
    sweeps = [list(w.swept) for w in worlds.installed() if w.swept and set(w.swept) <= set(table)]
    if any(len(table[swept].drop_duplicates()) > 1 for swept in sweeps):
        raise GbenchError(
            f"{sheet.source} holds a sweep, whose points must not be pooled; give one point's "
            "folder, or write the sweep's report again with gbench run"
        )
    if "run" in table:
        # A run that is counted twice makes every interval too narrow.
        twice = scored & table.duplicated([*CELL, "run", *SPEND])
        refuse("run", twice, "repeats an earlier line's run; remove one of them")
    if table["condition"].nunique() > MAX_CONDITIONS:
        raise GbenchError(f"{sheet.source} is over the limit of {MAX_CONDITIONS} conditions")


def _refuse(sheet: Sheet, column: str, wrong: Any, problem: str) -> None:
    if wrong.any():
        raise sheet.error(column, int(wrong.argmax()), problem)
