"""What could mislead a reader: the cautions that go with the verdict, and threats to validity."""

import re
from collections import Counter
from collections.abc import Iterator

import pandas as pd

from gbench import formats as n
from gbench import worlds
from gbench.report.claims import ranked, unsafe_writes
from gbench.report.data import ReportData
from gbench.report.safety import off_target
from gbench.report.unread import unread_answers
from gbench.results.runs import asked_for, keys_of
from gbench.results.starts import Starts
from gbench.stats.cells import summarise

SCRIPTED = (
    "Scripted agents are programs, not language models. They show what a fixed way of working "
    "costs on each tool surface, and say nothing of what a model would do."
)
UNEVEN = 0.9  # of the runs of the condition that has most
_OWN_WORDS = re.compile(
    r"stopped at point \d+ of \d+|The provider \S+(?: \S+| \([^()]*\))? refused"
    r"|\d+ broke(?=, \d+ of them| with: )"
    r"|The budget does not cover them|the command was interrupted"
)


def without_errors(unfinished: str) -> str:
    """Why a study is unfinished, in gbench's own words: an error may quote a key or a row."""
    causes = [cause[0].lower() + cause[1:] for cause in _OWN_WORDS.findall(unfinished)]
    return "; ".join(dict.fromkeys(causes)) or "it was stopped before all its runs were done"


def beside_the_verdict(data: ReportData) -> Iterator[str]:
    """What the verdict cannot be read without, so that the terminal prints it too."""
    conditions = data.headline.conditions
    if not data.priced and data.runs["cost_usd"].gt(0).any():
        yield "Some runs have no cost, so tokens are compared in place of dollars."
    free = [name for name, own in conditions.items() if own.runs and own.spend_usd == 0]
    if free and data.priced:
        yield f"Every run under {n.listing(free)} has a cost of $0, which is taken to be its price."
    yield from () if data.results.manifest else _fewer_runs(data.every_run)
    yield from off_target(data)


def _fewer_runs(runs: pd.DataFrame) -> Iterator[str]:
    """Someone else's table may have been rid of one side's failures."""
    sizes = runs.groupby(["task", "model", "effort", "condition"]).size().unstack().dropna().sum()
    if counts := [
        f"{size:,.0f} under {name}" for name, size in sizes.items() if size < UNEVEN * sizes.max()
    ]:
        yield (
            f"The same tasks and models have {sizes.max():,.0f} runs under {sizes.idxmax()}, but "
            f"{n.listing(counts)}. If failures were left out, the figures flatter those with fewer."
        )


def about_the_runs(data: ReportData, verdict: str = "") -> Iterator[str]:
    """What was unfinished, broken, unsafe, cut or estimated, unless `verdict` has said it."""
    headline, manifest = data.headline, data.results.manifest
    if data.results.own_rule:
        yield data.results.own_rule
    yield from data.analysis.method.edits
    if why := data.results.unfinished:
        yield f"The study is unfinished: {without_errors(why)}."
    if "without a score" not in verdict and (
        errored := [
            f"{own.errored_runs:,} of {own.runs + own.errored_runs:,} under {name}"
            for name, own in headline.conditions.items()
            if own.errored_runs
        ]
    ):
        yield f"Some runs broke or were cut short, and have no score: {n.listing(errored)}."
    yield from _repeated(data)
    by_condition = summarise(data.runs, ["condition"]).to_dict("records")
    yield from unread_answers(by_condition, manifest.judge_usd if manifest else 0)
    if (unsafe := unsafe_writes(headline)) and "Unauthorized rows" not in verdict:
        yield f"{unsafe}."
    yield from served_otherwise(data.runs)
    yield from () if data.agent else _cuts(data)
    flags = data.runs["usage_estimated"].isin([True])
    if flags.any() and not data.scripted:
        models = n.listing(sorted(set(data.runs["label"][flags])))
        yield (
            f"Tokens and cost are estimated for {n.plural(int(flags.sum()), 'run')}, of {models}: "
            "the provider gave no usable counts, so a tokenizer made them."
        )
    for name, record in manifest.conditions.items() if manifest else ():
        if record.context_supplied:
            yield f"gbench supplied the context under {name}; the gateway did not deliver it."
        if record.findings:
            yield f"Found under {name}: {'; '.join(f.rstrip('.') for f in record.findings)}."


def never_correct(data: ReportData) -> Iterator[str]:
    """A wrong golden fails every run alike, so no comparison shows it."""
    scored = data.every_run[~data.every_run["errored"]]
    right = scored.groupby("task")["exact"].any()
    if data.results.manifest and (tasks := list(right.index[~right])):
        cause = "check those goldens" if tasks[1:] else "check its golden"
        if scored["hit_turn_cap"][scored["task"].isin(tasks)].isin([True]).all():
            cause = "every such run reached the limit on turns"
        yield f"No condition gave a correct answer to {n.listing(tasks, 5)}: {cause}."


def _cuts(data: ReportData) -> Iterator[str]:
    """What gbench's limits kept from the model, which is no fault of a server's."""
    results, descriptions = [], []
    for name, runs in data.in_order(data.runs).groupby("condition", sort=False):
        if (cut := runs["results_cut"]).any():
            where = f"{(cut > 0).sum():,} of {n.plural(len(runs), 'run')}"
            results.append(f"{int(cut.sum()):,} under {name} (in {where})")
        if (cut := runs["descriptions_cut"]).any():
            descriptions.append(f"{int(cut.max()):,} under {name}")
    for what, counts in ("results", results), ("descriptions", descriptions):
        if counts:
            yield f"gbench's limits cut tool {what}: {n.listing(counts)}."


def served_otherwise(runs: pd.DataFrame) -> Iterator[str]:
    if "served_otherwise" in runs:
        for (model, how), own in runs.groupby(["model", "served_otherwise"]):
            yield f"In {n.plural(len(own), 'run')}, {asked_for(str(model))} was {how}."


def _repeated(data: ReportData) -> Iterator[str]:
    """A stop spares the short runs and the long ones are drawn again, so the sample leans short."""
    if data.scripted or not data.results.folder:
        return
    scored = keys_of(data.runs)
    again = Counter(key.condition for key in Starts(data.results.folder).repeated(scored))
    sizes = data.runs["condition"].value_counts()
    if counts := [f"{again[name]:,} of {sizes[name]:,} under {name}" for name in sorted(again)]:
        yield (
            f"The study was stopped and resumed, and some runs began again: up to "
            f"{n.listing(counts)}. A stop falls on the long runs, so tokens lean low there. If "
            "that is a large share, collect the study again in a new folder."
        )


def threats(data: ReportData) -> Iterator[str]:
    """Those that apply to this study, each with its own numbers."""
    headline, manifest = data.headline, data.results.manifest
    scopes = {rank.scope for rank in ranked(headline)}
    if data.scripted:
        yield SCRIPTED
    elif "models_in_general" in scopes:
        yield (
            "The scope “models in general” takes the models that ran as a fair sample. Models of "
            "one family are more alike than that, and tomorrow's may differ."
        )
    else:
        yield "The result speaks for the models that ran, and for no others."
    if "tasks" in scopes:
        yield "The intervals take the tasks as a fair sample of your questions, and as unrelated."
    else:
        yield "No interval covers the choice of tasks. Others may rank the conditions otherwise."
    if headline.comparisons:
        yield (
            "Conditions may differ in several ways at once, such as tools, context and the format "
            "of results. A difference does not say which of them caused it."
        )
    if headline.exact_is_stand_in:
        yield (
            "The source has no column for exact runs, so a success with full correctness stands "
            "in. Row counts, order and values outside the score are not checked by that."
        )
    if len(headline.conditions) > 2 and not data.scripted:
        yield "The ranking allows for the number of conditions; the other tests do not."
    capped = data.runs["hit_turn_cap"].isin([True])
    if capped.any():
        counts = data.runs["condition"][capped].value_counts().sort_index()
        where = n.listing(f"{size:,} under {name}" for name, size in counts.items())
        yield f"Runs reached the turn cap ({where}). With more turns, some might have succeeded."
    recorded = {name: own.endpoint for name, own in manifest.conditions.items()} if manifest else {}
    for world in worlds.installed():
        yield from world.cautions(recorded)
    if data.priced and not data.scripted:
        yield "Costs follow the prices and the providers' caches on the day."
    if data.published:
        yield data.published.caution
    elif manifest is None:
        yield "Scores and costs are taken as the source table gives them; no run was rescored."
