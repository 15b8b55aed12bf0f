"""Thinking in a reply's text is never its answer."""

from datetime import UTC, datetime

import pytest

from gbench.models import FREE
from gbench.records import Conversation, Ending, Run, Turn, Usage
from gbench.score.answers.markdown import find_tables
from gbench.thinking import without_thinking

DRAFT, FINAL = (f"| Mill | Sacks |\n|---|---|\n| {name} | 3 |" for name in ("Draft", "Tern"))
TAGS = [
    *((f"<{n}>", f"</{n}>") for n in ("think", "Thinking", "thought", "reasoning", "seed:think")),
    ("[THINK]", "[/THINK]"),
    ("◁think▷", "◁/think▷"),
    ("<|START_THINKING|>", "<|END_THINKING|>"),
    ("<|channel>thought", "<channel|>"),
    ("<|channel|>analysis<|message|>", "<|end|><|start|>assistant<|channel|>final<|message|>"),
]


def mills(text):
    return [row[0] for table in find_tables(text)[0] for row in table.rows]


@pytest.mark.parametrize(("opens", "closes"), TAGS)
@pytest.mark.parametrize(
    ("shape", "found"),
    [
        ("{opens}\n{draft}\n{closes}\n\n{final}", ["Tern"]),
        ("{opens}So:\n{draft}{closes}\n{final}", ["Tern"]),
        ("{draft}\nCount again.{closes}{final}", ["Tern"]),
        ("```\n{draft}\n```\n{closes}\n```\n{final}\n```", ["Tern"]),
        ("{opens}\n```\n{draft}\n{closes}\n```\n{final}\n```", ["Tern"]),
        ("{opens}I end with `{closes}`.\n{draft}\n{closes}\n{final}", ["Tern"]),
        ("Here it is.\n{opens}\n{draft}\n{closes}\n{final}", ["Tern"]),
        ("{final}\n\n{opens}Or else\n\n{draft}", ["Tern"]),
        ("{opens}Hm.{closes}\n{final}\n{closes}\n", ["Tern"]),
        ("{draft}\n{closes}\nI cannot tell.", []),
        ("{draft}\n{closes}", []),
        ("{opens}\n{draft}\nso let me", []),
    ],
)
def test_only_what_is_outside_the_thinking_is_read(opens, closes, shape, found):
    assert mills(shape.format(opens=opens, closes=closes, draft=DRAFT, final=FINAL)) == found


@pytest.mark.parametrize("tag", ["<think>", "</think>", "[THINK]", "<think>a</think>"])
@pytest.mark.parametrize(
    "shape",
    [
        "{final}\n| {tag} | 4 |\n| Ash | 5 |",
        "{final}\n|Logs show {tag}|4|",
        "Mill | Note\n---|---\nTern | ends with {tag}\nAsh | none",
        "{final}\n\nOne log has `{tag}` in it.\n\n{final}",
        "{final}\n\n```xml\n{tag}\n```\n\n{final}",
    ],
)
def test_a_tag_in_a_cell_or_in_code_is_text(tag, shape):
    text = shape.format(tag=tag, final=FINAL)
    assert without_thinking(text) == text


def test_a_tag_inside_a_sentence_is_text():
    text = f'Some logs have a <think> tag:\n\n{FINAL}\n\nNone has "</think>".'
    assert without_thinking(text) == text


@pytest.mark.parametrize(
    ("first", "last", "finish", "answer"),
    [
        ("", "Three?</think>Four.", "stop", "Four."),
        ("I will look.</think>", "It may be three, or", "length", ""),
        ("I will look.", "It is three, and", "length", "It is three, and"),
    ],
)
def test_a_runs_answer_has_no_thinking(first, last, finish, answer):
    usage = Usage(uncached_input=1, output=1)
    turns = [Turn(text=first, usage=usage), Turn(text=last, usage=usage, finish_reason=finish)]
    names = dict.fromkeys(["task", "model", "condition", "provider"], "a")
    run = Run(**names, started=datetime.now(UTC), price=FREE, ending=Ending.ANSWERED)
    run.conversation = Conversation(turns=turns)
    assert run.answer == answer
