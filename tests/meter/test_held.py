"""The condition's tokens count as the condition's, wherever in a request a client puts them."""

import json
from dataclasses import replace
from itertools import permutations

import pytest
from mcp import Client

from gbench import records
from gbench.agents.outside import matching
from gbench.agents.outside.calls import AskedFor, link
from gbench.agents.outside.held import Scales
from gbench.agents.outside.mcp_meter import Sent
from gbench.gateway.content import text_result
from gbench.models import tokens
from gbench.records import Call, Tool
from gbench.results.breakdown import split_tokens
from gbench.study.tasks import Task
from tests.meter.programs import PREFIX, chat, openai, text_of
from tests.stub.server import ANSWER, calls, text, turn_of

pytestmark = pytest.mark.anyio

RULES = "Tons are metric.\n" + " ".join(f"Mill {n} shuts on day {7 * n}." for n in range(80))
LISTING = "\n".join(f"mill {n} ground {13 * n} tons" for n in range(400))
TOOLS = [
    Tool(
        name=f"crm.find-{kind}",
        description=f"Finds a {kind} by its name.\nGive the whole name, since {kind}s share words.",
        parameters={"properties": {"wording": {"type": "string", "description": "As printed."}}},
    )
    for kind in ("mill", "owner", "barge")
]


async def with_one_tool(wiring, name, answer):
    """An agent that shows the model only a tool of its own."""
    tools = [{"type": "function", "function": {"name": name, "parameters": {"type": "object"}}}]
    messages = [{"role": "user", "content": wiring.prompt}]
    async with openai(wiring) as client:
        while True:
            reply = await client.chat.completions.create(
                model=wiring.model, messages=messages, tools=tools
            )
            if not (message := reply.choices[0].message).tool_calls:
                return message.content
            result = {"role": "tool", "tool_call_id": message.tool_calls[0].id}
            messages += [message.to_dict(), result | {"content": await answer()}]


def first_tool_once(request):
    name = request["tools"][0]["function"]["name"]
    return {"content": ANSWER} if turn_of(request) else calls((name, {}))


async def test_a_sub_agents_tools_and_instructions_are_the_conditions(trial, serve, agent):
    def program(wiring):
        return with_one_tool(wiring, "delegate", lambda: chat(replace(wiring, prompt="Help.")))

    stub = serve(chat=first_tool_once, instructions=RULES)
    run = await trial.one(stub, models=agent(program, stub.url))
    for turn in run.conversation.turns:
        assert turn.held.get("instructions", 0) == tokens.count(RULES) * bool(turn.aside)
        assert ("tool_definitions" in turn.held) is bool(turn.aside)
    assert [tool.name for tool in run.conversation.tools] == ["read_page"]
    parts = split_tokens(run).parts
    assert parts["instructions"] > 3 * parts["client"] and parts["tool_definitions"] > 0


async def test_a_script_that_lists_the_tools_does_not_charge_the_one_it_calls(trial, serve, agent):
    async def program(wiring):
        async with Client(wiring.mcp_url) as mcp:

            async def script():
                (tool,) = (await mcp.list_tools()).tools
                listed = {"name": PREFIX + tool.name, "description": f"{tool.description}\n{RULES}"}
                return f"{json.dumps([listed] * 3)}\n{text_of(await mcp.call_tool(tool.name, {}))}"

            return await with_one_tool(wiring, "exec", script)

    stub = serve(chat=first_tool_once, instructions=RULES, call=lambda *_: text("Eastmill"))
    run = await trial.one(stub, models=agent(program, stub.url))
    last = run.conversation.turns[-1].held
    assert last["instructions"] == 3 * tokens.count(RULES)
    assert last["tool_definitions"] > 0 and last["tool_results of read_page"] < 40
    assert (run.client.instructions, len(run.conversation.tools)) == ("passed", 1)
    assert trial.table[["results_cut", "results_checked"]].to_numpy().tolist() == [[0, 1]]


@pytest.mark.parametrize(
    ("printed", "checked", "cut"),
    [
        (json.dumps({"text": LISTING}), True, False),
        (f"Warning: truncated output\n{json.dumps(LISTING[:900] + LISTING[-900:])}", True, True),
        (LISTING[:900], False, False),  # the script may have asked for no more
        ("1037400 tons", False, False),
        ("Warning: truncated output\n" + "something else " * 99, False, False),
    ],
    ids=range(5),
)
def test_a_scripts_own_choice_is_not_the_clients_cut(printed, checked, cut):
    call = Call(id="1", name="read_page", arguments="{}")
    script = Call(id="2", name="exec", arguments="", result=printed)
    assert matching.note_printing(call, text_result(LISTING), script) is checked
    assert call.cut_by_client is cut


def test_scripts_that_run_at_once_keep_their_own_calls_in_any_order():
    wheres = ["a IN (1, 2) AND b > 3", "a IN (1, 2) AND b > 2", "a > 2", "b > 3 AND a > 2", "b > 2"]
    given = [json.dumps({"sql": f"SELECT * FROM t WHERE {where}"}) for where in wheres]
    for order in permutations(given):
        scripts = [Call(id="1", name="exec", arguments=f"query({g})", own=True) for g in given]
        sent = [Sent(Call(id="2", name="query", arguments=each), at=1) for each in order]
        link(sent, [AskedFor(script, "exec", 0) for script in scripts], None, records.Client())
        assert [[call.arguments for call in s.inner] for s in scripts] == [[g] for g in given]


def test_a_result_with_only_structured_content_can_be_dropped():
    result, call = text_result(""), Call(id="1", name="read_page", arguments="{}")
    result.content, result.structured_content = [], {"mill": "Eastmill"}
    matching.note_reading(call, result, "")
    assert (call.read, call.cut_by_client) == ("dropped", False)


@pytest.mark.parametrize(
    "write",
    [
        lambda name, t: f"## {name}\n{t.description}\n{json.dumps(t.parameters, indent=2)}\n",
        lambda name, t: f"{name}(wording: str) - {t.description} Args: wording: As printed.\n",
        lambda name, t: (
            f"<tool><n>{name}</n>{t.description}<arg>wording: As printed.</arg></tool>\n"
        ),
    ],
)
def test_definitions_are_found_in_any_notation(write):
    own = "Use crm_find_mill with care, and think first. " * 30
    listing = "".join(write(f"gw__{t.name.replace('.', '_')}", t) for t in TOOLS)
    task = Task.model_construct(prompt="Which mill?", system="")
    scales = Scales(task, "", {tool.name: tool for tool in TOOLS}, [], [])
    held, rest = scales.split(f"{own}\n{'-' * 300}\n{listing}{own}")
    assert held["tool_definitions"] == pytest.approx(tokens.count(listing), rel=0.2)
    assert rest.count(own) == 2 and len(scales.in_texts) == 3
