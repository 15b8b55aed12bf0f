"""Collecting a study: the preflight, then many runs at once, resumed and within the budget."""

import gc
from collections import Counter
from contextlib import AsyncExitStack
from dataclasses import dataclass
from pathlib import Path

from gbench.collect import preflight, resume
from gbench.collect.books import Books
from gbench.collect.plan import MatchedSet
from gbench.collect.runner import Bench
from gbench.collect.schedule import Perform, Schedule
from gbench.errors import GbenchError, innermost
from gbench.files import lock
from gbench.results import store
from gbench.results.ledger import Budget
from gbench.study.params import Study


@dataclass
class Summary:
    planned: int
    scored: int  # of those planned, by this command or an earlier one
    new: int
    spent_usd: float  # over the whole study
    unfinished: str | None  # why some planned runs have no score, and how to go on


async def collect(study: Study, out_dir: Path, budget: Budget | None = None) -> Summary:
    """Do the study's runs that `out_dir` lacks. Several studies may share one `budget`."""
    with lock(out_dir / ".collect.lock"):
        store.adopt_rescued(out_dir)
        try:
            async with Bench(study, preflight.load_tasks(study), out_dir) as bench:
                return await _collect(bench, out_dir, budget or Budget(study.budget_usd, out_dir))
        except ExceptionGroup as group:
            raise innermost(group) from None


async def _collect(bench: Bench, out_dir: Path, budget: Budget) -> Summary:
    plan = preflight.make_plan(bench, out_dir)
    await preflight.check_keys(bench, plan)
    await preflight.check_endpoints(bench, plan, out_dir)
    manifest = resume.carry_over(plan.manifest, plan.earlier)
    budget.recount({name: m.price for name, m in manifest.models.items()}, plan.earlier.spent)
    manifest.spent_usd = budget.spent
    manifest.unfinished = "the command was interrupted; run it again to go on"
    store.write_manifest(out_dir, manifest)

    books = Books(out_dir, manifest, budget, plan.forecast, len(plan.keys))
    providers = {k.model: bench.models.get(k.model, k.effort).provider_key for k in plan.keys}
    async with AsyncExitStack() as stack:
        stack.enter_context(books.bar)
        perform: Perform = bench.perform
        if plan.pending and (bench.study.workers or bench.study.scheduler):
            from gbench.collect.cluster import on_cluster

            perform = await stack.enter_async_context(on_cluster(bench, plan, out_dir))
        # The libraries' million objects would otherwise be walked at every full collection.
        gc.freeze()
        stack.callback(gc.unfreeze)
        schedule = Schedule(books, providers, bench.study.concurrency, perform)
        not_started = await schedule.run(plan.pending)

    if books.disk_fault:
        raise GbenchError(
            f"cannot write to {out_dir}: {books.disk_fault.strerror}. "
            "Mend that, and run the same command again to go on."
        )
    planned, missing = len(manifest.planned), len(plan.keys) - books.scored
    manifest.spent_usd = budget.spent
    manifest.unfinished = None
    if missing:
        cause = _why_unfinished(books, not_started, providers)
        manifest.unfinished = f"{missing} of {planned} planned runs have no score. {cause}"
    store.write_manifest(out_dir, manifest)
    return Summary(planned, planned - missing, books.scored, budget.spent, manifest.unfinished)


def _why_unfinished(books: Books, not_started: list[MatchedSet], providers: dict[str, str]) -> str:
    causes = [f"The provider {name} refused: {why}" for name, why in books.stopped.items()]
    errors = Counter({e: n for e, n in books.errors.items() if e not in books.stopped.values()})
    if errors:
        error, count = errors.most_common(1)[0]
        causes.append(f"{errors.total()} broke, {count} of them with: {error}")
    unaffordable = [
        k for keys in not_started for k in keys if providers[k.model] not in books.stopped
    ]
    if unaffordable or books.cut:
        budget = books.budget
        missing = [*unaffordable, *books.cut, *books.broken.elements()]
        needed = budget.spent + books.forecast.cautious(missing)
        causes.append(
            f"The budget does not cover them: ${budget.spent:,.2f} of ${budget.limit_usd:,.2f} is "
            f"spent. Raise budget_usd, or pass --budget; about {max(needed, 0.01):.2f} should do"
        )
    return f"{'. '.join(c.rstrip('.') for c in causes)}.\nThe same command goes on from here."
