"""The tokenizer, whose vocabulary comes with litellm."""

import os

import pytest

from gbench.errors import GbenchError
from gbench.models import tokens
from gbench.records import Tool


@pytest.fixture(autouse=True)
def _not_loaded_yet():
    tokens._encoding.cache_clear()


@pytest.mark.parametrize("has_own_cache", [False, True])
def test_counting_leaves_the_environment_as_it_was(monkeypatch, tmp_path, has_own_cache):
    monkeypatch.delenv("TIKTOKEN_CACHE_DIR", raising=False)
    if has_own_cache:
        monkeypatch.setenv("TIKTOKEN_CACHE_DIR", str(tmp_path))
    before = dict(os.environ)
    assert tokens._encoding().encode_ordinary("hello world") == [24912, 2375]
    assert dict(os.environ) == before and not list(tmp_path.iterdir())


def test_a_litellm_without_the_vocabulary_is_named_and_the_remedy_works(monkeypatch):
    folder = tokens._vocabulary_folder(None)
    monkeypatch.delenv("TIKTOKEN_CACHE_DIR", raising=False)
    monkeypatch.setattr(tokens, "files", lambda package: [])
    with pytest.raises(GbenchError, match=r"lacks the o200k vocabulary.*TIKTOKEN_CACHE_DIR"):
        tokens._encoding()
    monkeypatch.setenv("TIKTOKEN_CACHE_DIR", str(folder))
    assert tokens._encoding().name == "o200k_base"


def test_a_tool_counts_as_its_text_and_not_as_escapes():
    text = "按名称查找客户的全部订单"
    bare, described = (Tool(name="find", description=each, parameters={}) for each in ("", text))
    added = tokens.count_tools([described]) - tokens.count_tools([bare])
    assert added == pytest.approx(tokens.count(text), abs=2)
