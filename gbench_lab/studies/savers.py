"""What the `savers` notebook needs: replays through the compressors, and the report's words."""

import json
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from gbench import formats as n
from gbench.errors import GbenchError
from gbench.messages import say
from gbench.records import Call, Price, Usage
from gbench.report import ReportData, verdict
from gbench.report.claims import INTERVAL
from gbench.report.document import Block, Paragraph, Table
from gbench.report.verdict import Opening
from gbench.results import store
from gbench.results.loaded import Results, load
from gbench.results.recording import REPLAY
from gbench.study.params import load_study

__all__ = ["CACHES", "cost", "cost_table", "opening", "origin", "replay_section", "replays"]

RELAYED = "openai/claude-by-shell-relay"  # the model of tools/relay.py
PLAIN, COMPRESSORS = "passthrough", ["terse", "mcp-compressor"]
CACHES = {"no_cache": "No cache", "cache": "Cache", "warm_cache": "Warm cache"}
_WITH = {"no_cache": "no cache", "cache": "a cache", "warm_cache": "a warm one"}
KEY = ["task", "model", "effort", "run"]
_ORIGIN = [
    "The model was Claude, and its version was not recorded. It worked as a sub-agent with a fresh "
    "context for each run, through a shell relay and no provider's API.",
    "It was blind by instruction: it was told to use only the relay, and after each run it "
    "reported that it had. Every run is kept, unedited.",
    "The o200k tokenizer counted the tokens. The model's hidden reasoning is not counted, which "
    "flatters a condition under which it had to compute in its head.",
    "Nobody was billed. Dollars are at a reference price, Claude Sonnet 4.5's list price. The "
    "runs' times, which include the wait for a sub-agent, mean nothing.",
]


def origin(results: Results) -> list[str]:
    """How the recorded runs were made. Of any other runs, nothing.

    >>> print(*origin(results))  # doctest: +SKIP
    """
    return _ORIGIN if RELAYED in set(results.table["model"]) else []


def cost(price: Price, sent: int, cached: int, output: int) -> float:
    """The dollars of a turn that reads `cached` of its input from a cache, and writes the rest.

    >>> cost(Price(input=3, output=15, cached_input=0.3, cache_write=3.75), 1_000, 0, 0)
    0.00375
    """
    return price.cost(
        Usage(uncached_input=0, cached_input=cached, cache_write=sent - cached, output=output)
    )


async def replays(results: Results, params: str | Path, afresh: bool) -> dict[str, Results]:
    """A recording's replay, under "", and the pass-through's calls through each compressor.

    Unless `afresh`, the first is the one that `gbench run` made, and without it there are none.

    >>> replayed = await replays(results, "savers", afresh=True)  # doctest: +SKIP
    """
    from gbench.collect.replay import replay  # it imports the MCP client

    if not (results.folder and (afresh or (results.folder / REPLAY).is_dir())):
        return {}
    study = load_study(params)
    if afresh:
        await replay(study, results.folder, results.folder / REPLAY)
    found = {"": load(results.folder / REPLAY)}
    if PLAIN not in set(results.table["condition"]):
        return found
    study.keep_tasks(list(results.table["task"][results.table["condition"] == PLAIN]))
    plain = study.conditions[PLAIN]
    for saver in COMPRESSORS:
        folder = results.folder / f"{REPLAY}-{saver}"
        study.conditions = {saver: plain.model_copy(update={"through": saver})}
        try:
            with TemporaryDirectory() as scratch:
                await replay(study, _readdressed(results.folder, saver, Path(scratch)), folder)
            _check_same_calls(results.folder, folder)
            found[saver] = load(folder)
        except GbenchError as error:
            say(f"{saver} is left out: {error}")
    return found


def _readdressed(source: Path, saver: str, scratch: Path) -> Path:
    """A copy of the pass-through's runs, whose calls are addressed to a compressor."""
    folder, manifest = scratch / source.name, store.read_manifest(source)
    manifest.conditions = {saver: manifest.conditions[PLAIN]}
    store.write_manifest(folder, manifest)
    for _, run in store.read_runs(source):
        if run.condition == PLAIN:
            for call in run.calls if saver == "mcp-compressor" else ():
                inside = f'{{"tool_name": "{call.name}", "tool_input": {call.arguments}}}'
                call.name, call.arguments = "server_invoke_tool", inside
            store.write_run(folder, run.model_copy(update={"condition": saver}))
    return folder


def _check_same_calls(source: Path, replayed: Path) -> None:
    """Behind the compressor, the servers must get the recorded calls and say as much as then."""

    def seen(calls: list[Call]) -> list[object]:
        sent = (call for call in calls if call.executed)
        return [(c.name, json.loads(c.arguments), c.full_chars, c.is_error) for c in sent]

    for _, run in store.read_runs(replayed):
        then = store.read_run(store.run_path(source, run.key._replace(condition=PLAIN)))
        if not run.ending.scored or seen(run.server_calls) != seen(then.calls):
            raise GbenchError(run.error or f"on {run.task}, the calls or their results differ")


def _saving(row: pd.Series) -> str:
    if not n.known(row["saving"]):
        return n.MISSING
    sign = 1 if row["saving"] >= 0 else -1
    ends = sorted([sign * row["saving_low"], sign * row["saving_high"]])
    words = n.percent(abs(row["saving"])), "less" if sign > 0 else "more", n.percent_range(*ends)
    return " ".join(filter(None, words))


def _level(row: pd.Series) -> str:
    known = n.known(row["high"]) and row["high"] < 100 * row["per_correct"]
    ends = f"{n.dollars(row['low'])} to {n.dollars(row['high'])}" if known else "too few to bound"
    return f"{n.dollars(row['per_correct'])}\n({ends})"


def cost_table(costs: pd.DataFrame, caption: str) -> Table:
    """The notebook's costs, with a row for each kind and condition and a column for each cache.

    >>> block = cost_table(costs[costs.kind == "all"], "All questions.")  # doctest: +SKIP
    """
    rows = []
    for _, own in costs.groupby(["kind", "condition"], sort=False):
        first = own.iloc[0]
        name = first["condition"] + "\n(same calls, replayed)" * bool(first["replayed"])
        right = f"{first['correct']} of {first['runs']}" + "\n(assumed)" * bool(first["replayed"])
        cells = [f"{_level(r)}\n{_saving(r)}".rstrip(f"\n{n.MISSING}") for _, r in own.iterrows()]
        rows.append([first["kind"], name, right, *cells])
    columns = ["Kind", "Condition", "Correct", *map(CACHES.__getitem__, costs["cache"].unique())]
    start = int(costs["kind"].nunique() == 1)
    return Table(columns[start:], [row[start:] for row in rows], caption)


def opening(
    data: ReportData, overall: pd.DataFrame, lead: pd.DataFrame, replayed: dict[str, Results]
) -> Opening:
    """The verdict, from the costs over all questions and the cheapest's lead on the next.

    >>> print(opening(data, overall, lead, replayed))  # doctest: +SKIP
    """
    usual = verdict.opening(data.headline, data.described)
    verdicts, details = list(usual.verdicts), []
    if origin(data.results):
        verdicts[-1] = (
            "These are Claude's recorded runs, counted by a tokenizer and costed at a reference "
            f"price. They have no prompt cache, and one can change the ranking. {verdicts[-1]}"
        )
    pairs = pd.concat([lead, overall.assign(against=data.headline.baseline)])
    pairs = pairs[pairs["tasks"] >= data.analysis.method.min_tasks].dropna(subset="saving")
    for (name, other), own in pairs.groupby(["condition", "against"], sort=False):
        what = "the same calls replayed through" if own["replayed"].any() else "an answer under"
        savings = n.listing(f"{_saving(r)} with {_WITH[r['cache']]}" for _, r in own.iterrows())
        details.append(f"Against {other}, {what} {name} cost {savings}.")
    if details:
        details.append(
            f"Those costs are for each correct answer, with {INTERVAL}s over questions, not "
            "adjusted for their number. Both caches are calculated."
        )
    if replayed:
        differ = len(_differences(data.results, replayed[""]))
        runs = n.plural(len(data.results.table), "recorded run")
        details.append(f"Replayed on the live surfaces, {differ or 'none'} of the {runs} differ.")
    return Opening(verdicts, [*details, *usual.details], usual.table)


def _differences(results: Results, replay: Results) -> pd.DataFrame:
    """The recorded runs whose replay is missing, has other tokens, or ends otherwise."""
    then = results.table[[*KEY, "condition", "outcome"]]
    both = then.merge(replay.table, "left", [*KEY, "condition"], suffixes=("_then", ""))
    same = both["total_tokens"].eq(both["recorded_tokens"]) & both["outcome"].eq(
        both["outcome_then"]
    )
    return both[~same.fillna(False)]


def replay_section(results: Results, replayed: dict[str, Results]) -> Iterator[Block]:
    """What was replayed, and every run whose replay differs.

    >>> blocks = list(replay_section(results, replayed))  # doctest: +SKIP
    """
    if not replayed:
        return
    differing = _differences(results, replayed[""])
    yield Paragraph(
        f"Every interval under a condition of the study is of the {len(results.table)} recorded "
        "runs, which are a real model's. Their calls were also sent again to the live surfaces, "
        "with no model, to see that the recording still holds. Those replays are in replay/, and "
        f"are pooled into nothing. {len(differing) or 'None'} of them differ in tokens or outcome."
    )
    rows = [
        [
            *(run.task, run.condition, n.count(run.recorded_tokens), n.count(run.total_tokens)),
            next(filter(pd.notna, [run.replay_loss, run.error, run.outcome, "not replayed"])),
        ]
        for run in differing.itertuples()
    ]
    if rows:
        yield Table(["Task", "Condition", "Tokens then", "Tokens now", "Now"], rows)
    if left_out := [saver for saver in COMPRESSORS if saver not in replayed]:
        yield Paragraph(f"The recorded calls could not be replayed through {n.listing(left_out)}.")
    if savers := [saver for saver in COMPRESSORS if saver in replayed]:
        yield Paragraph(
            f"The rows for {n.listing(savers)} are {PLAIN}'s recorded calls, replayed through "
            "that compressor. They are not a model's reaction: the answers are the recorded ones, "
            "and it is assumed that the model would read the denser text as well. mcp-compressor "
            "gets each call inside its invoke tool, and none of the look-ups of a schema that a "
            "model would add, which flatters it."
        )
        runs = pd.concat(replayed[saver].table for saver in savers).dropna(subset="replay_loss")
        if len(runs):
            yield Table(
                ["Task", "Compressor", "Marked as lost, because"],
                runs[["task", "condition", "replay_loss"]].to_numpy().tolist(),
                "gbench's check for lost data cannot decode these formats. The servers got the "
                "same calls and returned as much as before, so these runs keep their recorded "
                "outcome above.",
            )
