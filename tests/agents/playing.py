"""Reference agents on real lab surfaces, through the real loop, with no results folder."""

from contextlib import asynccontextmanager
from pathlib import Path

from gbench.collect.runner import Runner
from gbench.records import RunKey
from gbench.score import derive_golden, score_run
from gbench.study.params import Study, load_study
from gbench_lab.agents import AGENTS

TASKS = ["r1", "r2", "a1"]


class Free:
    """A recorder that charges nothing, and keeps the run."""

    async def permit(self): ...

    async def charge(self, usage): ...

    async def save(self, run):
        self.run = run


class Player:
    def __init__(self, runner):
        self.runner, study = runner, runner.study
        self.goldens = {
            name: derive_golden(task, study.data, study.reference_date)
            for name, task in runner.tasks.items()
        }

    async def play(self, task, condition, agent="frugal"):
        """The run, and its scores."""
        if condition not in self.runner.endpoints:
            await self.runner.open(condition)
        recorder = Free()
        await self.runner.perform(
            RunKey(task, f"reference/{agent}", "default", condition, 1), recorder
        )
        run = recorder.run
        assert run.error is None, run.error
        return run, score_run(self.runner.tasks[task], self.goldens[task], run).columns()


@asynccontextmanager
async def player(conditions, **settings):
    settings["limits"] = load_study().limits.model_dump() | settings.get("limits", {})
    study = Study(models=[{"id": name} for name in AGENTS], conditions=conditions, **settings)
    async with Runner(study, study.load_tasks(), Path()) as runner:
        yield Player(runner)


def tokens(run):
    return sum(turn.usage.total for turn in run.conversation.turns)
