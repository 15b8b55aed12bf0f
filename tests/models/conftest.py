import inspect
import json
import os
from datetime import UTC, date, datetime
from types import SimpleNamespace

import pytest
from aiohttp import web

from gbench import retry
from gbench.models import Models, configured
from gbench.records import Conversation, Run, Tool
from gbench.study.params import Study
from tests.models import dialects
from tests.stub.server import Stub

TOOL = Tool(
    name="crm/read.page" + "_of_rows" * 9, description="Read.", parameters={"type": "object"}
)


@pytest.fixture(autouse=True)
def _no_real_provider(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(retry, "FIRST_WAIT_S", 0.0001)
    for name in list(os.environ):
        if name.endswith(("_API_KEY", "_API_BASE", "_BASE_URL")):
            monkeypatch.delenv(name)


@pytest.fixture(autouse=True)
def today(monkeypatch):
    """Sets the day by which models are retired. At first none is."""

    def today(day):
        monkeypatch.setattr(
            configured, "date", SimpleNamespace(today=lambda: date.fromisoformat(day))
        )

    today("2020-01-01")
    return today


class Provider(Stub):
    """`refuse` may answer a request itself, and `edit` may change the dialect's reply."""

    def __init__(self):
        super().__init__()
        self.refuse, self.edit = lambda body: None, lambda reply: reply
        self.cut, self.lists = False, {}
        self.app = web.Application()
        self.app.router.add_post("/{path:.*}", self._post)
        self.app.router.add_get("/{path:.*}", self._list)

    async def _list(self, http):
        self.counts["lists"] += 1
        listing = self.lists.get(http.path)
        return web.json_response(listing, status=200 if listing else 404)

    async def _post(self, http):
        body = await http.json()
        self.requests.append(body)
        self.last = http
        refusal = self.refuse(body)
        if refusal := await refusal if inspect.isawaitable(refusal) else refusal:
            return refusal
        reply = self.edit(dialects.answer(http.path, body, self.cut))
        if isinstance(reply, dict):
            return web.json_response(reply)
        lines = [event if event == "[DONE]" else json.dumps(event) for event in reply]
        names = [f"event: {e['type']}\r\n" if "type" in e else "" for e in reply]
        text = "".join(f"{n}data: {line}\r\n\r\n" for n, line in zip(names, lines, strict=True))
        return web.Response(text=text, content_type="text/event-stream")


class Player:
    """One run, with its own meter."""

    def __init__(self, roster, spec, prompt="Which mills are there?"):
        self.charges, effort = [], spec.effort[0]
        self.prepared = roster.get(spec.id, effort)
        self.run = Run(
            task="mills",
            model=spec.id,
            effort=effort,
            condition="a",
            provider=self.prepared.record.provider,
            started=datetime.now(UTC),
            price=self.prepared.record.price,
            conversation=Conversation(system="Be brief.", prompt=prompt, tools=[TOOL]),
        )
        self.model = roster.start(self.run, self)

    async def permit(self, worst=None):
        pass

    async def charge(self, usage):
        if usage is None or usage.total:  # None leaves the worst case standing
            self.charges.append(usage)

    async def turn(self):
        turn = await self.model.reply(self.run.conversation)
        for call in turn.calls:
            call.result = "Tern Harbour Mills"
        # Through JSON, as a run file holds it.
        self.run.conversation.turns.append(turn.model_validate_json(turn.model_dump_json()))
        return turn


@pytest.fixture
def provider():
    with Provider() as server:
        yield server


@pytest.fixture
async def cast(provider):
    """Gives a function that starts runs of one model at the stand-in; its roster is `.roster`."""
    rosters = []

    def cast(model_id="openai/local", concurrency=32, **spec):
        given = {"id": model_id, "api_base": f"{provider.url}/{model_id.split('/')[0]}/v1"}
        if model_id.endswith("/local"):
            given["price"] = {"input": 1, "output": 5}
        study = Study(
            models=[given | spec], conditions={"a": {"lab": "a"}}, concurrency=concurrency
        )
        rosters.append(roster := Models(study))

        def start(**more):
            return Player(roster, study.models[0], **more)

        start.roster = roster
        return start

    yield cast
    for roster in rosters:
        await roster.aclose()
