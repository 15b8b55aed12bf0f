"""The manual's links lead somewhere, and its job pages work when pasted."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from gbench import paths
from tests.stub.server import Stub

ROOT = paths.BUNDLED
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
MODEL = "anthropic/claude-haiku-4-5"


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_each_link_leads_to_a_file_and_a_heading(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


def paste(script, folder):
    env = {name: value for name, value in os.environ.items() if name != "GBENCH_RESULTS"}
    env["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{env['PATH']}"
    command = ["sh", "-ec", script]
    done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_compare_ways_to_serve_my_tools(tmp_path):
    (tmp_path / ".mcp.json").write_text(blocks("compare.md", "json")[0])
    (tmp_path / "questions.csv").write_text(blocks("compare.md", "csv")[0])
    savers, gateway = blocks("compare.md", "sh")
    with Stub() as stub:
        own = f"openai/t1-c0-l0, api_base: '{stub.url}/v1', price: {{input: 1, output: 1}}"
        study = blocks("compare.md", "yaml")[0].replace(MODEL, own)
        (tmp_path / "study.yaml").write_text(f"{study}runs: 1\n")
        flags = f"openai/t1-c0-l0 --api-base {stub.url}/v1 --price 1,1 --through terse --dry-run"
        said = paste(savers.replace(MODEL, flags) + gateway, tmp_path)
    assert "Marhurst Freight Systems" in said
    assert len(list((tmp_path / "results/study/runs").iterdir())) == 6
    assert (tmp_path / "results/study/report.html").exists()


def test_gate_a_change(tmp_path):
    assert "PASS" in paste("".join(blocks("gate.md", "sh")), tmp_path)
    assert (tmp_path / "recording.tar.xz").exists()


def test_check_a_published_claim(tmp_path):
    (tmp_path / "runs.csv").write_text(blocks("published.md", "csv")[0])
    assert "code-mode" in paste(blocks("published.md", "sh")[0], tmp_path)
