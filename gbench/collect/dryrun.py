"""What a study would do and might cost, with nothing spent and nothing written."""

import math
import tempfile
from pathlib import Path

from rich.console import Console
from rich.table import Table
from rich.text import Text

from gbench.collect import preflight
from gbench.collect.judge import Judge
from gbench.collect.resume import as_begun
from gbench.collect.runner import Runner
from gbench.collect.verified import CLAIMS
from gbench.errors import MissingVariableError
from gbench.formats import some, unconfirmed
from gbench.messages import say
from gbench.results.ledger import Budget
from gbench.study.params import Study


async def dry_run(study: Study, out_dir: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        async with Runner(*as_begun(study, out_dir), Path(scratch)) as runner:
            plan = preflight.make_plan(runner, out_dir)
            if any((out_dir / CLAIMS).glob("*.claim")):
                # Checking the verifier would mean deleting the rows that such a run left.
                say("A write run was killed here, so the endpoints are left to the real command.")
            else:
                await preflight.check_endpoints(runner, plan, out_dir)
            _print_plan(study, plan, out_dir)
            for task in runner.databases.shared_changes(plan.keys, runner.tasks)[:1]:
                print(
                    f"Runs will write to {study.database_of(task)} itself. `reset` runs before the "
                    "first and after each: what it does not put back is lost."
                )
            if judge := study.judge and Judge(study, out_dir):
                print(judge.describe())
            try:
                await preflight.check_keys(runner, plan)
                if judge:
                    await judge.check()
            except MissingVariableError as error:
                say(f"Before it can run: {error}")


def _print_plan(study: Study, plan: preflight.Plan, out_dir: Path) -> None:
    manifest, forecast, pending = plan.manifest, plan.forecast, plan.keys
    times = math.prod(map(len, (study.sweep or {}).values()))
    table = Table("model", "effort", "runs", "$/M in, out", "cost", box=None)
    table.columns[0].overflow = "fold"
    for model, effort in dict.fromkeys((key.model, key.effort) for key in manifest.planned):
        keys = [key for key in pending if (key.model, key.effort) == (model, effort)] * times
        record = manifest.models[model]
        price = (
            "scripted" if record.scripted else f"{record.price.input:g}, {record.price.output:g}"
        )
        cost = "${:,.2f} to ${:,.2f}".format(*forecast.span(keys))
        table.add_row(Text(model), effort, str(len(keys)), price, cost)

    budget = Budget(study.budget_usd, out_dir)
    budget.recount({name: m.price for name, m in manifest.models.items()}, plan.earlier.spent)
    low, high = forecast.span(pending * times)
    print(f"{study.name}: tasks {some(manifest.tasks)} under {', '.join(manifest.conditions)}")
    Console().print(table)
    print(
        f"{times * len(pending):,} of {times * len(manifest.planned):,} runs to do, for "
        f"${low:,.2f} to ${high:,.2f}. The budget has ${max(budget.left, 0):,.2f} left of "
        f"${study.budget_usd:,.2f}."
    )
    if budget.unconfirmed:
        print(f"It has spent ${budget.spent:,.2f}{unconfirmed(budget.unconfirmed)}.")
    if not all(forecast.knows(key) or forecast.is_free(key.model) for key in pending):
        print(
            "Where there are no runs to go by, the range is from the size of the tools, prompts "
            "and goldens, and long tool results can pass it. A first run of each corrects it."
        )
    if high > max(budget.left, 0):
        print("If that runs out, the study stops on whole matched sets, and reports on those.")
