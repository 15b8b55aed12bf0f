from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gbench.models import tokens
from gbench.records import Call, Conversation, LongContext, Price, Run, Tool, Turn, Usage
from gbench.results.breakdown import classify_calls, split_tokens

TOOLS = [Tool(name=name, description="Reads rows. " * 20, parameters={}) for name in "ab"]
RULES = "Scores start at one hundred. " * 30


def run_of(turns):
    return Run(
        task="t",
        model="m",
        condition="c",
        provider="p",
        started=datetime.now(UTC),
        price=Price(input=1, output=1),
        instructions_chars=len(RULES),
        conversation=Conversation(
            system=f"Be brief.\n\n{RULES}", prompt="Who?", tools=TOOLS, turns=turns
        ),
    )


def call(name="a", arguments="{}", **more):
    return Call(id="1", name=name, arguments=arguments, **more)


counts = st.integers(0, 10**6)
turns = st.builds(
    Turn,
    usage=st.builds(
        Usage,
        uncached_input=counts,
        cached_input=counts,
        output=counts,
        reasoning=st.none() | counts,
    ),
    calls=st.lists(
        st.builds(call, st.sampled_from("ab"), result=st.text()), min_size=1, max_size=3
    ),
)


@given(st.lists(turns, max_size=6))
def test_the_parts_add_up_to_whatever_the_provider_reports(turns):
    split = split_tokens(run_of(turns))
    assert sum(split.parts.values()) == sum(turn.usage.total for turn in turns)
    assert min(split.parts.values()) >= 0
    assert sum(split.by_tool.values()) == pytest.approx(split.parts["tool_results"], abs=3)


def test_what_is_sent_again_is_counted_again():
    run, rows = run_of([]), "Tern Harbour,12\n" * 300
    for calls in [call("a", result=rows)], [call("b", result=rows)], []:
        turn = Turn(text="Reading.", calls=calls, usage=Usage(uncached_input=0, output=0))
        turn.usage = tokens.count_usage(run.conversation, turn)
        run.conversation.turns.append(turn)
    split = split_tokens(run)
    assert split.by_tool["a"] == pytest.approx(2 * tokens.count(rows), rel=0.01)
    assert split.by_tool["b"] == pytest.approx(tokens.count(rows), rel=0.01)
    assert split.parts["instructions"] == pytest.approx(3 * tokens.count(RULES), rel=0.03)
    assert split.parts["tool_definitions"] == pytest.approx(3 * tokens.count_tools(TOOLS), rel=0.03)


def test_calls_are_productive_redundant_or_irrelevant():
    calls = [
        call(arguments='{"x": 1, "y": 2}', is_error=True),
        call(arguments='{"x": 1, "y": 2}'),
        call(arguments='{"y":2,"x":1}'),
        call(arguments='{"table": "Contact"}'),
        call("b", '{"x": 1, "y": 2}'),
    ]
    assert classify_calls(calls, ["contact"]) == {"productive": 2, "redundant": 1, "irrelevant": 2}


def test_each_token_is_billed_once_at_its_own_rate():
    long = LongContext(threshold=1_000, input=4, output=20)
    price = Price(input=2, cached_input=0.2, cache_write=2.5, output=10, long_context=long)
    usage = Usage(uncached_input=100, cached_input=500, cache_write=400, output=50, reasoning=30)
    assert price.cost(usage) == pytest.approx((200 + 100 + 1000 + 500) / 1e6)
    usage.uncached_input += 1
    assert price.cost(usage) == pytest.approx((404 + 200 + 2000 + 1000) / 1e6)
