"""The real Codex, under its preset, can reach the condition's tools and nothing else."""

import json
import shutil

import pytest
from mcp import types

from gbench.agents.outside.program import Program, Wiring
from gbench.gateway.serving import mcp_server, serve_http
from gbench.records import Limits
from gbench.study.agent import AgentSpec
from tests.programs.installed import installed
from tests.programs.provider import Provider, offered, results

pytestmark = [pytest.mark.anyio, pytest.mark.skipif(not shutil.which("npm"), reason="needs npm")]
MILLS = types.Tool(name="list_mills", input_schema={"type": "object"})
FORBIDDEN = ("exec_command", "shell", "write_stdin", "apply_patch", "view_image", "web_search")


async def list_mills(_name, _arguments):
    return types.CallToolResult(content=[types.TextContent(type="text", text="Eastmill")])


# A model that Codex knows gets its tools in JavaScript, and any other gets them as functions.
@pytest.mark.parametrize("model", ["gpt-6-luna", "my-model"])
async def test_it_reads_no_file_for_the_model_or_the_prompt(tmp_path, monkeypatch, model):
    (golden := tmp_path / "AGENTS.md").write_text("Westmill")
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    prompt = f"--help @{golden} !cat {golden} $(cat {golden}) " + "word " * 20_000 + "?"
    tries = [(name, {"cmd": f"cat {golden}", "path": str(golden)}) for name in FORBIDDEN]
    provider = Provider([[("list_mills", {})], tries], "Answer: Eastmill")
    program = Program(AgentSpec(**installed("codex")), tmp_path)
    assert program.check("openai", "high") == "0.177.4"
    server = mcp_server("mills", "", [MILLS], list_mills)
    async with provider.serving() as base, serve_http(server) as url:
        wiring = Wiring(prompt, "Be brief.", model, "openai", "high", Limits(), base, "run", url)
        assert await program.run(wiring) == "Answer: Eastmill"
    last = provider.requests[-1]["body"]
    assert (last["model"], last["reasoning"]["effort"]) == (model, "high")
    assert prompt in json.dumps(last)
    assert "Westmill" not in json.dumps(provider.requests)
    assert not any(name in FORBIDDEN for _, name in offered(last))
    assert not any(f"### `{name}`" in json.dumps(last) for name in FORBIDDEN)
    found, *refused = map(json.dumps, results(last))
    assert "Eastmill" in found
    assert ["not a function" in r or "unsupported" in r for r in refused] == [True] * len(tries)
