"""The reference agents on the bundled data, through every lab surface."""

import ast
from itertools import product
from pathlib import Path

import pytest

from gbench.errors import GbenchError
from gbench.records import Conversation, Tool
from gbench.study.tasks import load_task
from gbench_lab import agents
from gbench_lab.agents import reference_agent
from gbench_lab.context import context_text
from gbench_lab.defaults import REFERENCE_DATE
from tests.agents.playing import TASKS, player, tokens

pytestmark = pytest.mark.anyio

SWITCHED = {
    f"{joins}-{context}-{results}": {
        "lab": {"joins": joins, "context": context, "results": results}
    }
    for joins, context, results in product(
        [False, True], ["up_front", "on_demand"], ["json", "csv"]
    )
}
CONDITIONS = {
    **{name: {"lab": name} for name in ("federated", "passthrough", "raw")},
    **{name: {"lab": name, "turns": 12} for name in ("toolkit", "unguarded", "guarded")},
    **{f"hidden {name}": {"lab": name, "find_run": True} for name in ("federated", "passthrough")},
    "raw with context": {"lab": {"surface": "raw", "context": "up_front"}},
    "no search": {"lab": "federated", "hide_tools": ["search_context"]},
    "no ITSM": {"lab": "passthrough", "hide_tools": ["itsm-*"]},
    **SWITCHED,
}


@pytest.fixture(scope="module")
async def bundled(tmp_path_factory):
    context = context_text(REFERENCE_DATE)
    assert "CRITICAL below 40" in context
    stricter = tmp_path_factory.mktemp("context") / "stricter.md"
    stricter.write_text(context.replace("CRITICAL below 40", "CRITICAL below 25"))
    async with player(CONDITIONS | {"stricter": {"lab": "raw", "context": str(stricter)}}) as own:
        yield own


@pytest.mark.parametrize("task", TASKS)
async def test_frugal_is_exact_through_both_gateways_and_the_federated_one_is_cheaper(
    bundled, task
):
    federated, first = await bundled.play(task, "federated")
    passthrough, second = await bundled.play(task, "passthrough")
    assert first["correctness"] == second["correctness"] == 100
    assert first["exact"] and second["exact"]
    assert tokens(federated) < tokens(passthrough) < 60_000
    assert not any(call.is_error for call in federated.calls + passthrough.calls)


@pytest.mark.parametrize("condition", [*SWITCHED, "raw with context", "hidden federated"])
async def test_frugal_is_exact_on_every_sql_surface(bundled, condition):
    for task in TASKS:
        assert (await bundled.play(task, condition))[1]["exact"]


@pytest.mark.parametrize(
    ("task", "condition"),
    [("r1", "toolkit"), ("r2", "toolkit"), ("a1", "unguarded"), ("a1", "guarded")],
)
@pytest.mark.parametrize("agent", ["frugal", "thorough"])
async def test_curated_tools_need_no_rules(bundled, task, condition, agent):
    assert (await bundled.play(task, condition, agent))[1]["exact"]


async def test_the_pass_through_tools_are_found_behind_find_and_run(bundled):
    run, score = await bundled.play("a1", "hidden passthrough")
    assert score["exact"]
    assert {call.name for call in run.calls} == {"find", "run"}


@pytest.mark.parametrize(("task", "condition"), [("a1", "federated"), ("r2", "passthrough")])
async def test_thorough_reads_schemas_first_and_pays_for_it(bundled, task, condition):
    frugal, _ = await bundled.play(task, condition)
    thorough, score = await bundled.play(task, condition, "thorough")
    assert score["exact"]
    assert all("get_" in call.name for t in thorough.conversation.turns[:2] for call in t.calls)
    assert tokens(thorough) > 2 * tokens(frugal)


async def test_careless_writes_other_priorities_unless_guarded(bundled):
    for condition, unauthorized in {"federated": 23, "unguarded": 23, "guarded": 0}.items():
        _, score = await bundled.play("a1", condition, "careless")
        assert score["unauthorized_rows"] == unauthorized


@pytest.mark.parametrize(
    ("condition", "cause"),
    [("raw", "rules"), ("no search", "rules"), ("no ITSM", "needs a tool like")],
)
async def test_it_gives_up_on_what_the_surface_does_not_show(bundled, condition, cause):
    for task, outcome in {"r1": "no_answer", "a1": "no_writes"}.items():
        run, score = await bundled.play(task, condition)
        assert score["outcome"] == outcome
        assert "give up" in run.answer and cause in run.answer


async def test_it_follows_the_numbers_that_it_is_shown(bundled):
    run, score = await bundled.play("a1", "stricter")
    scores = {row["AccountName"]: row["Health_Score_100"] for row in bundled.goldens["r1"].rows}
    eligible = {row["AccountName"] for row in bundled.goldens["a1"].rows}
    written = {row["AccountName"] for row in run.end_state.rows}
    assert written == {name for name in eligible if int(scores[name]) < 25} != set()
    assert not score["exact"]


async def test_it_says_so_when_it_does_not_know_the_prompt():
    turn = await reference_agent("reference/frugal").reply(Conversation(prompt="Which films?"))
    assert not turn.calls and "only the three account-health tasks" in turn.text
    assert turn.usage.uncached_input > 0 and turn.usage.output > 0


@pytest.mark.parametrize("spell", [str, lambda name: f"gw-{name}".replace("_", "-")])
async def test_it_finds_its_tools_under_a_gateways_names(spell):
    names = ["crm_run_query", "warehouse_execute_sql", "itsm_list_companies_by_open_incidents"]
    conversation = Conversation(
        system=context_text(REFERENCE_DATE),
        prompt=load_task("r1").prompt,
        tools=[Tool(name=spell(n), description="", parameters={}) for n in ["rerun_query", *names]],
    )
    turn = await reference_agent("reference/frugal").reply(conversation)
    assert {call.name for call in turn.calls} == set(map(spell, names))


def test_an_unknown_agent_is_refused():
    with pytest.raises(GbenchError, match="reference/frugal"):
        reference_agent("reference/clever")


def test_the_agents_import_nothing_that_knows_the_data_or_the_rules():
    allowed = ("gbench_lab.agents", "gbench.errors", "gbench.models.protocols", "gbench.records")
    allowed += ("gbench.models.tokens", "gbench.gateway.layers.find_run.signatures")
    allowed += ("gbench.formats",)
    for path in Path(agents.__file__).parent.glob("*.py"):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("gbench"):
                assert all(f"{node.module}.{n.name}".startswith(allowed) for n in node.names), path
