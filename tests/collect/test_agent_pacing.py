"""Outside agents are heavy, so a busy machine does not start them all at once."""

import os

import psutil
import pytest

from gbench.collect import runner
from tests.stub.studies import model

pytestmark = pytest.mark.anyio


async def test_a_busy_machine_starts_as_many_agents_as_it_has_cores(serve, trial, monkeypatch):
    monkeypatch.setattr(os, "cpu_count", lambda: 2)
    monkeypatch.setattr(psutil, "cpu_percent", lambda: 100)
    monkeypatch.setattr(runner, "AGENT_SECONDS", 600)
    stub, log = serve(), trial.folder / "log"
    agent = {"command": "sh", "args": ["-c", f"echo 1 >>{log}; sleep 0.5; echo -1 >>{log}"]}
    await trial(stub, runs=3, models=[model(stub.url, agent=agent)])
    changes = [int(line) for line in log.read_text().split()]
    assert len(changes) == 12
    assert max(sum(changes[:end]) for end in range(12)) <= 2
