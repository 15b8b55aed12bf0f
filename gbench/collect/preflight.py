"""All that is checked before anything is spent."""

import asyncio
import platform
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

import gbench_lab as lab
from gbench.agents.toolbox import Toolbox
from gbench.collect import resume
from gbench.collect.forecast import Forecast
from gbench.collect.plan import MatchedSet, matched_sets
from gbench.collect.runner import Bench
from gbench.errors import BrokenRunError, GbenchError, MissingVariableError
from gbench.gateway import endpoints
from gbench.messages import say
from gbench.models import FREE
from gbench.records import RunKey
from gbench.results.manifest import ConditionRecord, Manifest, TaskRecord
from gbench.score import derive_golden
from gbench.study import goldens, secrets
from gbench.study.params import Study
from gbench.study.tasks import Task, load_task

LIBRARIES = ("gbench", "litellm", "mcp", "duckdb")


@dataclass
class Plan:
    manifest: Manifest
    pending: list[MatchedSet]
    forecast: Forecast
    earlier: resume.Earlier

    @property
    def keys(self) -> list[RunKey]:
        return [key for keys in self.pending for key in keys]


def load_tasks(study: Study) -> dict[str, Task]:
    return {task.name: task for task in map(load_task, study.task_files())}


def make_plan(bench: Bench, out_dir: Path) -> Plan:
    """What is left to run. It opens no endpoint and writes nothing."""
    study = bench.study
    secrets.load_env(study.folder, study.project)
    conditions = _usable_conditions(bench)
    sets = matched_sets(study, conditions)
    planned = [key for keys in sets for key in keys]
    manifest = Manifest(
        name=study.name,
        baseline=study.baseline,
        reference_date=study.reference_date,
        data_hash=goldens.data_hash(study.data),
        budget_usd=study.budget_usd,
        limits=study.limits,
        versions={"python": platform.python_version()} | {n: version(n) for n in LIBRARIES},
        tasks={
            name: TaskRecord(
                task=task, golden=derive_golden(task, study.data, study.reference_date)
            )
            for name, task in bench.tasks.items()
        },
        models={key.model: bench.models.get(key.model, key.effort).record for key in planned},
        conditions=conditions,
        planned=planned,
    )
    forecast = Forecast({n: FREE if m.scripted else m.price for n, m in manifest.models.items()})
    earlier = resume.read_earlier(out_dir, forecast)
    resume.refuse_changes(manifest, earlier, out_dir)
    pending = [[key for key in keys if key not in earlier.done] for keys in sets]
    return Plan(manifest, [keys for keys in pending if keys], forecast, earlier)


async def check_keys(bench: Bench, plan: Plan) -> None:
    for model, effort in dict.fromkeys((key.model, key.effort) for key in plan.keys):
        for note in await bench.models.check_access(model, effort):
            say(note)


async def check_endpoints(bench: Bench, plan: Plan, out_dir: Path) -> None:
    """Open each condition that has runs left, and record what it offers."""
    waiting = {key.condition for key in plan.keys}
    for name, record in plan.manifest.conditions.items():
        if name not in waiting:
            continue
        try:
            await _check_endpoint(bench, name, record)
        except (BrokenRunError, GbenchError) as error:
            raise GbenchError(secrets.redact(f"condition {name}: {error}")) from None
        counts = " or ".join(dict.fromkeys(str(len(tools)) for tools in record.tools.values()))
        say(f"{name}: {counts} tools, {record.instructions_chars:,} characters of instructions")
        for finding in record.findings:
            say(f"{name}: {finding}")
    resume.refuse_changes(plan.manifest, plan.earlier, out_dir)
    study = bench.study
    remote = any(study.conditions[name].remote for name in waiting)
    if remote and study.verifier and study.verifier.tables:
        for note in await asyncio.to_thread(lab.check_live_data, study):
            say(note)


async def _check_endpoint(bench: Bench, name: str, record: ConditionRecord) -> None:
    await bench.open(name)
    endpoint = bench.endpoints[name]
    for task in (bench.tasks[task_name] for task_name in bench.study.tasks_of(name)):
        if task.writes and isinstance(endpoint, endpoints.Remote) and endpoint.verifier:
            await endpoint.verifier.check(task)
        async with (
            endpoint.lease(task) as lease,
            bench.session(name, lease) as (session, instructions),
        ):
            tools = (await Toolbox.open(session, bench.study.limits)).tools
            record.tools[task.name] = [tool.name for tool in tools]
            record.wording[task.name] = resume.wording(instructions, tools)
            record.instructions_chars = len(instructions)
        if not record.tools[task.name]:
            raise GbenchError("it offers no tools")
    record.findings = getattr(endpoint, "findings", [])


def _usable_conditions(bench: Bench) -> dict[str, ConditionRecord]:
    study, usable, missing = bench.study, {}, []
    for name, condition in study.conditions.items():
        try:
            endpoint = endpoints.describe(condition, study.folder)
            if bench.shares_table(name) and (verifier := condition.verifier or study.verifier):
                secrets.expand_all(verifier.model_dump())
        except MissingVariableError as error:
            missing.append(f"{name} is left out: {error}")
            continue
        usable[name] = ConditionRecord(endpoint=endpoint, context_supplied=bool(condition.context))
    if not usable:
        raise GbenchError(f"no condition is left to run. {'; '.join(missing)}")
    for line in missing:
        say(line)
    return usable
