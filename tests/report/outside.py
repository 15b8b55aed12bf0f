"""Made-up runs of outside agents, whose provider counts with a tokenizer, so the truth is known."""

from gbench.models import tokens
from gbench.records import RESULTS_OF, Call, Client, Conversation, Tool, Turn, Usage
from tests.report import made_up_folder

OWN_PROMPT = "You are a terminal assistant. Mind the user's files <b>always</b>. " * 200
OWN_TOOLS = [Tool(name="plan", description="Keeps a list of steps. " * 40, parameters={})]
TOOLS = [Tool(name="query", description="Runs SQL. " * 50, parameters={})]
PROMPT = "List the cities."
OWN = tokens.count(OWN_PROMPT) + tokens.count_tools(OWN_TOOLS)
DEFINED = tokens.count_tools(TOOLS)
OPENING = OWN + DEFINED + 1 + tokens.count(PROMPT)


def call(size, **fields):
    """With a result that takes `size` tokens in the next request."""
    result = " row" * (size - tokens.MESSAGE_FRAME)
    name = "plan" if fields.get("own") else "query"
    return Call(id="c", name=name, arguments="{}", result=result, executed=True, **fields)


def held(results=0, replies=0, client=0):
    """The opening, and so many tokens more."""
    opening = {
        "tool_definitions": DEFINED,
        "prompt": OPENING - OWN - DEFINED,
        "client": OWN + client,
    }
    return opening | {f"{RESULTS_OF}query": results, "own_output": replies}


def turn(holds, *calls, output=20, sent=None, **fields):
    usage = Usage(uncached_input=sum(holds.values()) if sent is None else sent, output=output)
    return Turn(calls=list(calls), usage=usage, held=holds, **fields)


def side(sent, thread=1):
    return turn({}, sent=sent, output=10, text="Cities", thread=thread, aside="side request")


def run(turns, agent="codex", instructions=None, results=(), **fields):
    client = Client(
        version="0.10",
        answer=made_up_folder.answer(made_up_folder.CITIES),
        prompt=OWN_PROMPT,
        tools=OWN_TOOLS,
        instructions=instructions,
        results=dict(results),
    )
    conversation = Conversation(prompt=PROMPT, tools=TOOLS, turns=turns)
    return made_up_folder.run(agent=agent, client=client, conversation=conversation, **fields)


def study():
    """One model. In the loop `lean` is the cheaper, and in codex, which cuts results, it is not."""
    for number in range(1, 6):
        for condition, size in ("lean", 2_000), ("baseline", 20_000):
            yield made_up_folder.run("m1", condition, number, ["x" * (size + 99 * number)])
        for condition, size, did in (
            ("lean", 9_000, "structured"),
            ("baseline", 1_000, "cut"),
        ):
            size += 50 * number
            turns = [side(300), turn(held(), call(size)), turn(held(size, 20))]
            results = {"checked": 1, "unchecked": 0, did: 1}
            fate = "dropped" if condition == "lean" else "passed"
            yield run(turns, "codex", fate, results, condition=condition, number=number)
