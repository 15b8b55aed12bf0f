"""Replaying a recording: its runs' calls go to the study's conditions as they are now."""

import asyncio
import shutil
from collections import Counter, defaultdict
from collections.abc import Collection
from datetime import UTC, datetime
from pathlib import Path

from gbench.agents.replay.agent import Replay
from gbench.collect.pending import less_overhead
from gbench.collect.preflight import record_of, versions
from gbench.collect.progress import Summary, what_broke
from gbench.collect.runner import Runner
from gbench.errors import BrokenRunError, GbenchError, innermost
from gbench.files import lock
from gbench.formats import plural, some
from gbench.gateway.layers.write_guard.layer import WriteGuard
from gbench.messages import say
from gbench.records import Replayed, Run, RunKey, Usage
from gbench.results import recording, store
from gbench.results.manifest import IN_PROGRESS, Manifest, is_within
from gbench.results.rulings import RULINGS, Rulings
from gbench.results.starts import STARTS
from gbench.score.lost.missing import REGRADED, lost_data
from gbench.study import secrets
from gbench.study.goldens import golden_for
from gbench.study.params import ModelSpec, Study, pick

# What an earlier replay into the same folder may have left, and would now be untrue.
_DERIVED = ["runs_raw.csv", "matrix.csv", "pairs.csv", "headline.json", RULINGS]
_DERIVED += ["report.html", "report.pdf", "transcripts.js", "replay.json", "advice.csv"]


async def replay(
    study: Study,
    source: str | Path,
    out_dir: Path,
    models: Collection[str] | None = None,
    runs: int | None = None,
) -> Summary:
    """Replay the recording `source` into `out_dir`, in place of any earlier replay there.

    It calls no model. `models` and `runs` keep it to some of the recorded runs.

    >>> await replay(load_study("study.yaml"), "results/main", Path("results/pr"))  # doctest: +SKIP
    """
    out_dir = recording.replay_folder(study.name, source, out_dir)
    secrets.load_env(study.folder, study.project)
    with recording.opened(source) as folder, lock(out_dir / ".collect.lock"):
        before = store.read_manifest(folder)
        wanted = pick(list(models or before.models), list(before.models), "model")
        recorded = [run for _, run in store.read_runs(folder) if run.key.model in wanted]
        recorded = [run for run in recorded if not runs or run.run <= runs]
        try:
            async with _Replayer(study, before, recorded, out_dir) as replayer:
                await replayer.prepare(Path(source).name or before.name)
                if (folder / RULINGS).exists():
                    shutil.copyfile(folder / RULINGS, out_dir / RULINGS)
                return await replayer.perform_all()
        except ExceptionGroup as group:
            raise innermost(group) from None


class _Replayer(Runner):
    """It has the recording's tasks, goldens and prices, and is its own runs' `Recorder`."""

    def __init__(self, study: Study, before: Manifest, recorded: list[Run], out_dir: Path) -> None:
        self._before, self._given, self._narrowed_to = before, study, study.narrowed_to
        self._errors, self._withheld = Counter[str](), list[str]()
        self._ended: dict[RunKey, Run] = {}
        limits = before.limits.model_copy(update=study.limits.model_dump(exclude_unset=True))
        nothing_shared = {"verifier": None, "reset": None, "workers": None}
        study = study.model_copy(
            update={"limits": limits, "models": [ModelSpec(id="replay")], **nothing_shared}
        )
        super().__init__(study, {name: own.task for name, own in before.tasks.items()}, out_dir)
        self.goldens = {name: own.golden for name, own in before.tasks.items()}
        self._recorded = self._replayable(recorded)
        self.agents = dict.fromkeys(before.models, Replay(self._recorded))
        study.conditions = {
            name: condition.model_copy(update={"verifier": None, "tasks": sorted(tasks)})
            for name, condition in study.conditions.items()
            if (tasks := {key.task for key in self._recorded if key.condition == name})
        }

    def _may_write(self, name: str) -> bool:
        """Whether a condition is a world's, or all its servers get a private copy."""
        return not self._given.conditions[name].remote or self.databases.is_all_private(name)

    async def open(self, name: str) -> None:
        await super().open(name)
        for layer in self.layers[name]:
            if isinstance(layer, WriteGuard):
                layer.only_known_reads = not self._may_write(name)

    def _replayable(self, recorded: list[Run]) -> dict[RunKey, Run]:
        study, tasks = self._given, self._given.load_tasks()
        takes = {name: set(study.tasks_of(name)) for name in study.conditions}
        kept, left_out = {}, defaultdict(list)
        for run in (run for run in recorded if is_within(run.key, self._narrowed_to)):
            then = self.tasks[run.task]
            if run.agent:  # it would be sent the results as gbench's loop reads them
                left_out["only gbench's loop can be, and they were made by"].append(run.agent)
            elif run.condition not in takes:
                left_out["the study lacks the condition"].append(run.condition)
            elif run.task not in takes[run.condition]:
                lacking = "their condition" if run.task in tasks else "the study"
                left_out[f"{lacking} lacks the task"].append(run.task)
            elif (then.prompt, then.db) != (tasks[run.task].prompt, tasks[run.task].db):
                left_out["the question has changed in"].append(run.task)
            elif not run.ending.scored:
                left_out["they had no score, under"].append(run.condition)
            elif then.is_write and not self._may_write(run.condition):
                left_out["they write, and there is no private copy under"].append(run.condition)
            else:
                kept[run.key] = run
        self._not_replayed = notes = [
            f"{plural(len(names), 'run')} not replayed: {why} {some(dict.fromkeys(names))}"
            for why, names in left_out.items()
        ]
        new = [name for name in takes if name not in self._before.conditions]
        new += [name for name in tasks if name not in self.tasks]
        notes = notes + [f"The recording has no runs of {some(new)}"] * bool(new)
        if not kept:
            raise GbenchError(f"nothing can be replayed. {'; '.join(notes)}".rstrip(". "))
        for note in notes:
            say(f"{note}.")
        return kept

    async def prepare(self, source: str) -> None:
        """An earlier replay is removed only once every condition has opened."""
        study, conditions = self.study, {}
        for name in study.conditions:
            try:
                conditions[name] = record_of(self._given.conditions[name], study.folder)
                await self.open(name)
            except (BrokenRunError, GbenchError) as error:
                raise GbenchError(secrets.redact(f"condition {name}: {error}")) from None
        before, keys = self._before, list(self._recorded)
        self._manifest = Manifest(
            **before.model_dump(include={"data_hash", "reference_date"}),
            name=study.name,
            baseline=study.baseline,
            budget_usd=0,
            limits=study.limits,
            versions=versions(),
            tasks={key.task: before.tasks[key.task] for key in keys},
            models={key.model: before.models[key.model] for key in keys},
            conditions=conditions,
            planned=keys,
            notebooks=[],
            replay_of=source,
            narrowed_to=self._narrowed_to,
            not_replayed=self._not_replayed,
            unfinished=IN_PROGRESS,
        )
        store.write_manifest(self._out_dir, self._manifest)
        for name in "runs", "figures", ".derived":
            shutil.rmtree(self._out_dir / name, ignore_errors=True)
        for name in _DERIVED:
            (self._out_dir / name).unlink(missing_ok=True)
        (self._out_dir / STARTS).touch()  # or a stop would be taken for one of gbench 0.1.0

    async def perform_all(self) -> Summary:
        waiting, manifest = iter(self._recorded), self._manifest
        self._rulings = Rulings(self._out_dir)

        async def work() -> None:
            for key in waiting:
                await self.perform(key, self)
                self._file(self._ended.pop(key))

        with less_overhead():
            async with asyncio.TaskGroup() as group:
                for _ in range(self.study.concurrency):
                    group.create_task(work())
        for note in recording.withheld_notes(self._withheld):
            say(note)
        planned, broken = len(manifest.planned), self._errors.total()
        manifest.unfinished = None
        if broken:
            manifest.unfinished = f"Of {plural(planned, 'replay')}, {what_broke(self._errors)}"
        store.write_manifest(self._out_dir, manifest)
        return Summary(planned, planned - broken, planned - broken, 0.0, manifest.unfinished)

    def new_run(self, key: RunKey) -> Run:
        old, limits = self._recorded[key], self.study.limits
        turns = self.study.conditions[key.condition].turns or limits.turns
        # A replay's answer rests on what the replay that it follows had already lost.
        # Only a write's grade is found afresh.
        of, lost = (old.replay.of, old.replay.lost) if old.replay else (old.started, [])
        return Run(
            **key._asdict(),
            **old.model_dump(include={"provider", "scripted", "settings"}),
            price=self._before.models[key.model].price,
            limits=limits.model_copy(update={"turns": turns}),
            started=datetime.now(UTC),
            replay=Replayed(of=of, lost=[why for why in lost if not why.startswith(REGRADED)]),
        )

    async def save(self, run: Run) -> None:
        """It is filed after `perform`, which takes any fault from here on for one of closing."""
        self._ended[run.key] = run

    def _file(self, run: Run) -> None:
        old, task = self._recorded[run.key], self.tasks[run.task]
        assert run.replay
        if not task.is_write:
            run.goldens = old.goldens
        if not run.ending.scored:
            run.conversation.turns.clear()  # their usage is still the recorded one
            self._errors[run.error or ""] += 1
            run.replay.lost = []
        else:
            run.replay.lost = self._losses(old, run)
        self._withheld += run.replay.withheld
        record = self._manifest.conditions[run.condition]
        record.tools[run.task] = [tool.name for tool in run.conversation.tool_lists[0]]
        record.instructions_chars = run.instructions_chars
        store.write_run(self._out_dir, run)

    def _losses(self, old: Run, run: Run) -> list[str]:
        """Why the run has lost its success. One that had none has nothing to lose."""
        assert run.replay
        task, golden = self.tasks[run.task], self.goldens[run.task]
        found = run.replay.lost or lost_data(task, golden_for(old, task, golden), old, run)
        run.replay.lost = lost = list(dict.fromkeys(found))
        if not (lost or task.is_write) or (old.replay and old.replay.lost):
            return lost
        ours, theirs = (self._rulings.score_run(task, golden, each) for each in (run, old))
        return lost or [f"{REGRADED} {ours.outcome}"] if ours.falls_short_of(theirs) else []

    async def permit(self, worst: Usage | None = None, lane: int = 0) -> None:
        """Nothing is spent."""

    async def charge(self, usage: Usage | None, lane: int = 0) -> None:
        """Nothing is spent."""

    async def stop_provider(self, reason: str) -> None:
        """None is called."""
