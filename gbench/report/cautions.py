"""What could mislead a reader: the cautions that go with the verdict, and threats to validity."""

import re
from collections import Counter
from collections.abc import Iterator

import pandas as pd

from gbench import formats as n
from gbench import worlds
from gbench.report.claims import SHOWN, change, solved, unsafe_writes, widest
from gbench.report.data import ReportData
from gbench.report.safety import off_target
from gbench.report.unread import unread_answers
from gbench.results.runs import asked_for, keys_of
from gbench.results.starts import Starts
from gbench.stats.cells import summarise
from gbench.stats.headline import Verdict

SCRIPTED = (
    "Scripted agents are programs, not language models. They show what a fixed way of working "
    "costs on each tool surface, and say nothing of what a model would do."
)
UNSURE = {Verdict.NOT_SHOWN: ": no difference shown", Verdict.TOO_FEW: ": too few runs to test"}
_QUOTED_ERROR = re.compile(
    r"(, \d+ of them with|(?<= refused)): .*?(?=\. The budget does|\.?$)", re.M
)


def without_errors(unfinished: str) -> str:
    """Why a study is unfinished, less the errors, which may quote a tool or a table's row."""
    return _QUOTED_ERROR.sub("", unfinished)


def with_the_verdict(data: ReportData, verdict: str) -> Iterator[str]:
    """What someone who reads only the first page must also know."""
    if data.scripted:
        yield SCRIPTED
    yield from _other_readings(data)
    yield from _other_successes(data)
    yield from about_the_runs(data, verdict)


def about_the_runs(data: ReportData, verdict: str = "") -> Iterator[str]:
    """What was unfinished, broken, unsafe, cut or estimated, unless `verdict` has said it."""
    headline, manifest = data.headline, data.results.manifest
    if data.results.own_rule:
        yield data.results.own_rule
    yield from data.analysis.method.edits
    if why := data.results.unfinished:
        yield f"The study is unfinished: {without_errors(why).rstrip('.')}."
    if errored := [
        f"{own.errored_runs:,} of {own.runs + own.errored_runs:,} under {name}"
        for name, own in headline.conditions.items()
        if own.errored_runs
    ]:
        yield (
            f"Some runs broke or were cut short, and have no score: {n.listing(errored)}. If they "
            "were the long or the hard ones, the rates and medians flatter those conditions."
        )
    yield from _repeated(data)
    by_condition = summarise(data.runs, ["condition"]).to_dict("records")
    yield from unread_answers(by_condition, manifest.judge_usd if manifest else 0)
    if (unsafe := unsafe_writes(headline)) and unsafe_writes(
        headline, clean_too=True
    ) not in verdict:
        yield f"{unsafe}."
    yield from off_target(data)
    yield from served_otherwise(data.runs)
    yield from _cuts(data)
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


def _other_readings(data: ReportData) -> Iterator[str]:
    """Where the stricter criterion, the narrower scope or the bill would change the verdict."""
    comparisons = solved(data.headline)
    for each in data.paired:
        name = each.condition
        tokens = widest(each.token_reduction, each.models).finding
        strict = data.headline.comparison(name, "exact")
        exact, scope, _ = widest(strict.token_reduction, strict.models)
        if exact.estimate is None:
            yield f"With only exact answers counted, {name} has no matched pair."
        elif exact.verdict is not tokens.verdict or len(comparisons) == 1:
            tested = exact.verdict in (*SHOWN, Verdict.NOT_SHOWN)
            standing = UNSURE.get(exact.verdict, "") + (f", for {scope}" if tested else "")
            yield (
                f"With only exact answers counted, {name} used {change(exact.estimate)} tokens, "
                f"on {n.plural(strict.pairs, 'pair')}{standing}."
            )
        these = each.token_reduction.these_models
        if tokens.verdict is Verdict.NOT_SHOWN and these.verdict in SHOWN:
            amount = change(these.estimate)
            yield f"For these models alone a difference is shown: {name} used {amount} tokens."
        cost = widest(each.cost_reduction, each.models).finding
        if cost.estimate is not None and len(comparisons) == 1 and not data.scripted:
            unsure = UNSURE.get(cost.verdict, "")
            yield f"In dollars, the same answer cost {change(cost.estimate, 'less')}{unsure}."
        elif cost.verdict is Verdict.WORSE and tokens.verdict is not Verdict.WORSE:
            yield f"In dollars, the same answer cost {change(cost.estimate, 'less')} under {name}."


def _other_successes(data: ReportData) -> Iterator[str]:
    """A fall in success that the verdict's criterion or scope does not show.

    A condition can save tokens by giving partial answers, which still count as solved.
    """
    for each in solved(data.headline):
        if widest(each.success_difference, each.possible_models).finding.verdict is Verdict.WORSE:
            continue
        for own in each, data.headline.comparison(each.condition, "exact"):
            found = own.success_difference.these_models
            fell = found.verdict is Verdict.NO_CHANCE and (found.estimate or 0) < -1e-9
            if found.verdict is Verdict.WORSE or (fell and own is not each):
                ours, theirs = own.condition_side, own.baseline_side
                who = ("these {}s" if own.possible_models > 1 else "this {}").format(data.noun)
                yield (
                    f"For {who}, fewer runs were {own.criterion} under {own.condition}: "
                    f"{n.percent(ours.success_rate)}, against {n.percent(theirs.success_rate)} "
                    f"under {own.baseline}."
                )


def threats(data: ReportData) -> Iterator[str]:
    """Those that apply to this study, each with its own numbers."""
    headline, manifest = data.headline, data.results.manifest
    comparisons, enough = solved(headline), data.analysis.method.min_models
    if data.scripted:
        yield SCRIPTED
    elif few := [each.condition for each in comparisons if 0 < each.models < enough]:
        yield (
            f"Fewer than {enough} models have a matched pair under {n.listing(few)}, so that "
            "result speaks for the models that ran, and for no others."
        )
    if any(each.success_difference.low is not None for each in comparisons):
        yield (
            "The scope “models in general” takes the models that ran as a fair sample. Models of "
            "one family are more alike than that, and tomorrow's may differ."
        )
    yield (
        f"There {'is' if len(headline.tasks) == 1 else 'are'} "
        f"{n.plural(len(headline.tasks), 'task')}, on one dataset. No interval covers the choice "
        "of tasks, and other work may rank the conditions otherwise."
    )
    if comparisons:
        yield (
            "Conditions may differ in several ways at once, such as tools, context and the format "
            "of results. A difference does not say which of them caused it."
        )
    possible = sum(each.possible_pairs for each in comparisons)
    if 0 < (unpaired := possible - sum(each.pairs for each in comparisons)) < possible:
        yield (
            f"One side or both had no success in {unpaired:,} of {possible:,} possible pairs. The "
            "pairs that remain may lean to the stronger models and the easier tasks."
        )
    if inexact := sum(c.successes - c.exact.successes for c in headline.conditions.values()):
        successes = sum(own.successes for own in headline.conditions.values())
        yield (
            f"Success is a low bar: {inexact:,} of {successes:,} successes were not exact, and a "
            "partial answer may take fewer tokens than a full one."
        )
    if headline.exact_is_stand_in:
        yield (
            "The source has no column for exact runs, so a success with full correctness stands "
            "in. Row counts, order and values outside the score are not checked by that."
        )
    if len(comparisons) > 1 and not data.scripted:
        yield (
            f"Tests are not adjusted across the {len(comparisons)} conditions compared, so one "
            "marginal finding among them may be chance."
        )
    capped = data.runs["hit_turn_cap"].isin([True])
    if capped.any():
        counts = data.runs["condition"][capped].value_counts().sort_index()
        where = n.listing(f"{size:,} under {name}" for name, size in counts.items())
        yield f"Runs reached the turn cap ({where}). With more turns, some might have succeeded."
    recorded = {name: own.endpoint for name, own in manifest.conditions.items()} if manifest else {}
    for world in worlds.installed():
        yield from world.cautions(recorded)
    if data.priced and not data.scripted:
        yield (
            "Costs follow the prices recorded and the providers' caches on the day. Tokens count "
            "cached input in full, so a saving in dollars is often smaller than one in tokens."
        )
    if data.published:
        yield data.published.caution
    elif manifest is None:
        yield "Scores and costs are taken as the source table gives them; no run was rescored."
