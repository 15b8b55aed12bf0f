"""One real program and one real library, end to end. benchmarks/agents.py runs all six."""

import asyncio
import os
import shutil
from pathlib import Path

import pytest
import yaml

from tests.core.test_manual import blocks
from tests.programs.installed import installed
from tests.programs.lab_task import complete, recorded_paths


@pytest.fixture(scope="module")
def paths(tmp_path_factory):
    return asyncio.run(recorded_paths(tmp_path_factory.mktemp("paths")))


@pytest.mark.skipif(not shutil.which("npm"), reason="needs npm")
def test_the_manuals_codex(paths, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(Path(installed("codex")["command"]).parent), prepend=os.pathsep)
    (model,) = yaml.safe_load(blocks("own-agent.md", "yaml")[0])["models"]
    runs = asyncio.run(complete(model["agent"], model["id"], paths, tmp_path))
    assert [(run.agent, run.client.version) for run in runs] == [("codex", "0.177.4")] * 2


def test_the_manuals_own_code(paths, tmp_path, monkeypatch):
    sdk, (script,) = installed("openai_agents_sdk"), blocks("own-agent.md", "python")
    assert script == Path(sdk["args"][0]).read_text()
    (tmp_path / "my_agent.py").write_text(script)
    monkeypatch.setenv("PATH", str(Path(sdk["command"]).parent), prepend=os.pathsep)
    (model,) = yaml.safe_load(blocks("own-agent.md", "yaml")[1])
    runs = asyncio.run(complete(model["agent"], model["id"], paths, tmp_path))
    assert [(run.agent, run.client.instructions) for run in runs] == [("my_agent", "dropped")] * 2
