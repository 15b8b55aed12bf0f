"""All that is checked before anything is spent."""

import asyncio
import platform
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from gbench import via, worlds
from gbench.agents.outside.program import Program
from gbench.agents.toolbox import Toolbox
from gbench.collect import resume, wording
from gbench.collect.changing_goldens import hold_goldens
from gbench.collect.forecast import Forecast
from gbench.collect.plan import MatchedSet, matched_sets
from gbench.collect.runner import Runner
from gbench.errors import BrokenRunError, GbenchError, MissingVariableError
from gbench.formats import plural
from gbench.gateway import endpoints
from gbench.messages import say
from gbench.records import RunKey
from gbench.results.manifest import ConditionRecord, Manifest, TaskRecord
from gbench.study import goldens, secrets
from gbench.study.model_list import agents_of
from gbench.study.params import Condition, Study
from gbench.study.tasks import Task

LIBRARIES = ("gbench", "litellm", "mcp", "duckdb")


@dataclass
class Plan:
    """The study as it is now, the runs that it still needs, and what the folder holds."""

    manifest: Manifest
    pending: list[MatchedSet]
    forecast: Forecast
    earlier: resume.Earlier

    @property
    def keys(self) -> list[RunKey]:
        return [key for keys in self.pending for key in keys]


def versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {name: version(name) for name in LIBRARIES}


def make_plan(runner: Runner, out_dir: Path) -> Plan:
    """What is left to run. It opens no endpoint and writes nothing."""
    study = runner.study
    secrets.load_env(study.folder, study.project)
    conditions = _usable_conditions(runner)
    tasks = {n: TaskRecord(task=runner.tasks[n], golden=g) for n, g in runner.goldens.items()}
    sets = matched_sets(study, conditions)
    planned = [key for keys in sets for key in keys]
    manifest = Manifest(
        name=study.name,
        baseline=study.baseline,
        reference_date=study.reference_date,
        data_hash=goldens.data_hash(study.data) if study.reads_data else "",
        budget_usd=study.budget_usd,
        limits=study.limits,
        versions=versions(),
        tasks=tasks,
        left_out=[name for name in runner.tasks if name not in tasks],
        models={key.model: runner.models.get(key.model, key.effort).record for key in planned},
        agents=_agents(runner, planned),
        conditions=conditions,
        planned=planned,
        notebooks=[Path(name).name.removesuffix(".ipynb") for name in study.notebooks],
    )
    forecast = Forecast(manifest)
    earlier = resume.read_earlier(out_dir, forecast)
    resume.refuse_changes(manifest, earlier, out_dir)
    resume.mention_unlisted(study, earlier, out_dir)
    hold_goldens(manifest, earlier, bool(study.database), out_dir)
    pending = [[key for key in keys if key not in earlier.done] for keys in sets]
    return Plan(manifest, [keys for keys in pending if keys], forecast, earlier)


def _agents(runner: Runner, planned: list[RunKey]) -> dict[str, dict[str, str]]:
    """What a resume must find unchanged of each outside agent."""
    specs, found = agents_of(runner.study.models), {}
    programs = {name: Program(spec, runner.study.folder) for name, spec in specs.items()}
    for model, effort in sorted({key[1:3] for key in planned if via.split(key.model)[1]}):
        name, provider = via.split(model)[1], runner.models.get(model, effort).record.provider
        spec = specs[name]
        found[name] = endpoints.describe_program(spec.command or "", spec.args, spec.env)
        found[name] |= {"preset": spec.preset} if spec.preset else {}
        found[name]["version"] = programs[name].check(provider, effort)
    return found


async def check_keys(runner: Runner, plan: Plan) -> None:
    for model, effort in {(key.model, key.effort) for key in plan.earlier.done}:
        with suppress(KeyError, GbenchError):  # so that a new effort is compared with these too
            runner.models.get(model, effort)
    for model, effort in dict.fromkeys((key.model, key.effort) for key in plan.keys):
        for note in await runner.agents[model].check(effort):
            say(note)


async def check_endpoints(runner: Runner, plan: Plan, out_dir: Path) -> None:
    """Open each condition that has runs left, and record what it offers."""
    waiting = {key.condition for key in plan.keys}
    for name, record in plan.manifest.conditions.items():
        if name not in waiting:
            continue
        try:
            await _check_endpoint(runner, name, record)
        except (BrokenRunError, GbenchError) as error:
            raise GbenchError(secrets.redact(f"condition {name}: {error}")) from None
        counts = " or ".join(dict.fromkeys(str(len(tools)) for tools in record.tools.values()))
        tools = "1 tool" if counts == "1" else f"{counts} tools{' by task' * (' or ' in counts)}"
        say(f"{name}: {tools}, {record.instructions_chars:,} characters of instructions")
        notes = [note for layer in runner.layers[name] for note in layer.notes()]
        for finding in [*record.findings, *notes]:
            say(f"{name}: {finding}")
    resume.refuse_changes(plan.manifest, plan.earlier, out_dir)
    study = runner.study
    remote = any(study.conditions[name].remote for name in waiting)
    if remote and study.verifier and study.verifier.tables:
        for world in worlds.installed():
            for note in await asyncio.to_thread(world.check_live_data, study):
                say(note)


async def _check_endpoint(runner: Runner, name: str, record: ConditionRecord) -> None:
    await runner.open(name)
    endpoint, cut = runner.endpoints[name], set[str]()
    digests: dict[str, list[str]] = {}
    kinds: dict[object, list[Task]] = defaultdict(list)
    for task in (runner.tasks[task_name] for task_name in runner.study.tasks_of(name)):
        kinds[_kind(runner.study, name, task)].append(task)
        if task.writes and name in runner.verifiers:
            await runner.verifiers[name].check(task)
    for alike in kinds.values():
        instructions, toolbox = await _offer(runner, name, alike[0])
        if not (tools := toolbox.tools):
            raise GbenchError("it offers no tools")
        cut |= toolbox.cut_descriptions
        if (told := wording.text_of(instructions, tools)) not in digests:
            # A second connection shows what differs on each.
            again, toolbox = await _offer(runner, name, alike[0])
            digests[told] = wording.digests(told, wording.text_of(again, toolbox.tools))
        names = [task.name for task in alike]
        record.tools |= dict.fromkeys(names, [tool.name for tool in tools])  # noqa: RUF024
        record.wording |= dict.fromkeys(names, wording.without_numbers(instructions, tools))
        record.digests |= dict.fromkeys(names, digests[told])
        record.opening_chars |= dict.fromkeys(names, len(told))
        record.instructions_chars = len(instructions)
    if cut:
        say(f"{name}: limits.description_chars cuts {plural(len(cut), 'tool description')}")
    record.findings = getattr(endpoint, "findings", [])


def _kind(study: Study, condition: str, task: Task) -> object:
    """What tasks share if a condition offers them the same. A world knows task files by name."""
    if study.conditions[condition].world_keys and (task.writes or not task.origin):
        return task.name
    return task.is_write, "{db}" in (study.database or "") and task.db


async def _offer(runner: Runner, name: str, task: Task) -> tuple[str, Toolbox]:
    """The instructions and the tools that a run of this task gets."""
    async with (
        runner.endpoints[name].set_up(task) as setup,
        runner.session(name, setup, task) as session,
    ):
        return session.instructions, await Toolbox.open(session, runner.study.limits)


def record_of(condition: Condition, folder: Path) -> ConditionRecord:
    return ConditionRecord(
        endpoint=endpoints.describe(condition, folder),
        description=condition.description,
        context_supplied=bool(condition.context),
    )


def _usable_conditions(runner: Runner) -> dict[str, ConditionRecord]:
    study, usable, missing = runner.study, {}, []
    for name, condition in study.conditions.items():
        try:
            record = record_of(condition, study.folder)
            if verifier := runner.verifier_spec(name):
                secrets.expand_all(verifier.model_dump())
            usable[name] = record
        except MissingVariableError as error:
            missing.append(f"{name} is left out: {error}")
    if not usable:
        raise GbenchError(f"no condition is left to run. {'; '.join(missing)}")
    for line in missing:
        say(line)
    return usable
