"""Studies whose program is a function in this process, against stand-ins that are no models."""

import os

import pytest

from gbench.agents.outside.program import Program
from tests.collect.conftest import _isolated, serve, trial  # noqa: F401
from tests.models.conftest import provider  # noqa: F401
from tests.stub.studies import PRICE

REAL_KEY = "sk-Zq81mVb27TxL40pWn53KdY69"


@pytest.fixture
def agent(monkeypatch):
    """Makes `program` the agent, and gives the study's `models`."""

    def agent(program, url, model="openai/local", **spec):
        monkeypatch.setattr(Program, "check", lambda *_: "1.0")
        monkeypatch.setattr(Program, "run", lambda _, wiring: program(wiring))
        os.environ["STAND_IN_KEY"] = REAL_KEY
        given = {"id": model, "api_base": f"{url}/v1", "api_key": "${STAND_IN_KEY}", "price": PRICE}
        return [given | {"agent": {"command": "mine"}} | spec]

    return agent
