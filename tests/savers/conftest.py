"""The real savers, installed once into the user's cache, and a stand-in for a model."""

import os

import pytest

from tests.collect.conftest import serve, trial  # noqa: F401
from tests.stub.server import ANSWER, calls, turn_of


@pytest.fixture(autouse=True)
def _own_surroundings(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    before = dict(os.environ)
    yield
    os.environ.clear()
    os.environ.update(before)


def script(*turns):
    """A model that makes these lists of calls, one a turn, and then answers."""

    def chat(request):
        turn = turn_of(request)
        return calls(*turns[turn]) if turn < len(turns) else {"content": ANSWER}

    return chat
