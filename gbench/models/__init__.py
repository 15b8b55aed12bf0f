"""A study's models: what each costs and takes, and one of them started for a run."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, cast

from gbench import worlds
from gbench.errors import GbenchError
from gbench.models.protocols import Meter, Model
from gbench.overhead import lasting_objects
from gbench.records import ModelRecord, Price, Run
from gbench.study.params import ModelSpec, Study

if TYPE_CHECKING:
    from gbench.models.configured import ConfiguredModel, Connections

FREE = Price(input=0, output=0)


@dataclass
class Prepared:
    """A model at one effort."""

    record: ModelRecord
    provider_key: str  # models that share it share a rate limit and a key
    settings: dict[str, Any] = field(default_factory=dict)
    configured: "ConfiguredModel | None" = None


class Models:
    """The models of one study. Each is looked up once, and all share their connections."""

    def __init__(self, study: Study) -> None:
        self.study = study
        self._specs = {spec.name: spec for spec in study.models}
        self._prepared: dict[tuple[str, str], Prepared] = {}
        self._connections: Connections | None = None

    def get(self, model: str, effort: str) -> Prepared:
        """By `ModelSpec.name`. Raises GbenchError if it cannot be run as asked."""
        if (model, effort) not in self._prepared:
            self._prepared[model, effort] = self._prepare(self._specs[model], effort)
        return self._prepared[model, effort]

    async def check_access(self, model: str, effort: str) -> list[str]:
        """Raise GbenchError if the model should not be called. Returns notes for the preflight."""
        if not (configured := self.get(model, effort).configured):
            return []
        for (name, other), prepared in self._prepared.items():
            rival = prepared.configured if name == model and other != effort else None
            if rival and rival.settings.draft == configured.settings.draft:
                raise GbenchError(
                    f"{model} is sent the same request at efforts {effort} and {other}; keep one"
                )
        return configured.check_access()

    def start(self, run: Run, meter: Meter) -> Model:
        if world := worlds.of_agent(run.model):
            return cast(Model, world.scripted_agent(run.model))
        from gbench.models.client import LanguageModel

        configured = self.get(run.key.model, run.effort).configured
        assert configured
        return LanguageModel(configured, run, meter)

    async def aclose(self) -> None:
        """Close the connections to the providers."""
        if self._connections:
            await self._connections.aclose()

    def _prepare(self, spec: ModelSpec, effort: str) -> Prepared:
        if world := worlds.of_agent(spec.id):
            world.scripted_agent(spec.id)  # refuses an unknown name
            record = ModelRecord(
                label=spec.label or spec.id,
                tier=spec.tier,
                provider="scripted",
                scripted=True,
                price=spec.price or FREE,
                price_source="the study; nothing is spent" if spec.price else "nothing is spent",
            )
            return Prepared(record, "scripted")
        # litellm takes seconds to import, and scripted agents do not need it.
        with lasting_objects():
            from gbench.models.configured import ConfiguredModel, Connections

        self._connections = self._connections or Connections()
        configured = ConfiguredModel(spec, effort, self.study, self._connections)
        return Prepared(
            configured.record, configured.provider_key, configured.settings.recorded(), configured
        )
