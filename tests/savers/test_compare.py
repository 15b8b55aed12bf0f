import json
from pathlib import Path

import pytest
import yaml
from typer.testing import CliRunner

from gbench.cli import app, compare
from gbench.results.runs import runs_table
from tests.stub.server import turn_of

KEY = "sk-only-in-the-config-0123456789"
OUT = Path("results/compare-mills")


@pytest.fixture
def stub(serve, monkeypatch):
    monkeypatch.delenv("GBENCH_RESULTS", raising=False)
    stub = serve()
    answer = stub.chat

    async def chat(request):  # a run costs one cent
        usage = {"prompt_tokens": 4_000 + 2_000 * turn_of(request), "completion_tokens": 1}
        return await answer(request) | {"usage": usage}

    stub.chat = chat
    server = {"url": f"{stub.url}/mcp", "headers": {"Authorization": f"Bearer {KEY}"}}
    Path(".mcp.json").write_text(json.dumps({"mcpServers": {"mills": server}}))
    Path("mills.csv").write_text("question,answer\nWhich mills are there?,Tern Harbour Mills\n")
    return stub


def gbench(stub, *more, files=(".mcp.json", "mills.csv")):
    model = ["--model", "openai/t2-c1-l0", "--api-base", f"{stub.url}/v1", "--price", "1,0"]
    return CliRunner().invoke(app, ["compare", *files, *model, "--through", "terse", *more])


def test_from_a_config_to_a_ranking_and_on_with_the_users_edits(stub, capfd):
    assert "10 of 10 runs to do" in gbench(stub, "--dry-run", "--budget", "50").output
    assert yaml.safe_load((OUT / "study.yaml").read_text())["budget_usd"] == 50
    assert "left of $10.00" in gbench(stub, "--dry-run").output
    assert not (OUT / "study.json").exists() and not stub.requests

    done = gbench(stub, "--budget", "0.09")
    assert done.exit_code == 0, done.exception
    ranking = json.loads((OUT / "headline.json").read_text())["ranking"]
    assert {rank["condition"] for rank in ranking} == {"direct", "terse"}
    assert "terse-mcp==" in (OUT / "report.html").read_text()
    study = OUT / "study.yaml"
    assert yaml.safe_load(study.read_text())["runs"] == 3
    assert len(runs_table(OUT)) == 6
    assert not any(KEY.encode() in f.read_bytes() for f in OUT.rglob("*") if f.is_file())

    assert gbench(stub, "--dry-run", "--through", "find-run").exit_code == 0
    assert "find-run" not in study.read_text()

    study.write_text(edited := study.read_text().replace("runs: 3", "runs: 4"))
    assert "would replace your edits" in str(gbench(stub, "--through", "find-run").exception)
    done = CliRunner().invoke(app, ["run", str(study), "--no-report", "--budget", "1"])
    assert done.exit_code == 0, done.exception
    assert len(runs_table(OUT)) == 8
    assert "0 of 8 runs to do" in gbench(stub, "--dry-run").output
    assert study.read_text() == edited
    assert stub.counts["answers"] == 8


@pytest.mark.parametrize(
    ("more", "files", "said"),
    [
        ([], ("none.json", "mills.csv"), "none.json cannot be read"),
        ([], ("mills.csv", ".mcp.json"), "not valid JSON"),
        ([], (".mcp.json", "none.csv"), "none.csv"),
        (["--database", "none.db"], (".mcp.json", "mills.csv"), "cannot read none.db"),
        (["--through", "terser"], (".mcp.json", "mills.csv"), "there is no saver 'terser'"),
        (["--price", "3"], (".mcp.json", "mills.csv"), "IN,OUT"),
        (["--budget", "-1"], (".mcp.json", "mills.csv"), "budget"),
        (["--api-key-env", KEY], (".mcp.json", "mills.csv"), "a variable that is set"),
    ],
)
def test_bad_input_is_named_before_anything_is_written(stub, more, files, said):
    error = str(gbench(stub, *more, files=files).exception)
    assert said in error
    assert KEY not in error
    assert not Path("results").exists()


def test_a_config_is_named_as_it_was_typed(stub):
    Path("cmd.json").write_text(json.dumps({"mcpServers": {"s": {"command": "no-such-server"}}}))
    error = gbench(stub, "--dry-run", files=("cmd.json", "mills.csv")).exception
    assert "server s in cmd.json: could not connect" in str(error)


def test_a_password_stays_out_of_the_study(stub):
    url = "postgresql://ann:s3cret-word@127.0.0.1/shop"
    params = compare._params(".mcp.json", "mills.csv", {"id": "m"}, url, None, Path.cwd())
    assert params["database"] == "${GBENCH_DATABASE}"
    assert len(params["conditions"]) == 6
