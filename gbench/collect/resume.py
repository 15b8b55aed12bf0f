"""Going on with a results folder: what is done already, and whether the study is still the same."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import Any

from gbench import paths, via
from gbench.collect.forecast import Forecast
from gbench.errors import GbenchError
from gbench.formats import some
from gbench.messages import say
from gbench.records import RunKey
from gbench.results import store
from gbench.results.manifest import MANIFEST, ConditionRecord, Manifest
from gbench.study.params import Study
from gbench.study.secrets import redact
from gbench.study.tasks import READ_SYSTEM, TABLE_SYSTEM, WRITE_SYSTEM, Task


@dataclass
class Earlier:
    """What earlier commands left in the folder."""

    manifest: Manifest | None = None
    done: set[RunKey] = field(default_factory=set)
    days: dict[str, set[date]] = field(default_factory=dict)  # of those runs, by task
    spent: float = 0.0


def read_earlier(out_dir: Path, forecast: Forecast) -> Earlier:
    files = store.run_files(out_dir)
    if not files and not (out_dir / MANIFEST).exists():
        return Earlier()
    earlier = Earlier(store.read_manifest(out_dir))
    for _, run in store.read_runs(out_dir):
        earlier.spent += forecast.learn(run)
        if run.ending.scored:
            earlier.done.add(run.key)
            earlier.days.setdefault(run.task, set()).add(run.started.astimezone().date())
    return earlier


def as_begun(study: Study, out_dir: Path) -> tuple[Study, dict[str, Task]]:
    """The study and its tasks, with the folder's limits, system prompts and form of request."""
    tasks = study.load_tasks()
    if (out_dir / MANIFEST).exists() and store.read_manifest(out_dir).replay_of:
        raise GbenchError(
            f"{out_dir} holds replays, which real runs never join; pass another --out-dir"
        )
    runs = map(store.read_run, store.run_files(out_dir))
    # Only the runs of gbench 0.1.0 do not record what was cut.
    scored = {(run.key.model, run.descriptions_cut is None) for run in runs if run.ending.scored}
    if not scored:
        return study, tasks
    before = store.read_manifest(out_dir)
    limits = before.limits.model_copy(update=study.limits.model_dump(exclude_unset=True))
    kept = [f"limits.{k} = {v}" for k, v in limits if v != getattr(study.limits, k)]
    prompts = []
    for name, task in tasks.items():
        old = before.tasks[name].task if name in before.tasks else task
        if task.system in (READ_SYSTEM, TABLE_SYSTEM, WRITE_SYSTEM) and task.system != old.system:
            task.system = old.system
            prompts.append(name)
    kept += [f"the system prompt of {some(prompts)}"] if prompts else []
    if kept:
        say(f"Kept from the folder's earlier runs: {', '.join(kept)}")
    models = [spec.model_copy() for spec in study.models]
    for spec in models if "0.1.0" in before.versions.get("gbench", "") else ():
        spec._first_release = (spec.name, True) in scored
    return study.model_copy(update={"limits": limits, "models": models}), tasks


def refuse_changes(now: Manifest, earlier: Earlier, out_dir: Path) -> None:
    if earlier.manifest and (change := next(_changes(earlier.manifest, now, earlier.done), None)):
        raise GbenchError(
            f"{change} since the runs in {out_dir} were made, so new runs would not compare.\n"
            "Undo the change, or pass another --out-dir."
        )


def mention_unlisted(study: Study, earlier: Earlier, out_dir: Path) -> None:
    """A question that is reworded gets a new name, so the folder then has both wordings."""
    ran = {key.task for key in earlier.done}
    if gone := sorted(ran - {each.task.name for each in study.listed(narrowed=False)}):
        say(
            f"The study no longer has {some(gone)}. Runs of it stay in the report until you "
            f"delete their files from {paths.shown(out_dir / 'runs')}."
        )


def carry_over(now: Manifest, earlier: Earlier) -> Manifest:
    """`now`, with the tasks, models and conditions that only the folder's earlier runs have."""
    before = earlier.manifest
    if before is None:
        return now
    conditions = dict(before.conditions)
    for name, record in now.conditions.items():
        old = conditions.get(name)
        if not old or _masked(old) != _masked(record):
            conditions[name] = record
        elif record.tools:  # with nothing left to run, it was not connected to
            parts = "tools", "wording", "digests", "opening_chars"
            by_task = {part: getattr(old, part) | getattr(record, part) for part in parts}
            conditions[name] = record.model_copy(update=by_task)
        else:
            conditions[name] = old.model_copy(
                update=record.model_dump(include={"endpoint", "description"})
            )
    versions = {
        name: ", ".join(dict.fromkeys([*before.versions.get(name, new).split(", "), new]))
        for name, new in now.versions.items()
    }
    merged: dict[str, Any] = {"tasks": before.tasks | now.tasks}
    merged["models"], merged["agents"] = before.models | now.models, before.agents | now.agents
    merged["data_hash"] = now.data_hash or before.data_hash
    return now.model_copy(update=merged | {"conditions": conditions, "versions": versions})


def _changes(before: Manifest, now: Manifest, done: set[RunKey]) -> Iterator[str]:
    """Only what a scored run depends on counts: a wrong URL that gave errors may be mended."""
    if not done:
        return
    if now.has_other_data(before):
        yield "the data has changed"
    if before.reference_date != now.reference_date:
        yield f"reference_date has changed from {before.reference_date} to {now.reference_date}"
    yield from _differences("limits.{}", before.limits.model_dump(), now.limits.model_dump())
    for name in sorted({key.task for key in done} & now.tasks.keys()):
        old, new = before.tasks[name].task, now.tasks[name].task
        for part in ("prompt", "system", "writes", "db"):
            if getattr(old, part) != getattr(new, part):
                yield f"the {part} of task {name} has changed"
    for name in sorted({key.model for key in done} & now.models.keys()):
        bases = [{"api_base": m.models[name].endpoint or None} for m in (before, now)]
        yield from _differences(f"the endpoint ({{}}) of {name}", *bases)
        settings = [manifest.models[name].settings for manifest in (before, now)]
        yield from _differences(f"{{}} of {name}", *settings)
    for name in sorted({via.split(key.model)[1] for key in done} & now.agents.keys()):
        yield from _differences(f"the {{}} of agent {name}", before.agents[name], now.agents[name])
    for name in sorted({key.condition for key in done} & now.conditions.keys()):
        was, is_now = before.conditions[name], now.conditions[name]
        yield from _differences(f"the endpoint ({{}}) of {name}", _masked(was), _masked(is_now))
        for task in was.tools.keys() & is_now.tools.keys():
            if changed := sorted(set(was.tools[task]) ^ set(is_now.tools[task])):
                yield f"the tools of {name} have changed ({', '.join(changed[:5])})"
            if _reworded(was, is_now, task):
                yield f"the instructions or tool definitions of {name} have changed"


def _masked(record: ConditionRecord) -> dict[str, str]:
    """An older gbench may have recorded a secret that it did not know for one."""
    return {key: redact(value) for key, value in record.endpoint.items()}


def _reworded(old: ConditionRecord, new: ConditionRecord, task: str) -> bool:
    if task in old.digests:
        return not set(old.digests[task]) & set(new.digests[task])
    return task in old.wording and old.wording[task] != new.wording[task]


def _differences(label: str, old: dict[str, Any], new: dict[str, Any]) -> Iterator[str]:
    for key in old | new:
        if old.get(key) != new.get(key):
            yield f"{label.replace('{}', key)} has changed from {old.get(key)} to {new.get(key)}"
