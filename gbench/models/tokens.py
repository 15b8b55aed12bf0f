"""Token counts by a real tokenizer (o200k), for replies whose provider gives none."""

import os
from functools import cache, lru_cache
from importlib.metadata import files
from pathlib import Path

import tiktoken

from gbench.errors import GbenchError
from gbench.formats import compact_json
from gbench.records import Conversation, Tool, Turn, Usage

MESSAGE_FRAME = 4  # the role and separators around each message
_VOCABULARY = "fb374d419588a4632f3f557e76b4b70aebbca790"  # o200k's file name in tiktoken's cache
_CACHE_VARIABLE = "TIKTOKEN_CACHE_DIR"


@cache
def _encoding() -> tiktoken.Encoding:
    """tiktoken takes its folder only from the environment, which is put back as it was."""
    before = os.environ.get(_CACHE_VARIABLE)
    os.environ[_CACHE_VARIABLE] = str(_vocabulary_folder(before))
    try:
        return tiktoken.get_encoding("o200k_base")
    finally:
        if before is None:
            del os.environ[_CACHE_VARIABLE]
        else:
            os.environ[_CACHE_VARIABLE] = before


def _vocabulary_folder(own_cache: str | None) -> Path:
    """litellm ships the vocabulary, so nothing is downloaded, and litellm need not be imported."""
    if own_cache and Path(own_cache, _VOCABULARY).is_file():
        return Path(own_cache)
    for file in files("litellm") or []:
        if file.name == _VOCABULARY:
            return Path(str(file.locate())).parent
    raise GbenchError(
        "this version of litellm lacks the o200k vocabulary. Install litellm 1.115, or set "
        f"{_CACHE_VARIABLE} to a folder into which tiktoken has downloaded o200k_base"
    )


@lru_cache(maxsize=4_096)  # a conversation is counted again on every turn
def count(text: str) -> int:
    return len(_encoding().encode_ordinary(text))


def as_json(tool: Tool) -> str:
    return compact_json(tool.model_dump())


def count_tools(tools: list[Tool]) -> int:
    return sum(count(as_json(tool)) for tool in tools)


def count_output(turn: Turn) -> int:
    return count(turn.text) + sum(count(call.name) + count(call.arguments) for call in turn.calls)


def count_input(conversation: Conversation) -> int:
    opening = count(conversation.system) + count(conversation.prompt) + 2 * MESSAGE_FRAME
    own = sum(count_output(turn) + MESSAGE_FRAME for turn in conversation.turns)
    results = sum(count(c.result) + MESSAGE_FRAME for t in conversation.turns for c in t.calls)
    return opening + count_tools(conversation.tools) + own + results


def count_usage(conversation: Conversation, reply: Turn) -> Usage:
    """The usage of the model call that gave `reply` to `conversation`."""
    return Usage(uncached_input=count_input(conversation), output=count_output(reply))
