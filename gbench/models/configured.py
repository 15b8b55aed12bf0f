"""One model at one effort: its price, its settings, and what its runs have found out."""

import re
from collections import Counter
from contextlib import suppress
from datetime import date, timedelta
from functools import cached_property
from urllib.parse import urlsplit

import httpx2

from gbench.errors import GbenchError, MissingVariableError
from gbench.models import exchange, price_table, prices, providers, settings
from gbench.models.litellm_call import litellm
from gbench.models.live_prices import PriceLists
from gbench.models.served import Serving
from gbench.models.throttle import Throttle
from gbench.records import ModelRecord
from gbench.study import secrets
from gbench.study.params import ModelSpec, Study

NOTICE = timedelta(days=30)  # of a model's retirement


class Connections:
    """What a study's models share: one HTTP client, the live price lists and the throttles."""

    def __init__(self) -> None:
        self._http: httpx2.AsyncClient | None = None
        self.price_lists = PriceLists()
        self.throttles: dict[str, Throttle] = {}

    @property
    def http(self) -> httpx2.AsyncClient:
        self._http = self._http or exchange.http_client()
        return self._http

    async def aclose(self) -> None:
        http, self._http = self._http, None
        if http:
            await http.aclose()
            await litellm.close_litellm_async_clients()  # those of a provider's own SDK


class ConfiguredModel:
    def __init__(
        self, spec: ModelSpec, effort: str, study: Study, connections: Connections
    ) -> None:
        if spec.id.lower().endswith("latest") and not spec.api_base:
            raise GbenchError(f"{spec.id} can change under a study; name a fixed version")
        self.spec, self.effort, self.connections = spec, effort, connections
        self.provider, name = providers.split_id(spec.id)
        base, entry = providers.api_base(spec), price_table.find(self.provider, name)
        self.settings = settings.choose(spec, effort, study.limits, self.provider, base, entry)

        self.name, url, listed = name, self.settings.url, None
        self._price_note = None
        with suppress(MissingVariableError):  # the preflight names the key
            listed, self._price_note = connections.price_lists.find(
                self.provider, name, url, self.key
            )
        price, source = prices.price_of(spec, listed)
        self.serving = Serving(
            self.provider,
            name,
            price,
            from_study=bool(spec.price),
            listed=lambda other: connections.price_lists.find(self.provider, other, url, self.key)[
                0
            ],
        )
        self._retires = price_table.newest(self.provider, name).get("deprecation_date")
        if url and not base and not providers.host_provider(url):
            base = urlsplit(url)._replace(path="").geturl()  # from a variable like OPENAI_BASE_URL
        self.record = ModelRecord(
            label=spec.label or spec.id,
            tier=spec.tier,
            provider=self.provider,
            scripted=False,
            price=price,
            price_source=source,
            endpoint=secrets.redact(secrets.without_credentials(base or "")),
            settings=spec.model_dump(
                include={"thinking_budget", "max_output_tokens", "cache"}, exclude_defaults=True
            ),
        )
        own_key = re.findall(r"\$\{(\w+)", spec.api_key or "")
        own = ", ".join(filter(None, [self.record.endpoint, *(f"key in {k}" for k in own_key)]))
        self.provider_key = f"{self.provider} ({own})" if own else self.provider
        self.throttle = connections.throttles.setdefault(
            self.provider_key, Throttle(study.concurrency, self.provider)
        )

        self.replies = 0
        # By the hash of the first request, which all runs of one task under one condition share.
        self.max_tokens: dict[int, int] = {}
        self.answered: set[int | None] = set()
        self.refusals: Counter[int | None] = Counter()  # under None, those of the model itself
        self.last_refusal: dict[int | None, str] = {}

    @cached_property
    def key(self) -> str | None:
        return providers.api_key(self.spec, self.provider)

    def check_access(self) -> list[str]:
        """Raises GbenchError if it is retired or has no key. Returns notes for the preflight."""
        retirement = self._retirement(date.today())
        providers.api_key(self.spec, self.provider)
        notes = [f"{name} is not applied: {why}" for name, why in self.settings.not_applied.items()]
        if self.settings.unconfirmed_effort:
            notes.append(f"effort {self.effort} is sent, but is not known to have an effect")
        if self.record.endpoint and not self.spec.api_base:
            notes.append(f"the environment sends it to {self.record.endpoint}")
        notes += filter(None, [self._price_note, retirement])
        return [f"{self.spec.id}: {note}" for note in notes]

    def _retirement(self, today: date) -> str | None:
        """A provider refuses a retired model's name, or lets another model answer to it."""
        if not self._retires or str(self._retires) > str(today + NOTICE):
            return None
        note = f"litellm's table has it retired from {self._retires}"
        if str(self._retires) <= str(today) and not (self.spec.price or self.record.endpoint):
            raise GbenchError(
                f"{self.spec.id}: {note}. Name another model or, if this one is still served, "
                "give its `price` in the study"
            )
        return note
