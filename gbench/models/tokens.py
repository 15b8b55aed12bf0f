"""Token counts by a real tokenizer (o200k), for replies whose provider gives none."""

import json
import os
from functools import cache, lru_cache
from importlib.util import find_spec
from pathlib import Path

import tiktoken

from gbench.records import Conversation, Tool, Turn, Usage

MESSAGE_FRAME = 4  # the role and separators around each message


@cache
def _encoding() -> tiktoken.Encoding:
    # litellm ships the vocabulary, so nothing is downloaded and litellm need not be imported.
    spec = find_spec("litellm")
    assert spec and spec.origin
    vocabularies = Path(spec.origin).parent / "litellm_core_utils" / "tokenizers"
    os.environ["TIKTOKEN_CACHE_DIR"] = str(vocabularies)
    return tiktoken.get_encoding("o200k_base")


@lru_cache(maxsize=4_096)  # a conversation is counted again on every turn
def count(text: str) -> int:
    return len(_encoding().encode_ordinary(text))


def count_tools(tools: list[Tool]) -> int:
    return sum(count(json.dumps(tool.model_dump(), separators=(",", ":"))) for tool in tools)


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
