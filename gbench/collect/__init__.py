"""Collecting a study: the preflight, then many runs at once, resumed and within the budget."""

from pathlib import Path

from gbench.collect.plan import matched_sets
from gbench.collect.progress import Summary
from gbench.collect.resume import as_begun
from gbench.errors import innermost
from gbench.files import lock
from gbench.overhead import lasting_objects
from gbench.results import store
from gbench.results.ledger import Budget
from gbench.study.params import Study

__all__ = ["Summary", "collect", "matched_sets"]


async def collect(study: Study, out_dir: Path, budget: Budget | None = None) -> Summary:
    """Do the study's runs that `out_dir` lacks. Several studies may share one `budget`.

    >>> summary = await collect(load_study("study.yaml"), Path("results/pilot"))  # doctest: +SKIP
    """
    # These import mcp, which takes a second, and which `matched_sets` does not need.
    with lasting_objects():
        from gbench.collect.pending import run_pending
        from gbench.collect.runner import Runner

    with lock(out_dir / ".collect.lock"):
        store.adopt_rescued(out_dir)
        try:
            async with Runner(*as_begun(study, out_dir), out_dir) as runner:
                return await run_pending(
                    runner, out_dir, budget or Budget(study.budget_usd, out_dir)
                )
        except ExceptionGroup as group:
            raise innermost(group) from None
