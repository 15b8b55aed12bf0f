"""An outside program as an `Agent`. What it needs to run is imported only if a study has one."""

import asyncio
from typing import Self

from gbench.agents.outside.program import Program
from gbench.errors import BrokenRunError, GbenchError
from gbench.gateway.protocols import Session
from gbench.models import Models
from gbench.models.protocols import Meter
from gbench.records import Client, Ending, Run
from gbench.study.params import ModelSpec
from gbench.study.tasks import Task

# The meters pass all on unchanged, so these are as the program has them.
_ITS_OWN_LIMITS = (
    "result_chars",
    "result_chars_by_tool",
    "description_chars",
    "output_tokens",
    "temperature",
)
_ITS_OWN_SETTINGS = {"thinking_budget", "stream", "cache"}


class Outside:
    def __init__(self, spec: ModelSpec, models: Models, program: Program) -> None:
        self._spec, self._models, self._program = spec, models, program
        self._unfit: dict[str, str] = {}  # by effort: why no run can be metered; "" once one was

    @classmethod
    def of(cls, spec: ModelSpec, models: Models) -> Self | None:
        return cls(spec, models, Program(spec.agent, models.study.folder)) if spec.agent else None

    async def check(self, effort: str) -> list[str]:
        from gbench.models import endpoints

        spec = self._spec
        if not (model := self._models.get(spec.name, effort).configured):
            raise GbenchError(f"{spec.id} is scripted, so no outside agent can run it")
        if given := spec.model_dump(include=_ITS_OWN_SETTINGS, exclude_defaults=True):
            raise GbenchError(
                f"{spec.name} writes its own requests, so `{min(given)}` cannot hold; remove it"
            )
        endpoints.root(model)
        notes = [note for note in model.check_access() if " is not applied: " not in note]
        await asyncio.to_thread(self._program.check, model.provider, effort)
        limits = self._models.study.limits.model_dump(exclude_defaults=True)
        if ignored := [name for name in _ITS_OWN_LIMITS if name in limits]:
            notes.append(
                f"{spec.name}: gbench does not apply {', '.join(ignored)} to an outside agent"
            )
        if "output_tokens" in ignored or spec.max_output_tokens:
            notes.append(
                f"{spec.name}: to set less aside for a call, give the agent its own output limit"
            )
        return notes

    async def perform(self, task: Task, session: Session, run: Run, meter: Meter) -> Ending:
        from gbench.agents.outside.provider_meter import UnfitError
        from gbench.agents.outside.run import metered

        model = self._models.get(self._spec.name, run.effort).configured
        assert model
        run.client = Client(version=self._program.check(model.provider, run.effort))
        run.settings = {"not_applied": dict.fromkeys(_ITS_OWN_LIMITS, "it is the agent's to set")}
        if why := self._unfit.get(run.effort):
            raise BrokenRunError(why)
        try:
            ending = await metered(self._program, model, task, session, run, meter)
        except UnfitError as error:
            why = f"{run.agent} cannot be measured: {error}"
            self._unfit.setdefault(run.effort, why)
            raise BrokenRunError(why) from None
        self._unfit[run.effort] = ""
        return ending
