"""Doing the runs that a results folder lacks, and recording how far the study has come."""

import gc
from collections.abc import Iterator
from contextlib import AsyncExitStack, contextmanager
from pathlib import Path

import sniffio

from gbench import disk, paths
from gbench.collect import preflight, resume
from gbench.collect.judge import Judge
from gbench.collect.plan import MatchedSet
from gbench.collect.progress import Progress, Summary, what_broke
from gbench.collect.runner import Runner
from gbench.collect.schedule import Perform, Schedule
from gbench.errors import GbenchError
from gbench.formats import plural, some, unconfirmed
from gbench.messages import say
from gbench.results import outdated, store
from gbench.results.ledger import Budget
from gbench.results.manifest import IN_PROGRESS
from gbench.results.starts import Starts


async def run_pending(runner: Runner, out_dir: Path, budget: Budget) -> Summary:
    plan = preflight.make_plan(runner, out_dir)
    await preflight.check_keys(runner, plan)
    await preflight.check_endpoints(runner, plan, out_dir)
    await runner.databases.begin(plan.keys, runner.tasks)
    manifest = resume.carry_over(plan.manifest, plan.earlier)
    if judge := runner.study.judge and Judge(runner.study, out_dir):
        runner.push_async_callback(judge.models.aclose)
        if plan.pending or judge.cases(manifest):
            await judge.check()
    budget.recount({name: m.price for name, m in manifest.models.items()}, plan.earlier.spent)
    manifest.spent_usd, manifest.unconfirmed_usd = budget.spent, budget.unconfirmed
    manifest.judge_usd, manifest.unfinished = budget.judge_usd, IN_PROGRESS
    Starts(out_dir).begin()
    outdated.set_aside(out_dir, manifest, bool(plan.pending))
    store.write_manifest(out_dir, manifest)

    progress = Progress(out_dir, manifest, budget, plan.forecast, len(plan.keys))
    runner.stop_study = progress.halt
    providers = {k.model: runner.models.get(k.model, k.effort).provider_key for k in plan.keys}
    async with AsyncExitStack() as stack:
        stack.enter_context(progress.bar)
        perform: Perform = runner.perform
        if plan.pending and (runner.study.workers or runner.study.scheduler):
            from gbench.collect.cluster import on_cluster

            perform = await stack.enter_async_context(on_cluster(runner, plan, out_dir))
        stack.enter_context(less_overhead())
        schedule = Schedule(progress, providers, runner.study.concurrency, perform)
        not_started = await schedule.run(plan.pending)

    for name, count in sorted((+progress.results_cut).items()):
        say(f"{name}: limits.result_chars cut {plural(count, 'tool result')}")
    if fault := progress.disk_fault:
        # Said apart from the error, which reaches the command in a notebook that cannot be saved.
        say(_what_is_saved(progress, len(manifest.planned) - len(plan.keys)))
        why = disk.explain(fault, out_dir)
        why = why or f"cannot write to {out_dir}: {fault.strerror}. Mend that"
        raise GbenchError(f"{why}, and the same command goes on from here.")
    if judge:
        await judge.rule(manifest, budget)
    planned, missing = len(manifest.planned), len(plan.keys) - len(progress.scored)
    manifest.spent_usd, manifest.unconfirmed_usd = budget.spent, budget.unconfirmed
    manifest.unfinished = None
    if missing:
        cause = _why_unfinished(progress, not_started, providers)
        manifest.unfinished = f"{missing} of {planned} planned runs have no score. {cause}"
    elif cut := Starts(out_dir).cut_and_held(plan.earlier.done | progress.scored)[0]:
        task, model, _, condition, run = min(cut)
        manifest.unfinished = (
            f"An earlier command left {plural(len(cut), 'run')} cut short, such as run {run} of "
            f"{model} on {task} under {condition}.\nA command that includes them goes on from here."
        )
    if progress.halted and not missing:
        say(f"{progress.halted}.")
    outdated.set_aside(out_dir, manifest)  # a judge may have ruled on earlier runs
    store.write_manifest(out_dir, manifest)
    done = planned - missing
    return Summary(
        planned, done, len(progress.scored), budget.spent, manifest.unfinished, budget.unconfirmed
    )


def _what_is_saved(progress: Progress, earlier: int) -> str:
    said = f"Finished runs: {earlier + len(progress.scored) - progress.lost:,} saved"
    if progress.rescued:
        said += f", {progress.rescued:,} of them for now in {paths.cache_folder() / 'rescued'}"
    if progress.lost:
        said += f"; {progress.lost:,} could not be saved, and will be run and paid for again"
    return f"{said}."


def _why_unfinished(
    progress: Progress, not_started: list[MatchedSet], providers: dict[str, str]
) -> str:
    if progress.halted:
        return f"The study was stopped: {progress.halted}. Then run the same command again."
    causes = [f"The provider {name} refused: {why}" for name, why in progress.stopped.items()]
    if progress.errors:
        under = progress.broke_under[progress.errors.most_common(1)[0][0]]
        where = f" (under {some(sorted(under))})" * (len(under) < len(progress.manifest.conditions))
        causes.append(what_broke(progress.errors).rstrip(".") + where)
        causes += ["runs_raw.csv has each run's error"] * (len(progress.errors) > 1)
    unaffordable = [
        k for keys in not_started for k in keys if providers[k.model] not in progress.stopped
    ]
    if unaffordable or progress.cut:
        budget = progress.budget
        missing = [*unaffordable, *progress.cut, *progress.broken.elements()]
        forecast = progress.forecast
        likely = forecast.expected(missing) * all(map(forecast.has_scored, missing))
        needed = budget.spent + forecast.ample(missing)
        guide = f", and the runs so far point to ${likely:,.2f} more" if likely >= 0.01 else ""
        causes.append(
            f"The budget does not cover them: ${budget.spent:,.2f} of ${budget.limit_usd:,.2f} is "
            f"spent{unconfirmed(budget.unconfirmed)}{guide}. Raise budget_usd, or pass --budget; "
            f"about {max(needed, 0.01):.2f} should do even if they run long"
        )
    return f"{'. '.join(c.rstrip('.') for c in causes)}.\nThe same command goes on from here."


@contextmanager
def less_overhead() -> Iterator[None]:
    """Spare each turn some work that Python and anyio would repeat."""
    thresholds = gc.get_threshold()
    gc.freeze()  # or the libraries' million objects are walked at every full collection
    # A turn makes thousands of objects that live until its reply.
    gc.set_threshold(max(thresholds[0], 20_000))
    known = sniffio.current_async_library_cvar.set("asyncio")  # or anyio asks at every await
    try:
        yield
    finally:
        sniffio.current_async_library_cvar.reset(known)
        gc.set_threshold(*thresholds)
        gc.unfreeze()
