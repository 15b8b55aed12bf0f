"""A world, an agent and a layer that gbench has never seen, each defined here."""

import json
import sys
from contextlib import asynccontextmanager, nullcontext
from datetime import date
from types import SimpleNamespace

import pytest
from mcp.server import MCPServer

from gbench import agents, worlds
from gbench.errors import GbenchError
from gbench.gateway import layers
from gbench.gateway.layers.protocol import Layer
from gbench.gateway.protocols import RunSetup
from gbench.gateway.session import flatten
from gbench.records import Call, Conversation, Ending, Turn, Usage
from gbench.results import store
from gbench.study.params import load_study

pytestmark = pytest.mark.anyio
USAGE = Usage(uncached_input=1_000, output=100)


class Clerk:
    """Calls the first tool that it is given, and answers with the result."""

    async def reply(self, conversation):
        if not conversation.turns:
            call = Call(id="1", name=conversation.tools[0].name, arguments="{}")
            return Turn(calls=[call], usage=USAGE)
        return Turn(
            text=f"| Name |\n|---|\n| {conversation.turns[0].calls[0].result} |", usage=USAGE
        )


class Harbour(worlds.World):
    name = "harbour"
    condition_kinds = ("quay",)
    agent_prefix = "harbour/"
    default_study = "harbour"

    def __init__(self):
        self.starts = 0

    def start(self, data, reference_date, folder):
        self.starts += 1
        return nullcontext(self.open_quay)

    @asynccontextmanager
    async def open_quay(self, kind, mill):
        server = MCPServer("quay", instructions="Ask the quay.")
        server.tool(name="mills")(lambda: mill)
        yield SimpleNamespace(set_up=lambda task: nullcontext(RunSetup(server)))

    def scripted_agent(self, model_id):
        return Clerk()

    def context(self, reference_date):
        return f"It is {reference_date:%Y}."


@pytest.fixture
def harbour(tmp_path, monkeypatch):
    """Installed as any package is, beside one whose world does not import."""
    info = tmp_path / "site/harbour-1.0.dist-info"
    info.mkdir(parents=True)
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: harbour\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text(
        "[gbench.worlds]\nharbour = harbour:WORLD\nsunk = not_installed:WORLD\n"
    )
    monkeypatch.syspath_prepend(info.parent)
    monkeypatch.setitem(sys.modules, "harbour", SimpleNamespace(WORLD=(world := Harbour())))
    worlds.installed.cache_clear()
    yield world
    worlds.installed.cache_clear()


QUAYS = {
    "models": [{"id": "harbour/clerk"}],
    "conditions": {"a": {"quay": "Tern Harbour Mills"}, "b": {"quay": "Gull Mills"}},
}
NO_STUB = SimpleNamespace(url="")


async def test_anyones_world_gives_conditions_agents_and_context(harbour, trial):
    conditions = QUAYS["conditions"] | {"c": {"quay": "Gull Mills", "context": "harbour"}}
    await trial(
        NO_STUB, runs=3, reference_date=date(2031, 1, 1), **QUAYS | {"conditions": conditions}
    )

    assert trial.table[["condition", "outcome", "scripted"]].to_numpy().tolist() == [
        ["a", "solved", True],
        ["b", "wrong_answer", True],
        ["c", "wrong_answer", True],
    ]
    assert trial.runs[2].conversation.system.endswith("Ask the quay.\n\nIt is 2031.")
    recorded = store.read_manifest(trial.out).conditions["c"].endpoint
    assert recorded == {"quay": "Gull Mills", "context": "harbour"}
    assert harbour.starts == 1


async def test_another_world_changes_no_default_and_a_broken_one_is_left_out(
    harbour, trial, capsys
):
    assert load_study().name == "gateway"
    assert "The world sunk is left out" in capsys.readouterr().err
    with pytest.raises(GbenchError, match="unknown key 'qauy'; did you mean 'quay'"):
        await trial(NO_STUB, conditions={"a": {"qauy": "x"}})
    with pytest.raises(
        GbenchError, match="exactly one of lab, gateway, quay, servers, url and command"
    ):
        await trial(NO_STUB, conditions={"a": {"quay": "x", "lab": "federated"}})


class OneShot:
    """An agent with no model and no loop."""

    async def check(self, effort):
        return ["One shot needs no key."]

    async def perform(self, task, session, run, meter):
        await meter.charge(USAGE)
        mill = flatten(await session.call("mills", {}))
        turn = Turn(text=f"| Name |\n|---|\n| {mill} |", usage=USAGE)
        run.conversation = Conversation(prompt=task.prompt, turns=[turn])
        return Ending.ANSWERED


async def test_a_new_agent_takes_its_models_and_leaves_the_rest(
    harbour, trial, monkeypatch, capsys
):
    def one_shot(spec, models):
        return OneShot() if spec.id == "openai/one-shot" else None

    monkeypatch.setattr(agents, "AGENTS", [one_shot, *agents.AGENTS])
    models = [*QUAYS["models"], {"id": "openai/one-shot", "price": {"input": 1, "output": 5}}]
    summary = await trial(NO_STUB, **QUAYS | {"models": models})

    assert "One shot needs no key." in capsys.readouterr().err
    assert trial.table[["model", "outcome", "turns"]].to_numpy().tolist() == [
        ["harbour/clerk", "solved", 2],
        ["harbour/clerk", "wrong_answer", 2],
        ["openai/one-shot", "solved", 1],
        ["openai/one-shot", "wrong_answer", 1],
    ]
    assert summary.spent_usd == pytest.approx(2 * 0.0015)


class Prefix(Layer):
    """Renames every tool, as a proxy may."""

    version = 1

    @asynccontextmanager
    async def wrap(self, session, task):
        async def list_tools():
            tools = await session.list_tools()
            return [tool.model_copy(update={"name": f"via_{tool.name}"}) for tool in tools]

        def call(name, arguments):
            return session.call(name.removeprefix("via_"), arguments)

        yield SimpleNamespace(instructions=session.instructions, list_tools=list_tools, call=call)

    @staticmethod
    def unwrap(name, arguments):
        return name.removeprefix("via_"), arguments

    @staticmethod
    def describe(condition, folder):
        return {"proxy": Prefix.version}


@pytest.fixture
def prefix():
    layers.LAYERS.insert(0, Prefix)
    yield
    layers.LAYERS.remove(Prefix)


async def test_a_new_layer_wraps_unwraps_and_guards_a_resume(harbour, prefix, trial, monkeypatch):
    await trial(NO_STUB, **QUAYS)
    assert trial.runs[0].calls[0].name == "via_mills"
    assert trial.table[["outcome", "tool_sequence"]].iloc[0].tolist() == ["solved", "mills"]
    behind_find_run = json.dumps({"tool": "via_mills", "args": {"open": True}})
    assert layers.unwrap("run", behind_find_run) == ("mills", '{"open":true}')

    monkeypatch.setattr(Prefix, "version", 2)
    with pytest.raises(GbenchError, match=r"endpoint \(proxy\) of a has changed from 1 to 2"):
        await trial(NO_STUB, **QUAYS)
